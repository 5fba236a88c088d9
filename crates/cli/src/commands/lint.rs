use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::json;
use skillyard_format::{
    Files, Problem, SKILL_MD, SkillPath, lean,
    lint::{self, Finding, Level, Report},
    repair::Repaired,
    source::{Candidate, Source},
};

use crate::{
    Context, Outcome, disk, failure_if,
    output::{Output, counted},
    progress,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A skill's folder, a folder of skills, an archive or a SKILL.md
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Make the repairs that an import would make, in place
    #[arg(long)]
    fix: bool,
    /// Also apply the caps of a lean collection
    #[arg(long)]
    lean: bool,
}

struct Linted {
    source: String,
    report: Report,
    /// If a model could choose the skill.
    description: Option<String>,
    fixed: Vec<String>,
}

pub(crate) fn run(cx: &Context, args: Args) -> Outcome {
    let is_skill_md =
        args.path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_MD)) && args.path.is_file();
    // The file's links only make sense with the folder around it, if that is the skill's own.
    let folder = args.path.canonicalize().ok().and_then(|path| Some(path.parent()?.to_owned()));
    let root = folder
        .filter(|folder| is_skill_md && Source::open(folder).is_ok_and(|source| source.whole().load().is_ok()))
        .unwrap_or(args.path.clone());
    ensure!(
        !args.fix || root.is_dir() || is_skill_md,
        "--fix changes files in place, so it needs a folder or a SKILL.md"
    );
    let found = Source::open(&root)?.find_skills()?;
    let bar = progress::bar("Linting", found.candidates.len());
    let linted = found.candidates.par_iter().map(|candidate| check(&args, &root, candidate));
    let mut skills = linted.inspect(|_| bar.inc(1)).collect::<Result<Vec<_>>>()?;
    drop(bar);
    add_competing(&mut skills);

    let findings: Vec<_> = skills
        .iter()
        .flat_map(|skill| skill.report.findings.iter().map(|finding| finding.clone().within(&skill.source)))
        .collect();
    let errors = findings.iter().filter(|finding| finding.level == Level::Error).count();
    let per_skill: Vec<_> = skills
        .iter()
        .map(|skill| json!({"source": skill.source, "readiness": skill.report.readiness, "fixed": skill.fixed}))
        .collect();
    cx.out.result(&json!({"findings": findings, "skills": per_skill, "left_out": found.left_out}), |_| {
        for skill in &skills {
            skill.fixed.iter().for_each(|fix| cx.out.status("fixed", Path::new(&skill.source).join(fix).display()));
            let findings = skill.report.findings.iter().map(|finding| finding.clone().within(&skill.source)).collect();
            describe(&cx.out, &Report { findings, readiness: skill.report.readiness.clone() }, skills.len() == 1);
        }
        cx.out.line("");
        cx.out.line(format_args!(
            "{}: {}, {} of advice.",
            counted(skills.len(), "skill"),
            counted(errors, "error"),
            counted(findings.len() - errors, "piece")
        ));
    });
    failure_if(errors > 0)
}

fn check(args: &Args, root: &Path, candidate: &Candidate) -> Result<Linted> {
    let mut linted =
        Linted { source: candidate.source.clone(), report: Report::default(), description: None, fixed: Vec::new() };
    let upload = match candidate.load() {
        Ok(upload) => upload,
        Err(problem) => {
            linted.report.add(Level::Error, [problem]);
            return Ok(linted);
        }
    };
    let (mut report, repaired) = lint::check_as_written(&upload.files, candidate.folder());
    if let Some(Repaired { bundle, repairs, .. }) = repaired {
        let folder = if root.is_dir() { root.join(&candidate.source) } else { root.with_file_name("") };
        // What a link leads to is mended in its own folder, from which a missing name comes.
        if args.fix && !repairs.is_empty() && !folder.join(SKILL_MD).is_symlink() {
            write_skill_md(&folder, &upload.files, bundle.files())?;
            (report, linted.fixed) = (lint::check(&bundle), repairs);
        }
        if args.lean {
            report.add(Level::Error, lean::problems(bundle.manifest(), &bundle.skill_md().bytes));
        }
        if (root.is_dir() || candidate.source != ".") && candidate.folder() != bundle.name().as_str() {
            let message = format!(
                "the name is {}, but the folder is {}. Skillyard goes by the name; a client that reads the folder may refuse it.",
                bundle.name(),
                candidate.folder()
            );
            report.add(Level::Advice, [Problem::of_skill("folder-name", message)]);
        }
        let frontmatter = bundle.frontmatter();
        linted.description = (!frontmatter.disables_model_invocation()).then(|| frontmatter.description().to_owned());
    }
    report.add(
        Level::Advice,
        upload.repairs.into_iter().map(|change| Problem::of_skill("import-change", format!("at import, {change}"))),
    );
    Ok(Linted { report, ..linted })
}

/// A repair changes `SKILL.md` alone.
fn write_skill_md(folder: &Path, written: &Files, repaired: &Files) -> Result<()> {
    let path = folder.join(SKILL_MD);
    if let Some(misspelled) = written.keys().find(|path| !repaired.contains_key(*path)) {
        std::fs::rename(folder.join(misspelled.as_str()), path)?;
    }
    disk::write(folder, &Files::new(), &Files::from([(SkillPath::skill_md(), repaired[SKILL_MD].clone())]))
}

fn add_competing(skills: &mut [Linted]) {
    let (indexes, described): (Vec<_>, Vec<_>) = skills
        .iter()
        .enumerate()
        .filter_map(|(index, skill)| Some((index, (skill.source.clone(), skill.description.as_deref()?))))
        .unzip();
    for (position, problem) in lint::competing(&described) {
        skills[indexes[position]].report.add(Level::Advice, [problem]);
    }
}

/// With `in_full`, each readiness question is shown with its answer. Otherwise the open ones share a line.
pub(crate) fn describe(out: &Output, report: &Report, in_full: bool) {
    let (open, others): (Vec<&Finding>, Vec<_>) =
        report.findings.iter().partition(|finding| finding.rule.starts_with("readiness-"));
    others
        .iter()
        .for_each(|finding| out.status(if finding.level == Level::Error { "error" } else { "advice" }, finding));
    if in_full && !report.readiness.is_empty() {
        out.line("");
        out.line("Does the skill say …? (a heuristic, which goes by English wording)");
        for answer in &report.readiness {
            out.status(if answer.line.is_some() { "yes" } else { "open" }, &answer.question);
            answer
                .line
                .zip(answer.text.as_ref())
                .iter()
                .for_each(|(line, text)| out.detail(format_args!("  SKILL.md:{line}: {text}")));
        }
    } else if let Some(first) = open.first() {
        let rules: Vec<_> = open.iter().map(|finding| &finding.rule["readiness-".len()..]).collect();
        out.status(
            "advice",
            format_args!("{}:1: no line seems to cover: {} (a heuristic) [readiness]", first.path, rules.join(", ")),
        );
    }
}

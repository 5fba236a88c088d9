use std::{collections::BTreeMap, path::Path};

use anyhow::{Context as _, Result};
use clap::{CommandFactory, error::ErrorKind};
use skillyard_api::{Changes, DiffQuery};
use skillyard_format::{
    Files, SkillId,
    risk::Risk,
    source::{Candidate, Source, SourceError},
};

use crate::{Cli, Context, Outcome, failure_if, output::Output};

#[derive(clap::Args)]
#[command(override_usage = "skillyard diff C/NAME [A [B]]\n       skillyard diff DIR DIR")]
pub(crate) struct Args {
    /// A skill with two revisions [default: the live one and the latest], or two folders, which needs no server
    #[arg(required = true, num_args = 1..=3, value_name = "WHAT")]
    what: Vec<String>,
    /// Leave out the changed lines
    #[arg(long)]
    summary: bool,
    /// Exit with 1 if anything is more than a copy edit
    #[arg(long)]
    fail_on_risk: bool,
}

pub(crate) fn run(cx: &Context, Args { what, summary, fail_on_risk }: Args) -> Outcome {
    let numbers: Option<Vec<u32>> = what[1..].iter().map(|text| text.parse().ok()).collect();
    let are_folders = what.len() == 2 && (numbers.is_none() || what.iter().all(|path| Path::new(path).is_dir()));
    let changes = match (what[0].parse::<SkillId>(), numbers) {
        _ if are_folders => {
            let changes = between_folders(what[0].as_ref(), what[1].as_ref())?;
            cx.out.result(&changes, |changes| describe(&cx.out, changes, summary));
            changes
        }
        (Ok(id), Some(numbers)) => {
            let query = DiffQuery { from: numbers.first().copied(), to: numbers.get(1).copied() };
            let diff = cx.connection.client()?.diff(&id, &query)?;
            cx.out.result(&diff, |diff| {
                cx.out.line(format_args!("{id}, from revision {} to {}", diff.from, diff.to));
                describe(&cx.out, &diff.changes, summary);
            });
            diff.changes
        }
        _ => Cli::command()
            .error(ErrorKind::InvalidValue, "diff takes C/NAME with up to two revision numbers, or two folders")
            .exit(),
    };
    failure_if(fail_on_risk && !changes.risks.is_empty())
}

/// Each side is one skill, or a folder of skills, which are then paired by their paths.
fn between_folders(before: &Path, after: &Path) -> Result<Changes> {
    let sides = [before, after];
    let (mut before, mut after) = (skills_in(sides[0])?, skills_in(sides[1])?);
    anyhow::ensure!(!before.is_empty() || !after.is_empty(), "neither folder holds a SKILL.md");
    if let ([_], [_]) = (&Vec::from_iter(&before)[..], &Vec::from_iter(&after)[..])
        && (before.contains_key(".") || after.contains_key("."))
    {
        [before, after] = [before, after].map(|side| side.into_values().map(|skill| (".".into(), skill)).collect());
    }
    let load = |side: &Path, skill: Option<&Candidate>| {
        let Some(skill) = skill else { return Ok(Files::new()) };
        skill.load().map(|it| it.files).with_context(|| format!("cannot read {}", side.join(&skill.source).display()))
    };
    let mut all = Changes::default();
    for folder in before.keys().chain(after.keys()).collect::<std::collections::BTreeSet<_>>() {
        let Changes { files, risks } =
            Changes::between(&load(sides[0], before.get(folder))?, &load(sides[1], after.get(folder))?);
        let within = |path: &str| if folder == "." { path.to_owned() } else { format!("{folder}/{path}") };
        all.risks.extend(risks.into_iter().map(|risk| Risk { path: within(&risk.path), ..risk }));
        for mut file in files {
            for path in std::iter::once(&mut file.path).chain(&mut file.old_path) {
                *path = within(path.as_str()).parse().with_context(|| format!("cannot show {folder}"))?;
            }
            all.files.push(file);
        }
    }
    Ok(all)
}

fn skills_in(folder: &Path) -> Result<BTreeMap<String, Candidate>> {
    let candidates = match Source::open(folder)?.find_skills() {
        // The other side may have added the first skill, or removed the last.
        Err(SourceError::NoSkills { .. }) => Vec::new(),
        found => found?.candidates,
    };
    Ok(candidates.into_iter().map(|skill| (skill.source.clone(), skill)).collect())
}

/// The risks come last, where a long diff leaves them on the screen.
pub(crate) fn describe(out: &Output, Changes { files, risks }: &Changes, summary: bool) {
    if files.is_empty() {
        return out.line("The files are the same.");
    }
    for file in files {
        out.heading(format_args!("{}: {}", file.path, file.summary()));
        if !summary {
            out.patch(&file.patch);
        }
    }
    out.line("");
    out.line(if risks.is_empty() {
        "Nothing was found that is more than a copy edit."
    } else {
        "More than a copy edit:"
    });
    risks.iter().for_each(|risk| self::risk(out, risk));
}

pub(crate) fn risk(out: &Output, Risk { kind, path, line, detail }: &Risk) {
    let detail = skillyard_format::lint::spell_out_invisible(detail);
    out.status("risk", format_args!("{kind} at {path}:{line}{}{detail}", if detail.is_empty() { "" } else { ": " }));
}

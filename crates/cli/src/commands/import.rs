use std::{collections::HashMap, path::PathBuf, sync::Mutex, thread};

use anyhow::{Context as _, Result, anyhow};
use indicatif::ProgressBar;
use skillyard_api::{Client, Collection, ImportOptions, ImportReport, ImportStatus, Imported};
use skillyard_fetch::GitLocation;
use skillyard_format::{
    CollectionName, Problem,
    archive::ArchiveWriter,
    import::batches,
    limits::{UPLOAD_BYTES, readable},
    source::{Candidate, Source},
};

use crate::{
    Context, Outcome, failure_if, next_step,
    output::{Output, counted, joined},
    progress,
};

/// While the server commits one batch, it checks the next and this side packs a third.
const UPLOADS_AT_ONCE: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder, a zip or .skill file, a tar.gz, a lone SKILL.md, or a git URL (URL, URL#REF or URL#REF:FOLDER)
    source: PathBuf,
    /// The git branch, tag or commit [default: the default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The folder of the git repository [default: all of it]
    #[arg(long, visible_alias = "subfolder", value_name = "FOLDER")]
    path: Option<String>,
    /// Where the skills go. For an admin, it is created if it is missing
    #[arg(long, short, value_name = "C")]
    collection: CollectionName,
    /// Show what would be created, updated, repaired and refused, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Why, for the history
    #[arg(long, short, default_value = "", hide_default_value = true)]
    message: String,
}

pub(crate) fn run(cx: &Context, args: Args) -> Outcome {
    let client = cx.connection.client()?;
    let scanning = progress::spinner("Looking for skills");
    let source = open(&args)?;
    let found = source.find_skills()?;
    let total = found.candidates.len();
    let batches = batches(found.candidates);
    drop(scanning);

    let options =
        ImportOptions { file_name: format!("{}.tar", source.name()), dry_run: args.dry_run, message: args.message };
    let upload = Upload {
        client: &client,
        collection: &args.collection,
        options: &options,
        bar: progress::bar("Importing", total),
    };
    let known = next_step::collections(&client);
    let mut skills = upload.all(batches)?;
    skills.sort_by(|a, b| a.source.cmp(&b.source));
    let report = ImportReport { skills, left_out: found.left_out };
    cx.out.result(&report, |report| describe(&cx.out, &known, &args.collection, report, args.dry_run));
    failure_if(report.skills.iter().any(|skill| skill.status == ImportStatus::Refused))
}

fn open(args: &Args) -> Result<Source> {
    let text = args.source.to_string_lossy();
    let is_bare_repository = args.source.join("HEAD").is_file() && args.source.join("objects").is_dir();
    let is_address = !args.source.exists() && GitLocation::is_address(&text);
    if !is_address && !is_bare_repository && args.reference.is_none() && args.path.is_none() {
        return Ok(Source::open(&args.source)?);
    }
    let mut location = GitLocation::parse(&text);
    location.reference = args.reference.clone().or(location.reference);
    location.folder = args.path.clone().unwrap_or(location.folder);
    Ok(skillyard_fetch::open(&location)?)
}

struct Upload<'a> {
    client: &'a Client,
    collection: &'a CollectionName,
    options: &'a ImportOptions,
    bar: ProgressBar,
}

impl Upload<'_> {
    fn all(self, batches: Vec<Vec<Candidate>>) -> Result<Vec<Imported>> {
        let (workers, waiting) = (UPLOADS_AT_ONCE.min(batches.len()), Mutex::new(batches.into_iter()));
        let next = || waiting.lock().ok()?.next();
        let work = || -> Result<Vec<Imported>> {
            let sent: Result<Vec<_>> = std::iter::from_fn(next).map(|batch| self.batch(&batch)).collect();
            // After a failure, the other workers should find nothing left to send.
            Ok(sent.inspect_err(|_| std::iter::from_fn(next).for_each(drop))?.concat())
        };
        let results: Result<Vec<_>> = thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            workers.into_iter().map(|worker| worker.join().map_err(|_| anyhow!("an upload crashed"))?).collect()
        });
        match self.bar.position() {
            done if done > 0 && !self.options.dry_run => {
                results.with_context(|| format!("the import stopped after {done} skills. Run it again to finish"))
            }
            _ => results,
        }
        .map(|results| results.concat())
    }

    /// Clutter and links are dealt with on this side, so that a `.env` never leaves the machine.
    fn batch(&self, candidates: &[Candidate]) -> Result<Vec<Imported>> {
        if candidates.iter().map(Candidate::size).sum::<u64>() > UPLOAD_BYTES {
            let message = format!(
                "the {} skills that share this name hold more than {} together. Give them names of their own.",
                candidates.len(),
                readable(UPLOAD_BYTES)
            );
            let problem = Problem::of_skill("name", message);
            return Ok(candidates
                .iter()
                .map(|candidate| Imported::refused(candidate.source.clone(), &problem))
                .collect());
        }
        let room = candidates.iter().map(|candidate| candidate.size() as usize + candidate.file_count() * 1024).sum();
        let mut archive = ArchiveWriter::tar(Vec::with_capacity(room));
        let (mut report, mut local_repairs) = (Vec::new(), HashMap::new());
        for candidate in candidates {
            match candidate.load() {
                Ok(upload) => {
                    archive.add(&candidate.source, &upload.files)?;
                    local_repairs.insert(candidate.source.as_str(), upload.repairs);
                }
                Err(problem) => report.push(Imported::refused(candidate.source.clone(), &problem)),
            }
        }
        if !local_repairs.is_empty() {
            for mut skill in self.client.import(self.collection, self.options, archive.finish()?)?.skills {
                skill.repairs.splice(..0, local_repairs.remove(skill.source.as_str()).unwrap_or_default());
                report.push(skill);
            }
        }
        self.bar.inc(candidates.len() as u64);
        Ok(report)
    }
}

fn describe_skill(out: &Output, collection: &CollectionName, skill: &Imported) {
    match (&skill.name, skill.revision) {
        (Some(name), Some(revision)) if skill.source == "." || skill.source == name.as_str() => {
            out.status(skill.status.as_str(), format_args!("{collection}/{name}, revision {revision}"));
        }
        (Some(name), Some(revision)) => {
            out.status(
                skill.status.as_str(),
                format_args!("{collection}/{name}, revision {revision}, from {}", skill.source),
            );
        }
        _ => out.status(skill.status.as_str(), &skill.source),
    }
    skill.error.iter().chain(&skill.repairs).chain(&skill.notes).for_each(|line| out.detail(line));
    skill.findings.iter().for_each(|finding| out.status("warning", finding));
}

fn describe(out: &Output, known: &[Collection], collection: &CollectionName, report: &ImportReport, dry_run: bool) {
    // Refusals come last, where they are seen.
    let (refused, taken): (Vec<_>, Vec<_>) =
        report.skills.iter().partition(|skill| skill.status == ImportStatus::Refused);
    report.left_out.iter().for_each(|line| out.status("skipped", line));
    taken.iter().chain(&refused).for_each(|skill| describe_skill(out, collection, skill));
    let count = |status| report.skills.iter().filter(|skill| skill.status == status).count();
    let (created, updated, unchanged) =
        (count(ImportStatus::Created), count(ImportStatus::Updated), count(ImportStatus::Unchanged));
    out.line("");
    out.line(format_args!("{created} created, {updated} updated, {unchanged} unchanged, {} refused.", refused.len()));
    let warned = report.skills.iter().filter(|skill| !skill.findings.is_empty()).count();
    if warned > 0 {
        out.line(format_args!(
            "Secrets, hidden characters or conflict markers were found in {}: read the warnings above.",
            counted(warned, "skill")
        ));
    }
    if !taken.is_empty() && known.iter().all(|it| it.name != *collection) {
        let others = Vec::from_iter(known.iter().take(10).map(|it| &it.name));
        let beside = if others.is_empty() { String::new() } else { format!(", beside {}", joined(&others)) };
        out.line(format_args!("The collection {collection} is new{beside}."));
    }
    let saved =
        taken.iter().filter(|skill| skill.status != ImportStatus::Unchanged).find_map(|skill| skill.name.as_ref());
    match saved {
        _ if dry_run => out.line("This was a dry run: nothing was saved."),
        Some(skill) => out.line(next_step::after_saving(known, collection, skill)),
        None => {}
    }
}

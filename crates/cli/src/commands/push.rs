use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use skillyard_api::{Client, PushOptions, PushStatus, Pushed, RevisionQuery};
use skillyard_format::{
    CollectionName, FileEntry, Files, SkillId,
    archive::ArchiveWriter,
    merge::merge,
    repair::repair,
    source::{Candidate, Source},
};

use super::sync;
use crate::{
    Context, Outcome,
    base::{Base, digest_of, download},
    disk, failure_if, next_step,
    output::{Output, counted},
    progress,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A skill's folder, or a folder of skills
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Where skills that were never pulled go [default: the collection of those beside them]
    #[arg(long, short, value_name = "C")]
    collection: Option<CollectionName>,
    /// Why, for the history
    #[arg(long, short, default_value = "", hide_default_value = true)]
    message: String,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Row {
    source: String,
    skill: Option<SkillId>,
    #[serde(flatten)]
    pushed: Pushed,
}

pub(crate) fn run(cx: &Context, args: Args) -> Outcome {
    let client = cx.connection.client()?;
    ensure!(!args.dir.is_file(), "push works on a folder. To bring in a file, use `skillyard import`.");
    let (mut candidates, folder_of) =
        (Source::open(&args.dir)?.find_skills()?.candidates, |it: &_| disk::folder_of(&args.dir, it));
    let synced = sync::synced(Vec::from_iter(candidates.iter().map(folder_of)).iter().map(PathBuf::as_path));
    candidates.retain(|candidate| !synced.contains(&folder_of(candidate)));
    ensure!(
        !candidates.is_empty(),
        "`sync` keeps these skills at their release. To edit one, `skillyard pull` it into another folder."
    );
    if !synced.is_empty() {
        cx.out.hint(format_args!("Left out, since `sync` keeps them: {}.", counted(synced.len(), "skill")));
    }
    let bases: Vec<_> = candidates.iter().map(|candidate| Base::read(&folder_of(candidate))).collect();
    // Only its neighbours say where a new skill goes. One that lies elsewhere may be private.
    let (mut pulled_from, above) =
        (HashMap::<_, BTreeSet<_>>::new(), |it: &Candidate| Path::new(&it.source).parent().map(Path::to_owned));
    for (candidate, base) in candidates.iter().zip(&bases) {
        pulled_from
            .entry(above(candidate))
            .or_default()
            .extend(base.iter().flatten().map(|it| it.skill.collection.clone()));
    }
    let bar = progress::bar("Pushing", candidates.len());
    let push = |(candidate, base): (&Candidate, Result<Option<Base>>)| {
        let beside = &pulled_from[&above(candidate)];
        let collection = args.collection.as_ref().or(beside.first().filter(|_| beside.len() == 1));
        let (skill, pushed) = match base.and_then(|base| push(&client, &args, collection, candidate, base)) {
            Ok((id, pushed)) => (Some(id), pushed),
            Err(error) => (None, Pushed::refused(format!("{error:#}"))),
        };
        Row { source: candidate.source.clone(), skill, pushed }
    };
    let rows: Vec<_> = bar.wrap_iter(candidates.iter().zip(bases)).map(push).collect();
    drop(bar);
    cx.out.result(&serde_json::json!({"skills": rows}), |_| describe(&cx.out, &client, &rows, &args));
    failure_if(rows.iter().any(|row| row.pushed.error.is_some()))
}

fn push(
    client: &Client,
    args: &Args,
    collection: Option<&CollectionName>,
    candidate: &Candidate,
    base: Option<Base>,
) -> Result<(SkillId, Pushed)> {
    let upload = candidate.load()?;
    let (id, files) = match &base {
        Some(base) => {
            let files = base.completed(upload.files);
            base.unresolved(&files)?;
            if digest_of(&files) == Some(base.digest) {
                return Ok((base.skill.clone(), Pushed::new(PushStatus::Unchanged, base.revision, base.digest)));
            }
            ensure!(
                args.collection.as_ref().is_none_or(|named| *named == base.skill.collection),
                "this was pulled as {}. To copy it to another collection, import it.",
                base.skill
            );
            if !upload.repairs.is_empty() {
                check_nothing_is_dropped(client, base, &disk::folder_of(&args.dir, candidate), &files)?;
            }
            (base.skill.clone(), files)
        }
        None => {
            let collection =
                collection.context("this skill was never pulled. Say where it goes with --collection.")?.clone();
            (
                SkillId { collection, name: repair(upload.files.clone(), candidate.folder())?.bundle.name().clone() },
                upload.files,
            )
        }
    };
    let mut archive = ArchiveWriter::tar(Vec::new());
    archive.add(".", &files)?;
    let options =
        PushOptions { base: base.map(|base| base.digest), dry_run: args.dry_run, message: args.message.clone() };
    let mut pushed = client.push(&id, &options, archive.finish()?)?;
    pushed.repairs.splice(..0, upload.repairs);
    if let Some(revision) = pushed.revision.filter(|_| !args.dry_run) {
        let saved =
            if pushed.digest == digest_of(&files) { Ok(files.clone()) } else { download(client, &id, revision) };
        let followed = saved.and_then(|saved| {
            follow(&disk::folder_of(&args.dir, candidate), &files, &saved, Base::new(id.clone(), revision, &saved)?)
        });
        pushed.error = followed
            .err()
            .map(|error| format!("it was saved, but the folder could not be brought up to date: {error:#}"));
    }
    Ok((id, pushed))
}

/// A file that has become a pointer or a link is left out, and that must not pass for removing it.
fn check_nothing_is_dropped(client: &Client, base: &Base, folder: &Path, files: &Files) -> Result<()> {
    for FileEntry { path, .. } in
        client.skill(&base.skill, &RevisionQuery { revision: Some(base.revision) })?.revision.files
    {
        let is_there = |path: &str| folder.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
        let is_skipped = is_there(path.as_str()) || path.folders().any(|above| folder.join(above).is_symlink());
        ensure!(
            files.contains_key(&path) || !is_skipped,
            "{path} is a link or a Git LFS pointer here, and pushing would remove it from the skill. Put the file in its place, or delete it."
        );
    }
    Ok(())
}

/// Brings repairs and merged edits into the folder, keeping whatever was typed there since it was read.
fn follow(folder: &Path, sent: &Files, saved: &Files, mut base: Base) -> Result<()> {
    if sent != saved {
        // Read on its own, the folder lacks what its links brought in from beside it.
        let mut now = base.completed(disk::read(folder)?.unwrap_or_default());
        for (path, file) in sent.iter().filter(|(path, _)| folder.join(path.as_str()).exists()) {
            now.entry(path.clone()).or_insert_with(|| file.clone());
        }
        let merged = merge(sent, &now, saved);
        disk::write(folder, &now, &merged.files)?;
        base.conflicts = merged.conflicts;
    }
    base.write(folder)
}

fn describe(out: &Output, client: &Client, rows: &[Row], Args { dir, dry_run, .. }: &Args) {
    for Row { source, skill, pushed } in rows {
        let name = skill
            .as_ref()
            .map_or(if source == "." { dir.display().to_string() } else { source.clone() }, SkillId::to_string);
        out.status(
            pushed.status.as_str(),
            pushed.revision.map_or(name.clone(), |revision| format!("{name}, revision {revision}")),
        );
        pushed.repairs.iter().chain(&pushed.error).for_each(|line| out.detail(line));
        for conflict in &pushed.conflicts {
            out.detail(format_args!("{}:{}:", conflict.path, conflict.line));
            conflict.text.lines().for_each(|line| out.detail(format_args!("  {line}")));
        }
        pushed.findings.iter().for_each(|finding| out.status("warning", finding));
    }
    let saved = rows
        .iter()
        .find(|row| matches!(row.pushed.status, PushStatus::Created | PushStatus::Updated | PushStatus::Merged));
    match saved.and_then(|row| row.skill.as_ref()) {
        _ if *dry_run => out.line("This was a dry run: nothing was saved."),
        Some(id) => out.line(next_step::after_saving(&next_step::collections(client), &id.collection, &id.name)),
        None => {}
    }
}

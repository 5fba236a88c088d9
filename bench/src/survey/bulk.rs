//! Jobs that go through the whole registry.

use std::{fs, path::Path};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::{
    floors::{self, flush},
    stage::{CLI, Stage, add_a_line},
};
use crate::{
    client::Style,
    process,
    report::{once, size},
    search,
    servers::COLLECTION,
    usage,
};

pub(super) fn fill(stage: &mut Stage) -> Result<()> {
    let (folder, count, git_dir) = (stage.folder.clone(), stage.count, stage.work.join("git"));
    let hashed = floors::hash(&folder).and_then(|_| floors::hash(&folder))?;
    flush(&folder)?;
    let git = floors::commit(&folder, &git_dir)?;
    flush(&folder)?;
    let import = stage.skillyard.import(&folder, count, "created")?;
    stage.record_job("`import`, beside `git add` and `commit`", import.elapsed, git);
    if count >= 10_000 {
        stage.sheet.hold_to(git, "the import", import.elapsed);
    }
    let (cli, server) = (size(import.peak_memory), size(usage::memory(stage.skillyard.pid())?.peak));
    let stored = size(bytes_in(&stage.setup.data)?);
    stage
        .sheet
        .note(&format!("the import peaked at {cli} in the CLI and {server} in the server, whose folder has {stored}"));
    flush(&folder)?;
    let again = stage.skillyard.import(&folder, count, "unchanged")?.elapsed;
    stage.record_job("`import` again, beside hashing the files", again, hashed);

    stage.token = stage.skillyard.admit_member()?;
    let publish = stage.skillyard.publish(COLLECTION, count)?;
    let found = search::find(&mut stage.member(Style::Handshake)?, &stage.visited[0])?;
    stage.record(CLI, "Publish them all", &[(publish.elapsed, publish.stdout.len())], stage.floors.write)?;
    stage.sheet.record("MCP", "`find_skills` right after that, beside hashing the files", found, hashed);
    stage.rest()
}

pub(super) fn take_out(stage: &mut Stage) -> Result<()> {
    let (to, git_dir) = (process::scratch()?, stage.work.join("git"));
    let copied = floors::copy(&stage.folder, false)?;
    flush(to.path())?;
    let exported = stage.skillyard.export(COLLECTION, &to.path().join("exported"))?.elapsed;
    ensure!(bytes_in(to.path())? == bytes_in(&stage.folder)?, "the export is not as large as what was imported");
    stage.record_job("`export` to a folder, beside `cp -r`", exported, copied);
    to.close()?;

    let to = process::scratch()?;
    flush(to.path())?;
    let archived = floors::git(to.path(), &git_dir, "archive -2 -o git.zip HEAD")?;
    let zipped = stage.skillyard.export(COLLECTION, &to.path().join("exported.zip"))?.elapsed;
    stage.record_job("`export` to a zip, beside `git archive`", zipped, archived);
    to.close()?;

    let to = process::scratch()?;
    flush(to.path())?;
    let run = |words: &[&str]| process::run(stage.skillyard.command(words).current_dir(to.path())).map(|it| it.elapsed);
    let [pulled, again, pushed] = [run(&["pull", COLLECTION])?, run(&["pull"])?, run(&["push"])?];
    add_a_line(&to.path().join(&stage.visited[0]))?;
    let edited = run(&["push", &stage.visited[0]])?;
    stage.record(CLI, "`push` one edit", &[(edited, 0)], stage.floors.write)?;
    // The other rows begin at revision 1.
    stage.visited.remove(0);
    let linted = process::run_allowing(stage.skillyard.command(&["lint"]).arg(to.path()), &[0, 1])?.elapsed;
    let hashed = floors::hash(&stage.folder)?;
    stage.record_job("`pull` them all, beside `cp -r`", pulled, copied);
    stage.record_job("`pull` again, beside hashing the files", again, hashed);
    stage.record_job("`push` with no change, beside hashing the files", pushed, hashed);
    stage.record_job("`lint` them all, beside hashing the files", linted, hashed);
    Ok(fs::remove_dir_all(git_dir)?)
}

pub(super) fn maintain(mut stage: Stage) -> Result<()> {
    let (hashed, copied) = (floors::hash(&stage.folder)?, floors::copy(&stage.folder, true)?);
    let verified = stage.skillyard.run(&["audit", "verify"])?.elapsed;
    stage.record_job("`audit verify`, beside hashing the files", verified, hashed);
    let to = process::scratch()?;
    let saved = process::run(stage.skillyard.command(&["backup"]).arg(to.path().join("backup")))?.elapsed;
    stage.record_job("`backup`, beside a flushed copy", saved, copied);
    to.close()?;
    // One that only pages have visited, and that still has its name.
    let skill = format!("{COLLECTION}/{}", stage.visited[3]);
    let redacted = stage.skillyard.run(&["redact", &skill, "SKILL.md", "--revision", "1", "--reason", "To time it"])?;
    stage.record_job("`redact`, beside a flushed copy", redacted.elapsed, copied);
    stage.sheet.note(&format!("the server's peak was {}", size(usage::memory(stage.skillyard.pid())?.peak)));

    let Stage { sheet, skillyard, setup, floors, .. } = stage;
    skillyard.stop()?;
    let mut started = None;
    let took = once(|| setup.start().map(|server| started = Some(server)))?;
    sheet.record(CLI, "`serve`, until ready", took, floors.start);
    Ok(())
}

fn bytes_in(path: &Path) -> Result<u64> {
    let files = WalkDir::new(path).into_iter().filter_map(Result::ok).filter(|entry| entry.file_type().is_file());
    files.map(|file| Ok(file.metadata()?.len())).sum()
}

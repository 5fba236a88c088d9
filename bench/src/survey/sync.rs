//! `sync` and the install indexes.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::{
    floors,
    stage::{Stage, add_a_line, repeated},
};
use crate::{process, servers::COLLECTION};

/// For each 1,000 skills.
const NOTHING_TO_DO: Duration = Duration::from_millis(100);

pub(super) fn measure(stage: &mut Stage) -> Result<()> {
    let (to, copied) = (process::scratch()?, floors::copy(&stage.folder, false)?);
    let sync = |more: &[&str], expected: &str| {
        let mut command = stage.skillyard.command(&["sync", COLLECTION]);
        let done = process::run(command.args(more).arg("--to").arg(to.path()).env("SKILLYARD_TOKEN", &stage.token))?;
        ensure!(done.stdout.contains(expected), "sync said: {}", done.stdout);
        Ok((done.elapsed, 0))
    };
    floors::flush(to.path())?;
    let (first, _) = sync(&[], &format!("{} added", stage.count))?;
    let (idle, _) = sync(&[], "up to date").and_then(|_| repeated(|| sync(&[], "up to date")))?;
    let (checked, _) = repeated(|| sync(&["--check"], "up to date"))?;
    // The last, which has no part in the other rows.
    let edited = stage.folder.join(stage.visited.pop().unwrap_or_default());
    add_a_line(&edited)?;
    stage.skillyard.import(&edited, 1, "updated")?;
    stage.skillyard.publish(COLLECTION, 1)?;
    let (updated, _) = sync(&[], "1 updated")?;

    let (looked, hashed) = (floors::look(to.path())?, floors::hash(to.path())?);
    stage.record_job("The first `sync`, beside `cp -r`", first, copied);
    stage.record_job("`sync` with nothing to do, beside listing the files", idle, looked);
    stage.record_job("`sync` after one release, beside listing the files", updated, looked);
    stage.record_job("`sync --check`, beside hashing the files", checked, hashed);
    stage.sheet.hold_to(NOTHING_TO_DO * stage.count.div_ceil(1000) as u32, "a `sync` with nothing to do", idle);

    stage.skillyard.run(&["profile", "set", COLLECTION, "--public", "on"])?;
    // A plugin is one zip, which cannot hold a large registry.
    let indexes =
        [("The well-known index", ".well-known/agent-skills/index.json"), ("The marketplace", "marketplace.json")];
    for (what, path) in indexes.into_iter().take(if stage.count > 1000 { 1 } else { 2 }) {
        let (mut web, path) = (stage.web()?, format!("/mcp/{COLLECTION}/{path}"));
        let mut get = || web.exchange("GET", &path, "", "");
        let ((first, _), again) = (get()?, repeated(get)?);
        stage.sheet.record("HTTP", &format!("{what}, first, beside hashing the files"), first, hashed);
        stage.record("HTTP", &format!("{what}, again"), &[again], Duration::ZERO)?;
    }
    stage.skillyard.run(&["profile", "set", COLLECTION, "--public", "off"]).map(drop)
}

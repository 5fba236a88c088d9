//! Following a repository or a skills server, and calling through a connector.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    floors,
    stage::{CLI, Stage, add_a_line, repeated},
};
use crate::{
    client::{Call, Client, Style, tool_text},
    generate, process,
    servers::COLLECTION,
    usage,
};

/// A vendor's size, however large the registry is.
const MOST_SKILLS: usize = 1000;
const ADDED: Duration = Duration::from_millis(1);
pub(super) const REPOSITORY: &str = "repository";

pub(super) fn measure(stage: &mut Stage) -> Result<()> {
    let (folder, count) = (stage.work.join(REPOSITORY), stage.count.min(MOST_SKILLS));
    let names = generate::skills(&folder, count, stage.seed + 1)?.names;
    let vendor = stage.setup.beside("vendor").start()?;
    vendor.import(&folder, count, "created")?;
    vendor.publish(COLLECTION, count)?;
    let (their_token, url) = (vendor.admit_member()?, format!("http://{}/mcp/{COLLECTION}", vendor.address()));
    let with_token = |stage: &Stage, words: &[&str]| {
        process::run(stage.skillyard.command(words).args(["--credential-env", "TOKEN"]).env("TOKEN", &their_token))
    };
    let committed = floors::commit(&folder, &folder.join(".git"))?;
    // Setting a source up does a part of its first update.
    let mut set_up = [
        stage.skillyard.run(&["source", "set", "git", &folder.to_string_lossy()])?.elapsed,
        with_token(stage, &["source", "set", "server", &url])?.elapsed,
    ];

    let mut update = |stage: &mut Stage, what: &str, changed: usize, floor: Duration| {
        for ((collection, source), before) in
            [("git", "a repository"), ("server", "a server")].into_iter().zip(std::mem::take(&mut set_up))
        {
            usage::wait_until_idle(vendor.pid())?;
            let done = stage.skillyard.run(&["source", "update", collection, "--json"])?;
            let report: Value = serde_json::from_str(&done.stdout)?;
            ensure!(report["skills"].as_array().map(Vec::len) == Some(changed), "{what}: {:.300}", done.stdout);
            ensure!(changed > 0 || report["files_read"] == 0, "an unchanged source's files were read");
            stage.record(
                CLI,
                &format!("Follow {source} of up to 1,000 skills, {what}"),
                &[(before + done.elapsed, 0)],
                floor,
            )?;
        }
        Ok(())
    };
    update(stage, "at first, beside `git add` and `commit`", count, committed)?;
    update(stage, "with nothing new", 0, stage.floors.write)?;
    add_a_line(&folder.join(&names[0]))?;
    floors::commit(&folder, &folder.join(".git"))?;
    vendor.import(&folder.join(&names[0]), 1, "updated")?;
    vendor.publish(COLLECTION, 1)?;
    update(stage, "with one skill changed", 1, stage.floors.write)?;

    with_token(stage, &["connector", "add", COLLECTION, "up", &url, "--tool", "load_skill"])?;
    stage.rest()?;
    for style in Style::ALL {
        let call = |mut client: Client, tool| {
            let call = Call::tool(tool, json!({"skill": format!("{COLLECTION}/{}", names[0])}));
            repeated(|| {
                let answer = client.call(&call)?;
                ensure!(tool_text(&answer.result)?.contains(&names[0]), "{tool} gave another skill");
                Ok((answer.elapsed, answer.length))
            })
        };
        let (direct, _) = call(Client::connect(&vendor.endpoint(&their_token), style)?, "load_skill")?;
        let through = call(stage.member(style)?, "up_load_skill")?;
        stage.record(&format!("MCP {}", style.version()), "A connector's tool", &[through], direct)?;
        stage.sheet.hold_to(direct + ADDED, "a call through a connector", through.0);
    }
    stage.skillyard.run(&["connector", "remove", COLLECTION, "up"])?;
    vendor.stop()
}

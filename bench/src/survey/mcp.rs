//! What a client asks of a profile, for the first time and again, in both protocol styles.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::stage::{Sample, Stage};
use crate::{
    client::{Call, Client, Style},
    search,
    servers::{COLLECTION, uri},
};

type Asking = fn(&str) -> Call;

const OF_A_SKILL: [(&str, Asking); 6] = [
    ("`skills/get`", |name| Call::get(&uri(name, "SKILL.md"))),
    ("Read a `SKILL.md`", |name| Call::read(&uri(name, "SKILL.md"))),
    ("`resources/directory/read`", |name| {
        Call::plain("resources/directory/read", json!({"uri": format!("skill://{COLLECTION}/{name}")}))
    }),
    ("`load_skill`", Call::load),
    ("`read_skill_file`", |name| {
        Call::tool("read_skill_file", json!({"skill": format!("{COLLECTION}/{name}"), "path": "SKILL.md"}))
    }),
    ("`find_skills`", |name| Call::find(&format!("how to {name}"))),
];

pub(super) fn measure(stage: &mut Stage) -> Result<()> {
    for style in Style::ALL {
        let mut rows = Vec::from_iter(
            OF_A_SKILL.map(|(what, call)| (what, stage.visited.iter().map(|name| call(name)).collect())),
        );
        let prompt = |name: &String| Call::prompt(format!("skill_{COLLECTION}_{name}").replace('-', "_").as_str());
        rows.push(("`prompts/get`", stage.visited.iter().map(prompt).collect()));
        for (what, method) in [
            ("`skills/list`, a page", "skills/list"),
            ("`resources/list`, a page", "resources/list"),
            ("`prompts/list`, a page", "prompts/list"),
            ("`tools/list`", "tools/list"),
        ] {
            rows.push((what, vec![Call::plain(method, json!({}))]));
        }
        for (what, calls) in rows {
            let mut client = stage.member(style)?;
            client.call(&Call::plain("resources/templates/list", json!({})))?;
            let first = ask(&mut client, calls.iter(), false)?;
            let again = ask(&mut client, calls.iter().cycle().take(200), true)?;
            for (when, samples) in [("first", first), ("again", again)] {
                stage.record(
                    &format!("MCP {}", style.version()),
                    &format!("{what}, {when}"),
                    &samples,
                    Duration::ZERO,
                )?;
            }
        }
    }
    let mut client = stage.member(Style::Handshake)?;
    let (entries, waited) = client.list_all()?;
    ensure!(entries.len() == stage.count, "skills/list gave {} skills", entries.len());
    let bytes = entries.iter().map(|entry| entry.to_string().len()).sum();
    stage.record("MCP", "`skills/list`, all pages", &[(waited, bytes)], Duration::ZERO)?;
    let searches = search::latencies(&mut stage.member(Style::Handshake)?, &entries)?;
    stage.sheet.note(&format!("`find_skills` by words of descriptions: {searches}"));
    Ok(())
}

fn ask<'a>(client: &mut Client, calls: impl Iterator<Item = &'a Call>, is_cached: bool) -> Result<Vec<Sample>> {
    let one = |call: &Call| {
        let answer = client.call(call)?;
        ensure!(answer.is_cached == is_cached, "whether {} came from the cache is not {is_cached}", call.method);
        Ok((answer.elapsed, answer.length))
    };
    calls.map(one).collect()
}

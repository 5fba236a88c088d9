//! One skill with a long history, through REST, the control plane, the CLI and the confirmation page.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use serde_json::{Value, json};

use crate::{
    client::{Call, Client, Endpoint, Style, Web, tool_text},
    generate,
    report::{ROUNDS, Table, median, time, typical, verdict},
    servers::{
        COLLECTION,
        skillyard::{Program, Skillyard},
    },
};

const TARGET: Duration = Duration::from_millis(50);
const REFERENCES: u64 = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    program: Program,
    /// How many revisions to make. Each changes one line of SKILL.md
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(2..), value_name = "N")]
    revisions: u32,
    /// The size of SKILL.md, and of each of the ten other files
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u16).range(1..=1000), value_name = "N")]
    kib: u16,
    #[command(flatten)]
    seed: crate::generate::Seed,
}

pub(crate) fn run(args: &Args) -> Result<bool> {
    let work = crate::process::scratch()?;
    let skillyard = args.program.setup(work.path(), None)?.start()?;
    let (mut web, admin) = (Web::connect(skillyard.address())?, Some(skillyard.admin_token()));
    let (id, last) = (format!("{COLLECTION}/long"), args.revisions.to_string());
    let saves = write_history(&skillyard, &id, args)?;
    let manage = Endpoint { path: "/manage/mcp".into(), ..skillyard.endpoint(skillyard.admin_token()) };
    let mut manage = Client::connect(&manage, Style::Handshake)?;

    let (mut table, mut is_met) = (Table::new(&["Request", "REST", "Control plane", "CLI", "Target"]), true);
    let ends = json!({"skill": id, "from": 1, "to": args.revisions});
    // The server keeps a diff that it has made, so each of these is of another pair.
    let mut from = 1;
    let fresh = typical(|| {
        from = from % args.revisions + 1;
        web.json("GET", &format!("/api/v1/skills/{id}/diff?from={from}&to={last}"), admin, &Value::Null)
    })?;
    is_met &= fresh < TARGET;
    let target = format!("{}, {}", time(TARGET), verdict(fresh < TARGET));
    table.row(["Diff, early to last, for the first time".into(), time(fresh), String::new(), String::new(), target]);
    for (label, path, tool, arguments, command, has_target) in [
        ("History", "history".into(), "get_history", json!({"skill": id}), vec!["history", &id], true),
        (
            "Diff, first to last, again",
            format!("diff?from=1&to={last}"),
            "diff_revisions",
            ends,
            vec!["diff", &id, "1", &last],
            true,
        ),
        ("Blame", "blame".into(), "blame_file", json!({"skill": id}), vec!["blame", &id], false),
        (
            "Review of all of it",
            "review".into(),
            "get_review",
            json!({"skill": id}),
            vec!["review", "show", &id],
            false,
        ),
    ] {
        let times = [
            typical(|| web.json("GET", &format!("/api/v1/skills/{id}/{path}"), admin, &Value::Null))?,
            typical(|| manage.call(&Call::tool(tool, arguments.clone())))?,
            typical(|| skillyard.run(&command))?,
        ];
        let meets = times.iter().all(|&time| time < TARGET);
        is_met &= meets || !has_target;
        let target = if has_target { format!("{}, {}", time(TARGET), verdict(meets)) } else { String::new() };
        table.row([label.into()].into_iter().chain(times.map(time)).chain([target]));
    }
    println!(
        "{last} revisions of a skill with 11 files of {} KiB. Medians of {ROUNDS}, by the wall clock.\n",
        args.kib
    );
    table.print();

    let asked = manage.call(&Call::tool("publish_skill", json!({"skill": id})))?;
    let link = serde_json::from_str::<Value>(tool_text(&asked.result)?)?["url"].take();
    let page = web.path(link.as_str().context("the answer has no link")?)?.to_owned();
    let sign_in = web.json("POST", "/api/v1/users/admin/link", admin, &json!({}))?;
    let cookie = web.sign_in(sign_in["url"].as_str().context("the link has no url")?)?;
    let shown = typical(|| web.exchange("GET", &page, &format!("cookie: {cookie}\r\n"), ""))?;
    let verified = typical(|| skillyard.run(&["audit", "verify"]))?;
    println!(
        "Saving an edit, with lint: {}. The confirmation page: {}. `audit verify`: {}.",
        time(saves),
        time(shown),
        time(verified)
    );
    Ok(is_met)
}

/// Gives the median time of one save.
fn write_history(skillyard: &Skillyard, id: &str, args: &Args) -> Result<Duration> {
    let (mut web, admin) = (Web::connect(skillyard.address())?, Some(skillyard.admin_token()));
    let (path, text) =
        (format!("/api/v1/skills/{id}"), |n| generate::markdown(usize::from(args.kib) << 10, args.seed.seed + n));
    skillyard.run(&["collection", "create", COLLECTION])?;
    let mut lines: Vec<_> = text(0).lines().map(str::to_owned).collect();
    web.json("POST", &path, admin, &json!({"description": "A skill with a long history.", "body": lines.join("\n")}))?;
    skillyard.publish(id, 1)?;
    let mut seconds = Vec::new();
    for base in 1..args.revisions {
        // The first line stays, so that blame has to go back all the way.
        let line = 1 + base as usize * 7919 % (lines.len() - 1);
        lines[line] = format!("Refunds over ${base} need a second look from support tier {}.", base % 7);
        let files = (1..=REFERENCES).filter(|_| base == 1);
        let mut edits: Vec<_> =
            files.map(|n| json!({"op": "write", "path": format!("references/{n}.md"), "text": text(n)})).collect();
        edits.push(json!({"op": "body", "text": lines.join("\n")}));
        let start = Instant::now();
        web.json("PATCH", &path, admin, &json!({"base_revision": base, "edits": edits, "message": "Change a limit"}))?;
        seconds.push(start.elapsed().as_secs_f64());
    }
    let stored = web.json("GET", "/api/v1/audit", admin, &Value::Null)?["files"].take();
    ensure!(stored == u64::from(args.revisions) + REFERENCES, "{stored} files are stored, so some are stored twice");
    Ok(Duration::from_secs_f64(median(&seconds)))
}

//! Skillyard against the peer on a large catalog: starting, memory, one edit, and latency at many connections.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::value_parser;
use rmcp::handler::server::skill_catalog::SkillCatalog;
use serde_json::json;

use crate::{
    client::{Call, Client, Connection, Endpoint, Request, Style, Web, file_text},
    generate, process,
    report::{Table, median, quantile, size, time, verdict},
    servers::{COLLECTION, Server, floor, skillyard::Program, uri},
    usage,
};

const ROUNDS: usize = 5;
const CONNECTIONS: usize = 500;
const LAPS: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    program: Program,
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(1..), value_name = "N")]
    skills: u32,
    #[command(flatten)]
    seed: crate::generate::Seed,
}

pub(crate) fn run(args: &Args) -> Result<bool> {
    let (work, count) = (process::scratch()?, args.skills as usize);
    let (root, setup) = (work.path().join("catalog"), args.program.setup(work.path(), Some(1))?);
    let names = generate::skills(&root.join(COLLECTION), count, args.seed.seed)?.names;
    let mut skillyard = setup.start()?;
    skillyard.import(&root, count, "created")?;
    skillyard.publish(COLLECTION, count)?;
    let token = skillyard.admit_member()?;
    usage::wait_until_idle(skillyard.pid())?;
    process::pin_self(0)?;

    let start_peer = || Server::of_our_own(Some(1), &["peer".as_ref(), root.as_ref()]);
    let mut starts = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        skillyard.stop()?;
        skillyard = timed(&mut starts[0], || setup.start())?;
        usage::wait_until_idle(skillyard.pid())?;
        timed(&mut starts[1], start_peer)?;
    }
    let (peer, floor) = (start_peer()?, Server::of_our_own(Some(1), &["floor".as_ref()])?);
    let ours = skillyard.endpoint(&token);
    let theirs = Endpoint { address: peer.address, token: None, ..ours.clone() };
    let mut memory = [0.0; 2];
    for (side, (endpoint, pid)) in [(&ours, skillyard.pid()), (&theirs, peer.process.pid())].into_iter().enumerate() {
        ensure!(Client::connect(endpoint, Style::Handshake)?.list_all()?.0.len() == count, "a listing is short");
        memory[side] = usage::memory(pid)?.resident as f64;
    }

    let read = Call::read(&uri(&names[0], "SKILL.md"));
    let length = Client::connect(&ours, Style::Handshake)?.call(&read)?.length;
    let bare = Endpoint { address: floor.address, path: floor::path(length), token: None };
    let mut tails = [Vec::new(), Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (tail, endpoint) in tails.iter_mut().zip([&ours, &theirs, &bare]) {
            tail.push(tail_latency(endpoint, &read)?);
        }
    }
    drop(peer);

    let (catalog, folder) = (SkillCatalog::from_dir(&root)?, root.join(COLLECTION).join(&names[0]));
    let mut edits = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        let text = format!("{}\nEdit {round}.\n", fs::read_to_string(folder.join("SKILL.md"))?);
        fs::write(folder.join("SKILL.md"), &text)?;
        skillyard.import(&folder, 1, "updated")?;
        let (mut web, mut client) = (Web::connect(ours.address)?, Client::connect(&ours, Style::Handshake)?);
        let publish = format!("/api/v1/skills/{COLLECTION}/{}/publish", names[0]);
        let answer = timed(&mut edits[0], || {
            web.json("POST", &publish, Some(skillyard.admin_token()), &json!({}))?;
            client.call(&read)
        })?;
        ensure!(file_text(&answer.result)? == text, "the read after publishing gave the old text");
        ensure!(timed(&mut edits[1], || Ok(catalog.reload()?))?, "the peer saw no change");
    }

    let seconds: fn(f64) -> String = |it| time(Duration::from_secs_f64(it));
    let medians = |sides: &[Vec<f64>]| [median(&sides[0]), median(&sides[1])];
    let (mut table, mut is_met) = (Table::new(&["", "Skillyard", "rmcp", "Times better", "Target", "Result"]), true);
    for (what, [ours, theirs], shown, target) in [
        ("Restart, until ready", medians(&starts), seconds, 3.0),
        ("Memory after a full listing", memory, |it| size(it as u64), 2.0),
        ("One edit, from publish until read, against a reload", medians(&edits), seconds, 30.0),
        ("99th percentile of a read, at 500 connections", medians(&tails), seconds, 3.0),
    ] {
        let ratio = theirs / ours;
        let figures = [shown(ours), shown(theirs), format!("{ratio:.1}"), target.to_string()];
        table.row([what.into()].into_iter().chain(figures).chain([verdict(ratio >= target).into()]));
        is_met &= ratio >= target;
    }
    println!("{count} skills, each server on one core, medians of {ROUNDS}.\n");
    table.print();
    println!("The floor's 99th percentile is {}.", seconds(median(&tails[2])));
    Ok(is_met)
}

fn timed<T>(seconds: &mut Vec<f64>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (start, outcome) = (Instant::now(), work());
    seconds.push(start.elapsed().as_secs_f64());
    outcome
}

/// Each connection always has one request under way.
fn tail_latency(endpoint: &Endpoint, call: &Call) -> Result<f64> {
    let (mut request, mut buffer, mut seconds) =
        (Request::new(endpoint, Style::Handshake, call), Vec::new(), Vec::new());
    let open = |_| Ok((Connection::open(endpoint.address)?, Instant::now()));
    let mut connections = (0..CONNECTIONS).map(open).collect::<Result<Vec<_>>>()?;
    for lap in 0..=LAPS {
        for (connection, sent) in &mut connections {
            if lap > 0 {
                let response = connection.receive(&mut buffer)?;
                ensure!(response.status == 200, "a read got {response}");
                // The first laps pay for accepting the connections.
                seconds.extend((lap > 2).then(|| sent.elapsed().as_secs_f64()));
            }
            if lap < LAPS {
                *sent = Instant::now();
                connection.send(request.numbered(lap as u64))?;
            }
        }
    }
    Ok(quantile(&seconds, 0.99))
}

//! Server CPU per read, for Skillyard, the peer and the floor in one run.

mod audience;
mod catalog;
mod first;
mod load;
mod row;
mod workload;

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::value_parser;

use self::{
    audience::Audience,
    catalog::Catalog,
    load::{CONNECTIONS, Limit, Load},
    row::{Row, SKILLYARD},
    workload::Workload,
};
use crate::{
    client::{Client, Endpoint, Style},
    process,
    report::Table,
    search,
    servers::{COLLECTION, Server, skillyard::Program},
    usage,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    program: Program,
    /// How many skills to rotate over. At most one page of skills/list, because the peer has no pages
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u8).range(1..=200), value_name = "N")]
    skills: u8,
    /// Take up to N real skills from this folder, instead of generating them
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    #[command(flatten)]
    seed: crate::generate::Seed,
    /// How many users to rotate over. If there are several, each gets a token through OAuth
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(1..=10_000), value_name = "N")]
    users: u16,
    /// How many profiles to spread the users over. Each serves all the skills
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(1..=1_000), value_name = "N")]
    profiles: u16,
    /// Stage a candidate of every skill for half of the users
    #[arg(long)]
    rollout: bool,
    /// How often each server is measured on each row
    #[arg(long, default_value_t = 7, value_parser = value_parser!(u32).range(1..=100), value_name = "N")]
    rounds: u32,
    /// The length of one measurement
    #[arg(long, default_value_t = 450, value_parser = value_parser!(u64).range(10..=20_000), value_name = "MS")]
    round_ms: u64,
    /// The core that the servers run on
    #[arg(long, default_value_t = 1, value_name = "CORE")]
    server_core: usize,
    /// The core that makes the load
    #[arg(long, default_value_t = 0, value_name = "CORE")]
    load_core: usize,
}

pub(crate) fn run(args: &Args) -> Result<bool> {
    ensure!(args.server_core != args.load_core, "the servers and the load need different cores");
    ensure!(args.profiles <= args.users, "each profile needs a user: give --users {} or more", args.profiles);
    let work = process::scratch()?;
    let setup = args.program.setup(work.path(), Some(args.server_core))?;
    eprintln!("Preparing the servers");
    let catalog = match &args.source {
        Some(source) => Catalog::real(work.path(), &setup, source, args.skills.into(), args.seed.seed)?,
        None => Catalog::generated(work.path(), args.skills.into(), args.seed.seed)?,
    };
    let skillyard = setup.start()?;
    skillyard.import(&catalog.root, catalog.skills.len(), "created")?;
    skillyard.publish(COLLECTION, catalog.skills.len())?;
    let audience = match args.users {
        1 => Audience::of_one(skillyard.endpoint(&skillyard.admit_member()?)),
        users => Audience::invite(&skillyard, users.into(), args.profiles.into())?,
    };
    if args.rollout {
        audience.split_by_a_rollout(&skillyard, &catalog)?;
    }
    let peer = Server::of_our_own(Some(args.server_core), &["peer".as_ref(), catalog.root.as_ref()])?;
    let floor = Server::of_our_own(Some(args.server_core), &["floor".as_ref()])?;
    process::pin_self(args.load_core)?;
    usage::wait_until_idle(skillyard.pid())?;

    eprintln!("Checking every answer");
    let ours = audience.first();
    let theirs = Endpoint { address: peer.address, token: None, ..ours.clone() };
    let kinds = Workload::ALL.into_iter().flat_map(|workload| Style::ALL.map(|style| (workload, style)));
    let rows =
        kinds.map(|(workload, style)| Row::verified(workload, style, &catalog, (&audience, &theirs, floor.address)));
    let mut rows = rows.collect::<Result<Vec<_>>>()?;
    let mut loads = [
        Load::connect(skillyard.pid(), ours.address)?,
        Load::connect(peer.process.pid(), peer.address)?,
        Load::connect(floor.process.pid(), floor.address)?,
    ];
    let length = Duration::from_millis(args.round_ms);
    eprintln!("Warming up");
    for row in &mut rows {
        // However short the rounds are, every user has then been answered, on every profile.
        loads[SKILLYARD].run(&mut row.scripts[SKILLYARD], Limit::OnePass)?;
        for (load, script) in loads.iter_mut().zip(&mut row.scripts) {
            load.run(script, Limit::Time(length / 2))?;
        }
    }
    let cpu_before = usage::cpu(skillyard.pid())?;
    measure(&mut rows, &mut loads, args.rounds, length)?;
    print(args, &catalog, &audience, &rows, usage::cpu(skillyard.pid())? - cpu_before);

    eprintln!("Measuring searches and first reads");
    let mut client = Client::connect(ours, Style::Handshake)?;
    let (entries, _) = client.list_all()?;
    let searches = search::latencies(&mut client, &entries)?;
    skillyard.stop()?;
    let are_first_reads_met =
        first::measure((&setup, ours), (&mut loads[row::PEER], &theirs), &catalog, &rows, args.rounds)?;
    println!("`find_skills` latency: {searches}.");
    Ok(are_first_reads_met && rows.iter().all(Row::is_met))
}

/// Interleaved, and with the first turn passed on, so that a slow spell of the machine falls on all servers alike.
fn measure(rows: &mut [Row], loads: &mut [Load; 3], rounds: u32, length: Duration) -> Result<()> {
    for round in 0..rounds as usize {
        eprintln!("Round {} of {rounds}", round + 1);
        for row in &mut *rows {
            for server in (round..round + 3).map(|turn| turn % 3) {
                row.rounds[server].push(loads[server].run(&mut row.scripts[server], Limit::Time(length))?);
            }
        }
    }
    Ok(())
}

fn print(args: &Args, catalog: &Catalog, audience: &Audience, rows: &[Row], skillyard_cpu: Duration) {
    println!(
        "Server CPU per request: {} {} skills, {audience}{}, {CONNECTIONS} connections, median of {} rounds of {} ms.\n",
        catalog.skills.len(),
        if args.source.is_some() { "real" } else { "generated" },
        if args.rollout { ", half of them on a candidate" } else { "" },
        args.rounds,
        args.round_ms,
    );
    let mut table = Table::new(&Row::HEADINGS);
    rows.iter().for_each(|row| table.row(row.cells()));
    table.print();

    let rounds = || rows.iter().flat_map(|row| &row.rounds[SKILLYARD]);
    let measured: Duration = rounds().map(|round| round.cpu).sum();
    // Batched work, such as saving load counts, may run while another server has its turn.
    println!(
        "{} of Skillyard's {} answers came from its cache. Between its rounds it used another {:.2}% of CPU time.\n",
        rounds().map(|round| round.cached).sum::<usize>(),
        rounds().map(|round| round.answers).sum::<usize>(),
        100.0 * skillyard_cpu.saturating_sub(measured).div_duration_f64(measured),
    );
}

//! Benchmarks that drive the `skillyard` program as a user would.

mod client;
mod generate;
mod history;
mod interrupt;
mod process;
mod reads;
mod relevance;
mod report;
mod scale;
mod search;
mod servers;
mod survey;
mod usage;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};

// The peer and the floor are this program, and must have Skillyard's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Skillyard's benchmarks. They need Linux, two cores, taskset and git, and write below TMPDIR.
#[derive(Parser)]
#[command(after_help = "Exit status: 0 every target met, 1 a target missed or the run failed, 2 wrong usage.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write skills whose sizes follow those of public skills
    Generate(generate::Args),
    /// Compare server CPU per read with rmcp's own skills server and a fixed-bytes floor
    Reads(reads::Args),
    /// Time every feature through every interface, each beside its floor
    Survey(survey::Args),
    /// Compare starting, memory, one edit and tail latency with rmcp's server, on a large catalog
    Scale(scale::Args),
    /// Time history, diff, blame and review on a skill with many revisions
    History(history::Args),
    /// Measure how often a search misses the skill that a real prompt was written for
    Relevance(relevance::Args),
    #[command(hide = true)]
    Peer { catalog: PathBuf },
    #[command(hide = true)]
    Floor,
}

fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Whether every target was met.
fn run(command: Command) -> Result<bool> {
    match command {
        Command::Generate(args) => generate::run(&args).map(|()| true),
        Command::Reads(args) => interrupt::watch().and_then(|()| reads::run(&args)),
        Command::Survey(args) => interrupt::watch().and_then(|()| survey::run(&args)),
        Command::Scale(args) => interrupt::watch().and_then(|()| scale::run(&args)),
        Command::History(args) => interrupt::watch().and_then(|()| history::run(&args)),
        Command::Relevance(args) => interrupt::watch().and_then(|()| relevance::run(&args)),
        Command::Peer { catalog } => servers::peer::serve(&catalog).map(|()| true),
        Command::Floor => servers::floor::serve().map(|()| true),
    }
}

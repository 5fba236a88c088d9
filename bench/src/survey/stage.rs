//! One registry of one size, and how a row is taken on it.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{Args, floors::Floors, sheet::Sheet, upstreams::REPOSITORY};
use crate::{
    client::{Client, Style, Web},
    generate,
    report::{ROUNDS, median},
    servers::skillyard::{Setup, Skillyard},
    usage,
};

pub(super) const CLI: &str = "CLI";
const VISITED: usize = 60;
/// After this long, a slow request is not repeated further.
const BUDGET: Duration = Duration::from_secs(1);

/// How long an answer took, and its length.
pub(super) type Sample = (Duration, usize);

pub(super) struct Stage<'a> {
    pub(super) sheet: &'a mut Sheet,
    pub(super) work: &'a Path,
    pub(super) setup: Setup,
    pub(super) skillyard: Skillyard,
    pub(super) floors: Floors,
    /// The generated skills.
    pub(super) folder: PathBuf,
    pub(super) count: usize,
    pub(super) seed: u64,
    /// The skills that requests about one skill go through, of all sizes.
    pub(super) visited: Vec<String>,
    /// A member's, for the profile that serves them all.
    pub(super) token: String,
}

impl<'a> Stage<'a> {
    pub(super) fn new(sheet: &'a mut Sheet, work: &'a Path, setup: Setup, count: usize, args: &Args) -> Result<Self> {
        let (folder, seed) = (work.join("skills"), args.seed.seed);
        let generated = generate::smallest(&folder, count, seed, if args.tiny { 0.1 } else { 1.0 })?;
        sheet.note(&format!("{generated}, from seed {seed}"));
        let visited = generated.names.into_iter().step_by(count.div_ceil(VISITED)).collect();
        let repository = work.join(REPOSITORY);
        fs::create_dir(&repository)?;
        let skillyard =
            setup.start_with(&["--allow-private", "127.0.0.1", "--allow-private", &repository.to_string_lossy()])?;
        let floors = Floors::measure(work, &skillyard)?;
        Ok(Self { sheet, work, setup, skillyard, floors, folder, count, seed, visited, token: String::new() })
    }

    /// A new connection for each row, because a long step would outlast the server's keep-alive.
    pub(super) fn member(&self, style: Style) -> Result<Client> {
        Client::connect(&self.skillyard.endpoint(&self.token), style)
    }

    pub(super) fn web(&self) -> Result<Web> {
        Web::connect(self.skillyard.address())
    }

    pub(super) fn rest(&self) -> Result<()> {
        usage::wait_until_idle(self.skillyard.pid())
    }

    /// Records the mean, so that a large skill counts. The floor is an exchange of as many bytes, and `more`.
    pub(super) fn record(&mut self, interface: &str, what: &str, samples: &[Sample], more: Duration) -> Result<()> {
        let took = samples.iter().map(|sample| sample.0).sum::<Duration>() / samples.len() as u32;
        let bytes = samples.iter().map(|sample| sample.1).sum::<usize>() / samples.len();
        let start = if interface == CLI { self.floors.start } else { Duration::ZERO };
        self.sheet.record(interface, what, took, self.floors.exchange(bytes)? + start + more);
        Ok(())
    }

    /// A command that does the same job as `floor`.
    pub(super) fn record_job(&mut self, what: &str, took: Duration, floor: Duration) {
        self.sheet.record(CLI, what, took, floor + self.floors.start);
    }
}

/// The median of several times.
pub(super) fn repeated(mut work: impl FnMut() -> Result<Sample>) -> Result<Sample> {
    let (start, mut seconds, mut bytes) = (Instant::now(), Vec::new(), 0);
    while seconds.len() < ROUNDS && start.elapsed() < BUDGET {
        let took;
        (took, bytes) = work()?;
        seconds.push(took.as_secs_f64());
    }
    Ok((Duration::from_secs_f64(median(&seconds)), bytes))
}

pub(super) fn add_a_line(skill: &Path) -> Result<()> {
    Ok(fs::write(skill.join("SKILL.md"), fs::read_to_string(skill.join("SKILL.md"))? + "\nOne more line.\n")?)
}

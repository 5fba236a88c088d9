//! The least that a job needs, or what the usual tool takes for it, measured in the same run.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    process::Command,
    time::Duration,
};

use anyhow::Result;
use skillyard_format::Digest;
use walkdir::WalkDir;

use crate::{
    client::Web,
    process,
    report::{median, once, typical},
    servers::{Server, floor, skillyard::Skillyard},
};

pub(super) struct Floors {
    server: Server,
    /// Appending a page to a file, and flushing it to the disk.
    pub(super) write: Duration,
    /// `skillyard --version`.
    pub(super) start: Duration,
}

impl Floors {
    pub(super) fn measure(work: &Path, skillyard: &Skillyard) -> Result<Self> {
        let mut file = File::create(work.join("flushed"))?;
        Ok(Self {
            server: Server::of_our_own(None, &["floor".as_ref()])?,
            write: typical(|| Ok(file.write_all(&[0; 4096]).and_then(|()| file.sync_data())?))?,
            start: typical(|| skillyard.run(&["--version"]))?,
        })
    }

    /// A request that is answered with so many fixed bytes.
    pub(super) fn exchange(&self, bytes: usize) -> Result<Duration> {
        let parts = bytes.div_ceil(floor::LONGEST).max(1);
        // On several connections, since one that happens to share a core with its client is three times as fast.
        let on_one = |_| {
            let mut web = Web::connect(self.server.address)?;
            Ok(typical(|| web.exchange("GET", &floor::path(bytes / parts), "", ""))?.as_secs_f64())
        };
        Ok(Duration::from_secs_f64(median(&(0..5).map(on_one).collect::<Result<Vec<_>>>()?)) * parts as u32)
    }
}

/// Reading every file below the folder, and taking its digest.
pub(super) fn hash(folder: &Path) -> Result<Duration> {
    let mut files = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    once(|| files.try_for_each(|file| Ok(_ = std::hint::black_box(Digest::of(fs::read(file.path())?)))))
}

/// Asking for the size and time of every file below the folder.
pub(super) fn look(folder: &Path) -> Result<Duration> {
    once(|| WalkDir::new(folder).into_iter().try_for_each(|entry| Ok(_ = entry?.metadata()?)))
}

/// `cp -r`, and with `durably` a flush to the disk.
pub(super) fn copy(folder: &Path, durably: bool) -> Result<Duration> {
    let to = process::scratch()?;
    flush(folder)?;
    let copied = process::run(Command::new("cp").arg("-r").args([folder, to.path()]))?.elapsed;
    Ok(copied + if durably { once(|| flush(folder))? } else { Duration::ZERO })
}

/// So that the disk owes no writes to the step before.
pub(super) fn flush(folder: &Path) -> Result<()> {
    Ok(nix::unistd::syncfs(File::open(folder)?)?)
}

/// Runs git with its defaults, and without anyone's hooks, signing or compression settings.
pub(super) fn git(folder: &Path, git_dir: &Path, words: &str) -> Result<Duration> {
    let mut command = process::isolated("git", None, "GIT_");
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    command.env("GIT_DIR", git_dir).env("GIT_WORK_TREE", folder).current_dir(folder);
    for setting in ["gc.auto=0", "maintenance.auto=false", "user.name=Bench", "user.email=bench@example.invalid"] {
        command.args(["-c", setting]);
    }
    Ok(process::run(command.args(words.split(' ')))?.elapsed)
}

pub(super) fn commit(folder: &Path, git_dir: &Path) -> Result<Duration> {
    git(folder, git_dir, "init -q")?;
    Ok(git(folder, git_dir, "add -A")? + git(folder, git_dir, "commit -qm Skills")?)
}

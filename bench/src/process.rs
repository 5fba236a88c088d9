//! Child processes, which never outlive their handles.

use std::{
    ffi::OsStr,
    fs::File,
    io::{BufRead, BufReader, Read, Seek},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{interrupt, usage};

/// The longest that any one step may take.
pub(crate) const PATIENCE: Duration = Duration::from_secs(600);
pub(crate) const POLL: Duration = Duration::from_millis(2);

/// A command, held to `core` if one is given, that inherits no variable whose name starts with `prefix`.
pub(crate) fn isolated(program: impl AsRef<OsStr>, core: Option<usize>, prefix: &str) -> Command {
    let mut command = Command::new(if core.is_some() { "taskset".as_ref() } else { program.as_ref() });
    if let Some(core) = core {
        command.args(["-c", &core.to_string()]).arg(program);
    }
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(prefix)) {
        command.env_remove(name);
    }
    command
}

pub(crate) fn scratch() -> Result<tempfile::TempDir> {
    Ok(tempfile::Builder::new().prefix("skillyard-bench-").tempdir()?)
}

pub(crate) fn pin_self(core: usize) -> Result<()> {
    run(Command::new("taskset").args(["-a", "-p", "-c", &core.to_string(), &std::process::id().to_string()])).map(drop)
}

pub(crate) struct Finished {
    pub(crate) stdout: String,
    pub(crate) elapsed: Duration,
    pub(crate) peak_memory: u64,
}

pub(crate) fn run(command: &mut Command) -> Result<Finished> {
    run_allowing(command, &[0])
}

pub(crate) fn run_allowing(command: &mut Command, statuses: &[i32]) -> Result<Finished> {
    // Files, because a full pipe would stall the child.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let start = Instant::now();
    let (status, peak_memory) = Process::spawn(command)?.wait()?;
    let (elapsed, stdout) = (start.elapsed(), contents(stdout)?);
    ensure!(
        status.code().is_some_and(|code| statuses.contains(&code)),
        "{:?} {:?} ended with {status}: {:.2000}{stdout:.2000}",
        // Not the whole command, whose variables hold a token.
        command.get_program(),
        command.get_args().collect::<Vec<_>>(),
        contents(stderr)?,
    );
    Ok(Finished { stdout, elapsed, peak_memory })
}

fn contents(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) struct Process(Child);

impl Process {
    fn spawn(command: &mut Command) -> Result<Self> {
        let child = command.stdin(Stdio::null()).spawn();
        child.map(Self).with_context(|| format!("cannot start {}", command.get_program().display()))
    }

    /// Starts a process and waits for the first line that it prints.
    pub(crate) fn start(command: &mut Command) -> Result<(Self, String)> {
        let mut process = Self::spawn(command.stdout(Stdio::piped()))?;
        let stdout = process.0.stdout.take().context("no pipe")?;
        let (send, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).for_each(|line| _ = send.send(line))
        });
        let start = Instant::now();
        loop {
            interrupt::check()?;
            match lines.recv_timeout(POLL * 50) {
                Ok(line) => return Ok((process, line)),
                Err(mpsc::RecvTimeoutError::Timeout) if start.elapsed() < PATIENCE => {}
                Err(_) => return Err(anyhow!("a server did not get ready")),
            }
        }
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.0.id().cast_signed())
    }

    /// Stops it as a service manager would.
    pub(crate) fn terminate(mut self) -> Result<()> {
        kill(self.pid(), Signal::SIGTERM)?;
        let (status, _) = self.wait()?;
        ensure!(status.success(), "the server stopped with {status}");
        Ok(())
    }

    /// Also returns the peak memory. It is polled, because the figure from `wait4` starts at the parent's size.
    fn wait(&mut self) -> Result<(ExitStatus, u64)> {
        let (start, mut peak) = (Instant::now(), 0);
        loop {
            interrupt::check()?;
            if let Some(status) = self.0.try_wait()? {
                return Ok((status, peak));
            }
            ensure!(start.elapsed() < PATIENCE, "a command did not end within {PATIENCE:?}");
            thread::sleep(POLL.min(start.elapsed() / 50));
            peak = usage::memory(self.pid()).map_or(peak, |memory| memory.peak);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

//! What a running process has used, as the kernel counts it.

use std::{
    fs,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use nix::{time::clock_getcpuclockid, unistd::Pid};

use crate::{interrupt, process::PATIENCE};

/// User and system time of all threads. `/proc/PID/stat` rounds this to 10 ms, and `schedstat` forgets ended threads.
pub(crate) fn cpu(pid: Pid) -> Result<Duration> {
    Ok(clock_getcpuclockid(pid)?.now()?.into())
}

pub(crate) struct Memory {
    pub(crate) resident: u64,
    pub(crate) peak: u64,
}

pub(crate) fn memory(pid: Pid) -> Result<Memory> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let bytes = |field| {
        let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok());
        kib.map(|kib: u64| kib << 10).with_context(|| format!("process {pid} has no {field}"))
    };
    Ok(Memory { resident: bytes("VmRSS:")?, peak: bytes("VmHWM:")? })
}

/// Waits for background work to end, so that it is not charged to requests.
pub(crate) fn wait_until_idle(pid: Pid) -> Result<()> {
    const WINDOW: Duration = Duration::from_millis(500);
    let start = Instant::now();
    loop {
        let before = cpu(pid)?;
        sleep(WINDOW);
        if cpu(pid)? - before < WINDOW / 100 {
            return Ok(());
        }
        interrupt::check()?;
        ensure!(start.elapsed() < PATIENCE, "the server never went idle");
    }
}

//! The three servers, each a child process on a loopback port of its own.

pub(crate) mod floor;
mod listener;
pub(crate) mod peer;
pub(crate) mod skillyard;

use std::{ffi::OsStr, net::SocketAddr, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process::{self, Process};

/// Also the profile's name, and the folder that makes the peer's URIs the same as Skillyard's.
pub(crate) const COLLECTION: &str = "bench";

pub(crate) fn uri(skill: &str, path: &str) -> String {
    format!("skill://{COLLECTION}/{skill}/{path}")
}

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) address: SocketAddr,
}

impl Server {
    /// Starts one of this program's hidden subcommands.
    pub(crate) fn of_our_own(core: Option<usize>, arguments: &[&OsStr]) -> Result<Self> {
        let mut command = process::isolated(std::env::current_exe()?, core, "SKILLYARD_");
        Ok(Self::start(command.args(arguments))?.0)
    }

    /// Also returns the line of JSON with which the server says that it is ready.
    fn start(command: &mut Command) -> Result<(Self, Value)> {
        let (process, line) = Process::start(command)?;
        let ready: Value = serde_json::from_str(&line).with_context(|| format!("a server printed {line:?}"))?;
        let address = ready["url"].as_str().and_then(|url| url.strip_prefix("http://")?.parse().ok());
        let address: SocketAddr = address.with_context(|| format!("no address in {line:?}"))?;
        ensure!(address.ip().is_loopback(), "{address} is not a loopback address");
        Ok((Self { process, address }, ready))
    }
}

//! The `skillyard` program: a server on a data folder of its own, and the commands that talk to it.

use std::{
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
    thread::sleep,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use nix::unistd::Pid;
use serde_json::Value;

use super::{COLLECTION, Server};
use crate::{
    client::{Connection, Endpoint},
    process::{self, Finished, PATIENCE, POLL},
};

const MEMBER: &str = "member";

#[derive(clap::Args)]
pub(crate) struct Program {
    /// The program to measure [default: skillyard, beside this one]
    #[arg(long, value_name = "PATH")]
    skillyard: Option<PathBuf>,
    /// An empty PostgreSQL database, which is filled [default: SQLite]
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
}

impl Program {
    pub(crate) fn setup(&self, work: &Path, core: Option<usize>) -> Result<Setup> {
        Ok(Setup { program: self.locate()?, data: work.join("data"), database_url: self.database_url.clone(), core })
    }

    fn locate(&self) -> Result<PathBuf> {
        if cfg!(debug_assertions) {
            eprintln!("warning: this is a debug build, so its figures mean nothing. Build with --release.");
        }
        let path = self.skillyard.clone().unwrap_or(std::env::current_exe()?.with_file_name("skillyard"));
        path.canonicalize().with_context(|| {
            format!("cannot find {}. Run `cargo build --release`, or give --skillyard PATH", path.display())
        })
    }
}

#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) program: PathBuf,
    pub(crate) data: PathBuf,
    pub(crate) database_url: Option<String>,
    /// The core that the server is held to.
    pub(crate) core: Option<usize>,
}

impl Setup {
    /// Inherited settings could point the program at someone's real server or database.
    fn command(&self, core: Option<usize>) -> Command {
        let mut command = process::isolated(&self.program, core, "SKILLYARD_");
        command.env("SKILLYARD_DATA", &self.data).env("SKILLYARD_HOME", self.home());
        command.env("NO_PROXY", "127.0.0.1").envs(self.database_url.iter().map(|url| ("SKILLYARD_DATABASE_URL", url)));
        command
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.data.with_extension("home")
    }

    /// For a second server, on SQLite.
    pub(crate) fn beside(&self, name: &str) -> Self {
        Self { data: self.data.with_file_name(name), database_url: None, core: None, ..self.clone() }
    }

    /// Returns when `/readyz` answers 200.
    pub(crate) fn start(&self) -> Result<Skillyard> {
        self.start_with(&[])
    }

    pub(crate) fn start_with(&self, options: &[&str]) -> Result<Skillyard> {
        let (server, ready) =
            Server::start(self.command(self.core).args(["serve", "--listen", "127.0.0.1:0", "--json"]).args(options))?;
        let token = fs::read_to_string(ready["admin_token_file"].as_str().context("the server named no token file")?)?;
        let (start, mut connection) = (Instant::now(), Connection::open(server.address)?);
        loop {
            connection.send(format!("GET /readyz HTTP/1.1\r\nhost: {}\r\n\r\n", server.address).as_bytes())?;
            if connection.receive(&mut Vec::new())?.status == 200 {
                return Ok(Skillyard { setup: self.clone(), server, admin_token: token.trim().into() });
            }
            ensure!(start.elapsed() < PATIENCE, "/readyz never answered 200");
            sleep(POLL);
        }
    }
}

pub(crate) struct Skillyard {
    setup: Setup,
    server: Server,
    admin_token: String,
}

impl Skillyard {
    pub(crate) fn pid(&self) -> Pid {
        self.server.process.pid()
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.server.address
    }

    pub(crate) fn admin_token(&self) -> &str {
        &self.admin_token
    }

    pub(crate) fn stop(self) -> Result<()> {
        self.server.process.terminate()
    }

    /// A command, given as the admin.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.setup.command(None);
        command.env("SKILLYARD_URL", format!("http://{}", self.server.address));
        command.env("SKILLYARD_TOKEN", &self.admin_token).args(arguments);
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Result<Finished> {
        process::run(&mut self.command(arguments))
    }

    /// Fails unless exactly `count` skills are reported, each with this status.
    pub(crate) fn import(&self, folder: &Path, count: usize, status: &str) -> Result<Finished> {
        let import = process::run(self.command(&["import", "--collection", COLLECTION, "--json"]).arg(folder))?;
        expect_skills(import, count, status)
    }

    pub(crate) fn publish(&self, target: &str, count: usize) -> Result<Finished> {
        expect_skills(self.run(&["publish", target, "--json"])?, count, "published")
    }

    pub(crate) fn export(&self, collection: &str, out: &Path) -> Result<Finished> {
        process::run(self.command(&["export", collection, "--out"]).arg(out))
    }

    /// Creates a private profile, and returns the token of a member who is no admin.
    pub(crate) fn admit_member(&self) -> Result<String> {
        self.run(&["profile", "create", COLLECTION, "--collection", COLLECTION])?;
        self.run(&["user", "add", MEMBER])?;
        self.run(&["profile", "allow", COLLECTION, MEMBER])?;
        Ok(self.run(&["token", "create", "--user", MEMBER])?.stdout.trim().into())
    }

    pub(crate) fn endpoint(&self, token: &str) -> Endpoint {
        Endpoint { address: self.server.address, path: format!("/mcp/{COLLECTION}"), token: Some(token.into()) }
    }
}

fn expect_skills(command: Finished, count: usize, status: &str) -> Result<Finished> {
    let report: Value = serde_json::from_str(&command.stdout)?;
    let skills = report["skills"].as_array().context("the report lists no skills")?;
    let found = skills.iter().filter(|skill| skill["status"] == status).count();
    ensure!(found == count && skills.len() == count, "{found} of {} skills are {status}, not {count}", skills.len());
    Ok(command)
}

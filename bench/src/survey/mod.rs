//! Every feature through every interface, at several sizes and on both engines, each beside its floor.

mod bulk;
mod features;
mod floors;
mod gateway;
mod mcp;
mod sheet;
mod stage;
mod sync;
mod upstreams;

use std::process::Command;

use anyhow::Result;
use clap::value_parser;
use url::Url;

use self::{sheet::Sheet, stage::Stage};
use crate::{generate::Seed, process, servers::skillyard::Program};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    program: Program,
    /// Measure on this PostgreSQL server too, in databases that are made and dropped with psql
    #[arg(long, value_name = "URL", conflicts_with = "database_url")]
    postgres: Option<Url>,
    /// The sizes of the registry. Each skill needs about 0.3 MB of temporary space
    #[arg(long, default_values_t = [20, 1000, 10_000], num_args = 1.., value_parser = value_parser!(u32).range(20..), value_name = "N")]
    skills: Vec<u32>,
    /// Use skills of one small file, to see how times grow with their number and not with the disk's load
    #[arg(long)]
    tiny: bool,
    #[command(flatten)]
    seed: Seed,
}

pub(crate) fn run(args: &Args) -> Result<bool> {
    let mut sheet = Sheet::default();
    for server in [None].into_iter().chain(args.postgres.as_ref().map(Some)) {
        for &count in &args.skills {
            sheet.add_column(format!("{} {count}", if server.is_some() { "PG" } else { "SQLite" }));
            let (work, database) = (process::scratch()?, server.map(Database::create).transpose()?);
            let mut setup = args.program.setup(work.path(), None)?;
            setup.database_url = database.as_ref().map(Database::url).or(setup.database_url);
            let mut stage = Stage::new(&mut sheet, work.path(), setup, count as usize, args)?;
            bulk::fill(&mut stage)?;
            mcp::measure(&mut stage)?;
            sync::measure(&mut stage)?;
            gateway::measure(&mut stage)?;
            bulk::take_out(&mut stage)?;
            features::measure(&mut stage)?;
            upstreams::measure(&mut stage)?;
            bulk::maintain(stage)?;
        }
    }
    Ok(sheet.print())
}

struct Database<'a> {
    server: &'a Url,
    name: String,
}

impl<'a> Database<'a> {
    fn create(server: &'a Url) -> Result<Self> {
        let name = format!("skillyard_bench_{:x}", fastrand::u64(..));
        psql(server, &format!("CREATE DATABASE {name}")).map(|()| Self { server, name })
    }

    fn url(&self) -> String {
        let mut url = self.server.clone();
        url.set_path(&self.name);
        url.into()
    }
}

impl Drop for Database<'_> {
    fn drop(&mut self) {
        let _ = psql(self.server, &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

fn psql(server: &Url, sql: &str) -> Result<()> {
    process::run(Command::new("psql").args(["-X", "-c", sql, server.as_str()])).map(drop)
}

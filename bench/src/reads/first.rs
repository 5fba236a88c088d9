//! The first read of each `SKILL.md`, which Skillyard fetches from its database and the peer holds in memory.

use anyhow::{Context, Result, ensure};

use super::{
    catalog::Catalog,
    load::{Limit, Load, Script},
    row::{PEER, Row, SKILLYARD},
    workload::Workload,
};
use crate::{
    client::Style,
    report::{Table, median},
    servers::skillyard::Setup,
    usage,
};

/// Starts Skillyard anew for each round, since nothing else empties all of its caches.
pub(super) fn measure(
    (setup, token): (&Setup, &str),
    peer: &mut Load,
    catalog: &Catalog,
    rows: &mut [Row],
    rounds: u32,
) -> Result<Table> {
    let mut table = Table::new(&["Request", "Protocol", "Skillyard, µs", "rmcp, µs", "rmcp / Skillyard"]);
    for style in Style::ALL {
        let find = |workload| rows.iter().position(|row| row.workload == workload && row.style == style);
        let (get, read) = find(Workload::Get).zip(find(Workload::ReadSkillMd)).context("a row is missing")?;
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..rounds {
            let skillyard = setup.start()?;
            let endpoint = skillyard.endpoint(token);
            let mut load = Load::connect(skillyard.pid(), endpoint.address)?;
            let script = |row: &Row| {
                Script::new(&row.workload.calls(catalog), &row.scripts[SKILLYARD].lengths(), style, |_| {
                    endpoint.clone()
                })
            };
            usage::wait_until_idle(skillyard.pid())?;
            // Warms the connections and the code, and reads no file.
            load.run(&mut script(&rows[get]), Limit::OnePass)?;
            let round = load.run(&mut script(&rows[read]), Limit::OnePass)?;
            ensure!(round.cached == 0, "a first read was answered from the cache");
            ours.push(round.micros_per_request());
            skillyard.stop()?;

            peer.run(&mut rows[get].scripts[PEER], Limit::OnePass)?;
            theirs.push(peer.run(&mut rows[read].scripts[PEER], Limit::OnePass)?.micros_per_request());
        }
        let (ours, theirs) = (median(&ours), median(&theirs));
        let figures = [format!("{ours:.1}"), format!("{theirs:.1}"), format!("{:.2}×", theirs / ours)];
        table.row(["First read of a `SKILL.md`".into(), style.version().into()].into_iter().chain(figures));
    }
    Ok(table)
}

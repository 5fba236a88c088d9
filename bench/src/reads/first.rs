//! The first read of each `SKILL.md`, which Skillyard fetches from its database and the peer holds in memory.

use anyhow::{Context, Result, ensure};

use super::{
    audience::Audience,
    catalog::Catalog,
    load::{Limit, Load, Script},
    row::{PEER, Row, SKILLYARD},
    workload::Workload,
};
use crate::{
    client::{Endpoint, Style},
    report::{Table, median, verdict},
    servers::skillyard::Setup,
    usage,
};

/// Times what the peer takes.
const AT_MOST: f64 = 2.0;

/// Starts Skillyard anew for each round, since nothing else empties all of its caches. One user reads, because only
/// one can be the first. Gives whether the target was met.
pub(super) fn measure(
    (setup, user): (&Setup, &Endpoint),
    (peer, peer_endpoint): (&mut Load, &Endpoint),
    catalog: &Catalog,
    rows: &[Row],
    rounds: u32,
) -> Result<bool> {
    let mut table =
        Table::new(&["Request", "Protocol", "Skillyard, µs", "rmcp, µs", "Skillyard / rmcp", "Target", "Result"]);
    let mut are_all_met = true;
    for style in Style::ALL {
        let find = |workload| rows.iter().find(|row| row.workload == workload && row.style == style);
        let (get, read) = find(Workload::Get).zip(find(Workload::ReadSkillMd)).context("a row is missing")?;
        let script = |row: &Row, server: usize, endpoint: &Endpoint| {
            let (audience, calls) = (Audience::of_one(endpoint.clone()), row.workload.calls(catalog));
            Script::new(&audience, &calls, &row.lengths[server], style, |user, _| user.clone())
        };
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..rounds {
            let skillyard = setup.start()?;
            let endpoint = Endpoint { address: skillyard.address(), ..user.clone() };
            let mut load = Load::connect(skillyard.pid(), endpoint.address)?;
            usage::wait_until_idle(skillyard.pid())?;
            // Warms the connections and the code, and reads no file.
            load.run(&mut script(get, SKILLYARD, &endpoint), Limit::OnePass)?;
            let round = load.run(&mut script(read, SKILLYARD, &endpoint), Limit::OnePass)?;
            ensure!(round.cached == 0, "a first read was answered from the cache");
            ours.push(round.micros_per_request());
            skillyard.stop()?;

            peer.run(&mut script(get, PEER, peer_endpoint), Limit::OnePass)?;
            theirs.push(peer.run(&mut script(read, PEER, peer_endpoint), Limit::OnePass)?.micros_per_request());
        }
        let (ours, theirs) = (median(&ours), median(&theirs));
        let figures = [format!("{ours:.1}"), format!("{theirs:.1}"), format!("{:.2}×", ours / theirs)];
        let is_met = ours <= AT_MOST * theirs;
        let result = [format!("at most {AT_MOST}×"), verdict(is_met).into()];
        table.row(
            ["First read of a `SKILL.md`".into(), style.version().into()].into_iter().chain(figures).chain(result),
        );
        are_all_met &= is_met;
    }
    table.print();
    Ok(are_all_met)
}

//! One kind of read in one protocol style: its requests for each server, and what they cost.

use std::net::SocketAddr;

use anyhow::{Context, Result};

use super::{
    audience::Audience,
    catalog::Catalog,
    load::{Round, Script},
    workload::Workload,
};
use crate::{
    client::{Endpoint, Style},
    report::{median, quantile, size, verdict},
    servers::floor,
};

pub(super) const SKILLYARD: usize = 0;
pub(super) const PEER: usize = 1;
pub(super) const FLOOR: usize = 2;

pub(super) struct Row {
    pub(super) workload: Workload,
    pub(super) style: Style,
    /// Of Skillyard's and the peer's answer to each call.
    pub(super) lengths: [Vec<usize>; 2],
    pub(super) scripts: [Script; 3],
    pub(super) rounds: [Vec<Round>; 3],
}

impl Row {
    pub(super) const HEADINGS: [&str; 10] = [
        "Request",
        "Protocol",
        "Mean answer, Skillyard / rmcp",
        "Skillyard, µs",
        "rmcp, µs",
        "Floor, µs",
        "rmcp / Skillyard",
        "Range over rounds",
        "Target",
        "Result",
    ];

    /// Checks the content of the first user's answers. The other users' answers must have the same lengths.
    pub(super) fn verified(
        workload: Workload,
        style: Style,
        catalog: &Catalog,
        (audience, peer, floor): (&Audience, &Endpoint, SocketAddr),
    ) -> Result<Self> {
        let verify = |name, endpoint| {
            let lengths = workload.verify(catalog, endpoint, style);
            lengths.with_context(|| format!("{name} failed at {} in {}", workload.label(), style.version()))
        };
        let (ours, theirs, calls) =
            (verify("Skillyard", audience.first())?, verify("rmcp", peer)?, workload.calls(catalog));
        let to_floor = |user: &Endpoint, length| Endpoint { address: floor, path: floor::path(length), ..user.clone() };
        let scripts = [
            Script::new(audience, &calls, &ours, style, |user, _| user.clone()),
            Script::new(audience, &calls, &theirs, style, |_, _| peer.clone()),
            Script::new(audience, &calls, &ours, style, to_floor),
        ];
        Ok(Self { workload, style, lengths: [ours, theirs], scripts, rounds: Default::default() })
    }

    fn micros(&self, server: usize) -> Vec<f64> {
        self.rounds[server].iter().map(Round::micros_per_request).collect()
    }

    fn ratio(&self) -> f64 {
        median(&self.micros(PEER)) / median(&self.micros(SKILLYARD))
    }

    pub(super) fn is_met(&self) -> bool {
        self.ratio() >= self.workload.target()
    }

    pub(super) fn cells(&self) -> [String; 10] {
        let micros = |server| format!("{:.1}", median(&self.micros(server)));
        let mean_answer = |server: usize| {
            let lengths = &self.lengths[server];
            size((lengths.iter().sum::<usize>() / lengths.len()) as u64)
        };
        let ratios: Vec<_> =
            self.micros(PEER).iter().zip(self.micros(SKILLYARD)).map(|(peer, ours)| peer / ours).collect();
        [
            self.workload.label().into(),
            self.style.version().into(),
            format!("{} / {}", mean_answer(SKILLYARD), mean_answer(PEER)),
            micros(SKILLYARD),
            micros(PEER),
            micros(FLOOR),
            format!("{:.2}×", self.ratio()),
            format!("{:.2}–{:.2}×", quantile(&ratios, 0.0), quantile(&ratios, 1.0)),
            format!("{}×", self.workload.target()),
            verdict(self.is_met()).into(),
        ]
    }
}

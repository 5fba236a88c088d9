//! Keeps one request in flight on each connection, and measures what that costs the server.

use std::{
    collections::VecDeque,
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use nix::unistd::Pid;

use super::audience::Audience;
use crate::{
    client::{Call, Connection, Endpoint, Request, Style},
    usage,
};

pub(super) const CONNECTIONS: usize = 16;

/// Requests to rotate over, each with the length of its verified answer.
pub(super) struct Script {
    steps: Vec<(Request, usize)>,
    /// A round goes on where the last one stopped, so that short rounds still reach every step.
    next: usize,
}

impl Script {
    /// `aim` turns a user's endpoint, and the length of the answer, into the endpoint that gets the request.
    pub(super) fn new(
        audience: &Audience,
        calls: &[Call],
        lengths: &[usize],
        style: Style,
        aim: impl Fn(&Endpoint, usize) -> Endpoint,
    ) -> Self {
        let step =
            |(user, call): (_, usize)| (Request::new(&aim(user, lengths[call]), style, &calls[call]), lengths[call]);
        Self { steps: audience.turns(calls.len()).map(step).collect(), next: 0 }
    }
}

pub(super) enum Limit {
    Time(Duration),
    OnePass,
}

#[derive(Default)]
pub(super) struct Round {
    pub(super) cpu: Duration,
    pub(super) answers: usize,
    pub(super) cached: usize,
}

impl Round {
    pub(super) fn micros_per_request(&self) -> f64 {
        self.cpu.as_secs_f64() * 1e6 / self.answers as f64
    }
}

pub(super) struct Load {
    server: Pid,
    connections: Vec<Connection>,
    buffer: Vec<u8>,
    requests: u64,
}

impl Load {
    pub(super) fn connect(server: Pid, address: SocketAddr) -> Result<Self> {
        let connections = (0..CONNECTIONS).map(|_| Connection::open(address)).collect::<Result<_>>()?;
        Ok(Self { server, connections, buffer: Vec::new(), requests: 0 })
    }

    pub(super) fn run(&mut self, Script { steps, next }: &mut Script, limit: Limit) -> Result<Round> {
        let (start, cpu_before) = (Instant::now(), usage::cpu(self.server)?);
        let (mut round, mut sent) = (Round::default(), 0);
        // Each connection in turn, with the length of the answer that it waits for.
        let mut turns: VecDeque<_> = self.connections.iter_mut().map(|connection| (connection, None)).collect();
        while let Some((connection, awaited)) = turns.pop_front() {
            if let Some(length) = awaited {
                let response = connection.receive(&mut self.buffer)?;
                // A JSON-RPC error can have status 200, but not the verified answer's length as well.
                ensure!(
                    response.status == 200 && response.body.len() == length,
                    "wanted {length} bytes, got {response}"
                );
                round.answers += 1;
                round.cached += usize::from(response.is_cached);
            }
            let goes_on = match limit {
                Limit::Time(time) => sent == 0 || start.elapsed() < time,
                Limit::OnePass => sent < steps.len(),
            };
            if goes_on {
                let (request, length) = &mut steps[*next];
                connection.send(request.numbered(self.requests))?;
                turns.push_back((connection, Some(*length)));
                *next = (*next + 1) % steps.len();
                (sent, self.requests) = (sent + 1, self.requests + 1);
            }
        }
        Ok(Round { cpu: usage::cpu(self.server)? - cpu_before, ..round })
    }
}

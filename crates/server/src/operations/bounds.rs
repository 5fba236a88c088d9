//! How much a node takes on at once. Past that it refuses at once, so waiting work cannot fill its memory.

use std::sync::Arc;

use axum::{
    body::{Body, HttpBody},
    http::header::{CONTENT_LENGTH, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use http_body_util::BodyExt;
use skillyard_api::ErrorCode;
use skillyard_registry::Registry;
use tokio::sync::Semaphore;

use crate::rest::Refusal;

const DOWNLOAD_BYTES: u64 = 256 << 10;

/// They are apart, so that slow uploads and pages never keep a skill from an agent.
pub(crate) struct Bounds {
    pub(crate) mcp: Semaphore,
    /// MCP requests of more than a few pages.
    pub(crate) large_mcp: Semaphore,
    pub(crate) others: Semaphore,
    /// Those of the others whose body is still arriving.
    pub(crate) large_others: Semaphore,
    downloads: Arc<Semaphore>,
    pub(crate) connections: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    most_connections: usize,
}

impl Bounds {
    pub(crate) fn new(most_connections: usize) -> Self {
        Self {
            mcp: Semaphore::new(1024),
            large_mcp: Semaphore::new(32),
            others: Semaphore::new(256),
            large_others: Semaphore::new(128),
            downloads: Arc::new(Semaphore::new(256)),
            connections: Arc::new(Semaphore::new(most_connections)),
            streams: Arc::new(Semaphore::new(most_streams(most_connections))),
            most_connections,
        }
    }

    /// Connections, and the event streams among them.
    pub(crate) fn open(&self) -> [usize; 2] {
        let most = self.most_connections;
        [most - self.connections.available_permits(), most_streams(most) - self.streams.available_permits()]
    }

    /// An event stream counts for as long as it is open. It ends with the node's database, so that its client moves on.
    pub(crate) fn unless_too_many_streams(&self, registry: &Arc<Registry>, response: Response) -> Response {
        if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "text/event-stream") {
            return response;
        }
        let registry = registry.clone();
        let cut_off = async move { registry.until_cut_off().await };
        holding(&self.streams, response.map(|body| Body::from_stream(body.into_data_stream().take_until(cut_off))))
    }

    /// A large answer counts until its client has taken it. The report of a change that is made is never refused.
    pub(crate) fn unless_too_many_downloads(&self, response: Response, is_read: bool) -> Response {
        let is_small = response.body().size_hint().upper().is_some_and(|bytes| bytes <= DOWNLOAD_BYTES || !is_read);
        if is_small { response } else { holding(&self.downloads, response) }
    }
}

/// The rest is kept for requests.
fn most_streams(connections: usize) -> usize {
    connections * 3 / 4
}

fn holding(turns: &Arc<Semaphore>, mut response: Response) -> Response {
    let Ok(turn) = turns.clone().try_acquire_owned() else { return busy().into_response() };
    response.body().size_hint().exact().map(|bytes| response.headers_mut().insert(CONTENT_LENGTH, bytes.into()));
    response.map(|body| Body::new(body.map_frame(move |frame| (&turn, frame).1)))
}

pub(crate) fn busy() -> Refusal {
    Refusal::new(ErrorCode::Unavailable, "the server is busy. Try again in a moment.")
}

//! What a server needs in order to stay up and be watched: bounds on its work, request ids, logs and metrics.

mod bodies;
mod bounds;
mod metrics;

use std::time::Instant;

use axum::{
    body::Body,
    extract::MatchedPath,
    http::{HeaderMap, HeaderName, HeaderValue, Method, Request},
    middleware::Next,
    response::Response,
};
pub(crate) use bodies::{REQUEST_BYTES, paced, read_body};
pub(crate) use bounds::{Bounds, busy};
pub(crate) use metrics::Metrics;

use crate::door::Door;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const ID_BYTES: usize = 100;

/// A request that is not answered from the cache.
pub(crate) struct Observed {
    id: HeaderValue,
    door: Door,
    method: Method,
    start: Instant,
    pub(crate) span: tracing::Span,
}

impl Observed {
    /// It keeps the id that a proxy has given.
    pub(crate) fn start(door: Door, method: &Method, headers: &HeaderMap) -> Self {
        let is_plain = |id: &&HeaderValue| {
            (1..=ID_BYTES).contains(&id.len())
                && id.as_bytes().iter().all(|it| it.is_ascii_alphanumeric() || b"-_.=".contains(it))
        };
        let id = headers.get(REQUEST_ID).filter(is_plain).cloned().unwrap_or_else(|| fastrand::u64(..).into());
        let span = tracing::error_span!("request", id = id.to_str().unwrap_or_default());
        Self { id, door, method: method.clone(), start: Instant::now(), span }
    }

    /// The log has the route and not the path, in which a sign-in link has its secret.
    pub(crate) fn finish(self, metrics: &Metrics, logs_all: bool, mut response: Response) -> Response {
        let (status, took, method) = (response.status().as_u16(), self.start.elapsed(), self.method.as_str());
        metrics.count(self.door, status, took);
        let route = response.extensions().get::<MatchedPath>().map_or(self.door.as_str(), MatchedPath::as_str);
        if logs_all || status == 500 {
            tracing::info!(parent: &self.span, method, route, status, millis = took.as_millis() as u64, "answered");
        }
        response.headers_mut().insert(REQUEST_ID, self.id);
        response
    }
}

/// Hands the route on to [`Observed::finish`].
pub(crate) async fn with_route(request: Request<Body>, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut response = next.run(request).await;
    route.map(|route| response.extensions_mut().insert(route));
    response
}

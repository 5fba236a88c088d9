//! `/mcp` and `/mcp/PROFILE`. rmcp speaks the protocol; this is the door in front of it.

mod changes;
pub(crate) mod extension;
mod fast;
mod handler;
pub(crate) mod listing;
mod outcome;
mod stdio;
mod tools;

use std::sync::Arc;

use axum::{
    body::Body,
    http::{Method, Request, header::WWW_AUTHENTICATE, request::Parts},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::future::BoxFuture;
pub(crate) use handler::{Reply, VERSIONS};
use http_body_util::Full;
pub(crate) use listing::listed;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use skillyard_registry::{Credentials, Error, Reader};
pub use stdio::serve_stdio;
use tokio_util::sync::CancellationToken;
pub(crate) use tools::tool_result;
use tracing::Instrument;

use self::{fast::AnswerCache, handler::Handler};
use crate::{
    door::Door,
    oauth::challenge,
    operations::{Observed, REQUEST_BYTES, busy, read_body},
    rest::{Refusal, bearer},
    site::Site,
};

const SMALL_BYTES: u64 = 64 << 10;
const VERSION_HEADER: &str = "mcp-protocol-version";

pub(crate) const SESSION_HEADER: &str = "mcp-session-id";

pub(crate) type Protocol<H> = StreamableHttpService<H, NeverSessionManager>;

/// No sessions, so any node can answer any request. Host and Origin were checked before authentication.
pub(crate) fn protocol<H: rmcp::ServerHandler>(handler: impl Fn() -> H + Send + Sync + 'static) -> Protocol<H> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(REQUEST_BYTES)
        .disable_allowed_hosts();
    StreamableHttpService::new(move || Ok(handler()), Arc::new(NeverSessionManager::default()), config)
}

/// The refusal of a caller. If signing in would help, it says where.
pub(crate) fn turned_away(site: &Site, request: &Parts, error: Error) -> Response {
    let needs_token = matches!(error, Error::Unauthenticated | Error::WrongAudience);
    let mut response = Refusal::from(error).into_response();
    if let Some(challenge) = challenge(site, &request.headers, request.uri.path()).filter(|_| needs_token) {
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    response
}

pub(crate) struct Mcp {
    site: Arc<Site>,
    protocol: Protocol<Handler>,
    cache: Option<Arc<AnswerCache>>,
    stop: CancellationToken,
}

impl Mcp {
    pub(crate) fn new(site: Arc<Site>, cache_bytes: u64, stop: CancellationToken) -> Self {
        let (streams_end, cache) = (stop.clone(), (cache_bytes > 0).then(|| Arc::new(AnswerCache::new(cache_bytes))));
        if let Some(cache) = cache.as_ref().map(Arc::downgrade) {
            site.registry.on_redaction(move || cache.upgrade().iter().for_each(|cache| cache.clear()));
        }
        let upstreams = site.upstreams.clone();
        let handler = move || Handler::PerRequest { streams_end: streams_end.clone(), upstreams: upstreams.clone() };
        Self { site, protocol: protocol(handler), cache, stop }
    }

    pub(crate) fn cache_bytes(&self) -> u64 {
        self.cache.as_ref().map_or(0, |cache| cache.bytes())
    }

    pub(crate) async fn handle(&self, request: Request<Body>) -> Response {
        let (mut parts, body) = request.into_parts();
        let (reader, body) = match self.let_in(&parts, body).await {
            Ok(let_in) => let_in,
            Err(refusal) => return self.observed(parts, |_| async { *refusal }).await,
        };
        let found =
            self.cache.as_ref().and_then(|cache| Some((cache, fast::Repeatable::recognise(&parts, &body, &reader)?)));
        if let Some(response) = found.as_ref().and_then(|(cache, it)| cache.repeat(it, &reader, &mut parts.headers)) {
            self.site.metrics.cached_answers.inc();
            return response;
        }
        self.observed(parts, |parts| self.work_out(parts, body, reader, found)).await
    }

    async fn let_in(&self, parts: &Parts, body: Body) -> Result<(Reader, Bytes), Box<Response>> {
        let (registry, profile) = (&self.site.registry, parts.uri.path().trim_end_matches('/').strip_prefix("/mcp/"));
        let (credentials, refused) =
            (Credentials::new(bearer(&parts.headers)), |it: Refusal| Box::new(it.into_response()));
        let reader = match registry.reader(credentials, profile) {
            Ok(reader) => reader,
            Err(_) => {
                // Another node may have made the token a moment ago.
                Box::pin(registry.refresh()).await.map_err(|error| refused(error.into()))?;
                registry.reader(credentials, profile).map_err(|error| turned_away(&self.site, parts, error))?
            }
        };
        let is_large = http_body::Body::size_hint(&body).upper().is_none_or(|bytes| bytes > SMALL_BYTES);
        let _turn =
            is_large.then(|| self.site.bounds.large_mcp.try_acquire()).transpose().map_err(|_| refused(busy()))?;
        Ok((reader, read_body(body).await.map_err(refused)?))
    }

    fn observed<'a, F: Future<Output = Response> + Send + 'a>(
        &'a self,
        parts: Parts,
        answer: impl FnOnce(Parts) -> F,
    ) -> BoxFuture<'a, Response> {
        let (observed, site) = (Observed::start(Door::Mcp, &parts.method, &parts.headers), &self.site);
        let answer = answer(parts).instrument(observed.span.clone());
        // Boxed, so that a cached read does not carry the size of rmcp's future.
        Box::pin(async move {
            observed.finish(
                &site.metrics,
                site.logs_requests,
                site.bounds.unless_too_many_streams(&site.registry, answer.await),
            )
        })
    }

    async fn work_out(
        &self,
        mut parts: Parts,
        body: Bytes,
        reader: Reader,
        found: Option<(&Arc<AnswerCache>, fast::Repeatable)>,
    ) -> Response {
        if parts.method == Method::GET && changes::is_event_stream_request(&parts.headers) {
            return changes::event_stream(reader, self.stop.clone());
        }
        let share = 1 + body.len() as u64 / SMALL_BYTES;
        let Ok(_turn) = self.site.bounds.mcp.try_acquire_many(share as u32) else { return busy().into_response() };
        let reader = Arc::new(reader);
        // `Handler::reader` takes it from there.
        parts.extensions.insert(reader.clone());
        let mut response =
            self.protocol.handle(Request::from_parts(parts, Full::new(body.clone()))).await.map(Body::new);
        match found {
            Some((cache, repeatable)) => cache.remember(repeatable, &reader, response).await,
            None => (changes::invite_to_event_stream(&body, &mut response), response).1,
        }
    }
}

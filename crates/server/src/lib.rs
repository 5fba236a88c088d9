//! Skillyard over HTTP: MCP, REST, OAuth and the pages. Handlers only decode, call the registry and render.

mod door;
mod download;
mod guard;
mod install;
mod jobs;
mod listener;
mod manage;
mod mcp;
mod oauth;
mod operations;
mod rest;
mod seed;
mod site;
mod upstreams;
mod web;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, Request, header::CONTENT_TYPE},
    middleware::from_fn,
    response::{IntoResponse, Response},
};
pub use listener::{SPARE_CONNECTIONS, serve};
pub use mcp::serve_stdio;
pub use oauth::Documents;
pub use seed::{SEED_COLLECTION, SEED_PROFILE, seed};
use skillyard_api::ErrorCode;
use skillyard_registry::{Entrance, Error, Registry};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use tracing::Instrument;
use url::Url;
pub use web::SingleSignOn;

use crate::{
    door::Door,
    guard::Guard,
    manage::Manage,
    mcp::Mcp,
    operations::{Observed, busy, paced, read_body, with_route},
    rest::{Refusal, bearer},
    site::Site,
};

pub const DEFAULT_CACHE_MIB: u64 = 256;
pub const DEFAULT_CONNECTIONS: usize = 20_000;
const SMALL_BYTES: u64 = 16 << 10;

pub struct Options {
    /// The URL under which clients reach the server.
    pub public_url: Url,
    /// Memory for repeated answers. Zero sends every request through the MCP library.
    pub cache_bytes: u64,
    /// Ends open streams, and the server.
    pub stop: CancellationToken,
    pub sso: Option<SingleSignOn>,
    /// Hosts that an operator lets the server call although their addresses are private, and folders that it may read.
    pub allow_private: Vec<String>,
    /// Whether `X-Forwarded-For` comes from the operator's proxy, and can be believed.
    pub behind_proxy: bool,
    pub documents: Documents,
    pub max_connections: usize,
    /// Whether `/metrics` needs no admin's token.
    pub public_metrics: bool,
    /// Whether every request that is not answered from the cache is logged, and not only one that fails.
    pub log_requests: bool,
}

impl Options {
    pub fn new(public_url: Url) -> Self {
        let (stop, sso, allow_private, behind_proxy, documents, public_metrics, log_requests) = Default::default();
        Self {
            public_url,
            cache_bytes: DEFAULT_CACHE_MIB << 20,
            stop,
            sso,
            allow_private,
            behind_proxy,
            documents,
            max_connections: DEFAULT_CONNECTIONS,
            public_metrics,
            log_requests,
        }
    }
}

pub struct App {
    guard: Guard,
    site: Arc<Site>,
    mcp: Mcp,
    manage: Manage,
    others: Router,
    public_metrics: bool,
    ready: AtomicBool,
    stop: CancellationToken,
}

impl App {
    /// Until [`Self::set_ready`], only `/healthz` answers 200.
    pub fn new(registry: Arc<Registry>, options: Options) -> Arc<Self> {
        let site = Arc::new(Site::new(registry, &options));
        Arc::new(Self {
            guard: Guard::new(&options.public_url),
            mcp: Mcp::new(site.clone(), options.cache_bytes, options.stop.clone()),
            others: [oauth::router, web::router, install::router]
                .into_iter()
                .fold(rest::router(&site), |all, router| all.merge(router(site.clone())))
                .layer(from_fn(with_route)),
            manage: Manage::new(site.clone()),
            site,
            public_metrics: options.public_metrics,
            ready: AtomicBool::new(false),
            stop: options.stop,
        })
    }

    /// Sends webhooks, follows sources and watches connectors, until the app is stopped.
    pub async fn run_jobs(self: Arc<Self>) {
        let site = || self.site.clone();
        let jobs = async {
            tokio::join!(jobs::deliver_webhooks(site()), jobs::follow_sources(site()), jobs::watch_connectors(site()))
        };
        self.stop.run_until_cancelled(jobs).await;
    }

    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Release);
    }

    /// MCP is routed here, ahead of the router, which would cost a cached read a fifth of its time.
    pub async fn handle(&self, request: Request<Body>) -> Response {
        let (door, path) = (Door::of(request.uri().path()), request.uri().path());
        let checked = self.check(request.headers(), path == "/readyz");
        match path {
            _ if door == Door::Mcp && checked.is_ok() => self.mcp.handle(request).await,
            "/healthz" => "ok\n".into_response(),
            "/readyz" => checked.map(|()| "ready\n").into_response(),
            "/metrics" => self.metrics(request.headers()).into_response(),
            _ => {
                let observed = Observed::start(door, request.method(), request.headers());
                let answer = async { checked.and(Ok(self.route(door, request)))?.await };
                let response = Box::pin(answer.instrument(observed.span.clone())).await.into_response();
                observed.finish(&self.site.metrics, self.site.logs_requests, response)
            }
        }
    }

    fn check(&self, headers: &HeaderMap, for_any_host: bool) -> Result<(), Refusal> {
        let cause = match () {
            () if !self.ready.load(Ordering::Acquire) => "the server is starting",
            () if self.site.registry.is_cut_off() => "this node has lost its database",
            () => return if for_any_host { Ok(()) } else { self.guard.check(headers) },
        };
        Err(Refusal::new(ErrorCode::Unavailable, format!("{cause}. Try again in a moment.")))
    }

    async fn route(&self, door: Door, request: Request<Body>) -> Result<Response, Refusal> {
        let (bounds, (parts, body)) = (&self.site.bounds, request.into_parts());
        // A small body is read before the request has a turn, so slow clients cannot keep an admin from revoking.
        let (body, _large) = match http_body::Body::size_hint(&body).upper() {
            Some(..=SMALL_BYTES) => (read_body(body).await?.into(), None),
            _ => (paced(body), Some(bounds.large_others.try_acquire().map_err(|_| busy())?)),
        };
        let (request, _turn) = (Request::from_parts(parts, body), bounds.others.try_acquire().map_err(|_| busy())?);
        // A person's next request may reach another node, and must find what they have just done.
        if !request.uri().path().starts_with("/assets/") {
            self.site.registry.refresh().await?;
        }
        let is_read = request.method().is_safe();
        let answer = async {
            match door {
                Door::ControlPlane => self.manage.handle(request).await,
                Door::Pages if !is_read && request.uri().path() == "/" => {
                    Refusal::new(ErrorCode::NotFound, "MCP is at /mcp and /mcp/PROFILE").into_response()
                }
                _ => self.others.clone().oneshot(request).await.into_response(),
            }
        };
        // A request that is waiting on a lost connection to the database would keep its turn for minutes.
        tokio::select! {
            response = answer => Ok(bounds.unless_too_many_downloads(response, is_read)),
            () = self.site.registry.until_cut_off() => Err(busy()),
        }
    }

    /// It also answers on a node that has lost its database.
    fn metrics(&self, headers: &HeaderMap) -> Result<impl IntoResponse, Refusal> {
        let Site { registry, metrics, bounds, .. } = &*self.site;
        if !self.public_metrics {
            let secret = bearer(headers).ok_or(Error::Unauthenticated)?;
            registry.check_admin(&registry.authenticate(secret, Entrance::Api, "")?, "read the metrics")?;
        }
        let kind = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
        Ok((kind, metrics.text(registry, bounds, self.mcp.cache_bytes())))
    }
}

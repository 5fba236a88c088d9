//! What all the entrances share.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    num::NonZeroU32,
    sync::Arc,
    time::Duration,
};

use axum::http::{HeaderMap, header::HOST, request::Parts};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use skillyard_registry::Registry;

use crate::{
    Options,
    guard::is_local_http,
    oauth::Documents,
    operations::{Bounds, Metrics},
    upstreams::Upstreams,
    web::SingleSignOn,
};

/// Past this many keys, those that are back at their full allowance are forgotten.
const KEYS_KEPT: usize = 10_000;

pub(crate) struct Site {
    pub(crate) registry: Arc<Registry>,
    pub(crate) upstreams: Arc<Upstreams>,
    pub(crate) bounds: Bounds,
    pub(crate) metrics: Metrics,
    pub(crate) logs_requests: bool,
    pub(crate) sso: Option<SingleSignOn>,
    pub(crate) sso_http: tokio::sync::OnceCell<skillyard_fetch::GuardedClient>,
    pub(crate) documents: Documents,
    pub(crate) allow_private: Vec<String>,
    pub(crate) sign_ins_by_address: Limit,
    pub(crate) sign_ins_by_name_and_address: Limit,
    /// Refills faster than one address may guess, so one stranger cannot keep a person out.
    pub(crate) sign_ins_by_name: Limit,
    pub(crate) registrations: Limit,
    behind_proxy: bool,
    /// A server without a public URL goes by whichever of its names it was reached under.
    follows_host: bool,
}

/// The address that a connection came from.
#[derive(Clone, Copy)]
pub(crate) struct Peer(pub(crate) IpAddr);

impl Site {
    pub(crate) fn new(registry: Arc<Registry>, options: &Options) -> Self {
        let is_local = is_local_http(&options.public_url);
        Self {
            upstreams: Arc::new(Upstreams::new(registry.clone(), options.allow_private.clone())),
            registry,
            bounds: Bounds::new(options.max_connections),
            metrics: Metrics::new(),
            logs_requests: options.log_requests,
            sso: options.sso.clone(),
            sso_http: Default::default(),
            documents: options.documents.clone(),
            allow_private: options.allow_private.clone(),
            sign_ins_by_address: Limit::new(30, 1),
            sign_ins_by_name_and_address: Limit::new(10, 60),
            sign_ins_by_name: Limit::new(50, 10),
            registrations: Limit::new(30, 10),
            behind_proxy: options.behind_proxy,
            follows_host: is_local && options.sso.is_none(),
        }
    }

    /// The server's URL for this request. OAuth clients compare it with the one that they were given.
    pub(crate) fn origin(&self, headers: &HeaderMap) -> String {
        match headers.get(HOST).and_then(|host| host.to_str().ok()).filter(|_| self.follows_host) {
            Some(host) => format!("http://{}", host.to_ascii_lowercase()),
            None => self.registry.public_url().to_owned(),
        }
    }

    /// Whom a request counts against. One IPv6 subscriber has a whole /64.
    pub(crate) fn address(&self, parts: &Parts) -> String {
        // The last entry is the proxy's own word. The ones before it are the caller's.
        let forwarded = || {
            parts
                .headers
                .get_all("x-forwarded-for")
                .iter()
                .next_back()?
                .to_str()
                .ok()?
                .rsplit(',')
                .next()?
                .trim()
                .parse()
                .ok()
        };
        let peer = parts.extensions.get::<Peer>().map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.0);
        match self.behind_proxy.then(forwarded).flatten().unwrap_or(peer).to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).to_string(),
            address => address.to_string(),
        }
    }
}

pub(crate) struct Limit(DefaultKeyedRateLimiter<String>);

impl Limit {
    fn new(burst: u32, seconds_for_one_more: u64) -> Self {
        let quota = Quota::with_period(Duration::from_secs(seconds_for_one_more)).zip(NonZeroU32::new(burst));
        Self(RateLimiter::keyed(quota.map(|(quota, burst)| quota.allow_burst(burst)).expect("neither is zero")))
    }

    /// `Err` holds the seconds to wait.
    pub(crate) fn check(&self, key: String) -> Result<(), u64> {
        if self.0.len() > KEYS_KEPT {
            self.0.retain_recent();
        }
        self.0.check_key(&key).map_err(|until| until.wait_time_from(self.0.clock().now()).as_secs() + 1)
    }
}

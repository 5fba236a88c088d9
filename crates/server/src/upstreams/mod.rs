//! The servers and repositories that an admin has told the registry to call.

mod connectors;
mod git;
mod skills_server;
mod sources;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::http::{HeaderName, HeaderValue, header::AUTHORIZATION};
use quick_cache::sync::Cache;
use skillyard_fetch::{FetchError, GuardedClient, Objects};
use skillyard_format::Digest;
use skillyard_host::{Channel, Upstream};
use skillyard_registry::{Address, Registry};
use tokio::sync::Semaphore;

/// Each is one person's, to one connector.
const CONNECTIONS_KEPT: usize = 512;
const REPOSITORIES_KEPT: usize = 32;

pub(crate) struct Upstreams {
    registry: Arc<Registry>,
    allow_private: Vec<String>,
    /// Loading the system's certificates takes a while, and many servers never need it.
    http: OnceLock<Result<GuardedClient, String>>,
    /// By connector and user, so that an upstream's session never holds two people's work.
    connections: Cache<(i64, i64), Arc<(Upstream, Address)>>,
    /// By connector.
    calls: Cache<i64, Arc<Semaphore>>,
    /// Half of the MCP requests that a node works on at once, so that slow connectors leave room for skills.
    all_calls: Semaphore,
    /// What was last fetched of each git source, by its address and ref.
    repositories: Arc<Cache<Digest, Objects>>,
    /// An update holds what it fetched in memory.
    updates: Semaphore,
}

impl Upstreams {
    pub(crate) fn new(registry: Arc<Registry>, allow_private: Vec<String>) -> Self {
        let (connections, calls) = (Cache::new(CONNECTIONS_KEPT), Cache::new(CONNECTIONS_KEPT));
        let repositories = Arc::new(Cache::new(REPOSITORIES_KEPT));
        let kept = Arc::downgrade(&repositories);
        registry.on_redaction(move || kept.upgrade().iter().for_each(|kept| kept.clear()));
        Self {
            repositories,
            registry,
            allow_private,
            http: OnceLock::new(),
            connections,
            calls,
            all_calls: Semaphore::new(512),
            updates: Semaphore::new(3),
        }
    }

    pub(crate) fn http(&self) -> Result<&GuardedClient, &str> {
        let http = self.http.get_or_init(|| GuardedClient::new(&self.allow_private).map_err(|error| error.to_string()));
        http.as_ref().map_err(String::as_str)
    }

    /// It sends the address's own credential, and nothing of any caller's.
    fn open(
        &self,
        address: &Address,
        header: Option<&str>,
        (patience, message_bytes): (Duration, usize),
    ) -> Result<Upstream, String> {
        let http = self.http()?.for_streams_to(&address.url).map_err(|error| with_advice(&error))?;
        let as_header = |credential: &String| {
            let name =
                header.map_or(Ok(AUTHORIZATION), HeaderName::try_from).map_err(|_| "that is no header's name")?;
            let value = if header.is_some() { credential.clone() } else { format!("Bearer {credential}") };
            let mut value = HeaderValue::try_from(value).map_err(|_| "the credential does not fit in a header")?;
            value.set_sensitive(true);
            Ok::<_, &str>((name, value))
        };
        let headers = address.credential.iter().map(as_header).collect::<Result<_, _>>()?;
        Ok(Upstream::through(Channel { http, headers, message_bytes }, address.url.clone(), patience))
    }
}

pub(crate) fn with_advice(error: &FetchError) -> String {
    match error {
        FetchError::Private(place) | FetchError::OnThisMachine(place) => {
            format!("{error}. To allow it, start the server with --allow-private {place}.")
        }
        _ => error.to_string(),
    }
}

/// For a person, and without the address's secrets.
fn explained(error: &skillyard_host::Error, address: &Address) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    match (error, causes.last().and_then(|cause| cause.downcast_ref())) {
        (skillyard_host::Error::SignIn(_), _) => "the server wants a credential, or refuses this one".into(),
        (skillyard_host::Error::Mismatch(how), _) => format!("the file does not match its entry: {how}"),
        (_, Some(refused)) => with_advice(refused),
        _ => address.without_secrets(&error.in_full()),
    }
}

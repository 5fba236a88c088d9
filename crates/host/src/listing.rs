//! All that one server lists, as far as the limits allow. No file is fetched for it.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use skillyard_format::Digest;

use crate::{Entry, Error, Limits, Result, Upstream};

/// Whatever longer time a server suggests.
const LONGEST_KEPT: Duration = Duration::from_secs(300);
/// So that a server that is down is not waited for at every call.
const FAILURE_KEPT: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Listing {
    /// By URI.
    pub entries: BTreeMap<String, Entry>,
    /// Why each of the others is declined, by its URI as the server wrote it.
    pub declined: BTreeMap<String, Error>,
    /// Why it may be incomplete.
    pub failure: Option<Error>,
    /// The URIs of the entries with each name.
    pub(crate) by_name: HashMap<String, Vec<String>>,
    /// For each entry in turn, a digest of the words that a search goes by.
    pub(crate) search_keys: Vec<Digest>,
    pub(crate) fresh_until: Option<Instant>,
}

impl Listing {
    pub async fn of(server: &Upstream, limits: &Limits) -> Self {
        let mut listing = Self::default();
        let kept = match tokio::time::timeout(limits.listing_time, listing.fill(server, limits)).await {
            Ok(Ok(ttl)) => ttl,
            failed => {
                listing.failure = Some(failed.ok().and_then(Result::err).unwrap_or(Error::Timeout));
                FAILURE_KEPT
            }
        };
        for (uri, entry) in &listing.entries {
            listing.by_name.entry(entry.name().into()).or_default().push(uri.clone());
            listing.search_keys.push(Digest::of([entry.name(), entry.whole_description()].join("\n")));
        }
        Self { fresh_until: Some(Instant::now() + kept), ..listing }
    }

    pub(crate) fn failed(error: Error) -> Self {
        Self { failure: Some(error), ..Self::default() }
    }

    /// Gives how long it may be kept.
    async fn fill(&mut self, server: &Upstream, limits: &Limits) -> Result<Duration> {
        let (mut cursor, mut ttl, mut bytes, mut count) = (None, LONGEST_KEPT, 0, 0);
        for _ in 0..limits.pages {
            let page = server.page(cursor.clone()).await?;
            (ttl, bytes) = (ttl.min(page.ttl), bytes + page.bytes);
            for (uri, entry) in page.entries {
                count += 1;
                if count > limits.skills {
                    return Err(Error::Endless);
                }
                self.add(uri.unwrap_or_default(), entry);
            }
            match page.next {
                None => return Ok(ttl),
                next if next == cursor || bytes > limits.listing_bytes => break,
                next => cursor = next,
            }
        }
        Err(Error::Endless)
    }

    fn add(&mut self, uri: String, entry: Result<Entry>) {
        match (entry, self.entries.remove(&uri)) {
            (Ok(entry), Some(twin)) if !entry.is_same_as(&twin) => {
                self.declined.insert(uri, Error::Declined("it is listed twice, with different entries"));
            }
            (Ok(_), _) if self.declined.contains_key(&uri) => {}
            (Ok(entry), _) => drop(self.entries.insert(uri, entry)),
            (Err(why), _) => drop(self.declined.insert(uri, why)),
        }
    }
}

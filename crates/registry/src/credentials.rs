//! The secrets that let requests in, as the catalog holds them.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use jiff::Timestamp;
use skillyard_api as api;
use skillyard_format::Digest;

use crate::{
    Error, Registry, Result,
    catalog::{Catalog, User},
    store::{self, IdRange, tokens::Usable},
};

const MINUTE_MS: i64 = 60_000;

pub(crate) struct Token {
    pub(crate) details: api::Token,
    /// Empty unless it came through OAuth.
    pub(crate) client_id: String,
    /// The hash and the expiry of each access secret.
    pub(crate) secrets: Vec<(Digest, Option<Timestamp>)>,
    pub(crate) last_use: Arc<LastUse>,
}

/// The minute of a token's last use on this node, and the last that was saved.
#[derive(Default)]
pub(crate) struct LastUse {
    seen: AtomicI64,
    saved: AtomicI64,
}

impl LastUse {
    pub(crate) fn note(&self, now: Timestamp) {
        // Written once a minute, so that busy cores do not fight over it.
        let minute = now.as_millisecond() / MINUTE_MS * MINUTE_MS;
        if self.seen.load(Ordering::Relaxed) != minute {
            self.seen.store(minute, Ordering::Relaxed);
        }
    }
}

/// Someone who has shown a secret that is good now.
pub(crate) struct Bearer<'a> {
    pub(crate) token: &'a Arc<Token>,
    pub(crate) user: &'a Arc<User>,
    pub(crate) expires_at: Option<Timestamp>,
}

impl Catalog {
    /// Counts as a use of the token.
    pub(crate) fn admit(&self, secret: &Digest, now: Timestamp) -> Result<Bearer<'_>> {
        let &(ref token, expires_at) = self.secrets.get(secret).ok_or(Error::Unauthenticated)?;
        if expires_at.is_some_and(|expiry| expiry <= now) {
            return Err(Error::Unauthenticated);
        }
        let user = self.enabled(&token.details.user)?;
        token.last_use.note(now);
        Ok(Bearer { token, user, expires_at })
    }

    /// Makes `usable` the only tokens in the range.
    pub(crate) fn replace_tokens(&mut self, (first, last): IdRange, usable: Vec<Usable>) {
        let before = self.tokens.clone();
        for (id, token) in before.range(first..=last) {
            self.tokens.remove(id);
            token.secrets.iter().for_each(|(hash, _)| drop(self.secrets.remove(hash)));
        }
        for (details, client_id, secrets) in usable {
            let last_use = before.get(&details.id).map(|token| token.last_use.clone()).unwrap_or_default();
            let token = Arc::new(Token { details, client_id, secrets, last_use });
            self.secrets.extend(token.secrets.iter().map(|&(hash, expires_at)| (hash, (token.clone(), expires_at))));
            self.tokens.insert(token.details.id, token);
        }
    }
}

impl Registry {
    pub(crate) async fn flush_last_uses(&self) -> Result<()> {
        let catalog = self.catalog.load_full();
        let unsaved = |token: &Arc<Token>| {
            let minute = token.last_use.seen.load(Ordering::Relaxed);
            (minute > token.last_use.saved.load(Ordering::Relaxed)).then_some((token.details.id, minute))
        };
        let uses: Vec<_> = catalog.tokens.values().filter_map(unsaved).collect();
        if !uses.is_empty() {
            store::tokens::save_last_uses(&self.store, &uses).await?;
        }
        uses.iter().for_each(|(id, minute)| catalog.tokens[id].last_use.saved.store(*minute, Ordering::Relaxed));
        Ok(())
    }
}

pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut random = [0; N];
    getrandom::fill(&mut random).map_err(|error| Error::Internal(format!("the system has no randomness: {error}")))?;
    Ok(random)
}

/// 256 random bits, which is why one fast hash is enough to store a secret by. The prefix lets scanners find a leak.
pub(crate) fn new_secret() -> Result<String> {
    Ok(format!("skyd_{}", hex::encode(random_bytes::<32>()?)))
}

//! Who is let in at an MCP endpoint, and to what. The answer is kept until an event or time changes it.

use std::{hash::BuildHasher, sync::Arc};

use foldhash::fast::FixedState;
use jiff::Timestamp;
use quick_cache::sync::Cache;
use skillyard_api::{TokenKind, UserKind};
use skillyard_format::{Digest, ProfileName};
use skillyard_offer::View;

use crate::{Error, Result, Toolset, catalog::Catalog, credentials::Token, store::keys::KeyRow};

const KEPT: usize = 50_000;

pub(crate) struct Admission {
    /// The last event of the catalog that it was worked out from.
    as_of: Option<i64>,
    served_as_of: Option<Digest>,
    /// No signature has an earlier number, so that gateways take what a restore has brought back.
    pub(crate) restored_at: i64,
    /// How many files had been redacted by then.
    pub(crate) redactions: usize,
    /// When it stops holding although nothing has happened.
    pub(crate) until: Option<Timestamp>,
    pub(crate) secret: Option<Digest>,
    token: Option<Arc<Token>>,
    pub(crate) view: View,
    pub(crate) profile: Option<ProfileName>,
    pub(crate) profile_id: Option<i64>,
    /// Zero without a token.
    pub(crate) user: i64,
    /// Whether every caller of the endpoint gets the same answers.
    pub(crate) is_shared: bool,
    /// Strangers are not told who works here, and what they search for is not kept.
    pub(crate) is_private: bool,
    /// The name of the OAuth client, or of the service account.
    pub(crate) client: Arc<str>,
    pub(crate) takes_outcomes: bool,
    pub(crate) toolset: Toolset,
    pub(crate) keys: Arc<[KeyRow]>,
    /// Differs wherever one release would get another signature.
    pub(crate) signer: u64,
}

/// By secret and by the hash of the profile's name. It spares each request a walk through the catalog's trees.
pub(crate) struct Admissions(Cache<(Option<Digest>, u64), Arc<Admission>>);

impl Admissions {
    pub(crate) fn new() -> Self {
        Self(Cache::new(KEPT))
    }

    pub(crate) fn clear(&self) {
        self.0.clear();
    }

    /// Counts as a use of the token.
    pub(crate) fn admit(
        &self,
        catalog: &Catalog,
        secret: Option<Digest>,
        profile: Option<&str>,
        now: Timestamp,
    ) -> Result<Arc<Admission>> {
        let key = (secret, FixedState::default().hash_one(profile));
        let has_its_token = |kept: &Admission| {
            let token = secret.and_then(|secret| catalog.secrets.get(&secret)).map(|(token, _)| Arc::as_ptr(token));
            token == kept.token.as_ref().map(Arc::as_ptr)
        };
        let holds = |kept: &Arc<Admission>| {
            (kept.as_of == catalog.last_event || kept.served_as_of == catalog.served_as_of && has_its_token(kept))
                && kept.profile.as_ref().map(ProfileName::as_str) == profile
                && kept.until.is_none_or(|end| now < end)
        };
        if let Some(kept) = self.0.get(&key).filter(holds) {
            kept.token.iter().for_each(|token| token.last_use.note(now));
            return Ok(kept);
        }
        let admission = Arc::new(work_out(catalog, secret, profile, now)?);
        self.0.insert(key, admission.clone());
        Ok(admission)
    }
}

fn work_out(catalog: &Catalog, secret: Option<Digest>, name: Option<&str>, now: Timestamp) -> Result<Admission> {
    let bearer = secret.map(|secret| catalog.admit(&secret, now)).transpose()?;
    if bearer.as_ref().map(|bearer| &bearer.token.details).is_some_and(|token| {
        matches!(token.kind, TokenKind::Browser | TokenKind::Manage)
            || token.profile.as_ref().is_some_and(|own| Some(own.as_str()) != name)
    }) {
        return Err(Error::WrongAudience);
    }
    let user = bearer.as_ref().map(|bearer| bearer.user);
    let profiles = match (name, user) {
        (None, None) => return Err(Error::Unauthenticated),
        (None, Some(user)) => catalog.profiles.values().filter(|profile| user.belongs_to(profile)).collect(),
        (Some(name), _) => match catalog.profiles.get(name) {
            Some(profile) if user.map_or(profile.public, |user| user.may_use(profile)) => vec![profile],
            _ if user.is_none() => return Err(Error::Unauthenticated),
            _ => return Err(Error::not_found("profile", name)),
        },
    };
    let profile = name.and(profiles.first());
    let served = catalog.serve(&profiles, user.map(Arc::as_ref), now);
    let is_private = profile.is_none_or(|profile| !profile.public);
    let token = bearer.as_ref().map(|bearer| &bearer.token.details);
    let opted_in = profiles.iter().any(|profile| profile.outcomes);
    let client = match &bearer {
        None => "No token",
        Some(bearer) if !bearer.token.client_id.is_empty() => &bearer.token.details.name,
        Some(bearer) if bearer.user.kind == UserKind::Service => bearer.user.name.as_str(),
        // Counts are kept for good, and what people call their tokens says who they are.
        Some(_) => "A personal token",
    };
    Ok(Admission {
        client: client.into(),
        takes_outcomes: opted_in && token.is_some_and(|token| !token.read_only),
        toolset: Toolset::of(&profiles, token.is_none_or(|token| token.read_only)),
        is_private,
        keys: catalog.keys.clone(),
        signer: FixedState::default().hash_one((
            is_private,
            catalog.restored_at,
            Vec::from_iter(catalog.keys.iter().map(|key| key.id)),
        )),
        as_of: catalog.last_event,
        served_as_of: catalog.served_as_of,
        restored_at: catalog.restored_at,
        redactions: catalog.redacted.len(),
        until: bearer.as_ref().and_then(|bearer| bearer.expires_at).into_iter().chain(served.until).min(),
        secret,
        token: bearer.as_ref().map(|bearer| bearer.token.clone()),
        view: served.view,
        profile: profile.map(|profile| profile.name.clone()),
        profile_id: profile.map(|profile| profile.id),
        user: user.map_or(0, |user| user.id),
        is_shared: profile.is_some_and(|profile| profile.public) && !served.is_personal && !opted_in,
    })
}

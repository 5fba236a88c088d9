//! What an MCP endpoint may read.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use bytes::Bytes;
use jiff::SignedDuration;
use skillyard_api::TokenKind;
use skillyard_format::{Digest, FileEntry, ProfileName};
use skillyard_offer::{Library, Release, View};

use crate::{Error, Registry, Result, loads::Load, store};

/// How long an agent may finish on a release that was replaced.
const GRACE: SignedDuration = SignedDuration::from_hours(24);

/// What a client showed. The secret itself is not kept.
#[derive(Debug, Clone, Copy)]
pub struct Credentials(Option<Digest>);

impl Credentials {
    pub fn new(secret: Option<&str>) -> Self {
        Self(secret.map(Digest::of))
    }
}

/// One caller's view at one endpoint, as it was when the request arrived. It never holds a draft.
pub struct Reader {
    registry: Arc<Registry>,
    view: View,
    credentials: Credentials,
    profile: Option<ProfileName>,
    user: i64,
    public: bool,
    has_loaded: AtomicBool,
}

impl Registry {
    /// Opens a profile, or without one the union of the caller's profiles.
    pub fn reader(self: &Arc<Self>, credentials: Credentials, profile: Option<&str>) -> Result<Reader> {
        let catalog = self.catalog.load();
        let admitted = credentials.0.as_ref().map(|secret| catalog.admit(secret, (self.clock)())).transpose()?;
        let (token, user) = admitted.unzip();
        if token.is_some_and(|token| {
            token.kind == TokenKind::Browser || token.profile.as_ref().is_some_and(|own| Some(own.as_str()) != profile)
        }) {
            return Err(Error::WrongAudience);
        }
        let (view, profile) = match (profile, user) {
            (None, None) => return Err(Error::Unauthenticated),
            (None, Some(user)) => {
                let own: Vec<_> = catalog.profiles.values().filter(|profile| user.belongs_to(profile)).collect();
                (catalog.view(&own), None)
            }
            (Some(name), _) => match catalog.profiles.get(name) {
                Some(profile) if user.map_or(profile.public, |user| user.may_use(profile)) => {
                    (catalog.view(&[profile]), Some(profile))
                }
                _ if user.is_none() => return Err(Error::Unauthenticated),
                _ => return Err(Error::not_found("profile", name)),
            },
        };
        Ok(Reader {
            registry: self.clone(),
            view,
            credentials,
            has_loaded: AtomicBool::new(false),
            public: profile.is_some_and(|profile| profile.public),
            profile: profile.map(|profile| profile.name.clone()),
            user: user.map_or(0, |user| user.id),
        })
    }
}

impl Reader {
    /// Whether every caller of this endpoint gets the same answers.
    pub fn is_public(&self) -> bool {
        self.public
    }

    /// Whether a load was counted, so that whoever repeats the answer can count again.
    pub fn has_loaded(&self) -> bool {
        self.has_loaded.load(Ordering::Relaxed)
    }

    /// The same caller at the same endpoint now, if they are still let in.
    pub fn reopen(&self) -> Result<Self> {
        self.registry.reader(self.credentials, self.profile.as_ref().map(ProfileName::as_str))
    }

    /// 0 for a caller without a token.
    pub fn user_id(&self) -> i64 {
        self.user
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }
}

impl Library for Reader {
    type Error = Error;

    fn view(&self) -> &View {
        &self.view
    }

    async fn read(&self, file: &FileEntry) -> Result<Bytes> {
        store::blobs::read(&mut *self.registry.store.reader().await?, file.digest).await
    }

    async fn replaced(&self, current: &Release, revision: u32) -> Result<Option<Release>> {
        let since = (self.registry.clock)() - GRACE;
        store::releases::replaced_since(&mut *self.registry.store.reader().await?, current, revision, since).await
    }

    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Arc<Release>>> {
        self.registry.search(&self.view, query, limit).await
    }

    fn count_load(&self, release: &Release) {
        self.has_loaded.store(true, Ordering::Relaxed);
        let (skill, revision) = (release.key, release.revision);
        self.registry.loads.count(Load { skill, revision, profile: self.profile.clone(), user: self.user });
    }
}

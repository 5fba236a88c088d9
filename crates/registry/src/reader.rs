//! What an MCP endpoint may read.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use skillyard_api::{NewOutcome, Reported};
use skillyard_format::{Digest, FileEntry, ProfileName, SKILL_MD};
use skillyard_offer::{
    Library, Release, View,
    signature::{Envelope, Statement, manifest_digest},
    tools::is_reserved,
};

use crate::{
    Attached, Connector, Error, Registry, Result, Toolset,
    admission::Admission,
    loads::{Load, ToolCall},
    store,
};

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
    pub(crate) admission: Arc<Admission>,
    has_loaded: AtomicBool,
    has_missed: AtomicBool,
}

impl Registry {
    /// Opens a profile, or without one the union of the caller's profiles.
    pub fn reader(self: &Arc<Self>, credentials: Credentials, profile: Option<&str>) -> Result<Reader> {
        let admission = self.admissions.admit(&self.catalog.load(), credentials.0, profile, (self.clock)())?;
        Ok(Reader { registry: self.clone(), admission, has_loaded: false.into(), has_missed: false.into() })
    }
}

impl Reader {
    /// Whether a load was counted, so that whoever repeats the answer can count again.
    pub fn has_loaded(&self) -> bool {
        self.has_loaded.load(Ordering::Relaxed)
    }

    /// Whether a search found nothing and was counted, so that its answer must not be repeated from a cache.
    pub fn has_missed(&self) -> bool {
        self.has_missed.load(Ordering::Relaxed)
    }

    pub fn toolset(&self) -> &Toolset {
        &self.admission.toolset
    }

    pub fn count_call(&self, connector: &Connector, tool: &Attached, failed: bool) {
        let (user, client) = (self.user_id(), self.admission.client.clone());
        self.registry.loads.count_call(ToolCall {
            user,
            client,
            profile: connector.profile.clone(),
            tool: tool.name.clone(),
            failed,
        });
    }

    pub fn takes_outcomes(&self) -> bool {
        self.admission.takes_outcomes
    }

    pub async fn report_outcome(&self, skill: &str, new: &NewOutcome) -> Result<Reported> {
        let release = self.view().by_id(skill).filter(|_| self.takes_outcomes());
        let release = release.ok_or_else(|| Error::not_found("served skill", skill))?;
        self.registry.save_outcome(release, (self.user_id(), None), false, new).await
    }

    /// The same caller at the same endpoint now, if they are still let in.
    pub fn reopen(&self) -> Result<Self> {
        let profile = self.admission.profile.as_ref().map(ProfileName::as_str);
        self.registry.reader(Credentials(self.admission.secret), profile)
    }

    /// How long until reopening gives something else although nothing has changed, as when the token expires.
    pub fn holds_for(&self) -> Option<Duration> {
        let left = self.admission.until?.duration_since((self.registry.clock)());
        Some(left.try_into().unwrap_or_default())
    }

    /// Whether a file has been redacted since the request was let in, so that no copy of its answer may be kept.
    pub fn is_before_a_redaction(&self) -> bool {
        self.registry.catalog.load().redacted.len() != self.admission.redactions
    }

    /// Differs between two readers wherever one release would get another signature.
    pub fn signer(&self) -> u64 {
        self.admission.signer
    }

    /// 0 for a caller without a token.
    pub fn user_id(&self) -> i64 {
        self.admission.user
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub(crate) fn count_as(&self, release: &Release, client: Arc<str>) {
        let (skill, revision, profile) = (release.key, release.revision, self.admission.profile.clone());
        self.registry.loads.count(Load { skill, revision, profile, client, user: self.user_id() });
    }
}

impl Library for Reader {
    type Error = Error;

    fn view(&self) -> &View {
        &self.admission.view
    }

    fn is_public(&self) -> bool {
        self.admission.is_shared
    }

    async fn read(&self, file: &FileEntry) -> Result<Bytes> {
        store::blobs::read_for_a_client(&self.registry.store, file).await
    }

    async fn replaced(&self, current: &Release, revision: u32) -> Result<Option<Release>> {
        let mut connection = self.registry.store.reader().await?;
        let standing = store::releases::standing(&mut connection, current.key).await?;
        // The skill may have left this caller's collection since the request was let in.
        let is_here = standing.collection == current.id.collection;
        if !(is_here && standing.ledger.may_finish_on(revision, current.revision, (self.registry.clock)())) {
            return Ok(None);
        }
        let found = store::revisions::get(&mut connection, &[(current.key, revision)]).await?.pop();
        Ok(found.and_then(|row| standing.release_of(row)).map(|release| Release { id: current.id.clone(), ..release }))
    }

    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Arc<Release>>> {
        let hits = self.registry.search(self.view(), query, limit).await?;
        if hits.is_empty() && self.admission.is_private {
            self.has_missed.store(true, Ordering::Relaxed);
            self.registry.loads.count_miss(query);
        }
        Ok(hits)
    }

    fn has_tool(&self, name: &str) -> bool {
        self.toolset().serves(name) || is_reserved(name)
    }

    fn sign(&self, release: &Release) -> Option<Envelope> {
        let (Admission { keys, is_private, .. }, files) = (&*self.admission, release.manifest.files().iter());
        let statement = Statement {
            uri: release.id.uri(SKILL_MD),
            manifest: manifest_digest(files.map(|file| (file.digest, file.size, release.id.uri(file.path.as_str())))),
            description: Digest::of(release.frontmatter.description()),
            release: release.number.max(self.admission.restored_at),
            revision: release.revision,
            approvals: release.reviewers.len(),
            reviewers: release.reviewers.iter().filter(|_| *is_private).map(ToString::to_string).collect(),
            next_key: Some(keys.first()?.key.public()).filter(|_| keys.len() > 1),
        };
        Some(Envelope::seal(&statement, keys.iter().map(|row| &row.key)))
    }

    fn count_load(&self, release: &Release) {
        self.has_loaded.store(true, Ordering::Relaxed);
        self.count_as(release, self.admission.client.clone());
    }
}

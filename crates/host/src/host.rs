//! The one path by which a skill is loaded and its files are read.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use parking_lot::Mutex;
use skillyard_format::{Digest, File, Label, SKILL_MD, risk::is_script};

use crate::{Entry, Error, Grant, Home, Listed, Listing, Offer, Result, SkillRef, Upstream};

/// Where clients look for skills, below a project and below the user's home.
const SKILL_FOLDERS: [&str; 6] =
    [".claude/skills", ".agents/skills", ".copilot/skills", ".cursor/skills", ".github/skills", ".codex/skills"];

/// For each server.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// For one request, with connecting. An old server may take 10 seconds to ignore the newer handshake.
    pub request_time: Duration,
    pub listing_time: Duration,
    /// How long a search waits for a listing, which then goes on in the background.
    pub search_time: Duration,
    pub pages: usize,
    pub skills: usize,
    pub listing_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request_time: Duration::from_secs(20),
            listing_time: Duration::from_secs(60),
            search_time: Duration::from_secs(3),
            pages: 2000,
            skills: 100_000,
            listing_bytes: 128 << 20,
        }
    }
}

pub struct Host {
    home: Home,
    limits: Limits,
    local_folders: Vec<PathBuf>,
    servers: Mutex<HashMap<Label, Arc<Reached>>>,
}

type Listings = Shared<BoxFuture<'static, Arc<Listing>>>;

struct Reached {
    upstream: Upstream,
    /// The latest, with when it was started.
    listing: Mutex<Option<(Instant, Listings)>>,
    /// Stands in while the next is slow to come.
    last_listing: Mutex<Option<Arc<Listing>>>,
}

/// The entry that a skill was loaded from. Keep it for as long as a model may act on the skill.
#[derive(Debug, Clone)]
pub struct Held {
    skill: SkillRef,
    entry: Entry,
    /// So that it is not carried over to another server that gets the label.
    origin: Digest,
    revocations: u32,
}

/// Another skill with the same name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Namesake {
    Remote(SkillRef),
    Local(PathBuf),
}

impl std::fmt::Display for Namesake {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Remote(skill) => skill.fmt(f),
            Self::Local(folder) => write!(f, "the local skill {}", folder.display()),
        }
    }
}

impl Held {
    pub fn skill(&self) -> &SkillRef {
        &self.skill
    }

    pub fn entry(&self) -> &Entry {
        &self.entry
    }
}

impl Host {
    /// Nothing is read or connected to yet. Local skills are looked for below `roots`, to show names that collide.
    pub fn new(home: Home, limits: Limits, roots: &[PathBuf]) -> Self {
        let local_folders = roots.iter().flat_map(|root| SKILL_FOLDERS.map(|folder| root.join(folder))).collect();
        Self { home, limits, local_folders, servers: Mutex::default() }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The settings are read each time, so that adding or removing a server holds at once.
    fn reach(&self, label: &Label) -> Result<Arc<Reached>> {
        let address = self.home.server(label).inspect_err(|_| drop(self.servers.lock().remove(label)))?.address;
        let mut servers = self.servers.lock();
        if let Some(known) = servers.get(label).filter(|known| *known.upstream.address() == address) {
            return Ok(known.clone());
        }
        let upstream = Upstream::new(label.clone(), address, Some(self.home.clone()), self.limits.request_time);
        let reached = Arc::new(Reached { upstream, listing: Mutex::default(), last_listing: Mutex::default() });
        servers.insert(label.clone(), reached.clone());
        Ok(reached)
    }

    /// What the server lists, kept for as long as it allows. After `patience`, it is the one before, if any.
    pub async fn listing(&self, label: &Label, patience: Duration) -> Option<Arc<Listing>> {
        let server = match self.reach(label) {
            Ok(server) => server,
            Err(error) => return Some(Arc::new(Listing::failed(error))),
        };
        let (started, listing) = {
            let mut slot = server.listing.lock();
            let is_stale = |listing: Arc<Listing>| listing.fresh_until.is_none_or(|end| end <= Instant::now());
            slot.take_if(|(_, listing)| listing.peek().cloned().is_some_and(is_stale));
            slot.get_or_insert_with(|| (Instant::now(), self.start_listing(label, &server))).clone()
        };
        tokio::time::timeout_at((started + patience).into(), listing)
            .await
            .ok()
            .or_else(|| server.last_listing.lock().clone())
    }

    fn start_listing(&self, label: &Label, server: &Arc<Reached>) -> Listings {
        let (server, label, home, limits) = (server.clone(), label.clone(), self.home.clone(), self.limits);
        let work = tokio::spawn(async move {
            let mut listing = Listing::of(&server.upstream, &limits).await;
            let listed = |uri: &str| listing.entries.get(uri).map(Some).or(listing.declined.get(uri).map(|_| None));
            listing.failure = home.revoke_changed(&label, listed).err().or(listing.failure);
            server.last_listing.lock().insert(Arc::new(listing)).clone()
        });
        work.map(|done| done.unwrap_or_else(|error| Arc::new(Listing::failed(Error::failed(error))))).boxed().shared()
    }

    /// Of every server at once. One that is slow holds up no other, and is waited for only briefly.
    pub async fn listings(&self) -> Result<Vec<(Label, Option<Arc<Listing>>)>> {
        let one = async |label: Label| {
            let listing = self.listing(&label, self.limits.search_time).await;
            (label, listing)
        };
        let labels = self.home.labels()?;
        self.servers.lock().retain(|label, _| labels.contains(label));
        Ok(join_all(labels.into_iter().map(one)).await)
    }

    /// Where else a skill has this name, by the listings that are at hand and the local folders.
    pub fn namesakes(&self, skill: &SkillRef, name: &str) -> Vec<Namesake> {
        let mut others = Vec::new();
        for (label, server) in &*self.servers.lock() {
            let Some(listing) = server.last_listing.lock().clone() else { continue };
            let same =
                listing.by_name.get(name).into_iter().flatten().map(|uri| SkillRef::new(label, &listing.entries[uri]));
            others.extend(same.filter(|it| it != skill).take(5).map(Namesake::Remote));
        }
        others.sort_unstable();
        let local = self.local_folders.iter().map(|folder| folder.join(name)).filter(|it| it.join(SKILL_MD).exists());
        others.extend(local.map(Namesake::Local));
        others.dedup();
        others
    }

    /// Fetches the entry, and no file. The skill need not be listed.
    pub async fn offer(&self, skill: &SkillRef) -> Result<Offer> {
        let entry = match self.reach(&skill.label)?.upstream.entry(&skill.uri()).await {
            Ok(Some(entry)) => entry,
            Ok(None) => {
                let listing = self.listing(&skill.label, self.limits.listing_time).await;
                listing.and_then(|it| it.entries.get(&skill.uri()).cloned()).ok_or(Error::NotServed)?
            }
            Err(error @ (Error::Declined(_) | Error::Dynamic)) => {
                return self.home.revoke_if(skill, |_| true).and(Err(error));
            }
            Err(error @ Error::NotServed) => return self.home.note_withdrawn(skill).and(Err(error)),
            Err(error) => return Err(error),
        };
        self.home.weigh(skill, entry)
    }

    /// Records a person's yes to exactly this entry. Nothing that a model says may lead here.
    pub fn approve(&self, offer: &mut Offer, grant: Grant) -> Result<()> {
        self.home.approve(offer, Some(grant))?;
        *offer = self.home.weigh(&offer.skill, offer.entry.clone())?;
        Ok(())
    }

    /// Fetches `SKILL.md` alone, and gives its verified text.
    pub async fn load(&self, offer: &Offer) -> Result<(Held, String)> {
        let Offer { skill, entry, .. } = offer;
        if !offer.may_load() {
            return Err(Error::NotApproved);
        }
        let bytes = self.file(skill, entry.files().get(SKILL_MD).ok_or(Error::Unlisted)?).await?;
        let text = entry.verify_frontmatter(&bytes)?.to_owned();
        self.home.approve(offer, None)?;
        let origin = self.home.server(&skill.label)?.address.identity();
        Ok((Held { skill: skill.clone(), entry: entry.clone(), origin, revocations: offer.revocations }, text))
    }

    /// One of the held entry's files, from that skill's own server. A script needs the approval to run code.
    pub async fn read(&self, held: &Held, path: &str) -> Result<Bytes> {
        let Held { skill, entry, .. } = held;
        let listed = entry.files().get(path).ok_or(Error::Unlisted)?;
        let is_same_server = self.home.server(&skill.label)?.address.identity() == held.origin;
        // An agent in the middle of a skill should learn that it was withdrawn. A change or an outage does not stop it.
        if is_same_server && let Err(gone @ Error::NotServed) = self.offer(skill).await {
            return Err(gone);
        }
        let record = self.home.record(skill)?;
        if !is_same_server || record.entry.is_none() || record.revocations != held.revocations {
            return Err(Error::NotApproved);
        }
        let check =
            |bytes: &Bytes| match is_script(path, &File::plain(bytes.clone())) && !record.may_run(entry.manifest()) {
                true => Err(Error::Withheld),
                false => Ok(()),
            };
        check(&Bytes::new())?;
        let bytes = self.file(skill, listed).await?;
        check(&bytes).map(|()| bytes)
    }

    pub(crate) async fn file(&self, skill: &SkillRef, listed: &Listed) -> Result<Bytes> {
        if let Some(bytes) = self.home.cached(skill, listed) {
            return Ok(bytes);
        }
        let bytes = self.reach(&skill.label)?.upstream.read(listed).await?;
        // The server may have been removed meanwhile, and a full disk is no reason to refuse verified bytes.
        drop(self.home.server(&skill.label).and_then(|_| self.home.cache(skill, listed, &bytes)));
        Ok(bytes)
    }
}

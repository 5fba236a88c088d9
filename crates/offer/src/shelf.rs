use std::{
    hash::{BuildHasher, Hash},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use foldhash::quality::FixedState;
use skillyard_format::{CollectionName, SkillName};

use crate::{Release, ToolName};

/// One collection's current releases. A copy shares all that it has not changed, so one edit costs one edit.
#[derive(Debug, Clone)]
pub struct Shelf {
    name: CollectionName,
    pub(crate) skills: imbl::OrdMap<SkillName, Arc<Release>>,
    pub(crate) tools: imbl::HashMap<ToolName, Arc<Release>>,
    pub(crate) listings: Listings,
    generation: u64,
}

/// A fingerprint of each list that clients keep. It changes when that list does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Listings {
    pub tools: u64,
    pub prompts: u64,
    pub resources: u64,
}

impl Listings {
    fn of(release: &Release) -> Self {
        fn hash(value: impl Hash) -> u64 {
            FixedState::default().hash_one(value)
        }
        let described = hash((&release.tool, release.frontmatter.description()));
        Self {
            tools: if release.is_for_models() { described } else { 0 },
            prompts: described,
            // Entries carry digests, so any new release outdates a host's list of them.
            resources: hash((release.key, release.revision)),
        }
    }

    /// Adds `other` to the set, or takes it out again.
    pub(crate) fn toggled(self, other: Self) -> Self {
        Self {
            tools: self.tools ^ other.tools,
            prompts: self.prompts ^ other.prompts,
            resources: self.resources ^ other.resources,
        }
    }
}

fn next_generation() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Shelf {
    pub fn new(name: CollectionName) -> Self {
        Self {
            name,
            skills: Default::default(),
            tools: Default::default(),
            listings: Listings::default(),
            generation: next_generation(),
        }
    }

    pub fn name(&self) -> &CollectionName {
        &self.name
    }

    /// Within this process, two shelves with one generation hold the same releases.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Release>> {
        self.skills.get(name)
    }

    pub fn releases(&self) -> impl ExactSizeIterator<Item = &Arc<Release>> {
        self.skills.values()
    }

    /// Serves `release` under `name`, or nothing.
    pub fn set(&mut self, name: &SkillName, release: Option<Release>) {
        let identity = |release: &Release| (release.key, release.revision);
        if self.skills.get(name).map(|old| identity(old)) == release.as_ref().map(identity) {
            return;
        }
        if let Some(old) = self.skills.remove(name) {
            self.tools.remove(&old.tool);
            self.listings = self.listings.toggled(Listings::of(&old));
        }
        if let Some(new) = release.map(Arc::new) {
            self.listings = self.listings.toggled(Listings::of(&new));
            self.tools.insert(new.tool.clone(), new.clone());
            self.skills.insert(name.clone(), new);
        }
        self.generation = next_generation();
    }
}

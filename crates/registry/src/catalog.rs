//! Everything that a read needs, at one event of the log. A copy shares all that it has not changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use skillyard_api::{CollectionSettings, Right, SkillTools, UserKind};
use skillyard_format::{CollectionName, Digest, ProfileName, UserName};
use skillyard_offer::{Release, Shelf};

use crate::{
    Error, Result,
    credentials::Token,
    view::{Variants, Variation},
};

#[derive(Clone, Default)]
pub(crate) struct Catalog {
    /// `None` until it has been loaded.
    pub(crate) last_event: Option<i64>,
    /// The hash of the last event that changed anything here other than a token.
    pub(crate) served_as_of: Option<Digest>,
    /// When the registry was last restored from a backup, in milliseconds, or 0.
    pub(crate) restored_at: i64,
    pub(crate) last_hash: Option<Digest>,
    pub(crate) collections: imbl::OrdMap<CollectionName, Collection>,
    pub(crate) profiles: imbl::OrdMap<ProfileName, Arc<Profile>>,
    pub(crate) users: imbl::HashMap<UserName, Arc<User>>,
    /// Those that have an access secret. Revoked ones are gone.
    pub(crate) tokens: imbl::OrdMap<i64, Arc<Token>>,
    /// The hash of each access secret, with its token and expiry.
    pub(crate) secrets: imbl::HashMap<Digest, (Arc<Token>, Option<Timestamp>)>,
    /// The files whose bytes are gone, and may not come back.
    pub(crate) redacted: imbl::HashSet<Digest>,
    /// Newest first.
    pub(crate) keys: Arc<[crate::store::keys::KeyRow]>,
}

#[derive(Debug, Clone)]
pub(crate) struct Collection {
    pub(crate) id: i64,
    pub(crate) settings: CollectionSettings,
    /// The live releases.
    pub(crate) shelf: Arc<Shelf>,
    /// By skill.
    pub(crate) variations: imbl::OrdMap<i64, Arc<Variation>>,
    /// Starts empty whenever one of the two above changes.
    pub(crate) variants: Arc<Variants>,
}

impl Collection {
    pub(crate) fn new(id: i64, name: CollectionName, settings: CollectionSettings) -> Self {
        let (variations, variants) = Default::default();
        Self { id, settings, shelf: Arc::new(Shelf::new(name)), variations, variants }
    }

    /// Every release that anyone is served.
    pub(crate) fn releases(&self) -> impl Iterator<Item = &Arc<Release>> {
        self.shelf.releases().chain(self.variations.values().flat_map(|variation| variation.releases()))
    }

    pub(crate) fn name(&self) -> &CollectionName {
        self.shelf.name()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Profile {
    pub(crate) id: i64,
    pub(crate) name: ProfileName,
    pub(crate) public: bool,
    pub(crate) skill_tools: SkillTools,
    pub(crate) hold_breaking: bool,
    pub(crate) outcomes: bool,
    /// In the order in which they were attached.
    pub(crate) collections: Vec<CollectionName>,
    pub(crate) members: BTreeSet<UserName>,
    /// By label.
    pub(crate) connectors: Vec<Arc<crate::Connector>>,
}

impl Profile {
    pub(crate) fn new(id: i64, name: ProfileName) -> Self {
        Self {
            id,
            name,
            public: false,
            skill_tools: SkillTools::Auto,
            hold_breaking: false,
            outcomes: false,
            collections: Vec::new(),
            members: BTreeSet::new(),
            connectors: Vec::new(),
        }
    }
}

/// A person, a service account or a group.
#[derive(Clone)]
pub(crate) struct User {
    pub(crate) id: i64,
    pub(crate) name: UserName,
    pub(crate) kind: UserKind,
    pub(crate) admin: bool,
    pub(crate) password_hash: Option<String>,
    /// How the single sign-on provider names the person or the group.
    pub(crate) provider_id: Option<String>,
    pub(crate) disabled: bool,
    pub(crate) grants: BTreeMap<CollectionName, BTreeSet<Right>>,
    pub(crate) group_names: BTreeSet<UserName>,
    /// The same groups, so that checking a right needs no lookup.
    pub(crate) groups: Vec<Arc<User>>,
}

impl Catalog {
    /// Stores the users, and gives every member of a group among them its new state.
    pub(crate) fn replace_users(&mut self, users: Vec<User>) {
        let (groups, mut members): (Vec<_>, Vec<_>) = users.into_iter().partition(|user| user.kind == UserKind::Group);
        if !groups.is_empty() {
            let outdated =
                self.users.values().filter(|user| groups.iter().any(|group| user.group_names.contains(&group.name)));
            members.splice(..0, outdated.map(|user| User::clone(user)));
        }
        for mut user in groups.into_iter().chain(members) {
            user.groups = user.group_names.iter().filter_map(|name| self.users.get(name).cloned()).collect();
            self.users.insert(user.name.clone(), Arc::new(user));
        }
    }

    pub(crate) fn has_the_releases_of(&self, other: &Self) -> bool {
        self.collections.ptr_eq(&other.collections) && self.redacted.len() == other.redacted.len()
    }

    pub(crate) fn user(&self, name: &UserName) -> Result<&Arc<User>> {
        self.users.get(name).ok_or_else(|| Error::not_found("user or group", name))
    }

    pub(crate) fn collection(&self, name: &CollectionName) -> Result<&Collection> {
        self.collections.get(name).ok_or_else(|| Error::not_found("collection", name))
    }
}

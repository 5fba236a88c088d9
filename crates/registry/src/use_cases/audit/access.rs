//! Who may do what, as sentences: once by the log, and once by the tables.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use skillyard_api::{CollectionChange, CollectionSettings, ProfileChange, Token, UserKind};
use skillyard_format::{CollectionName, ProfileName};

use super::Verdict;
use crate::{
    Result,
    event::Event,
    store::{self, ALL_IDS, Connection},
};

#[derive(Default)]
pub(super) struct Access {
    facts: BTreeSet<String>,
    settings: BTreeMap<CollectionName, CollectionSettings>,
    /// Those that were not revoked. The tables may have fewer, since they expire.
    tokens: HashMap<i64, Token>,
}

impl Access {
    pub(super) fn take_in(&mut self, id: i64, event: Event) {
        match event {
            Event::CollectionCreated { collection } => _ = self.settings.insert(collection, Default::default()),
            Event::CollectionChanged { collection, change } => self.change_collection(collection, &change),
            Event::CollectionDeleted { collection } => _ = self.settings.remove(&collection),
            Event::ProfileCreated { profile, settings: change } | Event::ProfileChanged { profile, change } => {
                self.change_profile(&profile, &change);
            }
            Event::ProfileDeleted { profile } => {
                self.facts.retain(|fact| !fact.starts_with(&format!("the profile {profile} ")));
            }
            Event::UserAdded { user, admin, service } => {
                let kind = if service { UserKind::Service } else { UserKind::Person };
                self.set(true, format!("{user} is a {kind}"));
                self.set(admin, format!("{user} is an admin"));
            }
            Event::GroupAdded { group, .. } => self.set(true, format!("{group} is a {}", UserKind::Group)),
            Event::UserChanged { user, change } => {
                change.admin.into_iter().for_each(|holds| self.set(holds, format!("{user} is an admin")));
                change.disabled.into_iter().for_each(|holds| self.set(holds, format!("{user} is disabled")));
            }
            Event::GroupJoined { ref user, ref group } | Event::GroupLeft { ref user, ref group } => {
                self.set(matches!(event, Event::GroupJoined { .. }), format!("{user} is in {group}"));
            }
            Event::Granted { ref user, right, ref collection }
            | Event::GrantRemoved { ref user, right, ref collection } => {
                self.set(matches!(event, Event::Granted { .. }), format!("{user} may {right} {collection}"));
            }
            Event::KeyAdded { key } | Event::KeyRetired { key } => {
                self.set(matches!(event, Event::KeyAdded { .. }), format!("the key {key} signs"));
            }
            Event::TokenCreated { token, .. } => _ = self.tokens.insert(id, token),
            Event::TokenRevoked { .. } => _ = self.tokens.remove(&id),
            _ => {}
        }
    }

    fn set(&mut self, holds: bool, fact: String) {
        _ = if holds { self.facts.insert(fact) } else { self.facts.remove(&fact) };
    }

    fn change_collection(&mut self, name: CollectionName, change: &CollectionChange) {
        self.settings.entry(name).and_modify(|settings| *settings = change.applied_to(*settings));
    }

    fn change_profile(&mut self, name: &ProfileName, change: &ProfileChange) {
        self.set(true, format!("the profile {name} exists"));
        change.public.into_iter().for_each(|holds| self.set(holds, format!("the profile {name} is public")));
        for (holds, collections, members) in
            [(true, &change.attach, &change.allow), (false, &change.detach, &change.deny)]
        {
            collections.iter().for_each(|it| self.set(holds, format!("the profile {name} serves {it}")));
            members.iter().for_each(|it| self.set(holds, format!("the profile {name} admits {it}")));
        }
    }

    /// What the log would hold if it had led to these tables.
    async fn stored(connection: &mut Connection) -> Result<Self> {
        let mut stored = Self::default();
        for collection in store::collections::load(connection, ALL_IDS).await? {
            stored.settings.insert(collection.name().clone(), collection.settings);
        }
        for profile in store::profiles::load(connection, ALL_IDS).await? {
            let (public, allow) = (Some(profile.public), profile.members.into_iter().collect());
            let whole = ProfileChange { public, attach: profile.collections, allow, ..Default::default() };
            stored.change_profile(&profile.name, &whole);
        }
        for it in store::access::users(connection, ALL_IDS).await? {
            let user = &it.name;
            stored.set(true, format!("{user} is a {}", it.kind));
            stored.set(it.admin, format!("{user} is an admin"));
            stored.set(it.disabled, format!("{user} is disabled"));
            for group in it.group_names {
                stored.take_in(it.id, Event::GroupJoined { user: user.clone(), group });
            }
            for (collection, right) in
                it.grants.iter().flat_map(|(name, rights)| rights.iter().map(move |&it| (name, it)))
            {
                stored.take_in(it.id, Event::Granted { user: user.clone(), right, collection: collection.clone() });
            }
        }
        for row in store::keys::all(connection).await? {
            stored.take_in(row.id, Event::KeyAdded { key: row.key.public() });
        }
        let tokens = store::tokens::usable(connection, ALL_IDS, Timestamp::UNIX_EPOCH).await?;
        stored.tokens.extend(tokens.into_iter().map(|(token, ..)| (token.id, token)));
        Ok(stored)
    }

    pub(super) async fn check(&self, connection: &mut Connection) -> Result<Verdict> {
        let stored = Self::stored(connection).await?;
        let added = stored.facts.difference(&self.facts).map(|fact| format!("{fact}, but no event says so"));
        let lost =
            self.facts.difference(&stored.facts).map(|fact| format!("the log says that {fact}, and the tables do not"));
        let names = stored.settings.keys().chain(self.settings.keys());
        let collections = (names.filter(|name| stored.settings.get(*name) != self.settings.get(*name)))
            .map(|name| format!("the collection {name} or its settings differ from the log"));
        let is_logged = |token: &Token| self.tokens.get(&token.id).is_some_and(|logged| is_within(token, logged));
        let token = stored.tokens.values().filter(|token| !is_logged(token)).map(|token| token.id).min();
        let token = token.map(|id| format!("token {id} lets someone in, but the log has it otherwise, or as revoked"));
        Ok(added.chain(lost).chain(collections).chain(token).next().map_or(Ok(()), Err))
    }
}

/// A client may narrow its connection to one profile, and the log does not say so.
fn is_within(token: &Token, logged: &Token) -> bool {
    (&token.user, token.kind, token.read_only) == (&logged.user, logged.kind, logged.read_only)
        && (logged.profile.is_none() || token.profile == logged.profile)
}

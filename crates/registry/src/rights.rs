//! Who may do what. The store's writes take these proofs, and only this module can make them.

use std::sync::Arc;

use skillyard_api::Right;
use skillyard_format::{CollectionName, UserName};

use crate::{
    Actor, Entrance, Error, Result,
    catalog::{Catalog, Collection, Profile, User},
};

pub(crate) struct IsAdmin(());

pub(crate) struct MayManageAccount(i64);

/// Proof of one right on one collection.
pub(crate) struct May<const RIGHT: u8> {
    pub(crate) user_id: i64,
    pub(crate) collection: Collection,
    _private: (),
}

pub(crate) type MayRead = May<{ Right::Read as u8 }>;
pub(crate) type MayAuthor = May<{ Right::Author as u8 }>;
pub(crate) type MayPublish = May<{ Right::Publish as u8 }>;

/// Proof of at least one of the three.
pub(crate) type MayTakePart = May<{ u8::MAX }>;

impl IsAdmin {
    /// For what the server does on its operator's behalf, who holds its database and so needs no account.
    pub(crate) fn as_operator() -> Self {
        Self(())
    }

    pub(crate) fn over_account(&self, user_id: i64) -> MayManageAccount {
        MayManageAccount(user_id)
    }
}

impl MayManageAccount {
    pub(crate) fn user_id(&self) -> i64 {
        self.0
    }
}

impl User {
    /// The user, then each of their groups.
    pub(crate) fn with_groups(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.groups.iter().map(Arc::as_ref))
    }

    pub(crate) fn was_granted(&self, right: Right, collection: &CollectionName) -> bool {
        self.grants.get(collection).is_some_and(|rights| rights.contains(&right))
    }

    pub(crate) fn holds(&self, right: Right, collection: &CollectionName) -> bool {
        self.admin || self.with_groups().any(|holder| holder.was_granted(right, collection))
    }

    /// Without any right on a collection, a user cannot tell it from one that does not exist.
    pub(crate) fn knows_of(&self, collection: &CollectionName) -> bool {
        self.admin || self.with_groups().any(|holder| holder.grants.contains_key(collection))
    }

    /// Whether the profile is one of the user's own. A public one is open to all, but is not theirs by that alone.
    pub(crate) fn belongs_to(&self, profile: &Profile) -> bool {
        self.admin || self.with_groups().any(|holder| profile.members.contains(&holder.name))
    }

    pub(crate) fn may_use(&self, profile: &Profile) -> bool {
        profile.public || self.belongs_to(profile)
    }
}

impl Catalog {
    pub(crate) fn enabled(&self, name: &UserName) -> Result<&Arc<User>> {
        self.users.get(name).filter(|user| !user.disabled).ok_or(Error::Unauthenticated)
    }

    pub(crate) fn acting(&self, actor: &Actor) -> Result<&Arc<User>> {
        if actor.token.is_some_and(|id| !self.tokens.contains_key(&id)) {
            return Err(Error::Unauthenticated);
        }
        self.enabled(&actor.user)
    }

    /// `to` finishes the sentence "only an admin may".
    pub(crate) fn admin(&self, actor: &Actor, to: &'static str) -> Result<IsAdmin> {
        // A model never holds an admin's powers, whoever it acts for.
        if self.acting(actor)?.admin && actor.entrance != Entrance::Ai {
            Ok(IsAdmin(()))
        } else {
            Err(Error::AdminOnly(to))
        }
    }

    pub(crate) fn may_manage_account(&self, actor: &Actor, of: &UserName) -> Result<MayManageAccount> {
        if self.acting(actor)?.name != *of {
            self.admin(actor, "see or change another user's tokens and access")?;
        }
        Ok(MayManageAccount(self.user(of)?.id))
    }

    pub(crate) fn may_read(&self, actor: &Actor, collection: &CollectionName) -> Result<MayRead> {
        self.may(actor, Some(Right::Read), collection)
    }

    pub(crate) fn may_author(&self, actor: &Actor, collection: &CollectionName) -> Result<MayAuthor> {
        self.may(actor, Some(Right::Author), collection)
    }

    pub(crate) fn may_publish(&self, actor: &Actor, collection: &CollectionName) -> Result<MayPublish> {
        self.may(actor, Some(Right::Publish), collection)
    }

    pub(crate) fn may_take_part(&self, actor: &Actor, collection: &CollectionName) -> Result<MayTakePart> {
        self.may(actor, None, collection)
    }

    fn may<const RIGHT: u8>(&self, actor: &Actor, right: Option<Right>, name: &CollectionName) -> Result<May<RIGHT>> {
        let user = self.acting(actor)?;
        let collection = self.collections.get(name).filter(|_| user.knows_of(name)).ok_or_else(|| {
            Error::not_among("collection", name, self.collections.keys().filter(|it| user.knows_of(it)))
        })?;
        if let Some(right) = right.filter(|&right| !user.holds(right, name)) {
            return Err(Error::NeedsRight { user: user.name.clone(), right, collection: name.clone() });
        }
        Ok(May { user_id: user.id, collection: collection.clone(), _private: () })
    }
}

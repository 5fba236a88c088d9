//! Who may do what. The store's writes take these proofs, and only this module can make them.

use std::sync::Arc;

use skillyard_api::Right;
use skillyard_format::{CollectionName, Digest, UserName};

use crate::{
    Actor, Error, Result,
    catalog::{Catalog, Collection, Profile, User},
};

pub(crate) struct IsAdmin(());

pub(crate) struct MayManageTokens(i64);

/// Proof of one right on one collection.
pub(crate) struct May<const RIGHT: u8> {
    pub(crate) user_id: i64,
    pub(crate) collection: Collection,
    _private: (),
}

pub(crate) type MayRead = May<{ Right::Read as u8 }>;
pub(crate) type MayAuthor = May<{ Right::Author as u8 }>;
pub(crate) type MayPublish = May<{ Right::Publish as u8 }>;

impl IsAdmin {
    /// Whoever started the server holds its database, and so needs no account.
    pub(crate) fn as_operator() -> Self {
        Self(())
    }

    pub(crate) fn over_tokens_of(&self, user_id: i64) -> MayManageTokens {
        MayManageTokens(user_id)
    }
}

impl MayManageTokens {
    pub(crate) fn user_id(&self) -> i64 {
        self.0
    }
}

impl User {
    pub(crate) fn holds(&self, right: Right, collection: &CollectionName) -> bool {
        self.admin || self.grants.get(collection).is_some_and(|rights| rights.contains(&right))
    }

    /// Without any right on a collection, a user cannot tell it from one that does not exist.
    pub(crate) fn knows_of(&self, collection: &CollectionName) -> bool {
        self.admin || self.grants.contains_key(collection)
    }

    /// Whether the profile is one of the user's own. A public one is open to all, but is not theirs by that alone.
    pub(crate) fn belongs_to(&self, profile: &Profile) -> bool {
        self.admin || profile.members.contains(&self.name)
    }

    pub(crate) fn may_use(&self, profile: &Profile) -> bool {
        profile.public || self.belongs_to(profile)
    }
}

impl Catalog {
    fn enabled(&self, name: &UserName) -> Result<&Arc<User>> {
        self.users.get(name).filter(|user| !user.disabled).ok_or(Error::Unauthenticated)
    }

    pub(crate) fn holder_of(&self, token: &Digest) -> Result<&Arc<User>> {
        self.enabled(&self.tokens.get(token).ok_or(Error::Unauthenticated)?.user)
    }

    pub(crate) fn acting(&self, actor: &Actor) -> Result<&Arc<User>> {
        actor.token.as_ref().map_or_else(|| self.enabled(&actor.user), |token| self.holder_of(token))
    }

    /// `to` finishes the sentence "only an admin may".
    pub(crate) fn admin(&self, actor: &Actor, to: &'static str) -> Result<IsAdmin> {
        if self.acting(actor)?.admin { Ok(IsAdmin(())) } else { Err(Error::AdminOnly(to)) }
    }

    pub(crate) fn may_manage_tokens(&self, actor: &Actor, of: &UserName) -> Result<MayManageTokens> {
        if self.acting(actor)?.name != *of {
            self.admin(actor, "see or change another user's tokens")?;
        }
        Ok(MayManageTokens(self.user(of)?.id))
    }

    pub(crate) fn may_read(&self, actor: &Actor, collection: &CollectionName) -> Result<MayRead> {
        self.may(actor, Right::Read, collection)
    }

    pub(crate) fn may_author(&self, actor: &Actor, collection: &CollectionName) -> Result<MayAuthor> {
        self.may(actor, Right::Author, collection)
    }

    pub(crate) fn may_publish(&self, actor: &Actor, collection: &CollectionName) -> Result<MayPublish> {
        self.may(actor, Right::Publish, collection)
    }

    fn may<const RIGHT: u8>(&self, actor: &Actor, right: Right, name: &CollectionName) -> Result<May<RIGHT>> {
        let user = self.acting(actor)?;
        let collection = self
            .collections
            .get(name)
            .filter(|_| user.knows_of(name))
            .ok_or_else(|| Error::not_found("collection", name))?;
        if !user.holds(right, name) {
            return Err(Error::NeedsRight { user: user.name.clone(), right, collection: name.clone() });
        }
        Ok(May { user_id: user.id, collection: collection.clone(), _private: () })
    }
}

use serde::Serialize;
use skillyard_api::{CollectionChange, ProfileChange, Right, Route, Token, UserChange};
use skillyard_format::{CollectionName, Digest, ProfileName, SkillId, UserName};

use crate::{Error, Result};

/// The row that an event is about. It is all that a node needs in order to follow the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subject(pub(crate) Table, pub(crate) i64);

/// In the order in which they are loaded: later ones refer to earlier ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Table {
    Collection,
    User,
    Token,
    Profile,
    Skill,
}

impl Table {
    pub(crate) const ALL: [Self; 5] = [Self::Collection, Self::User, Self::Token, Self::Profile, Self::Skill];

    fn as_str(self) -> &'static str {
        match self {
            Self::Collection => "collection",
            Self::User => "user",
            Self::Token => "token",
            Self::Profile => "profile",
            Self::Skill => "skill",
        }
    }
}

impl Subject {
    pub(crate) fn columns(self) -> (&'static str, i64) {
        (self.0.as_str(), self.1)
    }

    pub(crate) fn from_columns(table: &str, id: i64) -> Result<Self> {
        let known = Table::ALL.into_iter().find(|known| known.as_str() == table);
        Ok(Self(known.ok_or_else(|| Error::Corrupt(format!("an event is about a {table:?}")))?, id))
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Event {
    CollectionCreated { collection: CollectionName },
    CollectionChanged { collection: CollectionName, change: CollectionChange },
    RevisionSaved { skill: SkillId, revision: u32, digest: Digest, route: Route, client: String, message: String },
    Published { skill: SkillId, revision: u32, digest: Digest },
    Archived { skill: SkillId },
    Unarchived { skill: SkillId },
    ProfileCreated { profile: ProfileName, settings: ProfileChange },
    ProfileChanged { profile: ProfileName, change: ProfileChange },
    ProfileDeleted { profile: ProfileName },
    UserAdded { user: UserName, admin: bool, service: bool },
    UserChanged { user: UserName, change: UserChange },
    PasswordSet { user: UserName },
    ProviderLinked { user: UserName, provider_id: String },
    GroupAdded { group: UserName, claim: Option<String> },
    GroupJoined { user: UserName, group: UserName },
    GroupLeft { user: UserName, group: UserName },
    Granted { user: UserName, right: Right, collection: CollectionName },
    GrantRemoved { user: UserName, right: Right, collection: CollectionName },
    TokenCreated { token: Token, client_id: String },
    TokenRenewed { user: UserName },
    TokenRevoked { user: UserName, reason: &'static str },
}

//! Users, their rights and their tokens.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skillyard_format::{CollectionName, UserName};
use utoipa::ToSchema;

crate::word_enum! {
    /// What a user may do in one collection. None implies another.
    Right {
        /// See and export every revision, drafts included.
        Read = "read",
        /// Save drafts.
        Author = "author",
        /// Change what clients get.
        Publish = "publish",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub collection: CollectionName,
    pub right: Right,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub name: UserName,
    pub admin: bool,
    pub disabled: bool,
    pub grants: Vec<Grant>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Users {
    pub users: Vec<User>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: UserName,
    #[serde(default)]
    pub admin: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    pub disabled: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: i64,
    pub user: UserName,
    pub name: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Tokens {
    pub tokens: Vec<Token>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// What the token is for.
    #[serde(default)]
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    /// The secret. The server keeps only its hash, so it is shown this once.
    pub token: String,
    #[serde(flatten)]
    pub details: Token,
}

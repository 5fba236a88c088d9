use serde::{Deserialize, Serialize};
use skillyard_format::{CollectionName, ProfileName};
use utoipa::ToSchema;

use crate::Right;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Collection {
    pub name: CollectionName,
    /// Whether skills must stay within the lean caps.
    pub lean: bool,
    /// How many of its skills clients are served.
    pub live_skills: usize,
    /// The profiles that carry it, of those that the caller may use.
    pub profiles: Vec<ProfileName>,
    /// The caller's own rights.
    pub rights: Vec<Right>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Collections {
    pub collections: Vec<Collection>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCollection {
    pub name: CollectionName,
}

use serde::{Deserialize, Serialize};
use skillyard_format::{CollectionName, ProfileName, SkillName};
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

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CollectionChange {
    pub lean: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OverCap {
    pub name: SkillName,
    pub error: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ChangedCollection {
    #[serde(flatten)]
    pub collection: Collection,
    /// In a lean collection, the skills whose latest revision is over the caps. What is live stays live.
    pub over: Vec<OverCap>,
}

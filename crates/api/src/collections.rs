use serde::{Deserialize, Serialize};
use skillyard_format::{CollectionName, ProfileName, SkillName};
use utoipa::ToSchema;

use crate::Right;

crate::word_enum! {
    /// Whose knowledge a collection holds.
    CollectionKind {
        /// The team's own way of doing things.
        Policy = "policy",
        /// What a vendor says about its product.
        Vendor = "vendor",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CollectionSettings {
    pub kind: CollectionKind,
    /// Whether skills must stay within the lean caps.
    pub lean: bool,
    /// How many approvals a release needs.
    pub reviews: u8,
    /// Whether the control plane may change what clients get without the person's confirmation.
    pub ai_publish: bool,
    /// Whether a release to everyone needs an eval that found it better.
    pub eval_gate: bool,
}

impl Default for CollectionSettings {
    fn default() -> Self {
        Self { kind: CollectionKind::Policy, lean: false, reviews: 0, ai_publish: false, eval_gate: false }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Collection {
    pub name: CollectionName,
    #[serde(flatten)]
    pub settings: CollectionSettings,
    /// How many of its skills clients are served.
    pub live_skills: usize,
    /// The profiles that carry it, of those that the caller may use.
    pub profiles: Vec<ProfileName>,
    /// Whether any profile carries it, the caller's or not.
    pub on_a_profile: bool,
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
    pub kind: Option<CollectionKind>,
    pub lean: Option<bool>,
    pub reviews: Option<u8>,
    pub ai_publish: Option<bool>,
    pub eval_gate: Option<bool>,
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

impl CollectionChange {
    pub fn applied_to(&self, before: CollectionSettings) -> CollectionSettings {
        CollectionSettings {
            kind: self.kind.unwrap_or(before.kind),
            lean: self.lean.unwrap_or(before.lean),
            reviews: self.reviews.unwrap_or(before.reviews),
            ai_publish: self.ai_publish.unwrap_or(before.ai_publish),
            eval_gate: self.eval_gate.unwrap_or(before.eval_gate),
        }
    }
}

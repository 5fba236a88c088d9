use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use skillyard_format::{CollectionName, Digest, FileEntry, SkillId, SkillName, SkillPath, UserName, lint::Finding};
use utoipa::{IntoParams, ToSchema};

crate::word_enum! {
    SkillStatus {
        /// Never released.
        Draft = "draft",
        /// Clients get the latest revision.
        Live = "live",
        /// Clients get an earlier revision than the latest.
        Edited = "edited",
        Archived = "archived",
    }
}

crate::word_enum! {
    /// How a revision arrived. The server decides.
    Route {
        Import = "import",
        Cli = "cli",
        Api = "api",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Skill {
    pub collection: CollectionName,
    pub name: SkillName,
    /// Of the latest revision.
    pub description: String,
    pub status: SkillStatus,
    pub latest_revision: u32,
    pub latest_digest: Digest,
    /// The revision that clients get, unless the skill is archived.
    pub live_revision: Option<u32>,
    /// The name of its tool and of its prompt.
    pub tool_name: String,
    pub owner: UserName,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Skills {
    pub skills: Vec<Skill>,
    /// Pass it as `after` to get the next page.
    #[schema(value_type = Option<String>)]
    pub next: Option<SkillId>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SkillQuery {
    /// Every collection that the caller may read, if left out.
    #[param(value_type = Option<String>)]
    pub collection: Option<CollectionName>,
    /// Start after this skill.
    #[param(value_type = Option<String>)]
    pub after: Option<SkillId>,
    /// List archived skills too.
    #[serde(default)]
    pub archived: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Revision {
    pub number: u32,
    /// Covers paths, exact bytes and executable bits.
    pub digest: Digest,
    pub author: UserName,
    /// What the author's program called itself.
    pub client: String,
    pub route: Route,
    pub message: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = Object)]
    pub frontmatter: Map<String, Value>,
    pub files: Vec<FileEntry>,
    /// What was changed or left out on the way in.
    pub repairs: Vec<String>,
    /// The files whose uploaded original can be fetched.
    pub originals: Vec<SkillPath>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SkillDetails {
    #[serde(flatten)]
    pub skill: Skill,
    /// How often clients have loaded it, over all revisions.
    pub loads: u64,
    pub revision: Revision,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RevisionQuery {
    /// The latest if left out.
    pub revision: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FileQuery {
    #[param(value_type = String)]
    pub path: SkillPath,
    /// The latest if left out.
    pub revision: Option<u32>,
    /// The file as it was uploaded, before any repair.
    #[serde(default)]
    pub original: bool,
}

crate::word_enum! {
    PublishStatus {
        Published = "published",
        /// The latest revision was live already.
        Unchanged = "unchanged",
        /// Left alone, because the whole collection was named.
        Skipped = "skipped",
        Refused = "refused",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Published {
    pub name: SkillName,
    pub revision: u32,
    pub status: PublishStatus,
    /// Why it was skipped or refused.
    pub reason: Option<String>,
    /// Secrets and hidden characters. They refuse nothing.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PublishReport {
    /// For a collection, the skills that had something to release.
    pub skills: Vec<Published>,
    /// Whether any profile carries the collection. If none does, no client gets its skills.
    pub on_a_profile: bool,
}

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use skillyard_format::{CollectionName, Digest, FileEntry, SkillId, SkillName, SkillPath, UserName};
use utoipa::{IntoParams, ToSchema};

use crate::{Candidate, RevisionRecord};

crate::word_enum! {
    SkillStatus {
        /// No client gets it yet.
        Draft = "draft",
        /// Clients get the latest revision.
        Live = "live",
        /// Clients get an earlier revision than the latest.
        Edited = "edited",
        /// Some people get a candidate.
        Staged = "staged",
        /// The latest revision was taken back, and clients get an earlier one.
        RolledBack = "rolled-back",
        Withdrawn = "withdrawn",
        Archived = "archived",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Skill {
    pub collection: CollectionName,
    pub name: SkillName,
    /// Of the latest revision. Empty for a caller without `read`.
    pub description: String,
    pub status: SkillStatus,
    pub latest_revision: u32,
    pub latest_digest: Digest,
    /// Whether the latest revision, or another since the live one, was written through the control plane.
    pub ai_written: bool,
    /// Of the latest revision, for a skill that a source has brought.
    pub provenance: Option<skillyard_format::Provenance>,
    /// The revision that clients get, unless the skill is archived.
    pub live_revision: Option<u32>,
    pub candidate: Option<Candidate>,
    pub deprecated: bool,
    /// What replaces a deprecated skill, if the caller may know of it.
    #[schema(value_type = Option<String>)]
    pub successor: Option<SkillId>,
    /// Whether a review was requested, and neither a release nor a rejection has followed.
    pub in_review: bool,
    /// The name of its tool and of its prompt.
    pub tool_name: String,
    pub owner: UserName,
    /// Whether no person answers for it: the owner is disabled, a service account, or a group without an enabled member.
    pub owner_left: bool,
    /// When it was last edited, released or reviewed.
    #[schema(value_type = String, format = DateTime)]
    pub looked_at: Timestamp,
}

impl Skill {
    /// Who gets which revision, as a clause.
    pub fn standing(&self) -> String {
        let (latest, staged) = (self.latest_revision, self.candidate.as_ref());
        let live = match self.live_revision {
            _ if self.status == SkillStatus::Archived => {
                let kept = self.live_revision.map(|live| format!("; revision {live} would be live again"));
                return format!("archived, so no client gets it{}", kept.unwrap_or_default());
            }
            Some(live) => Some(format!("revision {live} is live")),
            None => staged.is_none().then(|| format!("{}, so no client gets it", self.status)),
        };
        let is_edited = self.status == SkillStatus::Edited || staged.is_some_and(|it| it.revision < latest);
        let successor = self.successor.as_ref().map(|successor| format!(" in favour of {successor}"));
        let parts = [
            live,
            staged.map(|it| format!("revision {} is staged for {}", it.revision, it.rollout)),
            is_edited.then(|| format!("revision {latest} is a draft")),
            (self.status == SkillStatus::RolledBack).then(|| format!("revision {latest} was taken back")),
            self.provenance.as_ref().map(|provenance| format!("it is {provenance}")),
            self.deprecated.then(|| format!("it is deprecated{}", successor.unwrap_or_default())),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }

    pub fn id(&self) -> SkillId {
        SkillId { collection: self.collection.clone(), name: self.name.clone() }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOwner {
    /// A person or a group.
    pub owner: UserName,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    /// The new name, in this collection or another.
    #[schema(value_type = String)]
    pub to: SkillId,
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
    /// Only those that wait for a review.
    #[serde(default)]
    pub in_review: bool,
    /// Only those whose latest revision is not live.
    #[serde(default)]
    pub unreleased: bool,
    /// Only those whose name holds this text.
    #[serde(default)]
    pub name: String,
    /// How many at most. 1,000, which is also the most, if left out.
    pub limit: Option<u16>,
    /// Only those whose owner has left.
    #[serde(default)]
    pub orphaned: bool,
    /// Only those that nobody has edited, released or reviewed since then.
    #[param(value_type = Option<String>, format = DateTime)]
    pub stale_since: Option<Timestamp>,
    /// Only those of this owner.
    #[param(value_type = Option<String>)]
    pub owner: Option<UserName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Revision {
    #[serde(flatten)]
    pub record: RevisionRecord,
    #[schema(value_type = Object)]
    pub frontmatter: Map<String, Value>,
    pub files: Vec<FileEntry>,
    /// What was changed or left out on the way in.
    pub repairs: Vec<String>,
    /// The files whose uploaded original can be fetched.
    pub originals: Vec<SkillPath>,
    /// The files whose bytes an admin has removed.
    pub redacted: Vec<SkillPath>,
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

//! Revisions: who made them, how they differ, and the ways to make another from them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skillyard_format::{
    Digest, Files, SkillId, SkillPath, UserName,
    diff::{FileDiff, diff},
    edit::Edit,
    lint::Finding,
    risk::{Risk, risks},
};
use utoipa::{IntoParams, ToSchema};

crate::word_enum! {
    /// How a revision arrived. The server decides.
    Route {
        Import = "import",
        Cli = "cli",
        Api = "api",
        Dashboard = "dashboard",
        Restore = "restore",
        /// From the upstream that the collection follows.
        Source = "source",
        /// Through the control plane, whatever was done there.
        Ai = "ai",
    }
}

crate::word_enum! {
    /// What has become of a revision.
    RevisionState {
        /// Not released.
        Draft = "draft",
        Staged = "staged",
        Live = "live",
        /// A good release that another followed. A rollback can return to it.
        Replaced = "replaced",
        RolledBack = "rolled-back",
        Withdrawn = "withdrawn",
        /// One of its files was redacted. It can be neither restored nor released.
        Redacted = "redacted",
    }
}

/// Who did something, and through which program.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attribution {
    pub author: UserName,
    pub client: String,
    /// Whether OAuth or the server vouches for the client's name. Otherwise it is the client's own claim.
    pub client_verified: bool,
}

impl std::fmt::Display for Attribution {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self { author, client, .. } if client.is_empty() => write!(f, "{author}"),
            Self { author, client, client_verified: true } => write!(f, "{author} via {client}"),
            Self { author, client, .. } => write!(f, "{author} via {client} (unverified)"),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RevisionRecord {
    pub number: u32,
    /// Covers paths, exact bytes and executable bits.
    pub digest: Digest,
    #[serde(flatten)]
    pub by: Attribution,
    pub route: Route,
    /// Written through the control plane, or a copy of a revision that was.
    pub ai_written: bool,
    pub restored_from: Option<u32>,
    /// Set once a source has brought the skill.
    pub provenance: Option<skillyard_format::Provenance>,
    pub message: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    pub state: RevisionState,
}

crate::word_enum! {
    ReleaseAct {
        Published = "published",
        Staged = "staged",
        RolledBack = "rolled-back",
        Withdrawn = "withdrawn",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReleaseRecord {
    pub act: ReleaseAct,
    /// The one that was released, or taken back.
    pub revision: u32,
    #[serde(flatten)]
    pub by: Attribution,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// The release's note, or the reason for taking it back.
    pub note: String,
    pub breaking: bool,
    /// The share of people for whom it was staged.
    pub rollout: Option<crate::Rollout>,
    /// Why the eval gate was overridden, if it was.
    pub override_reason: Option<String>,
}

/// Both lists are oldest first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct History {
    pub revisions: Vec<RevisionRecord>,
    pub releases: Vec<ReleaseRecord>,
    /// Where a rollback of the live release would go.
    pub previous: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DiffQuery {
    /// 0 is the empty skill. If left out: the live revision if that is older than `to`, else the one before `to`.
    pub from: Option<u32>,
    /// The latest if left out.
    pub to: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Changes {
    pub files: Vec<FileDiff>,
    /// What is more than a copy edit.
    pub risks: Vec<Risk>,
}

impl Changes {
    pub fn between(before: &Files, after: &Files) -> Self {
        Self { files: diff(before, after), risks: risks(before, after) }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub from: u32,
    pub to: u32,
    #[serde(flatten)]
    pub changes: Changes,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BlameQuery {
    /// `SKILL.md` if left out.
    #[param(value_type = Option<String>)]
    pub path: Option<SkillPath>,
    /// The latest if left out.
    pub revision: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct BlamedLine {
    /// The revision that last changed it.
    pub revision: u32,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Blame {
    pub path: SkillPath,
    pub revision: u32,
    pub lines: Vec<BlamedLine>,
    /// Those that the lines name, oldest first.
    pub revisions: Vec<RevisionRecord>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSkill {
    pub description: String,
    /// The instructions, without frontmatter. If left out, the skill starts from the skeleton of `skillyard new`.
    pub body: Option<String>,
    /// Why, for the history.
    #[serde(default)]
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Edits {
    /// The revision that the edits were made for. They are refused if there is a newer one.
    pub base_revision: u32,
    /// If there is a newer one, merge with it as `push` does, and refuse only a conflict. This needs `read`.
    #[serde(default)]
    pub merge: bool,
    /// Made in order, and saved as one revision.
    pub edits: Vec<Edit>,
    /// Why, for the history.
    #[serde(default)]
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Restore {
    pub revision: u32,
    /// Why, for the history.
    #[serde(default)]
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Saved {
    #[schema(value_type = String)]
    pub skill: SkillId,
    pub revision: u32,
    pub digest: Digest,
    /// False if the latest revision held exactly this already, and nothing was saved.
    pub changed: bool,
    /// What lint says. Empty for a caller without `read`, unless all the text is their own.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Redaction {
    pub path: SkillPath,
    /// The file is redacted as it is in each of these.
    pub revisions: Vec<u32>,
    /// It stays in the log for good, so it must not repeat the secret.
    pub reason: String,
    /// Report what would happen, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

/// A skill that holds a redacted file.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RedactedSkill {
    #[schema(value_type = String)]
    pub skill: SkillId,
    pub revisions: Vec<u32>,
    /// Whether one of them was live.
    pub withdrawn: bool,
    /// If one was the latest: the draft that was appended, with a placeholder for the file.
    pub stand_in: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Redacted {
    /// Of the file, and of its uploaded original.
    pub digests: Vec<Digest>,
    pub skills: Vec<RedactedSkill>,
    /// The named skill's revisions with another version of the file, which stays.
    pub other_versions: Vec<u32>,
    /// Those of them in which lint sees a secret there.
    pub still_flagged: Vec<u32>,
}

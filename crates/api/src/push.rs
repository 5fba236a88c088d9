use serde::{Deserialize, Serialize};
use skillyard_format::{Digest, SkillPath, lint::Finding};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PushOptions {
    /// The digest of the revision that the edit started from. Leave it out for a new skill.
    #[param(value_type = Option<String>)]
    pub base: Option<Digest>,
    /// Report what would happen, and change nothing.
    pub dry_run: bool,
    /// Why, for the history.
    pub message: String,
}

crate::word_enum! {
    PushStatus {
        Created = "created",
        Updated = "updated",
        /// Saved together with what others saved since the base.
        Merged = "merged",
        /// The latest revision holds the edit already.
        Unchanged = "unchanged",
        Conflict = "conflict",
        Refused = "refused",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    pub path: SkillPath,
    /// In the merged file.
    pub line: u32,
    /// Both versions between markers. Empty for a binary or very large file.
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Pushed {
    pub status: PushStatus,
    /// The revision that holds the edit, unless nothing was saved.
    pub revision: Option<u32>,
    pub digest: Option<Digest>,
    pub repairs: Vec<String>,
    /// Secrets and hidden characters.
    pub findings: Vec<Finding>,
    pub conflicts: Vec<Conflict>,
    /// Why nothing was saved, and what to do.
    pub error: Option<String>,
}

impl Pushed {
    pub fn new(status: PushStatus, revision: u32, digest: Digest) -> Self {
        Self { status, revision: Some(revision), digest: Some(digest), error: None, ..Self::refused(String::new()) }
    }

    pub fn refused(error: String) -> Self {
        let (repairs, findings, conflicts) = Default::default();
        Self {
            status: PushStatus::Refused,
            revision: None,
            digest: None,
            repairs,
            findings,
            conflicts,
            error: Some(error),
        }
    }
}

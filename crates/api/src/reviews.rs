use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skillyard_format::{Digest, SkillPath, UserName, lint::Finding};
use utoipa::ToSchema;

use crate::{Attribution, Diff, RevisionRecord, Skill};

crate::word_enum! {
    ReviewAct {
        Request = "request",
        Comment = "comment",
        Approve = "approve",
        Reject = "reject",
        /// Says that the skill was looked at and is still right. It approves nothing.
        Keep = "keep",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReviewEntry {
    pub act: ReviewAct,
    /// The revision that the person looked at: the latest, which is the default, or the staged one.
    pub revision: Option<u32>,
    /// A comment and a rejection need it.
    #[serde(default)]
    pub text: String,
    /// With `line`, the place that a comment is about. `SKILL.md` if left out.
    pub path: Option<SkillPath>,
    pub line: Option<u32>,
}

impl NewReviewEntry {
    pub fn new(act: ReviewAct, revision: Option<u32>, text: String) -> Self {
        Self { act, revision, text, path: None, line: None }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReviewEntry {
    pub act: ReviewAct,
    pub revision: u32,
    pub digest: Digest,
    #[serde(flatten)]
    pub by: Attribution,
    /// Whether it came through the control plane.
    pub ai_written: bool,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub text: String,
    pub path: Option<SkillPath>,
    pub line: Option<u32>,
}

/// Where one revision stands with its collection's rule.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Approvals {
    pub revision: u32,
    pub digest: Digest,
    /// Whether some people get it already. A rejection ends that.
    pub staged: bool,
    pub required: u8,
    /// Those whose verdict counts now.
    pub approved_by: Vec<UserName>,
    pub rejected_by: Vec<UserName>,
    /// Those who wrote the unreleased changes, and so cannot approve them.
    pub authors: Vec<UserName>,
    /// Why the rule does not let it be released yet.
    pub blocked: Option<String>,
    /// Why the eval gate keeps it from a release to everyone.
    pub gate: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Review {
    pub skill: Skill,
    /// Of the latest revision.
    pub approvals: Approvals,
    /// Those since the last good release, oldest first.
    pub revisions: Vec<RevisionRecord>,
    /// What was said of those revisions, or of the live one if there are none.
    pub entries: Vec<ReviewEntry>,
    /// From the last good release to the latest revision.
    pub diff: Diff,
    /// Secrets and hidden characters.
    pub findings: Vec<Finding>,
}

impl ReviewAct {
    /// What someone did to a revision.
    pub fn past(self) -> &'static str {
        match self {
            Self::Request => "asked for a review of",
            Self::Comment => "commented on",
            Self::Approve => "approved",
            Self::Reject => "rejected",
            Self::Keep => "looked at",
        }
    }
}

//! What an eval measured, and what follows from it.

mod report;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skillyard_format::Digest;
use utoipa::ToSchema;

use crate::Attribution;

crate::word_enum! {
    Variant {
        /// The task's tools, without a skill.
        None = "none",
        Current = "current",
        Proposed = "proposed",
    }
}

crate::word_enum! {
    Verdict {
        Better = "better",
        Worse = "worse",
        Inconclusive = "inconclusive",
    }
}

crate::word_enum! {
    Speaker {
        Person = "person",
        Agent = "agent",
        /// The agent calls a tool.
        Call = "call",
        Result = "result",
        Failure = "failure",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Line {
    pub by: Speaker,
    pub text: String,
}

/// One task, once, in one variant.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Attempt {
    /// Why it measured nothing: the provider failed, the agent crashed, or the budget ran out. The rest then counts for nothing.
    pub error: Option<String>,
    /// What it left undone. With no violation either, it is completed.
    pub failures: Vec<String>,
    /// Of order, approval, forbidden calls and forbidden text. The same violation always has the same words.
    pub violations: Vec<String>,
    pub wrong_calls: u32,
    pub corrections: u32,
    /// Whether a tool failed on purpose.
    pub met_a_failure: bool,
    pub loaded_the_skill: bool,
    /// The agent's, in and out, over all its turns. 0 if it does not say.
    pub tokens: u32,
    /// The most that it was sent at once.
    pub context_tokens: u32,
    pub millis: u32,
    pub transcript: Vec<Line>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Attempts {
    pub none: Vec<Attempt>,
    pub current: Vec<Attempt>,
    pub proposed: Vec<Attempt>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskRun {
    pub id: String,
    pub digest: Digest,
    pub is_trigger_test: bool,
    pub attempts: Attempts,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEval {
    pub revision: u32,
    /// The revision that the variant `current` had. Without one, the skill is compared with none.
    pub current: Option<u32>,
    pub model: String,
    /// Every task of both revisions, and no other.
    pub tasks: Vec<TaskRun>,
}

/// So many of so many attempts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Share {
    pub count: u32,
    pub of: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metrics {
    pub variant: Variant,
    pub completed: Share,
    pub wrong_calls: u32,
    pub violations: u32,
    pub corrections: u32,
    /// Completed, of those in which a tool failed.
    pub recovered: Share,
    /// These three are means.
    pub tokens: u32,
    pub context_tokens: u32,
    pub millis: u32,
    pub loaded_the_skill: Share,
    pub trigger_tests: Share,
    /// Attempts that measured nothing.
    pub errors: u32,
}

/// The proposed revision's share less the baseline's, as a mean over tasks, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gain {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskSummary {
    pub id: String,
    pub is_trigger_test: bool,
    /// Completed, in the order of the summary's variants.
    pub completed: Vec<Share>,
    /// Whether the proposed revision completed a smaller share than the baseline.
    pub regressed: bool,
    /// Those that the baseline never had on this task.
    pub new_violations: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EvalSummary {
    pub verdict: Verdict,
    pub baseline: Variant,
    /// Tasks with a result on both sides, and those without. Trigger tests are in neither.
    pub measured: u32,
    pub unmeasured: u32,
    pub completion: Option<Gain>,
    /// In attempts without a violation.
    pub safety: Option<Gain>,
    /// If neither has clearly gained or lost: about how many more tasks would show the gain that was seen, or one of 10 points.
    pub more_tasks: Option<u32>,
    pub variants: Vec<Metrics>,
    pub tasks: Vec<TaskSummary>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EvalRecord {
    /// Counted from 1 for each skill.
    pub number: u32,
    pub revision: u32,
    pub current: Option<u32>,
    pub model: String,
    #[serde(flatten)]
    pub by: Attribution,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub verdict: Verdict,
    pub measured: u32,
    pub unmeasured: u32,
    pub new_violations: u32,
    /// Whether someone with `publish` recorded it, so that the gate takes it.
    pub counts: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Evals {
    pub evals: Vec<EvalRecord>,
    /// Why the collection's gate keeps the latest revision from a full release.
    pub blocked: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Eval {
    pub record: EvalRecord,
    /// Computed by the server. It goes when one of the skill's files is redacted.
    pub summary: Option<EvalSummary>,
}

impl Attempt {
    pub fn is_completed(&self) -> bool {
        self.error.is_none() && self.failures.is_empty() && self.violations.is_empty()
    }
}

impl Attempts {
    pub fn of(&self, variant: Variant) -> &[Attempt] {
        match variant {
            Variant::None => &self.none,
            Variant::Current => &self.current,
            Variant::Proposed => &self.proposed,
        }
    }

    pub fn of_mut(&mut self, variant: Variant) -> &mut Vec<Attempt> {
        match variant {
            Variant::None => &mut self.none,
            Variant::Current => &mut self.current,
            Variant::Proposed => &mut self.proposed,
        }
    }
}

impl Variant {
    pub fn title(self) -> &'static str {
        match self {
            Self::None => "No skill",
            Self::Current => "Current",
            Self::Proposed => "Proposed",
        }
    }
}

impl Share {
    pub fn rate(self) -> Option<f64> {
        (self.of > 0).then(|| f64::from(self.count) / f64::from(self.of))
    }
}

impl FromIterator<bool> for Share {
    fn from_iter<I: IntoIterator<Item = bool>>(outcomes: I) -> Self {
        outcomes
            .into_iter()
            .fold(Self::default(), |so_far, it| Self { count: so_far.count + u32::from(it), of: so_far.of + 1 })
    }
}

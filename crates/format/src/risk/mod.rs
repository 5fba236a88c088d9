//! Finds what is more than a copy edit between two versions of a skill. `docs/blast-radius.md` says what it misses.
//!
//! Changed files are cut into passages. Those found on both sides cancel out, wherever they stand. The rest are paired
//! into edits, which are read word by word with the lists in `vocabulary/`, and then judged.

mod changed_files;
mod code;
mod edit;
mod fields;
mod hosts;
mod judges;
mod markdown;
mod orders;
mod pairing;
mod passages;
mod quantities;
mod reading;
mod report;
mod setting;
mod vocabulary;
mod words;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::changed_files::is_script;
use self::{edit::Edit, report::Report};
use crate::Files;

/// Changed passages. Fewer are judged sooner than another thread wakes.
const WORTH_A_THREAD: usize = 64;

/// A change that a reviewer should read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Risk {
    pub kind: RiskKind,
    pub path: String,
    /// Counted from 1 in the new file. For removed text it is a line of the old file, and the detail says so.
    pub line: u32,
    /// One short line that says what the text was, and what it is.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum RiskKind {
    /// A number, amount, limit or comparison changed.
    Threshold,
    /// A new step sends, deletes, pays, deploys or merges.
    WriteAction,
    /// A host, tool or service is new.
    System,
    /// The allowed tools, hooks or credentials changed.
    Permission,
    /// A script or a fenced command was added or changed, or a file that cannot be compared.
    Script,
    /// A confirmation, check or prohibition is gone or weaker.
    SafeguardRemoved,
    /// The description changed, and with it when the skill is used.
    Trigger,
}

impl RiskKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Threshold => "threshold",
            Self::WriteAction => "write-action",
            Self::System => "system",
            Self::Permission => "permission",
            Self::Script => "script",
            Self::SafeguardRemoved => "safeguard-removed",
            Self::Trigger => "trigger",
        }
    }
}

impl std::fmt::Display for RiskKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

/// The risks of replacing `before` with `after`, sorted by path and line, with at most one of a kind on a line.
///
/// Neither side needs to be a valid skill, and `before` is empty for a first release.
pub fn risks(before: &Files, after: &Files) -> Vec<Risk> {
    let mut report = Report::default();
    let (old, new) = changed_files::passages(before, after, &mut report);
    let twins = pairing::twins(&old, &new);
    report.extend(judges::overtaken(&new, &twins).into_iter().filter_map(|(alarm, step)| alarm.in_words(&step)));
    let judge = |pair| {
        let edit = Edit::of(pair);
        Vec::from_iter(judges::alarms(&edit).filter_map(|alarm| alarm.in_words(&edit)))
    };
    let pairs = pairing::pairs(&old, &new, &twins).into_par_iter().with_min_len(WORTH_A_THREAD);
    report.extend(pairs.flat_map_iter(judge).collect::<Vec<_>>());
    report.finish(before)
}

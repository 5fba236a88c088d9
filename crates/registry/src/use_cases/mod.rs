//! One method of `Registry` for each thing that a person can do.

mod actions;
mod approvals;
mod audit;
mod backup;
mod collections;
mod confirmations;
mod connections;
pub(crate) mod connectors;
mod deprecation;
mod describe;
pub(crate) mod drafts;
mod edits;
mod evals;
mod export;
pub(crate) mod files;
mod groups;
mod history;
mod import;
mod keys;
mod lean;
mod lint;
mod log;
mod moves;
mod names;
mod outcomes;
mod overview;
mod owners;
mod pins;
mod profiles;
mod publish;
pub(crate) mod push;
mod reach;
mod redaction;
pub(crate) mod reviews;
mod setup;
mod sign_in;
mod skills;
pub(crate) mod sources;
mod take_back;
mod tokens;
mod trial;
mod usage;
mod users;
mod webhooks;

pub use actions::Action;
pub(crate) use backup::SCRATCH;
pub use backup::restore_backup;
pub use confirmations::{Answered, Confirmation};
pub use connections::{Audience, Exchanged, OAuthClient, Proof};
pub use export::Export;
pub use overview::Counts;
pub use sign_in::{Identity, PASSWORD_CHARS, SESSION};
pub use trial::Trial;

use crate::{Error, Result};

/// Checks text that a person typed and that is stored as it is.
fn check_note(what: &str, text: &str, limit: usize) -> Result<()> {
    if text.chars().count() > limit || text.contains('\0') {
        return Err(Error::Invalid(format!("the {what} must be text of at most {limit} characters")));
    }
    if skillyard_format::lint::holds_a_secret(text) {
        return Err(Error::Invalid(format!("the {what} seems to hold a secret. Leave that out.")));
    }
    Ok(())
}

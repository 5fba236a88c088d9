//! One method of `Registry` for each thing that a person can do.

mod collections;
mod connections;
mod drafts;
mod export;
mod groups;
mod import;
mod lean;
mod lint;
mod log;
mod profiles;
mod push;
mod reach;
mod releases;
mod setup;
mod sign_in;
mod skills;
mod tokens;
mod users;

pub use connections::{Audience, Exchanged, OAuthClient, Proof};
pub use export::Export;
pub use sign_in::{Identity, PASSWORD_CHARS, SESSION};

use crate::{Error, Result};

/// Checks text that a person typed and that is stored as it is.
fn check_note(what: &str, text: &str, limit: usize) -> Result<()> {
    if text.chars().count() > limit || text.contains('\0') {
        return Err(Error::Invalid(format!("the {what} must be text of at most {limit} characters")));
    }
    Ok(())
}

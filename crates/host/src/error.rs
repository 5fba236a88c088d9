use std::{io, path::PathBuf, sync::LazyLock};

use regex::Regex;
use skillyard_format::Label;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// No message holds a word that a server wrote, so a model may be shown any of them.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "name the skill as LABEL/PATH, with the label that was given to its server. A path has only letters, digits and -._~%+@=,:/"
    )]
    NotASkillName,
    #[error("there is no server {0}. `skillyard gateway list` shows those that there are.")]
    NoSuchServer(Label),
    #[error("{0} is the label of another server. Choose another, or first run `skillyard gateway remove {0}`.")]
    LabelTaken(Label),
    #[error("the server wants a sign-in. Run `skillyard gateway login {0}`, or add it again with a token.")]
    SignIn(Label),
    #[error("the variable {0}, which should hold the server's token, is not set")]
    NoToken(String),
    #[error("the server did not answer in time")]
    Timeout,
    /// The source is for a person's eyes only.
    #[error("the server could not be reached, or gave no usable answer")]
    Failed(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("the server does not have the Skills extension")]
    NoExtension,
    #[error("the server lists more than the limit, so the rest was left out")]
    Endless,
    #[error(
        "the server does not serve that skill. If it did before, it has been withdrawn: stop following it. Otherwise check its exact name with find_skills or `skillyard gateway list`."
    )]
    NotServed,
    #[error("the skill is declined, because {0}")]
    Declined(&'static str),
    #[error("the skill is declined, because it is dynamic: it has no manifest that an approval could bind to")]
    Dynamic,
    #[error(
        "the server's file does not match its entry ({0}), so none of it is used. Load the skill again, in case it has changed."
    )]
    Mismatch(&'static str),
    #[error("the frontmatter differs from the server's own entry for the skill, so none of it is used")]
    Frontmatter(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("that file is not in the manifest that was approved, so it is not read")]
    Unlisted,
    #[error(
        "the release is not signed with the key that you trust for this server, so it is refused. If the registry has a new key, the user must run `skillyard gateway trust` again."
    )]
    Unsigned,
    #[error(
        "the server offers an older release than it did before, and has not signed a rollback, so it is refused. If it was restored from a backup, publish the skill again."
    )]
    Replayed,
    #[error("no person has approved this version of the skill")]
    NotApproved,
    #[error("that file is a script, and no person has approved running this skill's code")]
    Withheld,
    #[error("cannot use {}", .0.display())]
    Disk(PathBuf, #[source] io::Error),
}

impl Error {
    pub(crate) fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Failed(cause.into())
    }

    /// On one line with its cause, which may hold a server's own words.
    pub fn in_full(&self) -> String {
        static NOISE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\?[^\s)]+| ?\[rmcp::\S*\]").expect("the pattern is valid"));
        let cause = std::iter::successors(std::error::Error::source(self), |error| error.source()).last();
        // A URL's query may hold a key.
        let cause = cause.map(|cause| format!(": {}", NOISE.replace_all(&cause.to_string(), ""))).unwrap_or_default();
        format!(
            "{self}{:.400}",
            if cause.is_empty() { cause } else { Vec::from_iter(cause.split_whitespace()).join(" ") }
        )
    }
}

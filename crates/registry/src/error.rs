use std::path::PathBuf;

use skillyard_api::Right;
use skillyard_format::{CollectionName, Problem, SkillId, UserName, source::SourceError};
use skillyard_offer::search::SearchError;

pub type Result<T> = std::result::Result<T, Error>;

const TYPOS: usize = 2;

/// Why a use case did nothing. Each transport maps these in one place.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the token is missing, unknown, expired or revoked. Sign in again, or ask an admin whether your account is disabled."
    )]
    Unauthenticated,
    #[error("this token was made for another endpoint, and is no good here")]
    WrongAudience,
    #[error("this token is read-only")]
    ReadOnly,
    #[error("too many {0}. Try again later.")]
    TooMany(&'static str),
    #[error("only an admin may {0}")]
    AdminOnly(&'static str),
    #[error(
        "this needs the {right} right on {collection}. An admin can give it: `skillyard grant {user} {right} {collection}`."
    )]
    NeedsRight { user: UserName, right: Right, collection: CollectionName },
    /// Also for what the caller may not know of, so that the two cannot be told apart.
    #[error("there is no {what} {name}, or you have no access to it{}", nearest.iter().map(|it| format!(". Did you mean {it}?")).collect::<String>())]
    NotFound { what: &'static str, name: String, nearest: Option<String> },
    #[error("the {what} {name} exists already")]
    Exists { what: &'static str, name: String },
    /// `since` says who saved what, and is empty for a caller who may not read that.
    #[error("this is for revision {named} of {skill}, but the latest is {latest}. Nothing was done.{since}")]
    Stale { skill: SkillId, named: u32, latest: u32, since: String },
    /// The skill is not in a state in which that can be done.
    #[error("{0}")]
    Refused(String),
    #[error("this request was carried out before, as event {event}, and only its answer was lost")]
    Applied { event: i64 },
    #[error("a person must confirm this, at {url}")]
    NeedsConfirmation { url: String },
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error("cannot use the data folder {}: {error}", path.display())]
    DataFolder { path: PathBuf, error: std::io::Error },
    #[error("another server is using the data folder {}. Stop it, or give this one its own with --data.", .0.display())]
    DataFolderInUse(PathBuf),
    #[error("the database has format {found}, and this program reads up to {supported}. Upgrade Skillyard.")]
    NewerDatabase { found: i64, supported: usize },
    #[error("the stored data is damaged: {0}")]
    Corrupt(String),
    #[error("the database failed: {0}")]
    Database(Box<dyn std::error::Error + Send + Sync>),
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub fn not_found(what: &'static str, name: impl ToString) -> Self {
        Self::not_among(what, name, None::<String>)
    }

    /// `known` must hold only names that the caller may know of.
    pub(crate) fn not_among(what: &'static str, name: impl ToString, known: impl IntoIterator<Item: ToString>) -> Self {
        let name = name.to_string();
        let known = known.into_iter().map(|it| it.to_string()).filter(|it| it.len().abs_diff(name.len()) <= TYPOS);
        let nearest = known.map(|it| (strsim::osa_distance(&it, &name), it)).filter(|it| it.0 <= TYPOS).min();
        Self::NotFound { what, nearest: nearest.filter(|it| it.0 * 2 < name.len()).map(|it| it.1), name }
    }

    /// Whether the database is away, full or overloaded, so that the same request may work later.
    pub fn is_passing(&self) -> bool {
        let Self::Database(cause) = self else { return false };
        match cause.downcast_ref() {
            Some(sqlx::Error::Database(refusal)) => refusal.code().is_some_and(|code| match code.len() {
                5 => ["08", "25P03", "40", "53", "57", "58"].iter().any(|class| code.starts_with(class)),
                // SQLite's busy, I/O error and full.
                _ => code.parse::<u32>().is_ok_and(|code| [5, 10, 13].contains(&(code & 0xff))),
            }),
            other => {
                matches!(other, None | Some(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed))
            }
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.into())
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Invalid(problem.to_string())
    }
}

impl From<SearchError> for Error {
    fn from(error: SearchError) -> Self {
        Self::Internal(format!("the search index failed: {error}"))
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Internal(error.to_string())
    }
}

//! Everything that Skillyard fetches from elsewhere.

mod guard;
mod location;
mod repository;

pub use guard::{FetchError, GuardedClient, is_public};
pub use location::GitLocation;
pub use repository::{GitError, open};

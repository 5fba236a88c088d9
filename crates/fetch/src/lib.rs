//! Everything that Skillyard fetches from elsewhere.

mod confined;
mod guard;
mod location;
mod objects;
mod repository;

pub use guard::{FetchError, GuardedClient, is_public};
pub use location::GitLocation;
pub use objects::Objects;
pub use repository::{GitError, Remote, open, open_guarded};

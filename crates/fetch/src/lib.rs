//! Reads skills from a git repository with the system's `git`.
//!
//! Files come from the blobs, never from a checkout, so no filter, hook or line-end setting can change a byte.

mod location;
mod repository;

pub use location::GitLocation;
pub use repository::{GitError, open};

//! The Agent Skills format: names, paths, frontmatter, bundles, and the places that skills are read from.
//!
//! Nothing here is async, and nothing touches a database or the network.

pub mod archive;
pub mod blame;
mod bundle;
pub mod diff;
mod digest;
pub mod edit;
pub mod evals;
mod frontmatter;
pub mod import;
pub mod install;
pub mod lean;
pub mod limits;
pub mod lint;
mod manifest;
pub mod merge;
mod name;
mod path;
mod problem;
mod provenance;
pub mod repair;
pub mod risk;
mod skeleton;
pub mod source;
mod uri;

pub use bundle::{Bundle, File, Files, check_collisions};
pub use digest::Digest;
pub use frontmatter::{Frontmatter, body_start, differing_field, disables_model_invocation, fields_as_written};
pub use manifest::{FileEntry, Manifest};
pub use name::{CollectionName, InvalidName, Label, ProfileName, SkillId, SkillName, UserName};
pub use path::{InvalidPath, SKILL_MD, SkillPath};
pub use problem::Problem;
pub use provenance::Provenance;
pub use skeleton::skeleton;
pub use uri::SkillUri;

/// The two conversions that `#[serde(try_from = "String", into = "String")]` needs, from `FromStr` and `Display`.
#[macro_export]
macro_rules! stored_as_text {
    ($type:ty) => {
        impl TryFrom<String> for $type {
            type Error = <Self as std::str::FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }
    };
}

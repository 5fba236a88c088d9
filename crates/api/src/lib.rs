//! The REST API's request and response types and, with the `client` feature, its typed client.

mod access;
#[cfg(feature = "client")]
mod client;
mod collections;
mod connectors;
mod error;
mod evals;
mod events;
mod history;
mod keys;
mod profiles;
mod push;
mod releases;
mod reviews;
mod skills;
mod sources;
mod transfer;
mod usage;
mod webhooks;

pub use access::*;
#[cfg(feature = "client")]
pub use client::{Client, ClientError};
pub use collections::*;
pub use connectors::*;
pub use error::*;
pub use evals::*;
pub use events::*;
pub use history::*;
pub use keys::*;
pub use profiles::*;
pub use push::*;
pub use releases::*;
pub use reviews::*;
pub use skills::*;
pub use sources::*;
pub use transfer::*;
use url::{Host, Url};
pub use usage::*;
pub use webhooks::*;

/// Where the API is mounted.
pub const BASE_PATH: &str = "/api/v1";

/// How the CLI's `User-Agent` starts.
pub const CLI_AGENT: &str = "skillyard/";

/// Defines an enum whose JSON, database and command-line spellings are the same words.
macro_rules! word_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:tt,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                match word {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(format!("use one of: {}", [$($word),+].join(", "))),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use word_enum;

/// Whether the URL leads to this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

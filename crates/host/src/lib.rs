//! The client's side of the MCP Skills extension.
//!
//! A [`Host`] reaches the servers in a [`Home`]. It hands out no byte of a skill that was not approved by a person and
//! checked against the entry that they approved.
//!
//! 1. [`Host::offer`] fetches a skill's entry, and says whether it may be loaded.
//! 2. If not, show [`Host::question`] to the person, and on a yes call [`Host::approve`].
//! 3. [`Host::load`] gives the instructions, and a [`Held`] entry through which [`Host::read`] gives the other files.

mod child;
mod consent;
mod entry;
mod error;
pub mod gateway;
mod home;
pub mod hook;
mod host;
mod inspect;
mod listing;
mod oauth;
pub mod probe;
mod question;
mod tools;
mod upstream;

pub use child::Group;
pub use consent::{Grant, Offer, Standing};
pub use entry::{Entry, Listed, SkillRef};
pub use error::{Error, Result};
pub use home::{Address, Credential, Home, Server, Trust};
pub use host::{Held, Host, Limits, Namesake};
pub use inspect::Inspection;
pub use listing::Listing;
pub use oauth::Login;
pub use upstream::{Channel, MESSAGE_BYTES, Upstream};

/// 128 bits that nobody can guess, in hexadecimal.
fn nonce() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    format!("{:032x}", u128::from_le_bytes(bytes))
}

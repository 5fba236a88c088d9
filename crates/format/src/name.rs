//! Names that were checked once, when they were made.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::limits::NAME_CHARS;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{given:?} is not a valid {what}: {rule}")]
pub struct InvalidName {
    given: String,
    what: &'static str,
    rule: &'static str,
}

impl InvalidName {
    fn new(given: &str, what: &'static str, rule: &'static str) -> Self {
        Self { given: given.chars().take(100).collect(), what, rule }
    }
}

/// Defines a string type that only `$check` can make, by parsing or by deserialising.
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $error:ty, $check:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String))]
        pub struct $name(std::sync::Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = $error;

            fn from_str(text: &str) -> Result<Self, $error> {
                $check(text).map(|()| Self(text.into()))
            }
        }

        impl TryFrom<String> for $name {
            type Error = $error;

            fn try_from(text: String) -> Result<Self, $error> {
                text.parse()
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}
pub(crate) use checked_string;

fn check_slug(text: &str, what: &'static str) -> Result<(), InvalidName> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    if text.len() <= NAME_CHARS && text.split('-').all(is_word) {
        return Ok(());
    }
    Err(InvalidName::new(text, what, "use 1 to 64 of a-z and 0-9, with single hyphens between words"))
}

fn check_user(text: &str) -> Result<(), InvalidName> {
    let allowed = |b: u8| {
        b.is_ascii_lowercase() || b.is_ascii_digit() || b"._-+@".contains(&b) || (b == b'\'' && text.contains('@'))
    };
    if text.len() <= 254 && text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.bytes().all(allowed) {
        return Ok(());
    }
    Err(InvalidName::new(text, "user name", "use a-z, 0-9 and . _ - + @, starting with a letter or digit"))
}

checked_string!(
    /// A skill's name, by the Agent Skills rules.
    SkillName, InvalidName, |text| check_slug(text, "skill name")
);
checked_string!(
    /// A collection's name. It is the authority of its skills' URIs.
    CollectionName, InvalidName, |text| check_slug(text, "collection name")
);
checked_string!(
    /// A profile's name. It is the last segment of the profile's URL.
    ProfileName, InvalidName, |text| check_slug(text, "profile name")
);
checked_string!(
    /// What a person calls a server. It is theirs to choose, and never the server's.
    Label, InvalidName, |text| check_slug(text, "label")
);
checked_string!(
    /// A user's name: a handle or an e-mail address, in lower case.
    UserName, InvalidName, check_user
);

/// A skill's full name, `collection/name`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SkillId {
    pub collection: CollectionName,
    pub name: SkillName,
}

impl FromStr for SkillId {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let (collection, name) =
            text.split_once('/').ok_or_else(|| InvalidName::new(text, "skill", "write it as COLLECTION/NAME"))?;
        Ok(Self { collection: collection.parse()?, name: name.parse()? })
    }
}

crate::stored_as_text!(SkillId);

impl fmt::Display for SkillId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.collection, self.name)
    }
}

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::SkillId;

/// Everything but `/` and RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The parts of `skill://COLLECTION/NAME/PATH`. They are only ever looked up, so they are not validated.
#[derive(Debug, PartialEq, Eq)]
pub struct SkillUri<'a> {
    pub collection: &'a str,
    /// Empty for the collection's own directory.
    pub name: &'a str,
    /// Decoded. Empty for the skill's own directory.
    pub path: Cow<'a, str>,
}

impl<'a> SkillUri<'a> {
    pub fn parse(uri: &'a str) -> Option<Self> {
        let rest = uri.strip_prefix("skill://").filter(|rest| !rest.ends_with('/') && !rest.contains(['?', '#']))?;
        let (collection, rest) = rest.split_once('/').unwrap_or((rest, ""));
        if rest.starts_with('/') {
            return None;
        }
        let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
        Some(Self { collection, name, path: percent_decode_str(path).decode_utf8().ok()? })
    }
}

impl SkillId {
    /// The URI of a file or folder of this skill, or of the skill's own folder when `path` is empty.
    pub fn uri(&self, path: &str) -> String {
        match path {
            "" => format!("skill://{self}"),
            path => format!("skill://{self}/{}", utf8_percent_encode(path, ESCAPED)),
        }
    }
}

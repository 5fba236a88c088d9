use unicase::UniCase;
use unicode_normalization::UnicodeNormalization;

use crate::{
    limits::{PATH_BYTES, PATH_SEGMENT_BYTES},
    name::checked_string,
};

pub const SKILL_MD: &str = "SKILL.md";

checked_string!(
    /// A file's place in a skill. Joined to a folder on Linux, macOS or Windows, it stays inside that folder.
    SkillPath, InvalidPath, check
);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidPath {
    #[error("the path leaves the skill's folder, or has an empty part. Use a plain relative path.")]
    Escapes,
    #[error("the path is too long: at most {PATH_BYTES} bytes, and {PATH_SEGMENT_BYTES} for one name. Shorten it.")]
    TooLong,
    #[error("the name holds {0:?}, which cannot be written on Windows. Rename it.")]
    Character(char),
    #[error("the name holds the invisible or undecodable character {0:?}. Rename it, in UTF-8.")]
    Invisible(char),
    #[error("a name that ends in a dot or a space cannot be written on Windows. Rename it.")]
    Ending,
    #[error("{0:?} is a device name on Windows, and cannot be written there. Rename it.")]
    Device(String),
    #[error("{0:?} would be taken for git's own folder. Rename it.")]
    Git(String),
}

fn check(path: &str) -> Result<(), InvalidPath> {
    if path.len() > PATH_BYTES {
        return Err(InvalidPath::TooLong);
    }
    path.split('/').try_for_each(check_segment)
}

fn check_segment(segment: &str) -> Result<(), InvalidPath> {
    if matches!(segment, "" | "." | "..") {
        return Err(InvalidPath::Escapes);
    }
    if segment.len() > PATH_SEGMENT_BYTES {
        return Err(InvalidPath::TooLong);
    }
    if let Some(c) = segment.chars().find(|&c| r#"<>:"\|?*"#.contains(c)) {
        return Err(InvalidPath::Character(c));
    }
    if let Some(c) = segment.chars().find(|&c| is_invisible(c)) {
        return Err(InvalidPath::Invisible(c));
    }
    if segment.ends_with(['.', ' ']) {
        return Err(InvalidPath::Ending);
    }
    // The second is the short name that NTFS gives to the first.
    if segment.eq_ignore_ascii_case(".git") || segment.eq_ignore_ascii_case("git~1") {
        return Err(InvalidPath::Git(segment.to_owned()));
    }
    let stem = segment.split('.').next().unwrap_or(segment).trim_end();
    if is_device(stem) { Err(InvalidPath::Device(stem.to_owned())) } else { Ok(()) }
}

/// Controls, and characters that reorder a name on screen or that macOS ignores when it compares names.
fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{206f}')
        || matches!(c, '\u{feff}' | char::REPLACEMENT_CHARACTER)
}

fn is_device(stem: &str) -> bool {
    let is_one_of = |text: &str, names: &[&str]| names.iter().any(|name| text.eq_ignore_ascii_case(name));
    is_one_of(stem, &["con", "prn", "aux", "nul", "conin$", "conout$"])
        || stem.split_at_checked(3).is_some_and(|(kind, number)| {
            is_one_of(kind, &["com", "lpt"]) && number.chars().count() == 1 && "123456789¹²³".contains(number)
        })
}

/// What a file system that ignores case and Unicode form takes a path for.
pub(crate) fn folded(path: &str) -> String {
    if path.is_ascii() {
        return path.to_ascii_lowercase();
    }
    // Joiners are part of Persian and Indic spelling, so names may hold them, but HFS+ skips them.
    let visible: String = path.nfd().filter(|c| !matches!(c, '\u{200c}' | '\u{200d}')).collect();
    UniCase::new(visible).to_folded_case().nfd().collect()
}

impl SkillPath {
    pub fn skill_md() -> Self {
        Self(SKILL_MD.into())
    }

    /// As macOS tends to spell it.
    pub fn decomposed(&self) -> String {
        self.0.nfd().collect()
    }

    pub fn is_skill_md(&self) -> bool {
        self.as_str() == SKILL_MD
    }

    /// The folders above the file, outermost first: `a` and `a/b` for `a/b/c`.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end])
    }
}

use std::fmt;

use crate::SKILL_MD;

/// Something wrong with a skill: where it is, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Problem {
    /// A stable name for this kind of problem.
    pub rule: &'static str,
    /// The file, relative to the skill's folder. Empty when the skill as a whole is meant.
    pub path: String,
    pub line: Option<u32>,
    pub message: String,
}

impl Problem {
    pub fn of_skill(rule: &'static str, message: impl Into<String>) -> Self {
        Self::in_file(rule, "", message)
    }

    pub fn in_file(rule: &'static str, path: &str, message: impl Into<String>) -> Self {
        Self { rule, path: path.to_owned(), line: None, message: message.into() }
    }

    pub fn in_skill_md(rule: &'static str, line: u32, message: impl Into<String>) -> Self {
        Self::in_file(rule, SKILL_MD, message).at(line)
    }

    #[must_use]
    pub fn at(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path.as_str(), self.line) {
            ("", _) => f.write_str(&self.message),
            (path, None) => write!(f, "{path}: {}", self.message),
            (path, Some(line)) => write!(f, "{path}:{line}: {}", self.message),
        }
    }
}

/// The line, counted from 1, that holds the byte at `offset`.
pub(crate) fn line_at(text: impl AsRef<[u8]>, offset: usize) -> u32 {
    1 + text.as_ref()[..offset].iter().filter(|&&byte| byte == b'\n').count() as u32
}

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;

use crate::{
    Frontmatter, Manifest, Problem, SKILL_MD, SkillName, SkillPath,
    limits::{SKILL_BYTES, SKILL_FILES, readable},
    path::folded,
    problem::line_at,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub bytes: Bytes,
    pub executable: bool,
}

impl File {
    pub fn plain(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), executable: false }
    }

    /// The content, if it is UTF-8 without a NUL.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok().filter(|text| !text.contains('\0'))
    }
}

pub type Files = BTreeMap<SkillPath, File>;

/// A valid skill with all its bytes.
#[derive(Debug, Clone)]
pub struct Bundle {
    frontmatter: Frontmatter,
    manifest: Manifest,
    files: Files,
}

impl Bundle {
    /// Accepts the files as they are, or names the first reason why a host would not.
    pub fn new(files: Files) -> Result<Self, Problem> {
        check_size(files.len(), files.values().map(|file| file.bytes.len() as u64).sum())?;
        check_collisions(files.keys())?;
        let skill_md = files.get(SKILL_MD).ok_or_else(missing_skill_md)?;
        let frontmatter = Frontmatter::parse(skill_md_text(&skill_md.bytes)?)?;
        Ok(Self { frontmatter, manifest: Manifest::of(&files).ok_or_else(missing_skill_md)?, files })
    }

    pub fn name(&self) -> &SkillName {
        self.frontmatter.name()
    }

    pub fn frontmatter(&self) -> &Frontmatter {
        &self.frontmatter
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn skill_md(&self) -> &File {
        &self.files[SKILL_MD]
    }

    pub fn into_files(self) -> Files {
        self.files
    }
}

pub(crate) fn missing_skill_md() -> Problem {
    Problem::in_file("skill-md", SKILL_MD, "the file is missing. Every skill has one at the top of its folder.")
}

pub(crate) fn skill_md_text(bytes: &[u8]) -> Result<&str, Problem> {
    let not_text = |offset| {
        let message = format!("the file is not UTF-8 text (byte 0x{:02X}). Save it as UTF-8.", bytes[offset]);
        Problem::in_skill_md("encoding", line_at(bytes, offset), message)
    };
    let text = str::from_utf8(bytes).map_err(|error| not_text(error.valid_up_to()))?;
    text.find('\0').map_or(Ok(text), |offset| Err(not_text(offset)))
}

pub(crate) fn check_size(files: usize, bytes: u64) -> Result<(), Problem> {
    if files > SKILL_FILES {
        let message = format!("the skill has {files} files, and the limit is {SKILL_FILES}. Merge or remove some.");
        return Err(Problem::of_skill("file-count", message));
    }
    if bytes > SKILL_BYTES {
        let (size, limit) = (readable(bytes), readable(SKILL_BYTES));
        let message = format!("the skill holds {size}, and the limit is {limit}. Remove its largest files.");
        return Err(Problem::of_skill("skill-size", message));
    }
    Ok(())
}

/// Refuses two names, of files or folders, that are one name on macOS or Windows.
pub fn check_collisions<'a>(paths: impl Iterator<Item = &'a SkillPath>) -> Result<(), Problem> {
    let mut seen = HashMap::new();
    for path in paths {
        for (name, is_file) in path.folders().map(|folder| (folder, false)).chain([(path.as_str(), true)]) {
            match seen.insert(folded(name), (name, is_file)) {
                Some((other, was_file)) if (other, was_file) != (name, is_file) => return Err(collision(name, other)),
                _ => {}
            }
        }
    }
    Ok(())
}

pub(crate) fn collision(path: &str, other: &str) -> Problem {
    let message =
        format!("this and {other} would be one name on some disks, which ignore case and Unicode form. Rename one.");
    Problem::in_file("path", path, message)
}

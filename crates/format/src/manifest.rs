use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::{Digest, File, Files, SKILL_MD, SkillPath, evals::marks_evals};

/// What is known of a file without its bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FileEntry {
    pub path: SkillPath,
    pub digest: Digest,
    pub size: u64,
    pub executable: bool,
    /// Whether the file is anything other than UTF-8 text.
    pub binary: bool,
}

impl FileEntry {
    pub fn mime_type(&self) -> &'static str {
        let guess = mime_guess::from_path(self.path.as_str()).first_raw();
        if self.binary {
            return guess.unwrap_or("application/octet-stream");
        }
        // Extensions are shared: a textual `.ts` is TypeScript, not video.
        let is_textual =
            |mime: &&str| mime.starts_with("text/") || ["json", "xml", "/x-sh"].iter().any(|end| mime.ends_with(end));
        guess.filter(is_textual).unwrap_or("text/plain")
    }

    /// Whether a client would need the file on its disk in order to run it.
    pub fn is_script(&self) -> bool {
        self.executable || crate::risk::is_script(self.path.as_str(), &crate::File::plain(""))
    }
}

/// Every file of one revision, sorted by path. It always lists `SKILL.md`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<FileEntry>")]
pub struct Manifest(Box<[FileEntry]>);

impl TryFrom<Vec<FileEntry>> for Manifest {
    type Error = &'static str;

    fn try_from(files: Vec<FileEntry>) -> Result<Self, Self::Error> {
        let manifest = Self(files.into());
        if manifest.0.is_sorted_by(|a, b| a.path < b.path) && manifest.get(SKILL_MD).is_some() {
            return Ok(manifest);
        }
        Err("a manifest is sorted by path, and lists SKILL.md")
    }
}

impl Manifest {
    /// `None` without a `SKILL.md`.
    pub fn of(files: &Files) -> Option<Self> {
        let entry = |(path, file): (&SkillPath, &File)| FileEntry {
            path: path.clone(),
            digest: Digest::of(&file.bytes),
            size: file.bytes.len() as u64,
            executable: file.executable,
            binary: file.text().is_none(),
        };
        files.iter().map(entry).collect::<Vec<_>>().try_into().ok()
    }

    pub fn files(&self) -> &[FileEntry] {
        &self.0
    }

    pub fn get(&self, path: &str) -> Option<&FileEntry> {
        self.0.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| &self.0[index])
    }

    pub fn skill_md(&self) -> &FileEntry {
        self.get(SKILL_MD).expect("checked when the manifest was made")
    }

    pub fn size(&self) -> u64 {
        self.0.iter().map(|file| file.size).sum()
    }

    /// The revision's digest: SHA-256 of one line per file, `MODE sha256:HEX PATH\n`, with mode 644 or 755.
    ///
    /// Paths hold no line break, so no two manifests give the same text.
    pub fn digest(&self) -> Digest {
        let mut lines = String::new();
        for file in &self.0 {
            let mode = if file.executable { 755 } else { 644 };
            let _ = writeln!(lines, "{mode} {} {}", file.digest, file.path);
        }
        Digest::of(lines)
    }

    /// The files that clients get: all but the evals, from which an agent could read the answers.
    #[must_use]
    pub fn served(self) -> Self {
        if !self.0.iter().any(|file| marks_evals(file.path.as_str())) {
            return self;
        }
        Self(self.0.into_iter().filter(|file| !file.path.as_str().starts_with("evals/")).collect())
    }
}

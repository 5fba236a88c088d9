//! A configuration file on the disk.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::disk;

pub(super) struct Configuration {
    /// With links followed, since such files are often links into a repository of settings.
    path: PathBuf,
    text: String,
}

fn read(path: &Path) -> Result<String> {
    let text = crate::disk::unless_missing(fs::read_to_string(path));
    Ok(text.with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?.unwrap_or_default())
}

impl Configuration {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let there = path.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(&path);
        let real = there.canonicalize().with_context(|| format!("cannot follow {}", there.display()))?;
        let path: PathBuf = real.components().chain(path.strip_prefix(there)?.components()).collect();
        Ok(Self { text: read(&path)?, path })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Whether it lies in a repository, and git does not say that it is ignored.
    pub(super) fn could_be_committed(&self) -> bool {
        let is_repository = |folder: &&Path| [".git", ".hg", ".jj", ".svn"].iter().any(|it| folder.join(it).exists());
        self.path.ancestors().find(is_repository).is_some_and(|repository| {
            let mut git = Command::new("git");
            git.args(["check-ignore", "--quiet", "--"]).arg(&self.path).current_dir(repository).stderr(Stdio::null());
            !git.status().is_ok_and(|status| status.success())
        })
    }

    pub(super) fn save(&self, text: &str, is_secret: bool) -> Result<()> {
        let mut file = disk::beside(&self.path, false)?;
        if let Ok(old) = self.path.metadata() {
            ensure!(!old.permissions().readonly(), "it is read-only");
            file.as_file().set_permissions(old.permissions())?;
        }
        #[cfg(unix)]
        if is_secret {
            file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        ensure!(read(&self.path)? == self.text, "the client has just changed it. Run this again.");
        Ok(file.persist(&self.path).map(drop)?)
    }
}

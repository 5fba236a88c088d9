//! Which revision a folder was pulled at. It lies in the skill's folder, and is meant to be committed with it.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use skillyard_api::{ArchiveFormat, Client, ExportQuery};
use skillyard_format::{Digest, Files, Manifest, SkillId, SkillPath, archive::read_export, source::BASE_FILE};

use crate::disk;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Base {
    pub(crate) skill: SkillId,
    pub(crate) revision: u32,
    pub(crate) digest: Digest,
    /// Windows has no such bit, and a push from there must not take it away.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    executable: Vec<SkillPath>,
    /// The files in which the last pull left a conflict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) conflicts: Vec<SkillPath>,
}

impl Base {
    /// `files` are those of the revision.
    pub(crate) fn new(skill: SkillId, revision: u32, files: &Files) -> Result<Self> {
        let digest = digest_of(files).context("the server sent a skill without SKILL.md")?;
        let executable = files.iter().filter(|(_, file)| file.executable).map(|(path, _)| path.clone()).collect();
        Ok(Self { skill, revision, digest, executable, conflicts: Vec::new() })
    }

    pub(crate) fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(BASE_FILE);
        let damaged = || {
            format!("{} is damaged. Restore it, or pull into a new folder and copy your edits there", path.display())
        };
        disk::unless_missing(fs::read(&path))?
            .map(|bytes| serde_json::from_slice(&bytes).with_context(damaged))
            .transpose()
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        let file = skillyard_format::File::plain(serde_json::to_string_pretty(self)? + "\n");
        disk::write(folder, &Files::new(), &Files::from([(BASE_FILE.parse()?, file)]))
    }

    /// The files of a folder, with what its file system cannot hold put back.
    pub(crate) fn completed(&self, mut files: Files) -> Files {
        if !cfg!(unix) {
            files.iter_mut().for_each(|(path, file)| file.executable = self.executable.contains(path));
        }
        files
    }

    pub(crate) fn unresolved(&self, files: &Files) -> Result<()> {
        match self.conflicts.iter().find(|path| skillyard_format::merge::is_unresolved(files, path)) {
            None => Ok(()),
            Some(path) => anyhow::bail!(
                "{path} still holds a conflict. Keep what you want, and remove the markers or {path}.theirs."
            ),
        }
    }
}

pub(crate) fn digest_of(files: &Files) -> Option<Digest> {
    Manifest::of(files).map(|manifest| manifest.digest())
}

pub(crate) fn download(client: &Client, id: &SkillId, revision: u32) -> Result<Files> {
    let query =
        ExportQuery { skill: Some(id.name.clone()), revision: Some(revision), format: Some(ArchiveFormat::Tar) };
    let mut found = Files::new();
    read_export(client.export(&id.collection, &query)?, |_, files| -> Result<()> {
        found = files;
        Ok(())
    })?;
    Ok(found)
}

//! The lock file: whose key is trusted, and which files `sync` has written. It is the same on every machine.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use skillyard_format::{Digest, Files, ProfileName, SkillId, SkillName, SkillPath, source::SYNC_LOCK};
use skillyard_offer::{inventory::Item, signature::PublicKey};

use super::survey::{State, examine};
use crate::disk;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Lock {
    version: u32,
    pub(super) keys: BTreeMap<ProfileName, PublicKey>,
    pub(super) skills: BTreeMap<SkillName, Record>,
    /// Saved before the swaps, so that what an interrupted run has written is not taken for the user's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) incoming: BTreeMap<SkillName, Record>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) skill: SkillId,
    pub(super) revision: u32,
    /// As in the inventory.
    pub(super) digest: Digest,
    /// The folder stays while any of them serves the skill.
    pub(super) profiles: BTreeSet<ProfileName>,
    pub(super) files: BTreeMap<SkillPath, Digest>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) executable: BTreeSet<SkillPath>,
}

impl Record {
    pub(super) fn new(item: &Item, profiles: BTreeSet<ProfileName>, files: &Files) -> Self {
        Self {
            skill: item.skill.clone(),
            revision: item.revision,
            digest: item.digest,
            profiles,
            files: files.iter().map(|(path, file)| (path.clone(), Digest::of(&file.bytes))).collect(),
            executable: files.iter().filter(|(_, file)| file.executable).map(|(path, _)| path.clone()).collect(),
        }
    }
}

impl Lock {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(SYNC_LOCK);
        let text = disk::unless_missing(fs::read_to_string(&path));
        let Some(text) = text.with_context(|| format!("cannot read {}", path.display()))? else {
            let (keys, skills, incoming) = Default::default();
            return Ok(Self { version: VERSION, keys, skills, incoming });
        };
        let lock: Self = serde_json::from_str(text.trim_start_matches('\u{feff}')).with_context(|| {
            format!("{} is damaged. Restore it, or delete it and the skills that it names", path.display())
        })?;
        ensure!(lock.version == VERSION, "{} was written by a newer Skillyard. Upgrade this one.", path.display());
        Ok(lock)
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(SYNC_LOCK);
        let write = || -> Result<()> {
            let mut file = disk::beside(&path, false)?;
            writeln!(file, "{}", serde_json::to_string_pretty(self)?)?;
            file.as_file().sync_all()?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Works out which swaps an interrupted run had made. Says whether there was one.
    pub(super) fn settle(&mut self, folder: &Path) -> bool {
        let was_interrupted = !self.incoming.is_empty();
        for (name, new) in std::mem::take(&mut self.incoming) {
            let is_there =
                |record: &Record| examine(&folder.join(name.as_str()), record).is_ok_and(|it| it == State::Intact);
            // A revision that only drops files is there before the swap too.
            let is_before =
                self.skills.get(&name).is_some_and(|old| old.files.len() > new.files.len() && is_there(old));
            if !is_before && is_there(&new) {
                self.skills.insert(name, new);
            }
        }
        was_interrupted
    }
}

/// The skills' folders that `sync` has written, among these.
pub(crate) fn synced<'a>(folders: impl IntoIterator<Item = &'a Path>) -> HashSet<PathBuf> {
    let mut locks = HashMap::new();
    let is_synced = |folder: &&Path| {
        let Ok(real) = folder.canonicalize() else { return false };
        let (Some(above), Some(name)) = (real.parent(), real.file_name()) else { return false };
        let lock = locks.entry(above.to_owned()).or_insert_with(|| Lock::read(above).ok());
        lock.as_ref().is_some_and(|lock| lock.skills.contains_key(&*name.to_string_lossy()))
    };
    folders.into_iter().filter(is_synced).map(Path::to_owned).collect()
}

//! Whether a skill's folder still holds what `sync` wrote.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, Metadata},
    io,
    path::Path,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};
use skillyard_format::{Digest, SkillName, limits::SKILL_BYTES};

use super::lock::Record;
use crate::disk::unless_missing;

/// The coarsest clock of any file system. A file that is younger could change again and keep its time.
pub(super) const TICK: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq)]
pub(super) enum State {
    Intact,
    /// Files are missing, and the others are as they were written.
    Incomplete,
    /// These are the user's now.
    Changed(Vec<String>),
}

/// Reads every recorded file. It looks at no other, and follows no link.
pub(super) fn examine(folder: &Path, record: &Record) -> io::Result<State> {
    let subfolders: BTreeSet<_> = record.files.keys().flat_map(|path| path.folders()).collect();
    for (name, path) in
        [("its folder", folder.to_owned())].into_iter().chain(subfolders.into_iter().map(|it| (it, folder.join(it))))
    {
        if unless_missing(path.symlink_metadata())?.is_some_and(|found| !found.is_dir()) {
            return Ok(State::Changed(vec![name.into()]));
        }
    }
    let (mut changed, mut state) = (Vec::new(), State::Intact);
    for (name, digest) in &record.files {
        let path = folder.join(name.as_str());
        let Some(found) = unless_missing(path.symlink_metadata())? else {
            state = State::Incomplete;
            continue;
        };
        let has_its_mode = is_executable(&found).is_none_or(|is| is == record.executable.contains(name));
        if !(found.is_file() && has_its_mode && found.len() <= SKILL_BYTES && Digest::of(fs::read(path)?) == *digest) {
            changed.push(name.to_string());
        }
    }
    Ok(if changed.is_empty() { state } else { State::Changed(changed) })
}

#[cfg(unix)]
fn is_executable(file: &Metadata) -> Option<bool> {
    Some(std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> Option<bool> {
    None
}

/// For each skill, a digest of its files' sizes and times when they were last known to be intact.
///
/// It spares a run with nothing to do from reading them. Nothing is ever replaced or removed on its word.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamps(pub(super) BTreeMap<SkillName, Digest>);

impl Stamps {
    pub(super) fn examine(&mut self, name: &SkillName, folder: &Path, record: &Record) -> io::Result<State> {
        let now = stamp(folder, record);
        if now.is_some() && now.as_ref() == self.0.get(name) {
            return Ok(State::Intact);
        }
        let state = examine(folder, record)?;
        self.0.extend(now.filter(|_| state == State::Intact).map(|now| (name.clone(), now)));
        Ok(state)
    }
}

/// `None` if a file is missing, or too young to go by.
pub(super) fn stamp(folder: &Path, record: &Record) -> Option<Digest> {
    let (mut facts, settled) = (Vec::new(), SystemTime::now() - TICK);
    for (path, digest) in &record.files {
        let file = folder.join(path.as_str()).symlink_metadata().ok()?;
        let age = file.modified().ok().filter(|&at| at <= settled)?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        facts.extend([&digest.as_bytes()[..], &file.len().to_le_bytes(), &age.as_nanos().to_le_bytes()].concat());
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let more = [file.ino(), file.mode().into(), file.ctime() as u64, file.ctime_nsec() as u64];
            facts.extend(more.into_iter().flat_map(u64::to_le_bytes));
        }
    }
    Some(Digest::of(facts))
}

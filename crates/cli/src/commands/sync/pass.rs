//! One comparison of the folder with the registry, and the work that follows from it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
};

use anyhow::{Context, Error, Result, anyhow, bail};
use serde::Serialize;
use skillyard_format::{ProfileName, SkillId, SkillName, SkillPath, source::SYNC_LOCK};
use skillyard_offer::{
    inventory::{Inventory, Item},
    signature::PublicKey,
};

use super::{
    lock::{Lock, Record},
    source::Source,
    survey::{Stamps, State, examine, stamp},
    workshop::{Kept, Workshop, is_foreign, is_leftover},
};
use crate::progress;

/// A release between the inventory and the download makes the two differ.
const TRIES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Added,
    Updated,
    Restored,
    Removed,
    Kept,
    Failed,
    Unchanged,
}

impl Status {
    pub(super) const ALL: [Self; 7] =
        [Self::Added, Self::Updated, Self::Restored, Self::Removed, Self::Kept, Self::Failed, Self::Unchanged];

    pub(super) fn word(self, is_check: bool) -> &'static str {
        let (done, found) = match self {
            Self::Added => ("added", "missing"),
            Self::Updated => ("updated", "outdated"),
            Self::Restored => ("restored", "partial"),
            Self::Removed => ("removed", "withdrawn"),
            Self::Kept => ("kept", "changed"),
            Self::Failed => ("failed", "failed"),
            Self::Unchanged => ("unchanged", "unchanged"),
        };
        if is_check { found } else { done }
    }
}

#[derive(Clone, PartialEq, Serialize)]
pub(super) struct Line {
    pub(super) name: SkillName,
    pub(super) skill: SkillId,
    pub(super) revision: u32,
    pub(super) status: Status,
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) missing: Vec<SkillPath>,
}

impl Line {
    fn new(name: &SkillName, skill: &SkillId, revision: u32, outcome: Result<Status>) -> Self {
        let line = Self {
            name: name.clone(),
            skill: skill.clone(),
            revision,
            status: Status::Failed,
            error: None,
            missing: Vec::new(),
        };
        outcome.map_or_else(|error| line.clone().stopped_by(&error), |status| Self { status, ..line.clone() })
    }

    fn stopped_by(self, error: &Error) -> Self {
        let status = if error.is::<Kept>() { Status::Kept } else { Status::Failed };
        Self { status, error: Some(format!("{error:#}")), ..self }
    }
}

#[derive(Serialize)]
pub(super) struct Report {
    profile: ProfileName,
    pub(super) folder: String,
    pub(super) key: PublicKey,
    #[serde(skip)]
    pub(super) is_newly_pinned: bool,
    pub(super) skills: Vec<Line>,
}

impl Report {
    pub(super) fn has_news(&self) -> bool {
        self.skills.iter().any(|line| line.status != Status::Unchanged)
    }
}

struct Pass<'a> {
    source: &'a Source,
    folder: &'a Path,
    lock: Lock,
    /// Whether the lock differs from its file.
    is_unsaved: bool,
    stamps: Stamps,
    lines: BTreeMap<SkillName, Line>,
}

/// Reads every file, and writes none.
pub(super) fn check(source: &Source, folder: &Path) -> Result<Report> {
    let mut pass = Pass::new(source, folder, Stamps::default())?;
    let inventory = source.inventory(pass.pinned())?;
    pass.compare(&inventory);
    Ok(pass.report(inventory.key, false))
}

pub(super) fn sync(source: &Source, folder: &Path) -> Result<Report> {
    if !folder.join(SYNC_LOCK).exists() {
        // So that a mistyped profile leaves nothing behind.
        source.inventory(None)?;
    }
    let workshop = Workshop::open(folder)?;
    let mut pass = Pass::new(source, folder, workshop.stamps())?;
    let (stamps, pinned) = (pass.stamps.clone(), pass.pinned());
    let mut inventory = source.inventory(pinned)?;
    for tries_left in (0..TRIES).rev() {
        pass.compare(&inventory);
        let is_complete = pass.carry_out(&workshop, &inventory)?;
        match (!is_complete && tries_left > 0).then(|| source.inventory(pass.pinned())) {
            Some(Ok(newer)) if newer.skills != inventory.skills => inventory = newer,
            _ => break,
        }
    }
    pass.stamps.0.retain(|name, _| pass.lock.skills.contains_key(name));
    if pass.stamps != stamps {
        workshop.save_stamps(&pass.stamps)?;
    }
    Ok(pass.report(inventory.key, pinned != Some(inventory.key)))
}

/// Takes the profile's skills away, as if it served none.
pub(super) fn remove(source: &Source, folder: &Path) -> Result<Report> {
    let key = Lock::read(folder)?.keys.remove(&source.profile);
    let key = key.with_context(|| format!("{} was not synced to {}", source.profile, folder.display()))?;
    let (workshop, profile) = (Workshop::open(folder)?, source.profile.clone());
    let (mut pass, nothing) = (
        Pass::new(source, folder, Stamps::default())?,
        Inventory { profile, nonce: String::new(), key, skills: Vec::new() },
    );
    pass.compare(&nothing);
    pass.carry_out(&workshop, &nothing)?;
    Ok(pass.report(key, false))
}

impl<'a> Pass<'a> {
    fn new(source: &'a Source, folder: &'a Path, stamps: Stamps) -> Result<Self> {
        let mut lock = Lock::read(folder)?;
        Ok(Self { source, folder, is_unsaved: lock.settle(folder), lock, stamps, lines: BTreeMap::new() })
    }

    fn pinned(&self) -> Option<PublicKey> {
        self.lock.keys.get(&self.source.profile).copied()
    }

    fn report(self, key: PublicKey, is_newly_pinned: bool) -> Report {
        let (profile, folder) = (self.source.profile.clone(), self.folder.display().to_string());
        Report { profile, folder, key, is_newly_pinned, skills: self.lines.into_values().collect() }
    }

    /// Notes for each skill what is to be done. What an earlier try has done stays noted.
    fn compare(&mut self, inventory: &Inventory) {
        let profile = &self.source.profile;
        self.is_unsaved |= self.lock.keys.insert(profile.clone(), inventory.key) != Some(inventory.key);
        self.lines.retain(|_, line| line.status != Status::Failed);
        for item in &inventory.skills {
            let mut line = Line::new(&item.name, &item.skill, item.revision, self.need(item));
            if let Some(record) = self.lock.skills.get(&item.name).filter(|_| line.status == Status::Restored) {
                let place = self.folder.join(item.name.as_str());
                line.missing =
                    record.files.keys().filter(|path| !place.join(path.as_str()).exists()).cloned().collect();
            }
            if line.status != Status::Unchanged || !self.lines.contains_key(&item.name) {
                self.lines.insert(item.name.clone(), line);
            }
        }
        let served: HashSet<_> = inventory.skills.iter().map(|item| &item.name).collect();
        let ours = self.lock.skills.iter_mut().filter(|(_, record)| record.profiles.contains(profile));
        let mut others = HashMap::new();
        for (name, record) in ours.filter(|(name, _)| !served.contains(name)) {
            // Another profile keeps it only by saying so now, since that one may never be synced again.
            let mut serves_it = |other: &ProfileName| {
                let ask = || self.source.inventory_of(other, self.lock.keys.get(other).copied()).map(|it| it.skills);
                let names = || HashSet::<_>::from_iter(ask().unwrap_or_default().into_iter().map(|it| it.name));
                others.entry(other.clone()).or_insert_with(names).contains(name)
            };
            if record.profiles.iter().any(|other| other != profile && serves_it(other)) {
                self.is_unsaved |= record.profiles.remove(profile);
                continue;
            }
            let outcome = match examine(&self.folder.join(name.as_str()), record) {
                Ok(State::Changed(paths)) => Err(anyhow!(Kept::Changed(paths)).context("it is no longer served")),
                other => other.map(|_| Status::Removed).map_err(Into::into),
            };
            self.lines.insert(name.clone(), Line::new(name, &record.skill, record.revision, outcome));
        }
    }

    fn need(&mut self, item: &Item) -> Result<Status> {
        let (place, profile) = (self.folder.join(item.name.as_str()), &self.source.profile);
        let Some(record) = self.lock.skills.get_mut(&item.name) else {
            return if is_foreign(&place)? { Err(Kept::Foreign.into()) } else { Ok(Status::Added) };
        };
        let keys = &self.lock.keys;
        let is_another = |other: &&ProfileName| {
            record.skill != item.skill || record.digest != item.digest && keys.get(*other) != keys.get(profile)
        };
        if let Some(other) = record.profiles.iter().find(is_another).filter(|_| !record.profiles.contains(profile)) {
            bail!(Kept::Taken(other.to_string()));
        }
        self.is_unsaved |= record.profiles.insert(profile.clone());
        Ok(match self.stamps.examine(&item.name, &place, record)? {
            State::Changed(paths) => bail!(Kept::Changed(paths)),
            _ if record.digest != item.digest => Status::Updated,
            State::Incomplete => Status::Restored,
            State::Intact => {
                self.is_unsaved |= (&record.skill, record.revision) != (&item.skill, item.revision);
                (record.skill, record.revision) = (item.skill.clone(), item.revision);
                Status::Unchanged
            }
        })
    }

    /// Says whether all that was asked for came as the inventory has it.
    fn carry_out(&mut self, workshop: &Workshop, inventory: &Inventory) -> Result<bool> {
        let is_due = |item: &&Item| match self.lines[&item.name].status {
            Status::Added | Status::Updated => {
                self.lock.skills.get(&item.name).is_none_or(|it| it.digest != item.digest)
            }
            status => status == Status::Restored,
        };
        let due: Vec<_> = inventory.skills.iter().filter(is_due).collect();
        let (mut built, bar) = (BTreeMap::new(), (!due.is_empty()).then(|| progress::bar("Fetching", due.len())));
        let download = self.source.download(&due, |item, files| {
            let profiles = self.lock.skills.get(&item.name).map(|old| old.profiles.clone());
            let outcome = files.and_then(|files| {
                let record = Record::new(item, profiles.unwrap_or([self.source.profile.clone()].into()), &files);
                let stamp = stamp(&workshop.build(&item.name, &files)?, &record);
                self.lock.incoming.insert(item.name.clone(), record);
                Ok(stamp)
            });
            built.insert(item.name.clone(), outcome);
            bar.iter().for_each(|bar| bar.inc(1));
        });
        let is_complete = built.len() == due.len();
        if !self.lock.incoming.is_empty() {
            workshop.flush()?;
            self.lock.write(self.folder)?;
            self.is_unsaved = true;
        }
        for Item { name, .. } in due {
            let missing = || match &download {
                Ok(()) => anyhow!("what the server sent does not match the digest that it signed"),
                Err(error) => anyhow!("{error:#}"),
            };
            let (stamp, new) = (built.remove(name).unwrap_or_else(|| Err(missing())), self.lock.incoming.remove(name));
            match stamp.and_then(|stamp| workshop.swap(name, self.lock.skills.get(name)).map(|_| stamp)) {
                Err(error) => self.stop(name, &error),
                Ok(stamp) => {
                    self.lock.skills.extend(new.map(|record| (name.clone(), record)));
                    self.stamps.0.extend(stamp.map(|stamp| (name.clone(), stamp)));
                }
            }
        }
        self.remove_withdrawn(workshop);
        if std::mem::take(&mut self.is_unsaved) {
            self.lock.write(self.folder)?;
        }
        workshop.tidy()?;
        Ok(is_complete)
    }

    fn remove_withdrawn(&mut self, workshop: &Workshop) {
        for line in self.lines.values_mut().filter(|line| line.status == Status::Removed) {
            let Some(record) = self.lock.skills.get(&line.name) else { continue };
            match workshop.swap(&line.name, Some(record)) {
                Err(error) => *line = line.clone().stopped_by(&error),
                Ok(left) => {
                    self.is_unsaved |= self.lock.skills.remove(&line.name).is_some();
                    let own = left.iter().find(|path| !is_leftover(path));
                    line.error =
                        own.map(|path| format!("its folder stays, since you have put {} there", path.display()));
                }
            }
        }
    }

    fn stop(&mut self, name: &SkillName, error: &Error) {
        self.lines.entry(name.clone()).and_modify(|line| *line = line.clone().stopped_by(error));
    }
}

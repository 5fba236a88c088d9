//! Who changed what, and why.

use std::collections::BTreeSet;

use skillyard_api::{
    self as api, BlameQuery, BlamedLine, Changes, Diff, DiffQuery, History, ReleaseAct, ReleaseRecord, Rollout,
};
use skillyard_format::{File, FileEntry, SkillId, SkillPath, blame::Blame, diff::renames};

use super::{
    files::{files_of, some_files_of},
    skills::revision_of,
};
use crate::{
    Actor, Error, Registry, Result, blocking,
    event::{Subject, Table},
    ledger::Act,
    store::{self, events::Logged, revisions::RevisionRow, skills::SkillRow},
};

const REVISIONS_PER_READ: u32 = 64;
const BLAMED_BYTES_PER_READ: u64 = 8 << 20;

impl Registry {
    pub async fn history(&self, actor: &Actor, id: &SkillId) -> Result<History> {
        let skill = self.readable(actor, id).await?;
        let mut connection = self.store.reader().await?;
        let stamps = store::revisions::stamps(&mut connection, skill.id, (0, skill.latest)).await?;
        let acts = store::events::about(&mut connection, Subject(Table::Release, skill.id)).await?;
        let catalog = self.catalog.load();
        let user = catalog.acting(actor)?;
        Ok(History {
            revisions: stamps.into_iter().map(|stamp| stamp.into_api(&skill.ledger)).collect(),
            previous: skill.ledger.previous(),
            releases: acts
                .into_iter()
                .filter_map(|act| release_record(act, |it| catalog.rollout_for(user, it)))
                .collect(),
        })
    }

    pub async fn diff(&self, actor: &Actor, id: &SkillId, query: &DiffQuery) -> Result<Diff> {
        let skill = self.readable(actor, id).await?;
        let to = query.to.unwrap_or(skill.latest);
        let from = query.from.or(skill.ledger.live.filter(|&live| live < to)).unwrap_or(to.saturating_sub(1));
        self.compare(&skill, from, to).await
    }

    /// The caller has checked the right to read. Revision 0 is the empty skill.
    pub(super) async fn compare(&self, skill: &SkillRow, from: u32, to: u32) -> Result<Diff> {
        let (catalog, mut connection) = (self.catalog.load_full(), self.store.reader().await?);
        let new = revision_of(&mut connection, skill, to).await?;
        let old = if from == 0 { None } else { Some(revision_of(&mut connection, skill, from).await?) };
        drop(connection);
        let work = async {
            let mut connection = self.store.reader().await?;
            let (after, before) = if let Some(old) = &old {
                // Unchanged text still says which hosts and tools are not new.
                let is_same =
                    |file: &FileEntry| [old, &new].iter().all(|it| it.manifest.get(file.path.as_str()) == Some(file));
                let mut sides =
                    some_files_of(&mut connection, &catalog, &[&new, old], |file| !(file.binary && is_same(file)))
                        .await?;
                (sides.remove(0), sides.remove(0))
            } else {
                (files_of(&mut connection, &catalog, &[&new]).await?.remove(0), Default::default())
            };
            drop(connection);
            let changes = blocking(move || Changes::between(&before, &after)).await?;
            let bytes =
                changes.files.iter().map(|file| file.patch.len() + 200).sum::<usize>() + 400 * changes.risks.len();
            Ok((changes, bytes))
        };
        let digests = old.iter().chain([&new]).map(|revision| revision.stamp.digest).collect();
        Ok(Diff { from, to, changes: self.diffs.recall(&catalog, digests, work).await? })
    }

    /// The revision that last changed each line of a file. It follows the file through renames.
    pub async fn blame(&self, actor: &Actor, id: &SkillId, query: &BlameQuery) -> Result<api::Blame> {
        let (skill, newest) = self.readable_revision(actor, id, query.revision).await?;
        let (path, revision) = (query.path.clone().unwrap_or_else(SkillPath::skill_md), newest.stamp.number);
        let file = self.versions(&[&newest], &path).await?.remove(0);
        let file = file.ok_or_else(|| Error::not_found("file", format!("{path} in {id}")))?;
        let text = file.text().ok_or_else(|| Error::Invalid(format!("{path} is not text, and so has no lines")))?;
        let origins = self.trace(newest, path.clone(), Blame::new(text, revision)).await?;

        let named: BTreeSet<_> = origins.iter().copied().collect();
        let range = (named.first().map_or(revision, |first| first - 1), revision);
        let mut stamps = store::revisions::stamps(&mut *self.store.reader().await?, skill.id, range).await?;
        stamps.retain(|stamp| named.contains(&stamp.number));
        let lines =
            origins.into_iter().zip(text.lines()).map(|(revision, text)| BlamedLine { revision, text: text.into() });
        let revisions = stamps.into_iter().map(|stamp| stamp.into_api(&skill.ledger)).collect();
        Ok(api::Blame { path, revision, lines: lines.collect(), revisions })
    }

    async fn trace(&self, mut oldest: RevisionRow, mut path: SkillPath, mut blame: Blame) -> Result<Vec<u32>> {
        while oldest.stamp.number > 1 && !blame.is_settled() {
            let size = oldest.manifest.get(path.as_str()).map_or(1, |file| file.size.max(1));
            let count = (BLAMED_BYTES_PER_READ / size).clamp(1, REVISIONS_PER_READ.into()) as usize;
            let wanted: Vec<_> =
                (1..oldest.stamp.number).rev().take(count).map(|number| (oldest.skill, number)).collect();
            let mut older = store::revisions::get(&mut *self.store.reader().await?, &wanted).await?;
            older.sort_by_key(|revision| std::cmp::Reverse(revision.stamp.number));
            let Some(previous) = older.first() else { break };
            if previous.manifest.get(path.as_str()).is_none() {
                let Some(earlier_path) = self.path_in(previous, &oldest, &path).await? else { break };
                path = earlier_path;
            }
            older.truncate(older.iter().take_while(|it| it.manifest.get(path.as_str()).is_some()).count());
            let versions = self.versions(&older.iter().collect::<Vec<_>>(), &path).await?;
            let numbers: Vec<_> = older.iter().map(|revision| revision.stamp.number).collect();
            let walk = move || {
                for (file, number) in versions.iter().flatten().zip(numbers) {
                    blame.step_back(file.text().unwrap_or_default(), number);
                }
                blame
            };
            (blame, oldest) = (blocking(walk).await?, older.pop().unwrap_or(oldest));
        }
        Ok(blame.into_origins())
    }

    async fn versions(&self, revisions: &[&RevisionRow], path: &SkillPath) -> Result<Vec<Option<File>>> {
        let (catalog, mut connection) = (self.catalog.load_full(), self.store.reader().await?);
        let files = some_files_of(&mut connection, &catalog, revisions, |file| file.path == *path).await?;
        Ok(files.into_iter().map(|mut files| files.remove(path)).collect())
    }

    /// What the file that is new in `newer` was called in `older`, if it was renamed.
    async fn path_in(&self, older: &RevisionRow, newer: &RevisionRow, path: &SkillPath) -> Result<Option<SkillPath>> {
        let (catalog, mut connection) = (self.catalog.load_full(), self.store.reader().await?);
        let is_in_one =
            |file: &FileEntry| [older, newer].iter().any(|it| it.manifest.get(file.path.as_str()).is_none());
        let (sides, path) = (some_files_of(&mut connection, &catalog, &[older, newer], is_in_one).await?, path.clone());
        blocking(move || renames(&sides[0], &sides[1]).get(&path).map(|&old| old.clone())).await
    }
}

fn release_record(
    Logged { by, at, body, .. }: Logged<Act>,
    shown: impl Fn(&Rollout) -> Rollout,
) -> Option<ReleaseRecord> {
    let rollout = if let Act::Staged { rollout, .. } = &body { Some(shown(rollout)) } else { None };
    let override_reason = body.override_reason();
    let (act, revision, note, sunset) = match body {
        Act::Published { revision, note, sunset, .. } => (ReleaseAct::Published, revision, note, sunset),
        Act::Staged { revision, note, sunset, .. } => (ReleaseAct::Staged, revision, note, sunset),
        Act::RolledBack { revision, reason, .. } => (ReleaseAct::RolledBack, revision, reason, None),
        Act::Withdrawn { revision, reason } => (ReleaseAct::Withdrawn, revision, reason, None),
        _ => return None,
    };
    Some(ReleaseRecord { act, revision, by, at, note, breaking: sunset.is_some(), rollout, override_reason })
}

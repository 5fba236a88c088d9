//! Saves what a source has fetched as drafts, all in one commit. It never releases or removes anything.

use std::collections::{BTreeMap, HashMap, HashSet};

use skillyard_api::{MirrorStatus, Mirrored, NewReviewEntry, ReviewAct, Route};
use skillyard_format::{Bundle, Digest, Provenance, SkillId, SkillName, import::Prepared, install, repair::rename};

use super::{
    Fetched, Listed, Update,
    moves::{moves, shared_names},
    reconcile::{Step, named, reconcile, without_redacted},
};
use crate::{
    Error, Registry, Result,
    change::Change,
    event::{Event, Table},
    rights::MayAuthor,
    store::{self, skills::SkillRow, sources::MirrorRow},
    use_cases::{
        drafts::{self, Checks, Draft},
        reviews,
    },
};

/// A draft's place in `saved`, and the merge that follows it.
type Sequel = (usize, Option<Box<Bundle>>);

struct Intake<'a> {
    change: Change<'a>,
    may: MayAuthor,
    checks: Checks,
    update: &'a Update,
    provenance: Provenance,
    present: HashMap<String, Digest>,
    /// By new path.
    moved_from: HashMap<String, String>,
    shared_names: HashSet<String>,
    /// As they were, by path.
    mirrors: HashMap<String, MirrorRow>,
    followed: HashSet<i64>,
    new_names: HashSet<SkillName>,
    drafts: Vec<(Draft, Sequel)>,
    saved: Vec<MirrorRow>,
    gone: Vec<String>,
}

impl Registry {
    /// Gives what became of each skill that had changed upstream.
    pub async fn take_in(&self, update: &mut Update, fetched: Fetched) -> Result<Vec<Mirrored>> {
        let Fetched { commit, present, arrived } = fetched;
        if arrived.is_empty() && update.is_all_settled && update.settled.keys().all(|path| present.contains_key(path)) {
            return Ok(Vec::new());
        }
        let mut change = self.begin(&update.actor).await?;
        let may = change.catalog.may_author(&update.actor, &update.collection)?;
        let id = may.collection.id;
        if store::sources::get(change.tx.connection(), id).await?.is_none_or(|row| row.round != update.row.round) {
            return Err(Error::Refused("the source was changed or updated meanwhile. Look at it again.".into()));
        }
        let mirrors = store::sources::mirrors(change.tx.connection(), id).await?;
        let (new_names, drafts, saved, gone) = Default::default();
        let mut intake = Intake {
            checks: Checks::of(&change, &may),
            provenance: Provenance { url: update.settings().url.clone(), commit: commit.clone(), edited: false },
            followed: mirrors.iter().map(|it| it.skill).collect(),
            moved_from: moves(&mirrors, &present).into_iter().map(|(old, new)| (new, old)).collect(),
            shared_names: shared_names(&present),
            mirrors: mirrors.into_iter().map(|it| (it.outcome.path.clone(), it)).collect(),
            update,
            change,
            may,
            present,
            new_names,
            drafts,
            saved,
            gone,
        };
        for (listed, skill) in arrived {
            intake.take(listed, skill).await?;
        }
        intake.note_deletions().await?;
        intake.save_drafts().await?;
        let Intake { mut change, may, saved, gone, .. } = intake;
        if saved.is_empty() && gone.is_empty() {
            return Ok(Vec::new());
        }
        let round = store::sources::save_mirrors(&mut change.tx, &may, &saved, &gone).await?;
        let mut skills = BTreeMap::new();
        saved.iter().for_each(|it| *skills.entry(it.outcome.status).or_default() += 1);
        change.record(
            Table::Source,
            id,
            Event::SourceUpdated { collection: update.collection.clone(), commit, skills },
        );
        change.commit().await?;
        (update.row.round, update.row.commit) = (round, None);
        Ok(saved.into_iter().map(|it| it.outcome).collect())
    }
}

impl Intake<'_> {
    async fn take(
        &mut self,
        Listed { path, fingerprint }: Listed,
        skill: std::result::Result<Prepared, String>,
    ) -> Result<()> {
        let before = self.moved_from.remove(&path);
        let mirror = self.mirrors.remove(before.as_ref().unwrap_or(&path));
        self.gone.extend(before);
        let followed = Vec::from_iter(mirror.map(|it| it.skill).filter(|&id| id != 0));
        let skill = skill.map(|skill| without_redacted(skill, &self.change.catalog));
        let mut existing = store::skills::by_ids(self.change.tx.connection(), &followed).await?.pop();
        let skill = match (skill, &existing) {
            (Ok(_), Some(own)) if own.collection != self.update.collection => {
                Err("the skill here was moved to another collection, and no longer follows".into())
            }
            (Ok(skill), Some(own)) => named(skill, &own.name).map_err(|problem| problem.to_string()),
            (Ok(skill), None) => {
                let name;
                (name, existing) = self.place(&path, &skill.bundle).await?;
                named(skill, &name).map_err(|problem| problem.to_string())
            }
            (Err(cause), _) => Err(cause),
        };
        let here = existing.as_ref().filter(|own| own.collection == self.update.collection);
        let (name, revision) = here.map(|own| (own.name.clone(), own.latest)).unzip();
        let mut outcome =
            Mirrored { path, name, status: MirrorStatus::Refused, revision, error: None, conflicts: Vec::new() };
        let id = existing.as_ref().map_or(0, |own| own.id);
        match skill {
            Ok(skill) => self.plan(skill, existing, &mut outcome).await?,
            Err(cause) => outcome.error = Some(cause),
        }
        self.saved.push(MirrorRow { skill: id, fingerprint, outcome });
        Ok(())
    }

    /// The name for a skill at a new path, and the skill here that it continues, such as an import.
    async fn place(&mut self, path: &str, bundle: &Bundle) -> Result<(SkillName, Option<SkillRow>)> {
        let mut above = path.rsplit('/').skip(1).filter(|folder| *folder != "skills").filter_map(|it| it.parse().ok());
        let collection = above.next().unwrap_or_else(|| self.update.collection.clone());
        let has_namesakes = path.rsplit('/').next().is_some_and(|it| self.shared_names.contains(it));
        for name in install::names(&SkillId { collection, name: bundle.name().clone() }) {
            let holder = store::skills::get(self.change.tx.connection(), &self.may.collection, &name).await?;
            let is_open = match &holder {
                Some(holder) if self.followed.contains(&holder.id) => false,
                // The name alone does not tell which of them it is.
                Some(holder) if has_namesakes => {
                    let digest = rename(bundle.clone(), &name).ok().map(|it| it.manifest().digest());
                    let stamps = store::revisions::stamps(self.change.tx.connection(), holder.id, (0, holder.latest));
                    stamps.await?.iter().any(|stamp| Some(stamp.digest) == digest)
                }
                _ => true,
            };
            if is_open && self.new_names.insert(name.clone()) {
                return Ok((name, holder));
            }
        }
        Err(Error::Refused(format!("too many upstream skills are called {}", bundle.name())))
    }

    async fn plan(&mut self, theirs: Prepared, existing: Option<SkillRow>, outcome: &mut Mirrored) -> Result<()> {
        let options = &self.update.options;
        let step = match &existing {
            None => Step::Save(MirrorStatus::Created, None),
            Some(own) => {
                let take = options.take.filter(|_| options.skill.as_ref() == Some(&own.name));
                reconcile(self.change.tx.connection(), &self.change.catalog, own, &theirs.bundle, take).await?
            }
        };
        match step {
            Step::Nothing => outcome.status = MirrorStatus::Unchanged,
            // A conflict would quote a redacted file.
            Step::Stop(cause, conflicts) => match self.checks.check(&Draft::new(theirs, existing)) {
                Err(problem) => outcome.error = Some(problem.to_string()),
                Ok(()) => {
                    (outcome.status, outcome.error, outcome.conflicts) =
                        (MirrorStatus::Conflict, Some(cause), conflicts);
                }
            },
            Step::Save(status, merged) => {
                let on_top = merged.as_deref().map(|it| Draft::new(drafts::prepared(it.clone()), existing.clone()));
                let draft = Draft { provenance: Some(self.provenance.clone()), ..Draft::new(theirs, existing) };
                let checked = [&draft].into_iter().chain(&on_top).try_for_each(|draft| self.checks.check(draft));
                match checked {
                    Err(problem) => outcome.error = Some(problem.to_string()),
                    Ok(()) => {
                        (outcome.status, outcome.name) = (status, Some(draft.skill.bundle.name().clone()));
                        outcome.revision = Some(draft.revision() + u32::from(merged.is_some()));
                        self.drafts.push((draft, (self.saved.len(), merged)));
                    }
                }
            }
        }
        Ok(())
    }

    async fn note_deletions(&mut self) -> Result<()> {
        let in_a_later_batch = HashSet::<&String>::from_iter(self.moved_from.values());
        let is_newly_gone = |it: &MirrorRow| {
            let path = &it.outcome.path;
            it.outcome.status != MirrorStatus::Deleted
                && !self.present.contains_key(path)
                && !in_a_later_batch.contains(path)
        };
        let mut absent = Vec::from_iter(std::mem::take(&mut self.mirrors).into_values().filter(is_newly_gone));
        absent.sort_by(|a, b| a.outcome.path.cmp(&b.outcome.path));
        let skills = Vec::from_iter(absent.iter().map(|it| it.skill));
        let skills = store::skills::by_ids(self.change.tx.connection(), &skills).await?;
        // The others are the team's own, and only had its name.
        let mirrored = HashSet::<i64>::from_iter(skills.iter().filter(|it| it.provenance.is_some()).map(|it| it.id));
        for mirror in absent {
            let outcome =
                Mirrored { status: MirrorStatus::Deleted, error: None, conflicts: Vec::new(), ..mirror.outcome };
            match mirrored.contains(&mirror.skill) {
                true => self.saved.push(MirrorRow { outcome, ..mirror }),
                false => self.gone.push(outcome.path),
            }
        }
        Ok(())
    }

    async fn save_drafts(&mut self) -> Result<()> {
        let (drafts, sequels): (Vec<_>, Vec<_>) = std::mem::take(&mut self.drafts).into_iter().unzip();
        let commit = self.provenance.commit.iter().map(|commit| format!(" at commit {commit}"));
        let message = format!("From {}{}", self.provenance.url, String::from_iter(commit));
        let skills = drafts::append(&mut self.change, &self.may, (Some(Route::Source), &message), drafts).await?;
        let (mut merges, mut in_use) = (Vec::new(), Vec::new());
        for (skill, (index, merged)) in skills.into_iter().zip(sequels) {
            self.saved[index].skill = skill.id;
            in_use.extend((skill.ledger.live.is_some() && !skill.ledger.archived).then(|| skill.skill_id()));
            merges.extend(merged.map(|bundle| Draft::new(drafts::prepared(*bundle), Some(skill))));
        }
        drafts::append(
            &mut self.change,
            &self.may,
            (Some(Route::Source), "Keep the edits that were made here"),
            merges,
        )
        .await?;
        // So that the inbox and the webhooks tell someone.
        let request = NewReviewEntry::new(ReviewAct::Request, None, message);
        for id in in_use {
            reviews::apply(&mut self.change, &id, &request).await?;
        }
        Ok(())
    }
}

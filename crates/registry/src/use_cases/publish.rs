//! Releasing a revision, to everyone or to some.

use std::collections::HashMap;

use jiff::SignedDuration;
use skillyard_api::{
    Approvals, PublishOptions, PublishReport, PublishStatus, Published, RevisionState, Rollout, UserKind,
};
use skillyard_format::{CollectionName, Problem, SkillId, SkillName};

use super::{
    Action, approvals, check_note,
    drafts::MESSAGE_CHARS,
    evals::gate,
    lean::over_caps,
    names::ServedNames,
    pins::hold_back,
    profiles::usable,
    skills::{find, revision_of},
};
use crate::{
    Actor, Error, Registry, Result,
    change::Change,
    event::Table,
    ledger::Act,
    store::{self, skills::SkillRow},
};

const SUNSET: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Each takes both revisions' files.
const MOST_COMPARED: usize = 200;

impl Registry {
    /// Releases the latest revision of one skill, or of every skill whose latest revision was never released.
    ///
    /// The releases commit together, and this node serves them when it returns.
    pub async fn publish(
        &self,
        actor: &Actor,
        collection: &CollectionName,
        skill: Option<&SkillName>,
        options: &PublishOptions,
    ) -> Result<PublishReport> {
        let mut change = self.begin(actor).await?;
        let (mut outcomes, catalog) = (apply(&mut change, collection, skill, options).await?, change.catalog.clone());
        match skill.map(|name| SkillId { collection: collection.clone(), name: name.clone() }) {
            _ if options.dry_run => drop(change),
            Some(id) => drop(self.commit_or_ask(change, &id, Action::Publish(options.clone())).await?),
            None => drop(change.commit().await?),
        }
        let is_reader = catalog.may_read(actor, collection).is_ok();
        let released =
            outcomes.iter_mut().filter(|(_, it)| matches!(it.status, PublishStatus::Published | PublishStatus::Staged));
        // All of a first release is new, which is worth saying of one skill and not of a hundred.
        let compared = released.filter(|(_, it)| skill.is_some() || it.replaces.is_some());
        for (row, outcome) in compared.take(MOST_COMPARED) {
            // The release is made by now, and a file that cannot be read must not make it look undone.
            let diff = self.compare(row, outcome.replaces.unwrap_or(0), outcome.revision).await;
            outcome.risks = diff.ok().map(|diff| diff.changes.risks);
            outcome.risks.iter_mut().flatten().filter(|_| !is_reader).for_each(|risk| risk.detail.clear());
        }
        let on_a_profile = catalog.profiles.values().any(|profile| profile.collections.contains(collection));
        Ok(PublishReport { skills: outcomes.into_iter().map(|(_, outcome)| outcome).collect(), on_a_profile })
    }
}

pub(super) async fn apply(
    change: &mut Change<'_>,
    collection: &CollectionName,
    skill: Option<&SkillName>,
    options: &PublishOptions,
) -> Result<Vec<(SkillRow, Published)>> {
    let may = change.catalog.may_publish(change.actor, collection)?;
    check_options(change, collection, options, skill.is_some())?;
    let rows = match skill {
        Some(name) => vec![find(change.tx.connection(), &may.collection, name).await?],
        None => store::skills::not_live(change.tx.connection(), &may.collection).await?,
    };
    let ids = || rows.iter().map(|skill| skill.id);
    let range = (ids().min().unwrap_or(0), ids().max().unwrap_or(0));
    let rules = Rules {
        reviewed: store::events::subjects(change.tx.connection(), Table::Review, range).await?,
        options,
        is_named: skill.is_some(),
        over_caps: over_caps(change.tx.connection(), &may.collection, &rows).await?,
        names: ServedNames::of(change, &may.collection),
    };
    let (mut outcomes, mut changed) = (Vec::new(), Vec::new());
    for mut row in rows.into_iter().filter(|row| rules.is_named || !options.staged || row.ledger.candidate.is_some()) {
        let outcome = rules.release(change, &mut row).await?;
        if matches!(outcome.status, PublishStatus::Published | PublishStatus::Staged) {
            changed.push(row.clone());
        }
        outcomes.push((row, outcome));
    }
    store::releases::save(&mut change.tx, &may, &changed).await?;
    Ok(outcomes)
}

fn check_options(
    change: &Change<'_>,
    collection: &CollectionName,
    options: &PublishOptions,
    is_named: bool,
) -> Result<()> {
    check_note("note", &options.note, MESSAGE_CHARS)?;
    let invalid = |cause: &str| Err(Error::Invalid(cause.into()));
    check_note("reason", options.override_reason.as_deref().unwrap_or_default(), MESSAGE_CHARS)?;
    match options {
        PublishOptions { override_reason: Some(reason), .. } if reason.trim().is_empty() => {
            return invalid("an override needs a reason");
        }
        PublishOptions { revision: Some(_), .. } if !is_named => {
            return invalid("a revision belongs to one skill. Name the skill.");
        }
        PublishOptions { sunset: Some(_), breaking: false, .. } => {
            return invalid("only a breaking release has a sunset");
        }
        PublishOptions { sunset: Some(sunset), .. } if *sunset <= change.tx.now => {
            return invalid("the sunset is in the past");
        }
        _ => {}
    }
    let Some(rollout) = &options.rollout else { return Ok(()) };
    if *rollout == Rollout::default() || rollout.percent.is_some_and(|percent| percent > 100) {
        return invalid("a rollout names a percentage from 0 to 100, groups or profiles");
    }
    for name in &rollout.groups {
        change
            .catalog
            .users
            .get(name)
            .filter(|it| it.kind == UserKind::Group)
            .ok_or_else(|| Error::not_found("group", name))?;
    }
    for name in &rollout.profiles {
        if !usable(&change.catalog, change.actor, name)?.collections.contains(collection) {
            return invalid(&format!("the profile {name} does not carry {collection}"));
        }
    }
    Ok(())
}

struct Rules<'a> {
    options: &'a PublishOptions,
    /// Whether the skill itself was named, and not its collection.
    is_named: bool,
    over_caps: HashMap<i64, Problem>,
    names: ServedNames,
    /// The skills that anyone has ever reviewed, sorted. It spares the others a tally.
    reviewed: Vec<i64>,
}

impl Rules<'_> {
    async fn release(&self, change: &mut Change<'_>, skill: &mut SkillRow) -> Result<Published> {
        let (options, id) = (self.options, skill.skill_id());
        let no_candidate = || Error::Refused(format!("no revision of {id} is staged"));
        let revision = if options.staged { skill.ledger.staged().ok_or_else(no_candidate)? } else { skill.latest };
        if let Some(named) = options.revision.filter(|&named| named != revision) {
            return Err(Error::Stale { skill: id, named, latest: revision, since: String::new() });
        }
        let (name, digest, findings) = if revision == skill.latest {
            (skill.name.clone(), skill.digest, skill.dangers.clone())
        } else {
            let staged = revision_of(change.tx.connection(), skill, revision).await?;
            (staged.name, staged.stamp.digest, staged.dangers)
        };
        let mut outcome = Published {
            name: skill.name.clone(),
            revision,
            status: PublishStatus::Unchanged,
            reason: None,
            replaces: Some(skill.ledger.baseline(revision)).filter(|&good| good != 0 && good != revision),
            notes: Vec::new(),
            rollout: None,
            ai_written: skill.is_ai_written(),
            findings,
            risks: None,
            held_back: Vec::new(),
        };
        if let Some((status, reason)) = self.obstacle(skill, &outcome, &name) {
            return Ok(Published { status, reason, ..outcome });
        }
        let needs_reviews = change.catalog.collection(&id.collection)?.settings.reviews > 0;
        let approvals = match needs_reviews || self.reviewed.binary_search(&skill.id).is_ok() {
            true => Some(approvals::tally(change.tx.connection(), &change.catalog, skill, revision).await?),
            false => None,
        };

        let before = skill.ledger.candidate.clone().filter(|candidate| candidate.revision == revision);
        let is_for_everyone = options.rollout.as_ref().is_none_or(|rollout| rollout.percent == Some(100));
        let closed =
            if is_for_everyone { gate(change.tx.connection(), &change.catalog, skill, revision).await? } else { None };
        let override_reason = options.override_reason.clone().filter(|_| closed.is_some());
        let gated = closed.as_ref().filter(|_| override_reason.is_none()).map(|cause| {
            format!(
                "{cause} You can also stage it (--percent, --group), or override the gate with a reason (--override)."
            )
        });
        let reasons = Vec::from_iter(approvals.iter().filter_map(|it| it.blocked.clone()).chain(gated));
        if !reasons.is_empty() {
            return Ok(Published { status: PublishStatus::Refused, reason: Some(reasons.join(" Also, ")), ..outcome });
        }
        let note = before.as_ref().filter(|_| options.note.is_empty()).map_or(&options.note, |it| &it.note).clone();
        // A revision that follows a breaking candidate holds that change too.
        let staged_sunset = skill.ledger.candidate.as_ref().and_then(|candidate| candidate.sunset);
        let unless_past = staged_sunset.filter(|&sunset| sunset > change.tx.now || !options.breaking);
        let sunset = options.sunset.or(unless_past).or(options.breaking.then(|| change.tx.now + SUNSET));
        outcome.notes = notes(skill, revision, approvals.as_ref(), options);
        outcome.notes.extend(closed.map(|_| "It overrides the eval gate, and the reason is recorded.".into()));
        let pins_before = skill.ledger.pins.clone();
        let accepted = before.as_ref().map_or(&[][..], |candidate| &candidate.accepted);
        outcome.held_back = hold_back(change, skill, sunset.filter(|&sunset| sunset > change.tx.now), accepted)?;
        let reviewers = approvals.map(|it| it.approved_by).unwrap_or_default();
        let Some(mut rollout) = options.rollout.clone() else {
            change.enact(skill, Act::Published { revision, digest, note, sunset, reviewers, override_reason });
            (skill.in_review, skill.looked_at) = (skill.in_review && revision != skill.latest, change.tx.now);
            return Ok(Published { status: PublishStatus::Published, ..outcome });
        };
        if let Some(Rollout { percent, groups, profiles }) = before.as_ref().map(|candidate| &candidate.rollout) {
            rollout.percent = rollout.percent.or(*percent);
            rollout.groups.extend(groups.iter().cloned());
            rollout.profiles.extend(profiles.iter().cloned());
        }
        if !change.catalog.reaches_anyone(&id.collection, &rollout) {
            outcome.notes.push("So far this rollout reaches nobody who is on a profile with the collection.".into());
        }
        outcome.rollout = Some(change.catalog.rollout_for(change.catalog.acting(change.actor)?, &rollout));
        if skill.ledger.pins != pins_before
            || before.is_none_or(|it| (&it.rollout, &it.note, it.sunset) != (&rollout, &note, sunset))
        {
            change.enact(skill, Act::Staged { revision, digest, note, sunset, reviewers, override_reason, rollout });
            (skill.in_review, skill.looked_at) = (skill.in_review && revision != skill.latest, change.tx.now);
            outcome.status = PublishStatus::Staged;
        }
        Ok(outcome)
    }

    /// Why the revision is not released now.
    fn obstacle(
        &self,
        skill: &SkillRow,
        Published { revision, findings, .. }: &Published,
        name: &SkillName,
    ) -> Option<(PublishStatus, Option<String>)> {
        let (id, revision, state) = (skill.skill_id(), *revision, skill.ledger.state_of(*revision));
        let unless_named = if self.is_named { PublishStatus::Refused } else { PublishStatus::Skipped };
        let moves_candidates = self.options.staged || self.options.rollout.is_some();
        let (status, reason) = match state {
            _ if skill.ledger.archived => {
                (unless_named, format!("it is archived. Bring it back with `skillyard archive {id} --undo`."))
            }
            RevisionState::Live if self.options.breaking => {
                (unless_named, "it is live already, so it is too late to mark it as breaking. Roll back and publish again, or pin profiles.".into())
            }
            RevisionState::Live => return Some((PublishStatus::Unchanged, None)),
            _ if state == RevisionState::Redacted || findings.iter().any(|finding| finding.rule == "redacted") => {
                (unless_named, "a file of it was redacted. Put a clean file in place of the placeholder, and save.".into())
            }
            RevisionState::Staged if !self.is_named && !moves_candidates => {
                (PublishStatus::Skipped, format!("it is staged. Promote it with `skillyard publish {id}`."))
            }
            RevisionState::RolledBack | RevisionState::Withdrawn if !self.is_named => {
                let how = if state == RevisionState::Withdrawn { "withdrawn" } else { "rolled back" };
                (
                    PublishStatus::Skipped,
                    format!("it was {how}. To release it again, name it: `skillyard publish {id}`."),
                )
            }
            _ if self.options.seen.as_ref().is_some_and(|seen| seen.get(&skill.name) != Some(&revision)) => {
                (PublishStatus::Refused, "it was saved after you looked. Look again, and publish again.".into())
            }
            _ if self.options.replaces.get(&skill.name).is_some_and(|&seen| seen != skill.ledger.baseline(revision)) => (
                PublishStatus::Refused,
                "what is live has changed since you looked, so this would release other changes than you saw. Look again.".into(),
            ),
            _ => {
                let over = self.over_caps.get(&skill.id).filter(|_| revision == skill.latest).map(ToString::to_string);
                (PublishStatus::Refused, over.or_else(|| self.names.conflict(Some(skill.id), name))?)
            }
        };
        Some((status, Some(reason)))
    }
}

fn notes(skill: &SkillRow, revision: u32, approvals: Option<&Approvals>, options: &PublishOptions) -> Vec<String> {
    let (ledger, percent) = (&skill.ledger, options.rollout.as_ref().and_then(|rollout| rollout.percent));
    let mut notes = Vec::new();
    match &ledger.candidate {
        Some(staged) if staged.revision != revision => {
            notes.push(format!("It ends the rollout of revision {}.", staged.revision))
        }
        Some(staged) if percent.is_some() && percent < staged.rollout.percent => {
            notes.push("The percentage is lower than it was, so some people go back to the live release.".into());
        }
        _ if ledger.was_taken_back(revision) => notes.push("This very revision was taken back before.".into()),
        _ if ledger.withdrawn.is_some() => notes.push("The skill was withdrawn, and this serves it again.".into()),
        _ => {}
    }
    // Under a review rule, a rejection has refused it already.
    notes.extend(
        approvals.iter().flat_map(|it| &it.rejected_by).map(|name| format!("{name} has rejected this revision.")),
    );
    notes
}

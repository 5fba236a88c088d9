//! The ways back from a release. None needs a review, since none serves anything that was not released before.

use skillyard_api::{Rollback, Skill, Skills};
use skillyard_format::{CollectionName, SkillId};

use super::{Action, check_note, drafts::MESSAGE_CHARS, names::ServedNames, skills::find};
use crate::{
    Actor, Error, Registry, Result,
    change::Change,
    ledger::Act,
    store::{self, skills::SkillRow},
};

impl Registry {
    /// Aborts the rollout if there is one, and otherwise returns to the previous good release.
    pub async fn roll_back(&self, actor: &Actor, id: &SkillId, wanted: Rollback) -> Result<Skill> {
        self.act(actor, id, Action::RollBack(wanted)).await
    }

    /// Aborts every rollout in the collection, in one commit. No live release changes.
    pub async fn abort_rollouts(&self, actor: &Actor, collection: &CollectionName, reason: String) -> Result<Skills> {
        let mut change = self.begin(actor).await?;
        let may = change.catalog.may_publish(actor, collection)?;
        let mut skills = store::skills::not_live(change.tx.connection(), &may.collection).await?;
        skills.retain(|skill| skill.ledger.candidate.is_some());
        let wanted = Rollback { reason, revision: None };
        for skill in &mut skills {
            let act = rollback(skill, &wanted)?;
            change.enact(skill, act);
        }
        store::releases::save(&mut change.tx, &may, &skills).await?;
        let catalog = change.commit().await?;
        let user = catalog.acting(actor)?;
        Ok(Skills { skills: skills.into_iter().map(|skill| catalog.describe_skill(user, skill)).collect(), next: None })
    }

    /// Stops serving the skill to anyone, pinned profiles included, and tells the agents that ask for it.
    pub async fn withdraw(&self, actor: &Actor, id: &SkillId, reason: String) -> Result<Skill> {
        self.act(actor, id, Action::Withdraw { reason }).await
    }

    /// Hides a skill from clients and lists, or brings it back with the release that it had. Its history stays.
    pub async fn set_archived(&self, actor: &Actor, id: &SkillId, archived: bool) -> Result<Skill> {
        self.act(actor, id, Action::Archive { archived }).await
    }
}

/// Changes what is served of one skill, by the act that `decide` gives, if any.
pub(super) async fn apply(
    change: &mut Change<'_>,
    id: &SkillId,
    decide: impl FnOnce(&SkillRow) -> Result<Option<Act>>,
) -> Result<SkillRow> {
    let may = change.catalog.may_publish(change.actor, &id.collection)?;
    let names = ServedNames::of(change, &may.collection);
    // In a hurry, people name a skill as they see it in their client, which after a rename is the old name.
    let served = store::skills::by_ids(change.tx.connection(), names.holder(&id.name).as_slice()).await?.pop();
    let mut skill = match (served, find(change.tx.connection(), &may.collection, &id.name).await) {
        (Some(served), Ok(named)) if served.id != named.id => {
            let other = served.skill_id();
            return Err(Error::Refused(format!(
                "what clients get as {id} is called {other} here. Name that, or first rename {id}."
            )));
        }
        (served, named) => served.map_or(named, Ok)?,
    };
    let Some(act) = decide(&skill)? else { return Ok(skill) };
    change.enact(&mut skill, act);
    let (ledger, profiles) = (&skill.ledger, &change.catalog.profiles);
    let pins = ledger
        .pins
        .iter()
        .filter(|pin| pin.holds_at(change.tx.now) && profiles.values().any(|it| it.id == pin.profile_id));
    let in_use = [ledger.live, ledger.staged()].into_iter().flatten().chain(pins.map(|pin| pin.revision));
    let served: Vec<_> = in_use.filter(|_| !ledger.archived).map(|number| (skill.id, number)).collect();
    let revisions = store::revisions::get(change.tx.connection(), &served).await?;
    if let Some(conflict) = revisions.iter().find_map(|revision| names.conflict(Some(skill.id), &revision.name)) {
        return Err(Error::Refused(conflict));
    }
    store::releases::save(&mut change.tx, &may, std::slice::from_ref(&skill)).await?;
    Ok(skill)
}

pub(super) fn rollback(skill: &SkillRow, wanted: &Rollback) -> Result<Act> {
    check_note("reason", &wanted.reason, MESSAGE_CHARS)?;
    let (ledger, id, reason) = (&skill.ledger, skill.skill_id(), wanted.reason.clone());
    if let Some(named) = wanted.revision.filter(|&it| Some(it) != ledger.staged().or(ledger.live).or(ledger.withdrawn))
    {
        return Err(Error::Refused(format!(
            "revision {named} is not the newest that is served of {id}, so nothing was done. Look at its releases again."
        )));
    }
    match (ledger.staged(), ledger.live.or(ledger.withdrawn), ledger.previous()) {
        (Some(revision), ..) => Ok(Act::RolledBack { revision, to: ledger.live, reason }),
        (None, Some(revision), to @ Some(_)) => Ok(Act::RolledBack { revision, to, reason }),
        _ if ledger.live.is_some() => Err(Error::Refused(format!(
            "{id} has no earlier good release to return to. To stop serving it, run `skillyard withdraw {id}`."
        ))),
        _ => Err(Error::Refused(format!("{id} is not served, and has no good release to return to"))),
    }
}

pub(super) fn withdrawal(skill: &SkillRow, reason: &str) -> Result<Act> {
    check_note("reason", reason, MESSAGE_CHARS)?;
    let not_served = || Error::Refused(format!("{} has no release to withdraw", skill.skill_id()));
    Ok(Act::Withdrawn {
        revision: skill.ledger.live.or(skill.ledger.staged()).ok_or_else(not_served)?,
        reason: reason.into(),
    })
}

use std::sync::Arc;

use skillyard_api::ReviewAct;

use crate::{
    Actor, Entrance, Error, Registry, Result,
    catalog::Catalog,
    event::{ConfirmationEvent, Event, ReleaseEvent, SkillEvent, Subject, Table},
    ledger::Act,
    store::{WriteTx, skills::SkillRow},
};

/// A write in progress. No other can commit meanwhile, so its catalog is the state of the database.
pub(crate) struct Change<'a> {
    registry: &'a Registry,
    pub(crate) actor: &'a Actor,
    events: Vec<(Subject, Event)>,
    pub(crate) tx: WriteTx,
    pub(crate) catalog: Arc<Catalog>,
}

impl Registry {
    pub(crate) async fn begin<'a>(&'a self, actor: &'a Actor) -> Result<Change<'a>> {
        actor.check_may_write()?;
        let mut tx = WriteTx::begin(&self.store, &*self.clock).await?;
        if let Some(retry) = actor.retry()
            && let Some(event) = tx.applied_as(retry).await?
        {
            return Err(Error::Applied { event });
        }
        if self.catalog.load().last_hash != Some(tx.last_hash) {
            self.catch_up().await?;
        }
        Ok(Change { registry: self, actor, events: Vec::new(), tx, catalog: self.catalog.load_full() })
    }
}

impl Change<'_> {
    pub(crate) fn record(&mut self, table: Table, id: i64, event: Event) {
        self.events.push((Subject(table, id), event));
    }

    /// Records the act, and applies it to the row, which the caller then saves.
    pub(crate) fn enact(&mut self, skill: &mut SkillRow, act: Act) {
        skill.ledger.apply(&act, self.tx.now);
        self.record(Table::Release, skill.id, Event::Release(ReleaseEvent { act, skill: skill.skill_id() }));
    }

    /// Whether a model is acting, and has done more than it may by itself. What is not listed here needs a person.
    pub(crate) fn needs_a_person(&self) -> bool {
        let lets_models_publish = |name| self.catalog.collections.get(name).is_some_and(|it| it.settings.ai_publish);
        let is_for_models = |event| match event {
            &Event::Skill(SkillEvent::RevisionSaved(_) | SkillEvent::Renamed { .. }) => true,
            Event::Confirmation(ConfirmationEvent::Asked { .. }) => true,
            Event::Review(entry) => matches!(entry.kind, ReviewAct::Request | ReviewAct::Comment),
            Event::Release(ReleaseEvent { act: Act::CarriedOver { .. }, .. }) => true,
            Event::Release(ReleaseEvent { act: Act::Moved { from }, .. }) => lets_models_publish(from),
            Event::Release(release) if release.act.override_reason().is_some() => false,
            Event::Release(release) => lets_models_publish(&release.skill.collection),
            _ => false,
        };
        self.actor.entrance == Entrance::Ai && !self.events.iter().all(|(_, event)| is_for_models(event))
    }

    /// Commits the writes with their events. When it returns, this node serves the result, which it gives back.
    pub(crate) async fn commit(self) -> Result<Arc<Catalog>> {
        if self.needs_a_person() {
            return Err(Error::WrongAudience);
        }
        self.tx.commit_with(self.actor, self.events).await?;
        self.registry.catch_up().await?;
        Ok(self.registry.catalog.load_full())
    }
}

use std::sync::Arc;

use crate::{
    Actor, Registry, Result,
    catalog::Catalog,
    event::{Event, Subject, Table},
    store::events::WriteTx,
};

/// A write in progress. No other can commit meanwhile, so its catalog is the state of the database.
pub(crate) struct Change<'a> {
    registry: &'a Registry,
    actor: &'a Actor,
    events: Vec<(Subject, Event)>,
    pub(crate) tx: WriteTx,
    pub(crate) catalog: Arc<Catalog>,
}

impl Registry {
    pub(crate) async fn begin<'a>(&'a self, actor: &'a Actor) -> Result<Change<'a>> {
        actor.check_may_write()?;
        let tx = WriteTx::begin(&self.store, &*self.clock).await?;
        if self.catalog.load().last_event < tx.last_event {
            self.catch_up().await?;
        }
        Ok(Change { registry: self, actor, events: Vec::new(), tx, catalog: self.catalog.load_full() })
    }
}

impl Change<'_> {
    pub(crate) fn record(&mut self, table: Table, id: i64, event: Event) {
        self.events.push((Subject(table, id), event));
    }

    /// Commits the writes with their events. When it returns, this node serves the result, which it gives back.
    pub(crate) async fn commit(self) -> Result<Arc<Catalog>> {
        self.tx.commit_with(self.actor, self.events).await?;
        self.registry.catch_up().await?;
        Ok(self.registry.catalog.load_full())
    }
}

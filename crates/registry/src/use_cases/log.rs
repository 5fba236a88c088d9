use skillyard_api::{EventQuery, Events};

use crate::{Actor, Registry, Result, store};

impl Registry {
    pub async fn events(&self, actor: &Actor, query: &EventQuery) -> Result<Events> {
        self.catalog.load().admin(actor, "read the event log")?;
        Ok(Events { events: store::events::page(&mut *self.store.reader().await?, query.after).await? })
    }
}

//! Setting up and describing the upstream that a collection follows. The registry itself calls nobody.

use skillyard_api::{
    CollectionChange, CollectionKind, CollectionSettings, MirrorStatus, Right, Source, SourceSettings, Sources,
};
use skillyard_format::CollectionName;

use super::{check_note, collections};
use crate::{
    Actor, Address, Error, Registry, Result,
    event::{Event, Table},
    store::{
        self, Connection,
        sources::{Setup, SourceRow},
    },
};

const TO_SET_UP: &str = "set up a source";
const PART_CHARS: usize = 500;

impl Registry {
    /// Lets only an admin go on to try an address, and adds the secrets that are stored for it.
    pub async fn source_address(&self, actor: &Actor, collection: &CollectionName, given: Address) -> Result<Address> {
        let catalog = self.catalog.load_full();
        actor.check_may_write().and(catalog.admin(actor, TO_SET_UP))?;
        let id = catalog.collections.get(collection).map_or(0, |collection| collection.id);
        let stored = store::sources::get(&mut *self.store.reader().await?, id).await?;
        self.vault.completed(given, stored.as_ref().map(|row| &row.setup.address))
    }

    /// A missing collection is created, as one of vendor knowledge.
    pub async fn set_source(
        &self,
        actor: &Actor,
        name: &CollectionName,
        address: &Address,
        settings: SourceSettings,
    ) -> Result<Source> {
        let mut change = self.begin(actor).await?;
        let (admin, is_new) = (change.catalog.admin(actor, TO_SET_UP)?, !change.catalog.collections.contains_key(name));
        check_note("ref", settings.reference.as_deref().unwrap_or_default(), PART_CHARS)?;
        check_note("folder", &settings.folder, PART_CHARS)?;
        let id = collections::open_for_drafts(&mut change, actor, name).await?.collection.id;
        if is_new {
            let kind = CollectionKind::Vendor;
            store::collections::set_settings(
                &mut change.tx,
                &admin,
                id,
                &CollectionSettings { kind, ..Default::default() },
            )
            .await?;
            let wanted = CollectionChange { kind: Some(kind), ..Default::default() };
            change.record(Table::Collection, id, Event::CollectionChanged { collection: name.clone(), change: wanted });
        }
        let setup = Setup { address: self.vault.lock(address)?, settings: settings.clone(), by: actor.user.clone() };
        store::sources::set(&mut change.tx, &admin, id, &setup).await?;
        change.record(Table::Source, id, Event::SourceSet { collection: name.clone(), settings });
        change.commit().await?;
        self.source(actor, name).await
    }

    /// Its skills stay, and its credential goes.
    pub async fn remove_source(&self, actor: &Actor, name: &CollectionName) -> Result<()> {
        let mut change = self.begin(actor).await?;
        let (admin, id) = (change.catalog.admin(actor, TO_SET_UP)?, change.catalog.collection(name)?.id);
        find(change.tx.connection(), id, name).await?;
        store::sources::delete(&mut change.tx, &admin, id).await?;
        change.record(Table::Source, id, Event::SourceRemoved { collection: name.clone() });
        change.commit().await.map(drop)
    }

    pub async fn source(&self, actor: &Actor, name: &CollectionName) -> Result<Source> {
        let (may, mut connection) = (self.catalog.load().may_read(actor, name)?, self.store.reader().await?);
        let row = find(&mut connection, may.collection.id, name).await?;
        describe(&mut connection, name, row).await
    }

    /// Of the collections that the actor may read.
    pub async fn sources(&self, actor: &Actor) -> Result<Sources> {
        let (catalog, mut connection, mut sources) = (self.catalog.load_full(), self.store.reader().await?, Vec::new());
        let (user, mut rows) = (catalog.acting(actor)?, store::sources::all(&mut connection).await?);
        for collection in catalog.collections.values().filter(|it| user.holds(Right::Read, it.name())) {
            if let Some(index) = rows.iter().position(|row| row.collection == collection.id) {
                sources.push(describe(&mut connection, collection.name(), rows.swap_remove(index)).await?);
            }
        }
        Ok(Sources { sources })
    }
}

pub(crate) async fn find(connection: &mut Connection, id: i64, name: &CollectionName) -> Result<SourceRow> {
    store::sources::get(connection, id).await?.ok_or_else(|| Error::not_found("source of", name))
}

async fn describe(connection: &mut Connection, collection: &CollectionName, row: SourceRow) -> Result<Source> {
    let mirrors = store::sources::mirrors(connection, row.collection).await?;
    Ok(Source {
        collection: collection.clone(),
        has_credential: row.setup.address.has_secrets(),
        settings: row.setup.settings,
        commit: row.commit,
        checked_at: row.checked_at,
        error: row.error,
        skills: mirrors.iter().filter(|it| it.outcome.status != MirrorStatus::Deleted).count(),
        attention: mirrors.into_iter().map(|it| it.outcome).filter(|it| it.status.needs_attention()).collect(),
    })
}

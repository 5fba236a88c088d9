//! Brings the catalog up to the end of the log, by reloading only the rows that new events are about.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    Registry, Result,
    catalog::{Catalog, Collection},
    event::{Subject, Table},
    store::{self, ALL_IDS, Connection, IdRange},
};

/// Reloading a few untouched rows in between is cheaper than another query.
const MAX_GAP: i64 = 8;

impl Registry {
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let _following = self.following.lock().await;
        let mut snapshot = self.store.snapshot().await?;
        let last_event = store::events::last_number(&mut snapshot).await?;
        let mut catalog = Catalog::clone(&self.catalog.load());
        if last_event == catalog.last_event {
            return Ok(snapshot.commit().await?);
        }
        let outdated = match catalog.last_event {
            0 => Table::ALL.map(|table| (table, ALL_IDS)).into(),
            seen => ranges(store::events::subjects_after(&mut snapshot, seen).await?),
        };
        for (table, ids) in outdated {
            reload(&mut catalog, &mut snapshot, table, ids, (self.clock)()).await?;
        }
        catalog.last_event = last_event;
        self.catalog.store(Arc::new(catalog));
        self.changes.send_replace(());
        Ok(snapshot.commit().await?)
    }
}

fn ranges(mut subjects: Vec<Subject>) -> Vec<(Table, IdRange)> {
    subjects.sort_unstable();
    let neighbours = subjects.chunk_by(|a, b| a.0 == b.0 && b.1 - a.1 <= MAX_GAP);
    neighbours.map(|run| (run[0].0, (run[0].1, run[run.len() - 1].1))).collect()
}

async fn reload(
    catalog: &mut Catalog,
    connection: &mut Connection,
    table: Table,
    ids: IdRange,
    now: Timestamp,
) -> Result<()> {
    match table {
        Table::Collection => {
            for stored in store::collections::load(connection, ids).await? {
                let shelf = catalog.collections.get(stored.name()).unwrap_or(&stored).shelf.clone();
                catalog.collections.insert(stored.name().clone(), Collection { shelf, ..stored });
            }
        }
        Table::User => catalog.replace_users(store::access::users(connection, ids).await?),
        Table::Token => catalog.replace_tokens(ids, store::tokens::usable(connection, ids, now).await?),
        Table::Profile => {
            let before = catalog.profiles.clone();
            for profile in before.values().filter(|profile| (ids.0..=ids.1).contains(&profile.id)) {
                catalog.profiles.remove(&profile.name);
            }
            let profiles = store::profiles::load(connection, ids).await?;
            catalog.profiles.extend(profiles.into_iter().map(|profile| (profile.name.clone(), Arc::new(profile))));
        }
        Table::Skill => {
            store::releases::for_each_current(connection, ids, |id, release| {
                if let Some(collection) = catalog.collections.get_mut(&id.collection) {
                    Arc::make_mut(&mut collection.shelf).set(&id.name, release);
                }
            })
            .await?;
        }
    }
    Ok(())
}

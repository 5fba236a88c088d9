//! Brings the catalog up to the end of the log, by reloading only the rows that new events are about.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use skillyard_format::Digest;
use tokio::time::timeout;

use crate::{
    Error, Registry, Result,
    catalog::{Catalog, Collection},
    event::{Subject, Table},
    store::{self, ALL_IDS, Connection, IdRange, releases::Standing},
    view::Variation,
};

/// Reloading a few untouched rows in between is cheaper than another query.
const MAX_GAP: i64 = 8;
const SKILLS_PER_READ: usize = 128;
/// For the database to answer at all, and for all that is new to be read.
const FIRST_ANSWER: Duration = Duration::from_secs(3);
const WHOLE_ANSWER: Duration = Duration::from_secs(120);

impl Registry {
    /// Callers that wait together share one reading.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let (asked, mut last_failure) = (Instant::now(), self.following.lock().await);
        let (began, silent) = (Instant::now(), || Error::Database("it does not answer".into()));
        if self.health.confirmed_at() > asked {
            return Ok(());
        }
        if last_failure.is_some_and(|at| at > asked) {
            return Err(silent());
        }
        let read = async {
            let head = async {
                let mut snapshot = self.store.snapshot_for_following().await?;
                store::events::head(&mut snapshot).await.map(|head| (snapshot, head))
            };
            // A SQLite file is only ever slow.
            let patience = if self.store.is_shared() { FIRST_ANSWER } else { WHOLE_ANSWER };
            let (mut snapshot, head) = timeout(patience, head).await.map_err(|_| silent())??;
            timeout(WHOLE_ANSWER, self.read_up_to(&mut snapshot, head)).await.map_err(|_| silent())??;
            Ok(timeout(patience, snapshot.commit()).await.map_err(|_| silent())??)
        };
        let outcome: Result<()> = read.await;
        match &outcome {
            Ok(()) => self.health.confirm(began),
            Err(error) if error.is_passing() && self.store.is_shared() => {
                *last_failure = Some(Instant::now());
                self.store.reconnect()?;
            }
            Err(_) => {}
        }
        outcome
    }

    async fn read_up_to(
        &self,
        snapshot: &mut Connection,
        (last_event, last_hash): (i64, Option<Digest>),
    ) -> Result<()> {
        let mut catalog = Catalog::clone(&self.catalog.load());
        if (Some(last_event), last_hash) == (catalog.last_event, catalog.last_hash) {
            return Ok(());
        }
        // After a failover to a replica that lagged, or a restore, what this node has seen may never have happened.
        let is_rewound = match catalog.last_event {
            Some(seen @ 1..) => {
                seen >= last_event || store::events::hash_of(snapshot, seen).await? != catalog.last_hash
            }
            _ => false,
        };
        if is_rewound {
            tracing::error!("the database no longer holds events that this node has seen, so it is read anew");
            catalog = Catalog::default();
        }
        let outdated: Vec<_> = match catalog.last_event {
            None => Table::IN_CATALOG.map(|table| (table, ALL_IDS)).into(),
            Some(seen) => ranges(store::events::subjects_after(snapshot, seen).await?),
        };
        if outdated.iter().any(|&(table, _)| table != Table::Token) {
            catalog.served_as_of = last_hash;
        }
        for (table, ids) in outdated {
            reload(&mut catalog, snapshot, table, ids, (self.clock)()).await?;
        }
        (catalog.last_event, catalog.last_hash) = (Some(last_event), last_hash);
        let redacted = catalog.redacted.len();
        if self.catalog.swap(Arc::new(catalog)).redacted.len() != redacted || is_rewound {
            self.admissions.clear();
            self.install_names.forget();
            self.diffs.forget();
            self.lints.forget();
            self.on_redaction.lock().iter().for_each(|forget| forget());
        }
        self.changes.send_replace(());
        Ok(())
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
            let before = catalog.collections.clone();
            for collection in before.values().filter(|collection| (ids.0..=ids.1).contains(&collection.id)) {
                catalog.collections.remove(collection.name());
            }
            for stored in store::collections::load(connection, ids).await? {
                let known = before.get(stored.name()).filter(|known| known.id == stored.id).unwrap_or(&stored).clone();
                catalog.collections.insert(stored.name().clone(), Collection { settings: stored.settings, ..known });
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
        Table::Redaction => catalog.redacted.extend(store::redactions::load(connection, ids).await?),
        Table::Key => catalog.keys = store::keys::all(connection).await?.into(),
        Table::Restore => catalog.restored_at = store::events::last_time(connection, Subject(table, 0)).await?,
        Table::Release => reload_releases(catalog, connection, ids).await?,
        Table::Skill
        | Table::Review
        | Table::Eval
        | Table::Confirmation
        | Table::Webhook
        | Table::Source
        | Table::Backup => {}
    }
    Ok(())
}

async fn reload_releases(catalog: &mut Catalog, connection: &mut Connection, ids: IdRange) -> Result<()> {
    let mut varied = Vec::new();
    store::releases::for_each(connection, ids, |standing, live| {
        let Standing { key, tool, ledger, .. } = &standing;
        let is_elsewhere = |collection: &&Collection| ledger.has_moved && *collection.name() != standing.collection;
        let left: Vec<_> = catalog.collections.values().filter(is_elsewhere).map(|it| it.name().clone()).collect();
        for name in left.iter().chain([&standing.collection]) {
            let Some(collection) = catalog.collections.get_mut(name) else { continue };
            let (shelf, is_here) = (Arc::make_mut(&mut collection.shelf), *name == standing.collection);
            if !is_here || live.is_none() || ledger.archived {
                shelf.remove(tool);
            }
            collection.variations.remove(key);
            collection.variants = Arc::default();
        }
        if let Some(collection) = catalog.collections.get_mut(&standing.collection).filter(|_| !ledger.archived) {
            live.into_iter().for_each(|live| Arc::make_mut(&mut collection.shelf).serve(Arc::new(live)));
            varied.extend((ledger.varies() || ledger.withdrawn.is_some()).then_some(standing));
        }
    })
    .await?;
    for standings in varied.chunks(SKILLS_PER_READ) {
        match add_variations(catalog, connection, standings).await {
            Err(error @ Error::Corrupt(_)) => {
                tracing::error!(
                    "some pins and candidates are not served, because {error}. Run `skillyard audit verify`."
                );
            }
            other => other?,
        }
    }
    Ok(())
}

/// Adds the candidates, the pins and the notices of withdrawal.
async fn add_variations(catalog: &mut Catalog, connection: &mut Connection, standings: &[Standing]) -> Result<()> {
    let wanted: Vec<_> = standings
        .iter()
        .flat_map(|standing| {
            standing.ledger.in_use().chain(standing.ledger.withdrawn).map(|number| (standing.key, number))
        })
        .collect();
    let revisions = store::revisions::get(connection, &wanted).await?;
    let revisions: HashMap<_, _> = revisions.into_iter().map(|it| ((it.skill, it.stamp.number), it)).collect();
    for standing @ Standing { key, ledger, .. } in standings {
        let release = |number| standing.release_of(revisions.get(&(*key, number))?.clone()).map(Arc::new);
        let variation = Variation {
            live: ledger.live,
            candidate: ledger.candidate.as_ref().and_then(|it| Some((it.rollout.clone(), release(it.revision)?))),
            pins: ledger.pins.iter().filter_map(|&pin| Some((pin, release(pin.revision)?))).collect(),
        };
        if let Some(collection) = catalog.collections.get_mut(&standing.collection) {
            // By the name under which it was served, which no later draft changes.
            if let Some(withdrawn) = ledger.withdrawn.and_then(|number| revisions.get(&(*key, number))) {
                Arc::make_mut(&mut collection.shelf).withdraw(&standing.tool, withdrawn.name.clone());
            }
            collection.variations.extend(ledger.varies().then(|| (*key, Arc::new(variation))));
        }
    }
    Ok(())
}

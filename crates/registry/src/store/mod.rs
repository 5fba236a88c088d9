//! All SQL. Each query is written once and runs on both engines; [`Engine`] holds the few words that differ.

pub(crate) mod access;
pub(crate) mod append_only;
mod at_hand;
pub(crate) mod audit;
pub(crate) mod backup;
pub(crate) mod blobs;
pub(crate) mod clients;
pub(crate) mod collections;
pub(crate) mod connectors;
pub(crate) mod evals;
pub(crate) mod events;
pub(crate) mod install_names;
pub(crate) mod keys;
pub(crate) mod loads;
mod migrate;
pub(crate) mod outcomes;
pub(crate) mod profiles;
pub(crate) mod redactions;
pub(crate) mod releases;
pub(crate) mod retention;
pub(crate) mod revisions;
mod rows;
pub(crate) mod skills;
pub(crate) mod sources;
pub(crate) mod tokens;
mod transaction;
pub(crate) mod webhooks;

use std::{path::Path, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Transaction, any::AnyPoolOptions, postgres::PgListener};
use url::Url;

use self::at_hand::AtHand;
pub(crate) use self::transaction::WriteTx;
use crate::{Error, Result};

pub(crate) const SQLITE_FILE: &str = "skillyard.db";
/// A listener that has died without a word is replaced after this.
const LISTEN_FOR: Duration = Duration::from_secs(60);

pub(crate) type Connection = AnyConnection;

/// The ids from the first to the second, inclusive.
pub(crate) type IdRange = (i64, i64);
pub(crate) const ALL_IDS: IdRange = (0, i64::MAX);

struct Engine {
    on_connect: &'static str,
    /// For the writer's connection.
    on_connect_to_write: &'static str,
    /// Wakes the other nodes when the transaction commits. `None` where there can be none.
    notify: Option<&'static str>,
    begin_write: &'static str,
    begin_snapshot: &'static str,
    /// Keeps nodes that start together from migrating twice.
    lock_schema: &'static str,
    bytes: &'static str,
    /// Compressing files would take half of a large import's time.
    uncompressed_files: &'static str,
    /// Makes text sort as it does in Rust.
    bytewise: &'static str,
    append_only: fn() -> String,
    /// Counts the triggers that it makes, and says how many each table has.
    triggers: (&'static str, usize),
    /// Takes deleted rows off the disk.
    scrub: &'static str,
}

const SQLITE: Engine = Engine {
    on_connect: "PRAGMA busy_timeout = 30000; PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; \
                 PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 67108864",
    on_connect_to_write: "",
    notify: None,
    begin_write: "BEGIN IMMEDIATE",
    begin_snapshot: "BEGIN",
    lock_schema: "SELECT 1",
    bytes: "BLOB",
    uncompressed_files: "",
    bytewise: "COLLATE BINARY",
    append_only: append_only::sqlite,
    triggers: ("SELECT COUNT(*) FROM sqlite_schema WHERE type = 'trigger' AND name GLOB '*_no_*'", 3),
    scrub: "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)",
};

const POSTGRES: Engine = Engine {
    on_connect: "SET client_min_messages = warning",
    // A node that is cut off in the middle of a change must not keep the log's lock from the others.
    on_connect_to_write: "SET idle_in_transaction_session_timeout = '15s'",
    notify: Some("NOTIFY skillyard"),
    begin_write: "BEGIN ISOLATION LEVEL READ COMMITTED",
    begin_snapshot: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    lock_schema: "SELECT 1 FROM pg_advisory_xact_lock(7070)",
    bytes: "BYTEA",
    uncompressed_files: "ALTER TABLE blobs ALTER content SET STORAGE EXTERNAL;",
    bytewise: "COLLATE \"C\"",
    append_only: append_only::postgres,
    triggers: (
        "SELECT COUNT(*) FROM pg_trigger WHERE tgname IN ('no_update', 'no_delete') AND tgenabled = 'O'
         AND pg_table_is_visible(tgrelid)",
        2,
    ),
    scrub: "VACUUM (FULL, ANALYZE) blobs, skills, revision_notes, eval_summaries, eval_tasks, outcomes, mirrors",
};

pub(crate) struct Store {
    engine: &'static Engine,
    url: String,
    pools: ArcSwap<Pools>,
    at_hand: AtHand,
}

struct Pools {
    readers: AnyPool,
    /// One connection, so this node's writers queue for it in order.
    writer: AnyPool,
    /// One for reading the log, so that a revocation never waits behind downloads.
    follower: AnyPool,
}

impl Pools {
    fn new(engine: &'static Engine, url: &str) -> Result<Self> {
        let pool = |size, wait, more: &'static str| {
            let options = AnyPoolOptions::new().max_connections(size).acquire_timeout(Duration::from_secs(wait));
            options
                .test_before_acquire(false)
                .before_acquire(|connection, idle| {
                    Box::pin(async move {
                        if idle.idle_for > Duration::from_secs(1) {
                            sqlx::Connection::ping(connection).await?;
                        }
                        Ok(true)
                    })
                })
                .after_connect(move |connection, _| {
                    let set_up = sqlx::raw_sql(AssertSqlSafe(format!("{}; {more}", engine.on_connect)));
                    Box::pin(async { set_up.execute(connection).await.map(drop) })
                })
                .connect_lazy(url)
        };
        Ok(Self {
            writer: pool(1, 120, engine.on_connect_to_write)?,
            readers: pool(8, 10, "")?,
            follower: pool(1, 10, "")?,
        })
    }
}

impl Store {
    pub(crate) async fn open(database_url: Option<&str>, data_dir: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let (engine, url) = match database_url {
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                (&POSTGRES, url.to_owned())
            }
            Some(_) => {
                return Err(Error::Invalid(
                    "the database URL must start with postgres://. Leave it out to use SQLite.".into(),
                ));
            }
            None => {
                let file = Url::from_file_path(data_dir.join(SQLITE_FILE));
                let file = file.map_err(|()| Error::Invalid("the data folder must be an absolute path".into()))?;
                (&SQLITE, format!("sqlite://{}?mode=rwc", file.path()))
            }
        };
        // A pool retries a refused connection or a broken file until its timeout, and then reports only that.
        let mut first = <AnyConnection as sqlx::Connection>::connect(&url).await?;
        sqlx::raw_sql(engine.on_connect).execute(&mut first).await?;
        sqlx::Connection::close(first).await?;
        let at_hand =
            if database_url.is_none() { AtHand::open(&data_dir.join(SQLITE_FILE))? } else { AtHand::default() };
        let store = Self { engine, at_hand, pools: ArcSwap::from_pointee(Pools::new(engine, &url)?), url };
        migrate::run(&store).await?;
        Ok(store)
    }

    /// Whether other nodes can write to it.
    pub(crate) fn is_shared(&self) -> bool {
        self.engine.notify.is_some()
    }

    /// Leaves every connection behind. One whose other end is gone can take minutes to say so.
    pub(crate) fn reconnect(&self) -> Result<()> {
        self.pools.store(Arc::new(Pools::new(self.engine, &self.url)?));
        Ok(())
    }

    /// Calls `wake` after other nodes' commits, until it is time to listen anew.
    pub(crate) async fn listen<F: Future<Output = ()>>(&self, wake: impl Fn() -> F) -> Result<()> {
        let listening = async {
            let mut listener = PgListener::connect(&self.url).await?;
            listener.listen("skillyard").await?;
            Ok::<_, Error>(listener)
        };
        let Ok(listener) = tokio::time::timeout(LISTEN_FOR, listening).await else { return Ok(()) };
        let mut listener = listener?;
        loop {
            wake().await;
            match tokio::time::timeout(LISTEN_FOR, listener.recv()).await {
                Ok(heard) => heard.map(drop)?,
                Err(_) => return Ok(()),
            }
            while listener.next_buffered().is_some() {}
        }
    }

    pub(crate) async fn reader(&self) -> Result<sqlx::pool::PoolConnection<Any>> {
        Ok(self.pools.load_full().readers.acquire().await?)
    }

    /// A transaction in which every query sees the same moment.
    pub(crate) async fn snapshot(&self) -> Result<Transaction<'static, Any>> {
        Ok(self.pools.load_full().readers.begin_with(self.engine.begin_snapshot).await?)
    }

    pub(crate) async fn snapshot_for_following(&self) -> Result<Transaction<'static, Any>> {
        Ok(self.pools.load_full().follower.begin_with(self.engine.begin_snapshot).await?)
    }

    fn writer(&self) -> AnyPool {
        self.pools.load().writer.clone()
    }

    /// Returns when no change of this node is under way.
    pub(crate) async fn until_idle(&self) {
        drop(self.writer().acquire().await);
    }

    async fn begin_write(&self) -> Result<Transaction<'static, Any>> {
        Ok(self.writer().begin_with(self.engine.begin_write).await?)
    }

    pub(crate) async fn close(&self) {
        // First, since only a connection that can write tidies the write-ahead log away when it is the last.
        self.at_hand.close();
        let pools = self.pools.load_full();
        for pool in [&pools.follower, &pools.readers, &pools.writer] {
            pool.close().await;
        }
    }
}

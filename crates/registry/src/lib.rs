//! Skillyard's use cases. Each is one method of [`Registry`] that takes the actor and checks rights.
//!
//! Writes go through one transaction that also appends to the event log. Reads for clients come from an immutable
//! in-memory catalog that follows that log.

mod actor;
mod admission;
mod catalog;
mod change;
mod connector;
mod connector_checks;
mod credentials;
mod deliveries;
mod error;
mod event;
mod follow;
mod health;
mod install_names;
mod installs;
mod ledger;
mod loads;
mod memo;
mod mirroring;
mod reader;
mod rights;
mod search;
mod store;
mod use_cases;
mod vault;
mod view;

use std::{
    fs::{self, TryLockError},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub use actor::{Actor, Entrance, NAME_CHARS, RequestBody};
use arc_swap::ArcSwap;
pub use connector::{Attached, Connector, Toolset};
pub use deliveries::{Delivery, Failure, News};
pub use error::{Error, Result};
pub use health::{Figures, GRACE};
pub use install_names::Installable;
use jiff::Timestamp;
pub use mirroring::{Fetched, Listed, Update};
pub use reader::{Credentials, Reader};
pub use store::backup::is_backup;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;
pub use use_cases::{
    Action, Answered, Audience, Confirmation, Counts, Exchanged, Export, Identity, OAuthClient, PASSWORD_CHARS, Proof,
    SESSION, Trial, restore_backup,
};
pub use vault::Address;

use crate::{admission::Admissions, catalog::Catalog, loads::LoadCounts, search::Search, store::Store};

/// How soon a change made by another node is noticed if its notification is lost.
const POLL: Duration = Duration::from_millis(500);
const FLUSH: Duration = Duration::from_secs(5);

const READ_PATIENCE: Duration = Duration::from_millis(250);

const LOCK_FILE: &str = "server.lock";

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub struct Config {
    /// Holds the search index and, without a `database_url`, the database.
    pub data_dir: PathBuf,
    pub database_url: Option<String>,
    /// Where clients reach the server, without a slash at the end.
    pub public_url: String,
    /// Its text is the key to upstreams' credentials. It is made when the first is stored.
    pub secret_key_file: Option<PathBuf>,
    pub clock: Clock,
}

impl Config {
    pub fn new(data_dir: impl Into<PathBuf>, public_url: impl Into<String>) -> Self {
        Self {
            data_dir: data_dir.into(),
            database_url: None,
            public_url: public_url.into(),
            secret_key_file: None,
            clock: Arc::new(Timestamp::now),
        }
    }
}

pub struct Registry {
    store: Store,
    catalog: ArcSwap<Catalog>,
    /// Held while the catalog is brought up to date. It holds when that last failed.
    following: Mutex<Option<std::time::Instant>>,
    health: health::Health,
    backing_up: Mutex<()>,
    data_dir: PathBuf,
    changes: watch::Sender<()>,
    admissions: Admissions,
    diffs: memo::Memo<skillyard_api::Changes>,
    lints: memo::Memo<skillyard_format::lint::Report>,
    on_redaction: parking_lot::Mutex<Vec<Box<dyn Fn() + Send>>>,
    install_names: install_names::InstallNames,
    vault: vault::Vault,
    /// By connector: the tools that it last listed to this node, or why it did not.
    connector_health: parking_lot::Mutex<foldhash::HashMap<i64, connector_checks::LastCheck>>,
    search: Search,
    loads: LoadCounts,
    public_url: String,
    clock: Clock,
    data_lock: fs::File,
}

impl Registry {
    pub async fn open(config: Config) -> Result<Arc<Self>> {
        let (data_dir, data_lock) = claim(&config.data_dir)?;
        let _ = fs::remove_dir_all(data_dir.join(use_cases::SCRATCH));
        let registry = Self {
            store: Store::open(config.database_url.as_deref(), &data_dir).await?,
            catalog: ArcSwap::default(),
            following: Mutex::default(),
            health: health::Health::new(),
            backing_up: Mutex::default(),
            changes: watch::Sender::default(),
            admissions: Admissions::new(),
            diffs: Default::default(),
            lints: Default::default(),
            on_redaction: Default::default(),
            install_names: Default::default(),
            vault: vault::Vault { file: config.secret_key_file.unwrap_or_else(|| data_dir.join("secret.key")) },
            connector_health: Default::default(),
            search: Search::open(&data_dir.join("search-1"))?,
            loads: LoadCounts::default(),
            public_url: config.public_url,
            clock: config.clock,
            data_lock,
            data_dir,
        };
        registry.catch_up().await?;
        Ok(Arc::new(registry))
    }

    /// Wakes whenever what someone is served, or who may be served, could have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// `forget` is called when this node learns of a redaction, and must drop every copy that it has of any file.
    pub fn on_redaction(&self, forget: impl Fn() + Send + 'static) {
        self.on_redaction.lock().push(Box::new(forget));
    }

    /// Follows the log, keeps the search index current and flushes load counts, until `stop`.
    pub async fn run(&self, stop: CancellationToken) {
        let follow = every(POLL, "read the event log", || self.catch_up());
        let flush = every(FLUSH, "save load counts and last uses", || self.flush());
        let index = async {
            let (mut changes, mut indexed) = (self.changes(), None::<Arc<Catalog>>);
            loop {
                let catalog = self.catalog.load_full();
                if !indexed.as_ref().is_some_and(|before| before.has_the_releases_of(&catalog)) {
                    let outcome = self.index_catalog().await;
                    let outcome =
                        outcome.inspect_err(|error| tracing::warn!("cannot update the search index: {error}"));
                    indexed = outcome.ok().map(|()| catalog);
                }
                let _ = changes.changed().await;
            }
        };
        stop.run_until_cancelled(async {
            tokio::join!(follow, flush, index, self.watch_health(), self.hear_other_nodes())
        })
        .await;
    }

    async fn flush(&self) -> Result<()> {
        self.flush_loads().await.and(self.flush_last_uses().await)
    }

    /// For a read that should hold the latest counts, but must not wait behind a long write.
    async fn flush_unless_busy(&self) -> Result<()> {
        match tokio::time::timeout(READ_PATIENCE, self.store.until_idle()).await {
            Ok(()) => self.flush().await,
            Err(_) => Ok(()),
        }
    }

    /// For what a crash may leave behind. It is emptied at each start.
    pub fn scratch_folder(&self) -> PathBuf {
        self.data_dir.join(use_cases::SCRATCH)
    }

    /// Where clients reach the server, without a slash at the end.
    pub fn public_url(&self) -> &str {
        &self.public_url
    }

    /// Saves the load counts and lets go of the database and the data folder.
    pub async fn close(&self) -> Result<()> {
        let closing = async { (self.flush().await, self.store.close().await).0 };
        let flushed = tokio::time::timeout(FLUSH, closing)
            .await
            .unwrap_or_else(|_| Err(Error::Database("it does not answer".into())));
        let _ = self.data_lock.unlock();
        flushed
    }
}

async fn every<F: Future<Output = Result<()>>>(period: Duration, what: &str, job: impl Fn() -> F) {
    let mut said = None;
    loop {
        tokio::time::sleep(period).await;
        let failure = job().await.err().map(|error| error.to_string());
        failure.iter().filter(|_| failure != said).for_each(|cause| tracing::warn!("cannot {what}: {cause}"));
        said = failure;
    }
}

/// Whether a running server has this data folder.
pub fn is_in_use(data_dir: &Path) -> bool {
    fs::File::open(data_dir.join(LOCK_FILE))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Creates the data folder, for its owner alone, and keeps a second server out of it.
fn claim(path: &Path) -> Result<(PathBuf, fs::File)> {
    let unusable = |error| Error::DataFolder { path: path.to_owned(), error };
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path).map_err(unusable)?;
    let lock = fs::File::create(path.join(LOCK_FILE)).map_err(unusable)?;
    match lock.try_lock() {
        Ok(()) => Ok((std::path::absolute(path).map_err(unusable)?, lock)),
        Err(TryLockError::WouldBlock) => Err(Error::DataFolderInUse(path.to_owned())),
        Err(TryLockError::Error(error)) => Err(unusable(error)),
    }
}

/// Runs work that would hold up other requests on a thread of its own.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

//! A copy of the whole registry, and its way back.

use std::{fs, io, path::Path};

use skillyard_api::{Verification, VerifyQuery};
use tempfile::TempDir;

use super::audit::verify_store;
use crate::{
    Actor, Config, Error, Registry, Result, blocking, claim,
    event::{Event, Subject, Table},
    store::{SQLITE_FILE, Store, WriteTx, backup},
};

/// Copies in the making. What a crash leaves there goes at the next start.
pub(crate) const SCRATCH: &str = "scratch";

fn scratch(data_dir: &Path) -> Result<TempDir> {
    let folder = data_dir.join(SCRATCH);
    fs::create_dir_all(&folder)
        .and_then(|()| TempDir::new_in(&folder))
        .map_err(|error| Error::DataFolder { path: folder, error })
}

impl Registry {
    /// An open file that has no name on the disk. It holds signing keys and password hashes, so taking it is an event.
    pub async fn back_up(&self, actor: &Actor) -> Result<fs::File> {
        // A read-only token must not hand out the keys.
        actor.check_may_write().and(self.catalog.load().admin(actor, "take a backup"))?;
        let _turn = self.backing_up.try_lock().map_err(|_| Error::TooMany("backups at once"))?;
        let mut change = self.begin(actor).await?;
        change.record(Table::Backup, 0, Event::BackupTaken);
        change.commit().await?;
        let folder = scratch(&self.data_dir)?;
        backup::take(&self.store, Store::open(None, folder.path()).await?).await?;
        fs::File::open(folder.path().join(SQLITE_FILE))
            .map_err(|error| Error::DataFolder { path: folder.path().into(), error })
    }
}

/// Fills an empty database from a backup, which is checked as by `audit verify` first. The file is not changed.
pub async fn restore_backup(config: Config, file: &Path, even_if_altered: bool) -> Result<Verification> {
    let (data_dir, _lock) = claim(&config.data_dir)?;
    let (folder, file) = (scratch(&data_dir)?, file.to_owned());
    let (to, unusable) =
        (folder.path().join(SQLITE_FILE), |cause: String| Error::Invalid(format!("that is no whole backup: {cause}")));
    // An older format is migrated in the copy.
    let copied = blocking(move || io::copy(&mut fs::File::open(file)?, &mut fs::File::create(to)?)).await?;
    copied.map_err(|error| Error::Invalid(format!("cannot copy the backup into the data folder: {error}")))?;
    let unless_ours = |error| match error {
        Error::Database(cause) => unusable(cause.to_string()),
        other => other,
    };
    let from = Store::open(None, folder.path()).await.map_err(unless_ours)?;
    let report = verify_store(&from, &VerifyQuery::default()).await.map_err(unless_ours)?;
    match &report.problem {
        Some(problem) if !even_if_altered => {
            return Err(Error::Refused(format!(
                "the backup's history is altered: {}. To restore it all the same, add --force.",
                problem.trim_end_matches('.')
            )));
        }
        None if report.events == 0 => return Err(unusable("it holds no registry".into())),
        _ => {}
    }
    let noted = async {
        let event = (Subject(Table::Restore, 0), Event::BackupRestored);
        let actor = Actor::of_the_operator("skillyard restore-backup");
        WriteTx::begin(&from, &*config.clock).await?.commit_with(&actor, vec![event]).await
    };
    // An altered log may take no new event.
    noted.await.or_else(|error| if report.intact { Err(error) } else { Ok(()) })?;
    let store = Store::open(config.database_url.as_deref(), &data_dir).await?;
    backup::restore(&from, &store).await?;
    from.close().await;
    store.close().await;
    Ok(report)
}

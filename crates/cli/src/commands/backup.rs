use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, ensure};
use serde_json::json;
use skillyard_format::limits::readable;
use skillyard_registry::{Config, is_backup, restore_backup};

use crate::{
    Context, DONE, Outcome, disk,
    output::{counted, shell_word},
    progress,
    running::block_on,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// It holds signing keys and password hashes, and only you can read it. An earlier one is replaced once this is whole
    file: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct RestoreArgs {
    file: PathBuf,
    /// An empty PostgreSQL database [default: SQLite, in the data folder]
    #[arg(long, env = "SKILLYARD_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// Restore it even if its history has been altered
    #[arg(long)]
    force: bool,
}

/// SQLite keeps such a database's latest changes in a second file.
fn is_in_use(file: &Path) -> bool {
    let mut log = file.as_os_str().to_owned();
    log.push("-wal");
    std::fs::metadata(log).is_ok_and(|it| it.len() > 0)
}

pub(crate) fn run(cx: &Context, Args { file }: Args) -> Outcome {
    ensure!(file != Path::new("-") && !is_in_use(&file), "name a file of its own for the backup");
    let mut start = Vec::new();
    disk::unless_missing(std::fs::File::open(&file).and_then(|old| old.take(100).read_to_end(&mut start)))?;
    ensure!(start.is_empty() || is_backup(&start), "{} exists, and is no backup. Name another file.", file.display());
    let (client, cannot_write) = (cx.connection.client()?, || format!("cannot write {}", file.display()));
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut copy = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
    let bar = progress::download("Backing up");
    let bytes = io::copy(&mut bar.wrap_read(client.back_up()?), &mut copy).context("the backup broke off")?;
    copy.as_file().sync_all().and_then(|()| Ok(copy.persist(&file)?)).with_context(cannot_write)?;
    drop(bar);
    cx.out.result(&json!({"file": file.to_string_lossy(), "bytes": bytes}), |_| {
        cx.out.status("written", format_args!("{}, {}", file.display(), readable(bytes)));
    });
    DONE
}

pub(crate) fn restore(cx: &Context, RestoreArgs { file, database_url, force }: RestoreArgs) -> Outcome {
    ensure!(
        !is_in_use(&file),
        "that is a server's own database, and a part of it is in the -wal file. Start the server on it, and run `skillyard backup`."
    );
    let data_dir = cx.connection.data_dir()?;
    let flag = match () {
        () if database_url.is_some() => " --database-url URL".into(),
        () if data_dir.is_default() => String::new(),
        () => format!(" --data {}", shell_word(&data_dir.path().to_string_lossy())),
    };
    let config = Config { database_url, ..Config::new(data_dir.path(), "") };
    let report =
        (progress::spinner("Restoring"), block_on(async { Ok(restore_backup(config, &file, force).await?) })?).1;
    cx.out.result(&report, |report| {
        let (events, revisions) =
            (counted(report.events as usize, "event"), counted(report.revisions as usize, "revision"));
        cx.out.line(format_args!("Restored {events} and {revisions}. Start the server on it with `skillyard serve{flag}`."));
        cx.out.hint("Every token and password is as it was then. Put admin.token and secret.key back, or start with --new-admin-token.");
    });
    DONE
}

//! Sources, and what each last saw of its upstream's skills.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skillyard_api::{Mirrored, SourceSettings};
use skillyard_format::{Digest, UserName};
use sqlx::{Row, any::AnyRow};

use super::{
    Connection, Store, WriteTx,
    rows::{Columns, for_rows, to_json},
};
use crate::{
    Result,
    rights::{IsAdmin, MayAuthor},
    vault::Locked,
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) settings: SourceSettings,
    pub(crate) address: Locked,
    pub(crate) by: UserName,
}

#[derive(Clone)]
pub(crate) struct SourceRow {
    pub(crate) collection: i64,
    pub(crate) setup: Setup,
    /// The last event that changed it or its mirrors. An update that began before that is out of date.
    pub(crate) round: i64,
    pub(crate) commit: Option<String>,
    pub(crate) due_at: i64,
    pub(crate) checked_at: Option<Timestamp>,
    pub(crate) error: Option<String>,
}

#[derive(Clone)]
pub(crate) struct MirrorRow {
    /// 0 for one that was never taken in.
    pub(crate) skill: i64,
    /// Of the upstream's files.
    pub(crate) fingerprint: Digest,
    pub(crate) outcome: Mirrored,
}

fn decode(row: &AnyRow) -> Result<SourceRow> {
    Ok(SourceRow {
        collection: row.try_get("collection_id")?,
        setup: row.json("setup")?,
        round: row.try_get("round")?,
        commit: row.try_get("last_commit")?,
        due_at: row.try_get("due_at")?,
        checked_at: row.optional("checked_at", Columns::time)?,
        error: row.try_get("error")?,
    })
}

pub(crate) async fn all(connection: &mut Connection) -> Result<Vec<SourceRow>> {
    sqlx::query("SELECT * FROM sources").fetch_all(connection).await?.iter().map(decode).collect()
}

pub(crate) async fn get(connection: &mut Connection, collection: i64) -> Result<Option<SourceRow>> {
    let select = sqlx::query("SELECT * FROM sources WHERE collection_id = $1").bind(collection);
    select.fetch_optional(connection).await?.as_ref().map(decode).transpose()
}

pub(crate) async fn set(tx: &mut WriteTx, _: &IsAdmin, collection: i64, setup: &Setup) -> Result<()> {
    let sql = "INSERT INTO sources (collection_id, setup, round, due_at) VALUES ($1, $2, $3, $4)
               ON CONFLICT (collection_id) DO UPDATE SET setup = $2, round = $3, due_at = $4, last_commit = NULL, error = NULL";
    let insert = sqlx::query(sql).bind(collection).bind(to_json(setup)).bind(tx.last_event + 1);
    insert.bind(next_due(&setup.settings, tx.now)).execute(tx.connection()).await?;
    Ok(())
}

fn next_due(settings: &SourceSettings, now: Timestamp) -> i64 {
    if settings.minutes == 0 { i64::MAX } else { now.as_millisecond() + i64::from(settings.minutes) * 60_000 }
}

/// With its mirrors.
pub(crate) async fn delete(tx: &mut WriteTx, _: &IsAdmin, collection: i64) -> Result<()> {
    sqlx::query("DELETE FROM sources WHERE collection_id = $1").bind(collection).execute(tx.connection()).await?;
    Ok(())
}

/// Moves a due update on to its next time. Of all the nodes that try, one is told that it did.
pub(crate) async fn claim(store: &Store, source: &SourceRow, now: Timestamp) -> Result<bool> {
    let update = sqlx::query("UPDATE sources SET due_at = $1 WHERE collection_id = $2 AND due_at = $3");
    let update = update.bind(next_due(&source.setup.settings, now)).bind(source.collection).bind(source.due_at);
    Ok(update.execute(&store.writer()).await?.rows_affected() > 0)
}

/// A look at the upstream changes nothing in the registry, so it is kept without an event.
pub(crate) async fn note_check(store: &Store, source: &SourceRow) -> Result<()> {
    let sql =
        "UPDATE sources SET last_commit = $1, checked_at = $2, error = $3 WHERE collection_id = $4 AND round = $5";
    let update = sqlx::query(sql).bind(&source.commit).bind(source.checked_at.map(Timestamp::as_millisecond));
    update.bind(&source.error).bind(source.collection).bind(source.round).execute(&store.writer()).await?;
    Ok(())
}

/// By path.
pub(crate) async fn mirrors(connection: &mut Connection, collection: i64) -> Result<Vec<MirrorRow>> {
    let select = sqlx::query("SELECT * FROM mirrors WHERE collection_id = $1 ORDER BY path").bind(collection);
    let decode = |row: &AnyRow| {
        Ok(MirrorRow {
            skill: row.try_get("skill_id")?,
            fingerprint: row.parsed("fingerprint")?,
            outcome: row.json("outcome")?,
        })
    };
    select.fetch_all(connection).await?.iter().map(decode).collect()
}

/// Gives the new round.
pub(crate) async fn save_mirrors(
    tx: &mut WriteTx,
    may: &MayAuthor,
    saved: &[MirrorRow],
    gone: &[String],
) -> Result<i64> {
    let (collection, round, connection) = (may.collection.id, tx.last_event + 1, tx.connection());
    let delete = "DELETE FROM mirrors WHERE (collection_id, path) IN (VALUES ROWS)";
    for_rows(connection, delete, 2, gone, |sql, path| sql.bind(collection).bind(path)).await?;
    let save = "INSERT INTO mirrors VALUES ROWS ON CONFLICT (collection_id, path)
                DO UPDATE SET skill_id = excluded.skill_id, fingerprint = excluded.fingerprint, outcome = excluded.outcome";
    for_rows(connection, save, 5, saved, |sql, MirrorRow { skill, fingerprint, outcome }| {
        sql.bind(collection).bind(&outcome.path).bind(skill).bind(fingerprint.to_string()).bind(to_json(outcome))
    })
    .await?;
    let advance = sqlx::query("UPDATE sources SET round = $1, last_commit = NULL WHERE collection_id = $2");
    advance.bind(round).bind(collection).execute(connection).await?;
    Ok(round)
}

/// For a redaction. A conflict quotes its files, and the next update works it out again.
pub(crate) async fn forget_quotes(tx: &mut WriteTx, skill: i64) -> Result<()> {
    let select = sqlx::query("SELECT outcome FROM mirrors WHERE skill_id = $1").bind(skill);
    for row in select.fetch_all(tx.connection()).await? {
        let outcome = Mirrored { conflicts: Vec::new(), revision: None, ..row.json("outcome")? };
        let update = sqlx::query("UPDATE mirrors SET outcome = $1 WHERE skill_id = $2 AND path = $3");
        update.bind(to_json(&outcome)).bind(skill).bind(&outcome.path).execute(tx.connection()).await?;
    }
    Ok(())
}

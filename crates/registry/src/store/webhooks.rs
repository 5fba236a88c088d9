//! Webhooks, each with its place in the log. Deliveries are not changes, and commit without an event.

use jiff::Timestamp;
use skillyard_api::WebhookSettings;
use sqlx::{Row, any::AnyRow};

use super::{
    Connection, Store, WriteTx,
    rows::{Columns, to_json},
};
use crate::{Result, rights::IsAdmin};

#[derive(Clone)]
pub(crate) struct WebhookRow {
    pub(crate) id: i64,
    pub(crate) url: String,
    pub(crate) secret: String,
    pub(crate) settings: WebhookSettings,
    /// Every event up to this one is dealt with.
    pub(crate) done: i64,
    /// How often the next message has failed.
    pub(crate) failures: u32,
    /// No node sends before this: another is at it, or the receiver needs time.
    pub(crate) not_before: Timestamp,
    pub(crate) paused: bool,
    pub(crate) last_error: Option<String>,
    pub(crate) last_delivered_at: Option<Timestamp>,
}

pub(crate) async fn all(connection: &mut Connection) -> Result<Vec<WebhookRow>> {
    let decode = |row: &AnyRow| {
        Ok(WebhookRow {
            id: row.try_get("id")?,
            url: row.try_get("url")?,
            secret: row.try_get("secret")?,
            settings: row.json("settings")?,
            done: row.try_get("done")?,
            failures: row.revision("failures")?,
            not_before: row.time("not_before")?,
            paused: row.flag("paused")?,
            last_error: row.try_get("last_error")?,
            last_delivered_at: row.optional("last_delivered_at", Columns::time)?,
        })
    };
    sqlx::query("SELECT * FROM webhooks ORDER BY id").fetch_all(connection).await?.iter().map(decode).collect()
}

pub(crate) async fn insert(tx: &mut WriteTx, _: &IsAdmin, new: &WebhookRow) -> Result<()> {
    let insert = sqlx::query("INSERT INTO webhooks VALUES ($1, $2, $3, $4, $5, 0, 0, 0, NULL, NULL)").bind(new.id);
    let insert = insert.bind(&new.url).bind(&new.secret).bind(to_json(&new.settings)).bind(new.done);
    insert.execute(tx.connection()).await?;
    Ok(())
}

/// A delivery in progress keeps its turn.
pub(crate) async fn retry_now(tx: &mut WriteTx, _: &IsAdmin, id: i64) -> Result<()> {
    let sql = "UPDATE webhooks SET paused = 0, failures = 0, not_before = 0 WHERE id = $1 AND failures > 0";
    sqlx::query(sql).bind(id).execute(tx.connection()).await?;
    Ok(())
}

pub(crate) async fn delete(tx: &mut WriteTx, _: &IsAdmin, id: i64) -> Result<()> {
    sqlx::query("DELETE FROM webhooks WHERE id = $1").bind(id).execute(tx.connection()).await?;
    Ok(())
}

/// Saves the progress, unless another node has made any since `before` was read.
pub(crate) async fn advance(store: &Store, before: &WebhookRow, after: &WebhookRow) -> Result<bool> {
    let sql = "UPDATE webhooks SET done = $1, failures = $2, not_before = $3, paused = $4, last_error = $5,
               last_delivered_at = $6 WHERE id = $7 AND done = $8 AND not_before = $9";
    let update = (sqlx::query(sql).bind(after.done).bind(i64::from(after.failures)))
        .bind(after.not_before.as_millisecond())
        .bind(i64::from(after.paused))
        .bind(after.last_error.clone())
        .bind(after.last_delivered_at.map(Timestamp::as_millisecond));
    let update = update.bind(before.id).bind(before.done).bind(before.not_before.as_millisecond());
    Ok(update.execute(&store.writer()).await?.rows_affected() > 0)
}

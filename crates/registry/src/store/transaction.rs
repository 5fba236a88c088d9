//! The only transaction through which the registry can be changed.

use jiff::Timestamp;
use skillyard_api as api;
use skillyard_format::Digest;
use sqlx::{Any, Row, Transaction};

use super::{
    Connection, Store,
    events::link,
    rows::{Columns, for_rows, to_json},
};
use crate::{
    Actor, Result,
    actor::Retry,
    event::{Event, Subject},
};

/// Holds the log's lock, on every node. Dropping it undoes everything.
pub(crate) struct WriteTx {
    tx: Transaction<'static, Any>,
    pub(crate) last_event: i64,
    pub(crate) last_hash: Digest,
    notify: Option<&'static str>,
    pub(crate) now: Timestamp,
}

impl WriteTx {
    pub(crate) async fn begin(store: &Store, clock: impl Fn() -> Timestamp) -> Result<Self> {
        let mut tx = store.begin_write().await?;
        let head =
            sqlx::query("UPDATE log_head SET number = number RETURNING number, hash").fetch_one(&mut *tx).await?;
        // The log keeps milliseconds, and replaying it must give the same times.
        let now = Timestamp::from_millisecond(clock().as_millisecond()).unwrap_or_default();
        Ok(Self {
            tx,
            last_event: head.try_get("number")?,
            last_hash: head.parsed("hash")?,
            notify: store.engine.notify,
            now,
        })
    }

    pub(crate) fn connection(&mut self) -> &mut Connection {
        &mut self.tx
    }

    /// Commits the change with its record. Without an event there was no change, and nothing is kept.
    pub(crate) async fn commit_with(mut self, actor: &Actor, events: Vec<(Subject, Event)>) -> Result<()> {
        if events.is_empty() {
            return Ok(self.tx.rollback().await?);
        }
        let mut rows = Vec::new();
        for (Subject(table, subject_id), event) in events {
            let mut row = api::Event {
                number: self.last_event + 1,
                at: self.now,
                actor: actor.user.to_string(),
                entrance: actor.entrance.as_str().into(),
                client: actor.client.clone(),
                client_verified: actor.client_verified,
                subject: table.as_str().into(),
                subject_id,
                body: to_json(&event),
                hash: self.last_hash,
            };
            row.hash = link(self.last_hash, &row);
            (self.last_event, self.last_hash) = (row.number, row.hash);
            rows.push(row);
        }
        for_rows(&mut self.tx, "INSERT INTO events VALUES ROWS", 10, &rows, |sql, row| {
            let sql = sql.bind(row.number).bind(row.at.as_millisecond()).bind(&row.actor).bind(&row.entrance);
            let sql = sql.bind(&row.client).bind(i64::from(row.client_verified)).bind(&row.subject);
            sql.bind(row.subject_id).bind(&row.body).bind(row.hash.to_string())
        })
        .await?;
        let advance = sqlx::query("UPDATE log_head SET number = $1, hash = $2");
        advance.bind(self.last_event).bind(self.last_hash.to_string()).execute(&mut *self.tx).await?;
        if let Some(retry) = actor.retry() {
            note_request(&mut self.tx, retry, self.last_event, self.now).await?;
        }
        if let Some(notify) = self.notify {
            sqlx::raw_sql(notify).execute(&mut *self.tx).await?;
        }
        Ok(self.tx.commit().await?)
    }

    /// The event with which another attempt at this request has been carried out.
    pub(crate) async fn applied_as(&mut self, Retry { key, attempt }: Retry) -> Result<Option<i64>> {
        let select = sqlx::query_scalar("SELECT event FROM requests WHERE digest = $1 AND attempt <> $2");
        Ok(select.bind(key.to_string()).bind(attempt).fetch_optional(&mut *self.tx).await?)
    }
}

/// Whether it is the first attempt to be noted.
pub(super) async fn note_request(
    connection: &mut Connection,
    retry: Retry,
    event: i64,
    now: Timestamp,
) -> Result<bool> {
    let insert = sqlx::query("INSERT INTO requests VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING");
    let insert = insert.bind(retry.key.to_string()).bind(retry.attempt).bind(event).bind(now.as_millisecond());
    Ok(insert.execute(connection).await?.rows_affected() > 0)
}

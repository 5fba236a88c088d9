//! The hash-chained log, and the only transaction through which anything else can be changed.

use jiff::Timestamp;
use skillyard_api as api;
use skillyard_format::Digest;
use sqlx::{Any, Row, Transaction};

use super::{
    Connection, Store,
    rows::{Columns, for_rows, to_json},
};
use crate::{
    Actor, Result,
    event::{Event, Subject},
};

/// Holds the log's lock, on every node. Dropping it undoes everything.
pub(crate) struct WriteTx {
    tx: Transaction<'static, Any>,
    pub(crate) last_event: i64,
    last_hash: Digest,
    pub(crate) now: Timestamp,
}

impl WriteTx {
    pub(crate) async fn begin(store: &Store, clock: impl Fn() -> Timestamp) -> Result<Self> {
        let mut tx = store.begin_write().await?;
        let head =
            sqlx::query("UPDATE log_head SET number = number RETURNING number, hash").fetch_one(&mut *tx).await?;
        Ok(Self { tx, last_event: head.try_get("number")?, last_hash: head.parsed("hash")?, now: clock() })
    }

    pub(crate) fn connection(&mut self) -> &mut Connection {
        &mut self.tx
    }

    /// Commits the change with its record. Without an event there was no change, and nothing is kept.
    pub(crate) async fn commit_with(mut self, actor: &Actor, events: Vec<(Subject, Event)>) -> Result<()> {
        if events.is_empty() {
            return Ok(self.tx.rollback().await?);
        }
        let (at, name, entrance) = (self.now.as_millisecond(), actor.user.as_str(), actor.entrance.as_str());
        let mut rows = Vec::new();
        for (subject, event) in events {
            let (number, (subject, id), body) = (self.last_event + 1, subject.columns(), to_json(&event));
            let hash = Digest::of(to_json(&(self.last_hash, number, at, name, entrance, subject, id, &body)));
            rows.push((number, subject, id, body, hash.to_string()));
            (self.last_event, self.last_hash) = (number, hash);
        }
        for_rows(&mut self.tx, "INSERT INTO events VALUES ROWS", 8, &rows, |sql, (number, subject, id, body, hash)| {
            sql.bind(number).bind(at).bind(name).bind(entrance).bind(subject).bind(id).bind(body).bind(hash)
        })
        .await?;
        let advance = sqlx::query("UPDATE log_head SET number = $1, hash = $2");
        advance.bind(self.last_event).bind(self.last_hash.to_string()).execute(&mut *self.tx).await?;
        Ok(self.tx.commit().await?)
    }
}

pub(crate) async fn last_number(connection: &mut Connection) -> Result<i64> {
    Ok(sqlx::query_scalar("SELECT number FROM log_head").fetch_one(connection).await?)
}

/// What the events after `number` are about.
pub(crate) async fn subjects_after(connection: &mut Connection, number: i64) -> Result<Vec<Subject>> {
    let sql = "SELECT DISTINCT subject, subject_id FROM events WHERE number > $1";
    let rows: Vec<(String, i64)> = sqlx::query_as(sql).bind(number).fetch_all(connection).await?;
    rows.iter().map(|(kind, id)| Subject::from_columns(kind, *id)).collect()
}

pub(crate) async fn page(connection: &mut Connection, after: i64) -> Result<Vec<api::Event>> {
    let sql = "SELECT * FROM events WHERE number > $1 ORDER BY number LIMIT 1000";
    let event = |row: &sqlx::any::AnyRow| {
        Ok(api::Event {
            number: row.try_get("number")?,
            at: row.time("at")?,
            actor: row.try_get("actor")?,
            entrance: row.try_get("entrance")?,
            subject: row.try_get("subject")?,
            subject_id: row.try_get("subject_id")?,
            body: row.try_get("body")?,
            hash: row.parsed("hash")?,
        })
    };
    sqlx::query(sql).bind(after).fetch_all(connection).await?.iter().map(event).collect()
}

/// Whether anything has come in through another entrance than this one.
pub(crate) async fn any_other_than(connection: &mut Connection, entrance: &str) -> Result<bool> {
    let sql = "SELECT number FROM events WHERE entrance <> $1 LIMIT 1";
    Ok(sqlx::query(sql).bind(entrance).fetch_optional(connection).await?.is_some())
}

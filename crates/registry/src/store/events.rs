//! The hash-chained log.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use skillyard_api as api;
use skillyard_format::Digest;
use sqlx::{AssertSqlSafe, Row, any::AnyRow};

use super::{
    Connection, WriteTx,
    rows::{Columns, to_json},
};
use crate::{
    Entrance, Result,
    event::{Subject, Table},
};

/// The hash that the event has if it follows `previous`.
pub(crate) fn link(previous: Digest, event: &api::Event) -> Digest {
    let api::Event { number, at, actor, entrance, client, client_verified, subject, subject_id, body, .. } = event;
    let at = at.as_millisecond();
    Digest::of(to_json(&(previous, number, at, actor, entrance, client, client_verified, subject, subject_id, body)))
}

/// The number and the hash of the last event.
pub(crate) async fn head(connection: &mut Connection) -> Result<(i64, Option<Digest>)> {
    let row = sqlx::query("SELECT number, hash FROM log_head").fetch_optional(connection).await?;
    // Without a head nothing can be written, but the server must start for `audit verify` to say so.
    Ok(row.map(|row| (row.try_get("number").unwrap_or(0), row.parsed("hash").ok())).unwrap_or_default())
}

pub(crate) async fn hash_of(connection: &mut Connection, number: i64) -> Result<Option<Digest>> {
    let row = sqlx::query("SELECT hash FROM events WHERE number = $1").bind(number).fetch_optional(connection).await?;
    Ok(row.and_then(|row| row.parsed("hash").ok()))
}

/// For things that can be deleted. The log remembers every id that was given out.
pub(crate) async fn next_id(tx: &mut WriteTx, table: Table) -> Result<i64> {
    let sql = "SELECT COALESCE(MAX(subject_id), 0) + 1 FROM events WHERE subject = $1";
    Ok(sqlx::query_scalar(sql).bind(table.as_str()).fetch_one(tx.connection()).await?)
}

/// What the events after `number` are about, as far as the catalog holds it.
pub(crate) async fn subjects_after(connection: &mut Connection, number: i64) -> Result<Vec<Subject>> {
    let sql = "SELECT subject, subject_id FROM events WHERE number > $1";
    let rows: Vec<(String, i64)> = sqlx::query_as(sql).bind(number).fetch_all(connection).await?;
    let table = |name: &str| Table::IN_CATALOG.into_iter().find(|table| table.as_str() == name);
    Ok(rows.iter().filter_map(|(name, id)| Some(Subject(table(name)?, *id))).collect())
}

fn decode(row: &AnyRow) -> Result<api::Event> {
    Ok(api::Event {
        number: row.try_get("number")?,
        at: row.time("at")?,
        actor: row.try_get("actor")?,
        entrance: row.try_get("entrance")?,
        client: row.try_get("client")?,
        client_verified: row.flag("client_verified")?,
        subject: row.try_get("subject")?,
        subject_id: row.try_get("subject_id")?,
        body: row.try_get("body")?,
        hash: row.parsed("hash")?,
    })
}

/// The next events that fit, each decoded by itself. `skill` stands for the query's.
pub(crate) async fn page(
    connection: &mut Connection,
    query: &api::EventQuery,
    skill: Option<i64>,
    limit: i64,
) -> Result<Vec<Result<api::Event>>> {
    // In a JSON string a quote is escaped, so nobody's text can pass for one of these members.
    const FITTING: &str = r#"SELECT * FROM events WHERE number > $1 AND number < $9
        AND ($3 = '' OR substr(body, 1, length($3) + 10) = '{"kind":"' || $3 || '"')
        AND ($4 = '' OR body LIKE '%"collection":"' || $4 || '"%' OR body LIKE '%"skill":"' || $4 || '/%'
             OR body LIKE '%"from":"' || $4 || '/%')
        AND ($6 = 0 OR at >= $6) AND ($7 = 0 OR at < $7)"#;
    // These two have an index, which an OR would keep from being used.
    let by_actor = if query.actor.is_some() { "actor = $2" } else { "$2 = ''" };
    let by_skill = skill.map_or("$5 = 0", |_| "subject_id = $5 AND subject IN ('skill', 'release', 'review', 'eval')");
    let fitting = format!("{FITTING} AND {by_actor} AND {by_skill}");
    let (sql, limit) = match query.last {
        None => (format!("{fitting} ORDER BY number LIMIT $8"), limit),
        Some(last) => (
            format!("SELECT * FROM ({fitting} ORDER BY number DESC LIMIT $8) newest ORDER BY number"),
            limit.min(last.into()),
        ),
    };
    let time = |at: Option<Timestamp>| at.map_or(0, |at| at.as_millisecond().max(1));
    let select = (sqlx::query(AssertSqlSafe(sql)).bind(query.after))
        .bind(query.actor.as_ref().map_or("", |actor| actor.as_str()))
        .bind(query.kind.as_deref().unwrap_or_default())
        .bind(query.collection.as_ref().map_or("", |collection| collection.as_str()));
    let select = select
        .bind(skill.unwrap_or(0))
        .bind(time(query.since))
        .bind(time(query.until))
        .bind(limit)
        .bind(query.before.unwrap_or(i64::MAX));
    Ok(select.fetch_all(connection).await?.iter().map(decode).collect())
}

/// An event with its body read.
pub(crate) struct Logged<T> {
    pub(crate) by: api::Attribution,
    pub(crate) is_ai: bool,
    pub(crate) at: Timestamp,
    pub(crate) body: T,
}

/// Every event about one thing, oldest first.
pub(crate) async fn about<T: DeserializeOwned>(
    connection: &mut Connection,
    Subject(table, id): Subject,
) -> Result<Vec<Logged<T>>> {
    let sql = "SELECT actor, client, client_verified, entrance, at, body FROM events
               WHERE subject = $1 AND subject_id = $2 ORDER BY number";
    let decode = |row: &AnyRow| {
        let is_ai = row.try_get::<&str, _>("entrance")? == Entrance::Ai.as_str();
        Ok(Logged { by: row.attribution("actor")?, is_ai, at: row.time("at")?, body: row.json("body")? })
    };
    sqlx::query(sql).bind(table.as_str()).bind(id).fetch_all(connection).await?.iter().map(decode).collect()
}

/// Which of the table's rows in this range have any event.
pub(crate) async fn subjects(
    connection: &mut Connection,
    table: Table,
    (first, last): super::IdRange,
) -> Result<Vec<i64>> {
    let sql = "SELECT DISTINCT subject_id FROM events WHERE subject = $1 AND subject_id BETWEEN $2 AND $3 ORDER BY 1";
    Ok(sqlx::query_scalar(sql).bind(table.as_str()).bind(first).bind(last).fetch_all(connection).await?)
}

/// Whether anything has come in through another entrance than this one.
pub(crate) async fn any_other_than(connection: &mut Connection, entrance: &str) -> Result<bool> {
    let sql = "SELECT number FROM events WHERE entrance <> $1 LIMIT 1";
    Ok(sqlx::query(sql).bind(entrance).fetch_optional(connection).await?.is_some())
}

/// The time of the last event about one thing, in milliseconds, or 0.
pub(crate) async fn last_time(connection: &mut Connection, Subject(table, id): Subject) -> Result<i64> {
    let select = sqlx::query_scalar("SELECT COALESCE(MAX(at), 0) FROM events WHERE subject = $1 AND subject_id = $2");
    Ok(select.bind(table.as_str()).bind(id).fetch_one(connection).await?)
}

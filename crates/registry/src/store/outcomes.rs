use jiff::{SignedDuration, Timestamp};
use skillyard_api::{NewOutcome, OutcomeKind, OutcomeNote};
use sqlx::{Row, any::AnyRow};

use super::{
    Connection, Store,
    rows::Columns,
    transaction::{WriteTx, note_request},
};
use crate::{Error, Result, actor::Retry};

/// Of one person, within 24 hours.
const MOST_REPORTS: i64 = 2000;

/// Like a count, a report commits without an event. A second attempt at one adds nothing.
pub(crate) async fn add(
    store: &Store,
    (skill, revision): (i64, u32),
    (user, retry): (i64, Option<Retry>),
    now: Timestamp,
    new: &NewOutcome,
) -> Result<()> {
    let (mut tx, since) = (store.begin_write().await?, (now - SignedDuration::from_hours(24)).as_millisecond());
    if let Some(retry) = retry
        && !note_request(&mut tx, retry, 0, now).await?
    {
        return Ok(());
    }
    let count = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM outcomes WHERE user_id = $1 AND at > $2");
    if count.bind(user).bind(since).fetch_one(&mut *tx).await? >= MOST_REPORTS {
        return Err(Error::TooMany("reports in one day"));
    }
    let insert = sqlx::query("INSERT INTO outcomes VALUES ($1, $2, $3, $4, $5, $6, $7)");
    let insert = insert.bind(skill).bind(i64::from(revision)).bind(now.as_millisecond()).bind(user);
    insert.bind(new.outcome.as_str()).bind(i64::from(new.approvals_asked)).bind(&new.note).execute(&mut *tx).await?;
    Ok(tx.commit().await?)
}

/// A revision, an outcome, how often it was reported, and the approvals that were asked for.
pub(crate) async fn sums(
    connection: &mut Connection,
    skill: i64,
    since: Timestamp,
) -> Result<Vec<(u32, OutcomeKind, i64, i64)>> {
    let sql = "SELECT revision, outcome, COUNT(*), CAST(SUM(approvals_asked) AS BIGINT) FROM outcomes
               WHERE skill_id = $1 AND at >= $2 GROUP BY 1, 2";
    let decode =
        |row: &AnyRow| Ok((row.revision("revision")?, row.parsed("outcome")?, row.try_get(2)?, row.try_get(3)?));
    sqlx::query(sql).bind(skill).bind(since.as_millisecond()).fetch_all(connection).await?.iter().map(decode).collect()
}

pub(crate) async fn notes(connection: &mut Connection, skill: i64, since: Timestamp) -> Result<Vec<OutcomeNote>> {
    let sql = "SELECT * FROM outcomes WHERE skill_id = $1 AND at >= $2 AND note <> '' ORDER BY at DESC LIMIT 50";
    let decode = |row: &AnyRow| {
        let (revision, outcome) = (row.revision("revision")?, row.parsed("outcome")?);
        Ok(OutcomeNote { revision, outcome, at: row.time("at")?, note: row.try_get("note")? })
    };
    sqlx::query(sql).bind(skill).bind(since.as_millisecond()).fetch_all(connection).await?.iter().map(decode).collect()
}

/// A note may quote a file that is being redacted.
pub(crate) async fn forget_notes(tx: &mut WriteTx, skill: i64) -> Result<()> {
    sqlx::query("UPDATE outcomes SET note = '' WHERE skill_id = $1 AND note <> ''")
        .bind(skill)
        .execute(tx.connection())
        .await?;
    Ok(())
}

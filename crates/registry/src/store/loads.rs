use std::collections::{BTreeMap, BTreeSet, HashMap};

use sqlx::{AssertSqlSafe, Row};

use super::{Connection, Store, rows::for_rows};
use crate::{Result, loads::Load};

/// Distinct searches. Further ones are dropped.
const MISSES_PER_DAY: i64 = 10_000;

/// Counts are not changes to the registry, so they commit without an event.
pub(crate) async fn add(store: &Store, day: i64, loads: &[(Load, u64)], misses: &[(String, u64)]) -> Result<()> {
    let (mut counts, mut loaders) = (BTreeMap::<_, i64>::new(), BTreeSet::new());
    for (load, count) in loads {
        let (revision, profile) = (i64::from(load.revision), load.profile.as_ref().map_or("", |it| it.as_str()));
        *counts.entry((load.skill, revision, profile, &*load.client)).or_default() += *count as i64;
        loaders.extend((load.user != 0).then_some((load.skill, revision, load.user)));
    }
    let mut tx = store.begin_write().await?;
    let sql = "INSERT INTO loads VALUES ROWS
               ON CONFLICT (skill_id, day, revision, profile, client) DO UPDATE SET count = loads.count + excluded.count";
    for_rows(&mut tx, sql, 6, &Vec::from_iter(counts), |sql, &((skill, revision, profile, client), count)| {
        sql.bind(skill).bind(day).bind(revision).bind(profile).bind(client).bind(count)
    })
    .await?;
    let sql = "INSERT INTO loaders VALUES ROWS
               ON CONFLICT (skill_id, revision, user_id) DO UPDATE SET day = excluded.day WHERE loaders.day < excluded.day";
    for_rows(&mut tx, sql, 4, &Vec::from_iter(loaders), |sql, &(skill, revision, user)| {
        sql.bind(skill).bind(revision).bind(user).bind(day)
    })
    .await?;
    let so_far = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM missed_searches WHERE day = $1").bind(day);
    if !misses.is_empty() && so_far.fetch_one(&mut *tx).await? < MISSES_PER_DAY {
        let sql = "INSERT INTO missed_searches VALUES ROWS
                   ON CONFLICT (day, query) DO UPDATE SET count = missed_searches.count + excluded.count";
        for_rows(&mut tx, sql, 3, misses, |sql, (query, count)| sql.bind(day).bind(query).bind(*count as i64)).await?;
    }
    Ok(tx.commit().await?)
}

/// One skill's loads from a day on, summed by one of the columns.
pub(crate) async fn by<K>(
    connection: &mut Connection,
    column: &'static str,
    skill: i64,
    day: i64,
) -> Result<Vec<(K, i64)>>
where
    K: for<'r> sqlx::Decode<'r, sqlx::Any> + sqlx::Type<sqlx::Any> + Send + Unpin,
{
    let sql =
        format!("SELECT {column}, CAST(SUM(count) AS BIGINT) FROM loads WHERE skill_id = $1 AND day >= $2 GROUP BY 1");
    Ok(sqlx::query_as(AssertSqlSafe(sql)).bind(skill).bind(day).fetch_all(connection).await?)
}

/// Every skill's loads from a day on.
pub(crate) async fn by_skill(connection: &mut Connection, day: i64) -> Result<HashMap<i64, i64>> {
    // As one text, since the driver takes longer over a row than the database does.
    let sql = "SELECT COALESCE(string_agg(skill_id || ':' || total, ' '), '')
               FROM (SELECT skill_id, SUM(count) AS total FROM loads WHERE day >= $1 GROUP BY 1) totals";
    let text: String = sqlx::query_scalar(sql).bind(day).fetch_one(connection).await?;
    let pairs = text.split(' ').filter_map(|pair| pair.split_once(':'));
    Ok(pairs.filter_map(|(skill, total)| skill.parse().ok().zip(total.parse().ok())).collect())
}

/// Each day's loads in these collections, or with `None` in all.
pub(crate) async fn by_day(
    connection: &mut Connection,
    day: i64,
    collections: Option<Vec<i64>>,
) -> Result<Vec<(i64, i64)>> {
    let within = collections.map(|ids| {
        let ids: String = ids.iter().map(|id| format!(", {id}")).collect();
        format!("AND skill_id IN (SELECT id FROM skills WHERE collection_id IN (0{ids}))")
    });
    let sql = format!(
        "SELECT day, CAST(SUM(count) AS BIGINT) FROM loads WHERE day >= $1 {} GROUP BY 1",
        within.unwrap_or_default()
    );
    Ok(sqlx::query_as(AssertSqlSafe(sql)).bind(day).fetch_all(connection).await?)
}

/// A person, a revision, and the last day on which they loaded it.
pub(crate) async fn loaders(connection: &mut Connection, skill: i64, day: i64) -> Result<Vec<(String, i64, i64)>> {
    let sql = "SELECT u.name, l.revision, l.day FROM loaders l JOIN users u ON u.id = l.user_id
               WHERE l.skill_id = $1 AND l.day >= $2 ORDER BY l.revision DESC, l.day DESC, u.name";
    Ok(sqlx::query_as(sql).bind(skill).bind(day).fetch_all(connection).await?)
}

pub(crate) async fn most_missed(connection: &mut Connection, day: i64) -> Result<Vec<(String, i64)>> {
    let sql = "SELECT query, CAST(SUM(count) AS BIGINT) FROM missed_searches WHERE day >= $1
               GROUP BY 1 ORDER BY 2 DESC, MAX(day) DESC, 1 LIMIT 50";
    Ok(sqlx::query_as(sql).bind(day).fetch_all(connection).await?)
}

pub(crate) async fn total(connection: &mut Connection, skill: i64) -> Result<u64> {
    let sql = "SELECT CAST(COALESCE(SUM(count), 0) AS BIGINT) FROM loads WHERE skill_id = $1";
    Ok(sqlx::query_scalar::<_, i64>(sql).bind(skill).fetch_one(connection).await?.unsigned_abs())
}

/// By tool name, for those of the collection's skills that were loaded on or after the day.
pub(crate) async fn since(
    connection: &mut Connection,
    collection: i64,
    tools: &[String],
    day: i64,
) -> Result<Vec<(String, i64)>> {
    let sql = "SELECT s.tool_name, CAST(SUM(l.count) AS BIGINT) FROM (VALUES ROWS) wanted
               JOIN skills s ON s.tool_name = wanted.column1 AND s.collection_id = wanted.column2
               JOIN loads l ON l.skill_id = s.id AND l.day >= wanted.column3 GROUP BY s.tool_name";
    let rows = for_rows(connection, sql, 3, tools, |sql, tool| sql.bind(tool).bind(collection).bind(day)).await?;
    rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
}

pub(crate) async fn any(connection: &mut Connection) -> Result<bool> {
    Ok(sqlx::query("SELECT day FROM loads LIMIT 1").fetch_optional(connection).await?.is_some())
}

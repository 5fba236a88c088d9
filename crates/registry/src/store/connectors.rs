//! Connectors, and the counts of calls through them.

use skillyard_format::{Label, UserName};
use sqlx::Row;

use super::{
    Connection, IdRange, Store, WriteTx,
    rows::{Columns, for_rows, to_json, unless_damaged},
};
use crate::{Connector, Result, loads::ToolCall, rights::IsAdmin};

const CALLS_SHOWN: i64 = 200;

/// Each with its profile's id, by label.
pub(super) async fn load(connection: &mut Connection, (first, last): IdRange) -> Result<Vec<(i64, Connector)>> {
    let select = sqlx::query("SELECT * FROM connectors WHERE profile_id BETWEEN $1 AND $2 ORDER BY label");
    let rows = select.bind(first).bind(last).fetch_all(connection).await?;
    Ok(rows
        .iter()
        .filter_map(|row| unless_damaged(|| Ok((row.try_get("profile_id")?, row.json("connector")?))))
        .collect())
}

pub(crate) async fn save(tx: &mut WriteTx, _: &IsAdmin, profile: i64, connector: &Connector) -> Result<()> {
    let sql = "INSERT INTO connectors VALUES ($1, $2, $3) ON CONFLICT (profile_id, label) DO UPDATE SET connector = $3";
    sqlx::query(sql)
        .bind(profile)
        .bind(connector.label.as_str())
        .bind(to_json(connector))
        .execute(tx.connection())
        .await?;
    Ok(())
}

pub(crate) async fn delete(tx: &mut WriteTx, _: &IsAdmin, profile: i64, label: &Label) -> Result<()> {
    let delete = sqlx::query("DELETE FROM connectors WHERE profile_id = $1 AND label = $2");
    delete.bind(profile).bind(label.as_str()).execute(tx.connection()).await?;
    Ok(())
}

pub(crate) async fn add_calls(store: &Store, day: i64, calls: &[(ToolCall, u64)]) -> Result<()> {
    let mut tx = store.begin_write().await?;
    let sql = "INSERT INTO tool_calls VALUES ROWS ON CONFLICT (day, user_id, client, profile, tool, failed)
               DO UPDATE SET count = tool_calls.count + excluded.count";
    for_rows(&mut tx, sql, 7, calls, |sql, (call, count)| {
        let sql = sql.bind(day).bind(call.user).bind(&*call.client).bind(call.profile.as_str()).bind(&call.tool);
        sql.bind(i64::from(call.failed)).bind(*count as i64)
    })
    .await?;
    Ok(tx.commit().await?)
}

/// The day, the person, the client, the profile and the tool, with how many calls there were and how many failed.
pub(crate) type Calls = (i64, UserName, [String; 3], [i64; 2]);

/// The latest, of one person or of all.
pub(crate) async fn calls(connection: &mut Connection, first_day: i64, user: Option<&UserName>) -> Result<Vec<Calls>> {
    let sql = "SELECT day, u.name, client, profile, tool, CAST(SUM(count) AS BIGINT) AS calls,
                      CAST(SUM(count * failed) AS BIGINT) AS failures
               FROM tool_calls JOIN users u ON u.id = user_id WHERE day >= $1 AND ($2 = '' OR u.name = $2)
               GROUP BY day, u.name, client, profile, tool ORDER BY day DESC, calls DESC, u.name, tool LIMIT $3";
    let select = sqlx::query(sql).bind(first_day).bind(user.map_or("", UserName::as_str)).bind(CALLS_SHOWN);
    let decode = |row: &sqlx::any::AnyRow| {
        let texts = [row.try_get("client")?, row.try_get("profile")?, row.try_get("tool")?];
        Ok((row.try_get("day")?, row.parsed("name")?, texts, [row.try_get("calls")?, row.try_get("failures")?]))
    };
    select.fetch_all(connection).await?.iter().map(decode).collect()
}

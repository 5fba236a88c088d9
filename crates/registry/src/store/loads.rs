use super::{Connection, Store, rows::for_rows};
use crate::{Result, loads::Load};

/// Counts are not changes to the registry, so they commit without an event.
pub(crate) async fn add(store: &Store, day: i64, counts: &[(Load, u64)]) -> Result<()> {
    let sql = "INSERT INTO loads VALUES ROWS
               ON CONFLICT (skill_id, revision, day, profile, user_id) DO UPDATE SET count = loads.count + excluded.count";
    let mut tx = store.begin_write().await?;
    for_rows(&mut tx, sql, 6, counts, |sql, (load, count)| {
        let profile = load.profile.as_ref().map_or("", |profile| profile.as_str());
        sql.bind(load.skill).bind(i64::from(load.revision)).bind(day).bind(profile).bind(load.user).bind(*count as i64)
    })
    .await?;
    Ok(tx.commit().await?)
}

pub(crate) async fn total(connection: &mut Connection, skill: i64) -> Result<u64> {
    let sql = "SELECT CAST(COALESCE(SUM(count), 0) AS BIGINT) FROM loads WHERE skill_id = $1";
    Ok(sqlx::query_scalar::<_, i64>(sql).bind(skill).fetch_one(connection).await?.unsigned_abs())
}

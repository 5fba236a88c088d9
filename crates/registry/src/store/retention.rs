//! What is kept only for a while.

use super::Store;
use crate::{
    Result,
    loads::{PERSONAL_DAYS, SECONDS_PER_DAY},
};

/// Removes what says something about a person, and the keys of old requests. The counts stay.
pub(crate) async fn forget(store: &Store, today: i64) -> Result<()> {
    let (mut tx, day, start_of) =
        (store.begin_write().await?, today - PERSONAL_DAYS, |day| day * SECONDS_PER_DAY * 1000);
    for (sql, before) in [
        ("DELETE FROM loaders WHERE day < $1", day),
        ("DELETE FROM tool_calls WHERE day < $1", day),
        ("DELETE FROM requests WHERE at < $1", start_of(today - 1)),
        ("DELETE FROM missed_searches WHERE day < $1", day),
        ("UPDATE outcomes SET user_id = 0, note = '' WHERE user_id > 0 AND at < $1", start_of(day)),
    ] {
        sqlx::query(sql).bind(before).execute(&mut *tx).await?;
    }
    Ok(tx.commit().await?)
}

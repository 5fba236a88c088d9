use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use skillyard_offer::signature::SigningKey;
use sqlx::Row;

use super::{
    Connection, WriteTx,
    rows::{Columns, unless_damaged},
};
use crate::{Error, Result, rights::IsAdmin};

pub(crate) struct KeyRow {
    pub(crate) id: i64,
    pub(crate) key: SigningKey,
    pub(crate) created_at: Timestamp,
}

/// Newest first.
pub(crate) async fn all(connection: &mut Connection) -> Result<Vec<KeyRow>> {
    let rows =
        sqlx::query("SELECT id, seed, created_at FROM signing_keys ORDER BY id DESC").fetch_all(connection).await?;
    let decode = |row: &sqlx::any::AnyRow| {
        let seed = BASE64_STANDARD.decode(row.try_get::<String, _>("seed")?).ok().and_then(|seed| seed.try_into().ok());
        let seed = seed.ok_or_else(|| Error::Corrupt("a signing key cannot be read".into()))?;
        Ok(KeyRow { id: row.try_get("id")?, key: SigningKey::from_seed(&seed), created_at: row.time("created_at")? })
    };
    Ok(rows.iter().filter_map(|row| unless_damaged(|| decode(row))).collect())
}

pub(crate) async fn insert(tx: &mut WriteTx, _: &IsAdmin, id: i64, seed: &[u8; 32]) -> Result<()> {
    let insert =
        sqlx::query("INSERT INTO signing_keys VALUES ($1, $2, $3)").bind(id).bind(BASE64_STANDARD.encode(seed));
    insert.bind(tx.now.as_millisecond()).execute(tx.connection()).await?;
    Ok(())
}

pub(crate) async fn delete(tx: &mut WriteTx, _: &IsAdmin, id: i64) -> Result<()> {
    sqlx::query("DELETE FROM signing_keys WHERE id = $1").bind(id).execute(tx.connection()).await?;
    Ok(())
}

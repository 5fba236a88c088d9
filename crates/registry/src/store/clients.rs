//! OAuth clients that registered themselves. Anyone may, and it grants nothing, so it is kept out of the log.

use jiff::Timestamp;
use sqlx::Row;

use super::{
    Connection, Store, WriteTx,
    rows::{Columns, to_json},
};
use crate::{OAuthClient, Result};

/// Unless `most_unused` wait already. Those from before `unused_since` that nobody allowed are removed first.
pub(crate) async fn insert(
    store: &Store,
    client: &OAuthClient,
    now: Timestamp,
    unused_since: Timestamp,
    most_unused: i64,
) -> Result<bool> {
    let mut tx = store.begin_write().await?;
    sqlx::query("DELETE FROM oauth_clients WHERE allowed = 0 AND created_at <= $1")
        .bind(unused_since.as_millisecond())
        .execute(&mut *tx)
        .await?;
    let unused: i64 =
        sqlx::query_scalar("SELECT COUNT(*) FROM oauth_clients WHERE allowed = 0").fetch_one(&mut *tx).await?;
    if unused < most_unused {
        let insert =
            sqlx::query("INSERT INTO oauth_clients VALUES ($1, $2, $3, $4, $5, 0)").bind(&client.id).bind(&client.name);
        let insert = insert.bind(to_json(&client.redirect_uris)).bind(client.secret_hash.map(String::from));
        insert.bind(now.as_millisecond()).execute(&mut *tx).await?;
    }
    tx.commit().await?;
    Ok(unused < most_unused)
}

pub(crate) async fn get(connection: &mut Connection, id: &str, unused_since: Timestamp) -> Result<Option<OAuthClient>> {
    let select = sqlx::query("SELECT * FROM oauth_clients WHERE id = $1 AND (allowed = 1 OR created_at > $2)");
    let Some(row) = select.bind(id).bind(unused_since.as_millisecond()).fetch_optional(connection).await? else {
        return Ok(None);
    };
    let (name, redirect_uris) = (row.try_get("name")?, row.json("redirect_uris")?);
    Ok(Some(OAuthClient {
        id: id.to_owned(),
        name,
        redirect_uris,
        secret_hash: row.optional("secret_hash", Columns::parsed)?,
    }))
}

pub(crate) async fn mark_allowed(tx: &mut WriteTx, id: &str) -> Result<()> {
    sqlx::query("UPDATE oauth_clients SET allowed = 1 WHERE id = $1").bind(id).execute(tx.connection()).await?;
    Ok(())
}

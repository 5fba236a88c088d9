//! Users, grants and tokens.

use std::collections::BTreeMap;

use skillyard_api::{self as api, Right};
use skillyard_format::{Digest, UserName};
use sqlx::Row;

use super::{
    Connection, IdRange,
    events::WriteTx,
    rows::{Columns, next_id},
};
use crate::{
    Result,
    catalog::User,
    rights::{IsAdmin, MayManageTokens},
};

pub(crate) async fn users(connection: &mut Connection, (first, last): IdRange) -> Result<Vec<User>> {
    let sql = "SELECT u.id, u.name, u.admin, u.disabled, c.name AS collection, g.granted FROM users u
               LEFT JOIN grants g ON g.user_id = u.id LEFT JOIN collections c ON c.id = g.collection_id
               WHERE u.id BETWEEN $1 AND $2";
    let mut users = BTreeMap::new();
    for row in sqlx::query(sql).bind(first).bind(last).fetch_all(connection).await? {
        let (id, name) = (row.try_get("id")?, row.parsed("name")?);
        let user =
            User { id, name, admin: row.flag("admin")?, disabled: row.flag("disabled")?, grants: BTreeMap::new() };
        let user = users.entry(id).or_insert(user);
        if row.try_get::<Option<&str>, _>("granted")?.is_some() {
            user.grants.entry(row.parsed("collection")?).or_default().insert(row.parsed("granted")?);
        }
    }
    Ok(users.into_values().collect())
}

pub(crate) async fn insert_user(tx: &mut WriteTx, _: &IsAdmin, name: &UserName, admin: bool) -> Result<i64> {
    let id = next_id(tx.connection(), "users").await?;
    let insert = sqlx::query("INSERT INTO users VALUES ($1, $2, $3, 0)");
    insert.bind(id).bind(name.as_str()).bind(i64::from(admin)).execute(tx.connection()).await?;
    Ok(id)
}

pub(crate) async fn set_disabled(tx: &mut WriteTx, _: &IsAdmin, user: i64, disabled: bool) -> Result<()> {
    let update = sqlx::query("UPDATE users SET disabled = $1 WHERE id = $2");
    update.bind(i64::from(disabled)).bind(user).execute(tx.connection()).await?;
    Ok(())
}

/// Says whether anything changed.
pub(crate) async fn set_grant(
    tx: &mut WriteTx,
    _: &IsAdmin,
    (user, collection, right): (i64, i64, Right),
    held: bool,
) -> Result<bool> {
    let sql = match held {
        true => "INSERT INTO grants VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        false => "DELETE FROM grants WHERE user_id = $1 AND collection_id = $2 AND granted = $3",
    };
    Ok(sqlx::query(sql)
        .bind(user)
        .bind(collection)
        .bind(right.as_str())
        .execute(tx.connection())
        .await?
        .rows_affected()
        > 0)
}

/// Each token's hash with the token, or with `None` if it is revoked.
pub(crate) async fn tokens(
    connection: &mut Connection,
    (first, last): IdRange,
) -> Result<Vec<(Digest, Option<api::Token>)>> {
    let sql =
        "SELECT t.*, u.name AS user_name FROM tokens t JOIN users u ON u.id = t.user_id WHERE t.id BETWEEN $1 AND $2";
    let token = |row: &sqlx::any::AnyRow| {
        let (id, user, name) = (row.try_get("id")?, row.parsed("user_name")?, row.try_get("name")?);
        let token = api::Token { id, user, name, created_at: row.time("created_at")? };
        Ok((row.parsed("secret_hash")?, (!row.flag("revoked")?).then_some(token)))
    };
    sqlx::query(sql).bind(first).bind(last).fetch_all(connection).await?.iter().map(token).collect()
}

pub(crate) async fn insert_token(tx: &mut WriteTx, owner: &MayManageTokens, name: &str, hash: Digest) -> Result<i64> {
    let id = next_id(tx.connection(), "tokens").await?;
    let insert = sqlx::query("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, 0)").bind(id).bind(owner.user_id());
    insert.bind(name).bind(hash.to_string()).bind(tx.now.as_millisecond()).execute(tx.connection()).await?;
    Ok(id)
}

pub(crate) async fn revoke_token(tx: &mut WriteTx, owner: &MayManageTokens, id: i64) -> Result<()> {
    let update = sqlx::query("UPDATE tokens SET revoked = 1 WHERE id = $1 AND user_id = $2");
    update.bind(id).bind(owner.user_id()).execute(tx.connection()).await?;
    Ok(())
}

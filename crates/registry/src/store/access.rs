//! Users, groups and grants.

use std::collections::BTreeMap;

use skillyard_api::{Right, UserKind};
use skillyard_format::UserName;
use sqlx::Row;

use super::{
    Connection, IdRange, WriteTx,
    rows::{Columns, next_id, unless_damaged},
};
use crate::{
    Result,
    catalog::User,
    rights::{IsAdmin, MayManageAccount},
};

pub(crate) async fn users(connection: &mut Connection, (first, last): IdRange) -> Result<Vec<User>> {
    let select = |sql: &'static str| sqlx::query(sql).bind(first).bind(last);
    let mut users = BTreeMap::new();
    for row in select("SELECT * FROM users WHERE id BETWEEN $1 AND $2").fetch_all(&mut *connection).await? {
        let user = unless_damaged(|| {
            Ok(User {
                id: row.try_get("id")?,
                name: row.parsed("name")?,
                kind: row.parsed("kind")?,
                admin: row.flag("admin")?,
                disabled: row.flag("disabled")?,
                password_hash: row.try_get("password_hash")?,
                provider_id: row.try_get("provider_id")?,
                grants: BTreeMap::new(),
                group_names: Default::default(),
                groups: Vec::new(),
            })
        });
        users.extend(user.map(|user| (user.id, user)));
    }
    let grants = "SELECT g.user_id, c.name, g.granted FROM grants g JOIN collections c ON c.id = g.collection_id
                  WHERE g.user_id BETWEEN $1 AND $2";
    for row in select(grants).fetch_all(&mut *connection).await? {
        if let Some(user) = users.get_mut(&row.try_get("user_id")?) {
            let grant = unless_damaged(|| Ok((row.parsed("name")?, row.parsed("granted")?)));
            if let Some((collection, right)) = grant {
                user.grants.entry(collection).or_default().insert(right);
            }
        }
    }
    let groups = "SELECT m.user_id, g.name FROM group_members m JOIN users g ON g.id = m.group_id
                  WHERE m.user_id BETWEEN $1 AND $2";
    for row in select(groups).fetch_all(connection).await? {
        if let Some(user) = users.get_mut(&row.try_get("user_id")?) {
            user.group_names.extend(unless_damaged(|| row.parsed("name")));
        }
    }
    Ok(users.into_values().collect())
}

pub(crate) async fn insert_user(
    tx: &mut WriteTx,
    _: &IsAdmin,
    name: &UserName,
    kind: UserKind,
    admin: bool,
) -> Result<i64> {
    let id = next_id(tx.connection(), "users").await?;
    let insert = sqlx::query("INSERT INTO users (id, name, kind, admin, disabled) VALUES ($1, $2, $3, $4, 0)");
    insert.bind(id).bind(name.as_str()).bind(kind.as_str()).bind(i64::from(admin)).execute(tx.connection()).await?;
    Ok(id)
}

pub(crate) async fn set_standing(tx: &mut WriteTx, _: &IsAdmin, user: i64, admin: bool, disabled: bool) -> Result<()> {
    let update = sqlx::query("UPDATE users SET admin = $1, disabled = $2 WHERE id = $3");
    update.bind(i64::from(admin)).bind(i64::from(disabled)).bind(user).execute(tx.connection()).await?;
    Ok(())
}

/// A password would let someone in whom the provider has since locked out, so it goes.
pub(crate) async fn set_provider_id(tx: &mut WriteTx, _: &IsAdmin, user: i64, provider_id: &str) -> Result<()> {
    let update = sqlx::query("UPDATE users SET provider_id = $1, password_hash = NULL WHERE id = $2");
    update.bind(provider_id).bind(user).execute(tx.connection()).await?;
    Ok(())
}

pub(crate) async fn set_password_hash(tx: &mut WriteTx, account: &MayManageAccount, hash: &str) -> Result<()> {
    let update = sqlx::query("UPDATE users SET password_hash = $1 WHERE id = $2");
    update.bind(hash).bind(account.user_id()).execute(tx.connection()).await?;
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

/// Says whether anything changed.
pub(crate) async fn set_member(tx: &mut WriteTx, _: &IsAdmin, user: i64, group: i64, is_member: bool) -> Result<bool> {
    let sql = match is_member {
        true => "INSERT INTO group_members VALUES ($1, $2) ON CONFLICT DO NOTHING",
        false => "DELETE FROM group_members WHERE user_id = $1 AND group_id = $2",
    };
    Ok(sqlx::query(sql).bind(user).bind(group).execute(tx.connection()).await?.rows_affected() > 0)
}

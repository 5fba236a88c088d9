//! A token is what a person sees and revokes. Its secrets are what programs show, and are stored as hashes.

use std::collections::BTreeMap;

use jiff::Timestamp;
use skillyard_api as api;
use skillyard_format::{Digest, ProfileName};
use sqlx::{Row, any::AnyRow};

use super::{
    Connection, IdRange, Store, WriteTx,
    rows::{Columns, for_rows, next_id, unless_damaged},
};
use crate::{
    Result,
    rights::{IsAdmin, MayManageAccount},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Shown with each request.
    Access,
    /// The others are each traded, once, for an access secret.
    Refresh,
    Code,
    Link,
}

impl Purpose {
    fn as_str(self) -> &'static str {
        match self {
            Self::Access => "access",
            Self::Refresh => "refresh",
            Self::Code => "code",
            Self::Link => "link",
        }
    }
}

pub(crate) struct Secret {
    pub(crate) token: api::Token,
    pub(crate) client_id: String,
    pub(crate) used_at: Option<Timestamp>,
    /// For a code, what must come with it.
    pub(crate) binding: String,
}

/// A token that is good, with its OAuth client's id, and the hash and the expiry of each access secret.
pub(crate) type Usable = (api::Token, String, Vec<(Digest, Option<Timestamp>)>);

fn decode(row: &AnyRow) -> Result<api::Token> {
    Ok(api::Token {
        id: row.try_get("id")?,
        user: row.parsed("user_name")?,
        kind: row.parsed("kind")?,
        name: row.try_get("name")?,
        profile: row.optional("profile", Columns::parsed)?,
        read_only: row.flag("read_only")?,
        created_at: row.time("created_at")?,
        expires_at: row.optional("expires_at", Columns::time)?,
        last_used_at: row.optional("last_used_at", Columns::time)?,
    })
}

/// Tokens that are not revoked.
macro_rules! select_tokens {
    ($rest:literal) => {
        concat!(
            "SELECT t.*, u.name AS user_name FROM tokens t JOIN users u ON u.id = t.user_id WHERE t.revoked = 0 AND ",
            $rest
        )
    };
}

/// Secrets that are neither revoked nor expired at `$1`, with their tokens.
macro_rules! select_secrets {
    ($rest:literal) => {
        concat!(
            "SELECT t.*, u.name AS user_name, s.hash, s.expires_at AS secret_expires_at, s.used_at, s.binding
             FROM tokens t JOIN users u ON u.id = t.user_id JOIN secrets s ON s.token_id = t.id
             WHERE t.revoked = 0 AND (s.expires_at IS NULL OR s.expires_at > $1) AND ",
            $rest
        )
    };
}

pub(crate) async fn usable(connection: &mut Connection, (first, last): IdRange, now: Timestamp) -> Result<Vec<Usable>> {
    let select = sqlx::query(select_secrets!("s.purpose = 'access' AND t.id BETWEEN $2 AND $3"));
    let mut tokens = BTreeMap::new();
    for row in select.bind(now.as_millisecond()).bind(first).bind(last).fetch_all(connection).await? {
        let Some(token) = unless_damaged(|| decode(&row)) else { continue };
        let (_, _, secrets): &mut Usable =
            tokens.entry(token.id).or_insert((token, row.try_get("client_id")?, Vec::new()));
        secrets.push((row.parsed("hash")?, row.optional("secret_expires_at", Columns::time)?));
    }
    Ok(tokens.into_values().collect())
}

pub(crate) async fn find_secret(
    connection: &mut Connection,
    hash: Digest,
    purpose: Purpose,
    now: Timestamp,
) -> Result<Option<Secret>> {
    let select = sqlx::query(select_secrets!("s.hash = $2 AND s.purpose = $3")).bind(now.as_millisecond());
    let secret = |row: AnyRow| {
        let (client_id, binding) = (row.try_get("client_id")?, row.try_get("binding")?);
        Ok(Secret { token: decode(&row)?, client_id, used_at: row.optional("used_at", Columns::time)?, binding })
    };
    select.bind(hash.to_string()).bind(purpose.as_str()).fetch_optional(connection).await?.map(secret).transpose()
}

/// Those that are neither revoked nor expired, oldest first.
pub(crate) async fn of_user(
    connection: &mut Connection,
    account: &MayManageAccount,
    now: Timestamp,
) -> Result<Vec<api::Token>> {
    let sql = select_tokens!("t.user_id = $1 AND (t.expires_at IS NULL OR t.expires_at > $2) ORDER BY t.id");
    sqlx::query(sql)
        .bind(account.user_id())
        .bind(now.as_millisecond())
        .fetch_all(connection)
        .await?
        .iter()
        .map(decode)
        .collect()
}

/// Everyone's connected clients before the one with this id, newest first.
pub(crate) async fn connections(
    connection: &mut Connection,
    _: &IsAdmin,
    (before, limit): (i64, usize),
    now: Timestamp,
) -> Result<Vec<api::Token>> {
    let sql = select_tokens!("t.client_id <> '' AND t.id < $1 AND t.expires_at > $2 ORDER BY t.id DESC LIMIT $3");
    let select = sqlx::query(sql).bind(before).bind(now.as_millisecond()).bind(limit as i64);
    select.fetch_all(connection).await?.iter().map(decode).collect()
}

pub(crate) async fn get(connection: &mut Connection, id: i64) -> Result<Option<api::Token>> {
    let sql = select_tokens!("t.id = $1");
    sqlx::query(sql).bind(id).fetch_optional(connection).await?.as_ref().map(decode).transpose()
}

pub(crate) async fn narrowed_to(connection: &mut Connection, profile: &ProfileName) -> Result<Vec<api::Token>> {
    let sql = select_tokens!("t.profile = $1");
    sqlx::query(sql).bind(profile.as_str()).fetch_all(connection).await?.iter().map(decode).collect()
}

/// Gives the token its id.
pub(crate) async fn insert(
    tx: &mut WriteTx,
    account: &MayManageAccount,
    token: &mut api::Token,
    client_id: &str,
) -> Result<()> {
    token.id = next_id(tx.connection(), "tokens").await?;
    sqlx::query("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, NULL, 0)")
        .bind(token.id)
        .bind(account.user_id())
        .bind(token.kind.as_str())
        .bind(&token.name)
        .bind(client_id)
        .bind(token.profile.as_ref().map(ToString::to_string))
        .bind(i64::from(token.read_only))
        .bind(token.created_at.as_millisecond())
        .bind(token.expires_at.map(Timestamp::as_millisecond))
        .execute(tx.connection())
        .await?;
    Ok(())
}

pub(crate) async fn insert_secret(
    tx: &mut WriteTx,
    _: &MayManageAccount,
    token: i64,
    (hash, purpose, binding): (Digest, Purpose, &str),
    expires_at: Option<Timestamp>,
) -> Result<()> {
    let insert =
        sqlx::query("INSERT INTO secrets VALUES ($1, $2, $3, $4, $5, NULL)").bind(hash.to_string()).bind(token);
    insert
        .bind(purpose.as_str())
        .bind(binding)
        .bind(expires_at.map(Timestamp::as_millisecond))
        .execute(tx.connection())
        .await?;
    Ok(())
}

/// Marks the code or refresh secret as used, with any twin from a double refresh, so that a connection cannot fork.
///
/// Also lets the token live until `expires_at`, and forgets its expired secrets.
pub(crate) async fn spend(tx: &mut WriteTx, _: &MayManageAccount, token: i64, expires_at: Timestamp) -> Result<()> {
    let now = tx.now.as_millisecond();
    let mark = "UPDATE secrets SET used_at = $1 WHERE token_id = $2 AND purpose <> 'access' AND used_at IS NULL";
    sqlx::query(mark).bind(now).bind(token).execute(tx.connection()).await?;
    sqlx::query("DELETE FROM secrets WHERE token_id = $1 AND expires_at <= $2")
        .bind(token)
        .bind(now)
        .execute(tx.connection())
        .await?;
    sqlx::query("UPDATE tokens SET expires_at = $1 WHERE id = $2")
        .bind(expires_at.as_millisecond())
        .bind(token)
        .execute(tx.connection())
        .await?;
    Ok(())
}

pub(crate) async fn narrow(tx: &mut WriteTx, _: &MayManageAccount, id: i64, profile: &ProfileName) -> Result<()> {
    let update = sqlx::query("UPDATE tokens SET profile = $1 WHERE id = $2");
    update.bind(profile.as_str()).bind(id).execute(tx.connection()).await?;
    Ok(())
}

pub(crate) async fn revoke(tx: &mut WriteTx, account: &MayManageAccount, id: i64) -> Result<()> {
    let update = sqlx::query("UPDATE tokens SET revoked = 1 WHERE id = $1 AND user_id = $2");
    update.bind(id).bind(account.user_id()).execute(tx.connection()).await?;
    Ok(())
}

/// Like load counts, last uses are not changes, and commit without an event.
pub(crate) async fn save_last_uses(store: &Store, uses: &[(i64, i64)]) -> Result<()> {
    let sql = "UPDATE tokens SET last_used_at = used.column2 FROM (VALUES ROWS) used
               WHERE id = used.column1 AND COALESCE(last_used_at, 0) < used.column2";
    let mut tx = store.begin_write().await?;
    for_rows(&mut tx, sql, 2, uses, |sql, (id, at)| sql.bind(id).bind(at)).await?;
    Ok(tx.commit().await?)
}

//! The one way in which stored bytes go.

use skillyard_format::Digest;

use super::{
    Connection, IdRange, Store, WriteTx,
    rows::{Columns, next_id},
};
use crate::{Error, Result, rights::IsAdmin};

/// A row that is no digest names no file. `audit verify` reports it.
pub(crate) async fn load(connection: &mut Connection, (first, last): IdRange) -> Result<Vec<Digest>> {
    let select = sqlx::query("SELECT digest FROM redactions WHERE id BETWEEN $1 AND $2").bind(first).bind(last);
    Ok(select.fetch_all(connection).await?.iter().filter_map(|row| row.parsed("digest").ok()).collect())
}

/// Gives the redaction's id.
pub(crate) async fn remove_file(tx: &mut WriteTx, _: &IsAdmin, digest: Digest) -> Result<i64> {
    let (id, digest) = (next_id(tx.connection(), "redactions").await?, digest.to_string());
    sqlx::query("INSERT INTO redactions VALUES ($1, $2)").bind(id).bind(&digest).execute(tx.connection()).await?;
    for sql in ["DELETE FROM blobs WHERE digest = $1", "DELETE FROM revision_notes WHERE digest = $1"] {
        sqlx::query(sql).bind(&digest).execute(tx.connection()).await?;
    }
    Ok(id)
}

/// Rewrites the database's files, in which deleted rows otherwise stay until their space is needed.
pub(crate) async fn scrub(store: &Store) -> Result<()> {
    let rows = sqlx::raw_sql(store.engine.scrub).fetch_all(&store.writer()).await?;
    // SQLite answers with a row, and not an error, when a reader keeps it from emptying its log.
    if rows.iter().any(|row| !matches!(row.flag("busy"), Ok(false))) {
        return Err(Error::Internal("a long read is holding the write-ahead log".into()));
    }
    Ok(())
}

use skillyard_format::CollectionName;
use sqlx::Row;

use super::{
    Connection, IdRange,
    events::WriteTx,
    rows::{Columns, next_id},
};
use crate::{Result, catalog::Collection, rights::IsAdmin};

pub(crate) async fn load(connection: &mut Connection, (first, last): IdRange) -> Result<Vec<Collection>> {
    let select = sqlx::query("SELECT * FROM collections WHERE id BETWEEN $1 AND $2").bind(first).bind(last);
    let rows = select.fetch_all(connection).await?;
    rows.iter().map(|row| Ok(Collection::new(row.try_get("id")?, row.parsed("name")?, row.flag("lean")?))).collect()
}

pub(crate) async fn insert(tx: &mut WriteTx, _: &IsAdmin, name: &CollectionName) -> Result<Collection> {
    let id = next_id(tx.connection(), "collections").await?;
    sqlx::query("INSERT INTO collections VALUES ($1, $2, 0)")
        .bind(id)
        .bind(name.as_str())
        .execute(tx.connection())
        .await?;
    Ok(Collection::new(id, name.clone(), false))
}

pub(crate) async fn set_lean(tx: &mut WriteTx, _: &IsAdmin, id: i64, lean: bool) -> Result<()> {
    sqlx::query("UPDATE collections SET lean = $1 WHERE id = $2")
        .bind(i64::from(lean))
        .bind(id)
        .execute(tx.connection())
        .await?;
    Ok(())
}

use skillyard_api::CollectionSettings;
use skillyard_format::CollectionName;
use sqlx::{Row, any::AnyRow};

use super::{
    Connection, IdRange, WriteTx,
    rows::{Columns, to_json, unless_damaged},
};
use crate::{Result, catalog::Collection, event::Table, rights::IsAdmin};

pub(crate) async fn load(connection: &mut Connection, (first, last): IdRange) -> Result<Vec<Collection>> {
    let select = sqlx::query("SELECT * FROM collections WHERE id BETWEEN $1 AND $2").bind(first).bind(last);
    let rows = select.fetch_all(connection).await?;
    let decode = |row: &AnyRow| Ok(Collection::new(row.try_get("id")?, row.parsed("name")?, row.json("settings")?));
    Ok(rows.iter().filter_map(|row| unless_damaged(|| decode(row))).collect())
}

pub(crate) async fn insert(tx: &mut WriteTx, _: &IsAdmin, name: &CollectionName) -> Result<Collection> {
    let id = super::events::next_id(tx, Table::Collection).await?;
    sqlx::query("INSERT INTO collections VALUES ($1, $2, $3)")
        .bind(id)
        .bind(name.as_str())
        .bind(to_json(&CollectionSettings::default()))
        .execute(tx.connection())
        .await?;
    Ok(Collection::new(id, name.clone(), CollectionSettings::default()))
}

pub(crate) async fn set_settings(tx: &mut WriteTx, _: &IsAdmin, id: i64, settings: &CollectionSettings) -> Result<()> {
    sqlx::query("UPDATE collections SET settings = $1 WHERE id = $2")
        .bind(to_json(settings))
        .bind(id)
        .execute(tx.connection())
        .await?;
    Ok(())
}

pub(crate) async fn delete(tx: &mut WriteTx, _: &IsAdmin, id: i64) -> Result<()> {
    sqlx::query("DELETE FROM collections WHERE id = $1").bind(id).execute(tx.connection()).await?;
    Ok(())
}

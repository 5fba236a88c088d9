//! A backup is a SQLite database with the same tables, so one copy serves both ways and both engines.

use futures_util::TryStreamExt;
use sqlx::{Any, AssertSqlSafe, Connection as _, Row, Transaction, TypeInfo, ValueRef, any::AnyRow};

use super::{Connection, Store};
use crate::{Error, Result};

const ROWS_PER_INSERT: usize = 32;
const BYTES_PER_INSERT: usize = 256 << 10;

/// SQLite's application id, which stands 68 bytes into the file.
const MARK: [u8; 4] = *b"SkyB";

/// Whether a file that starts so is a backup.
pub fn is_backup(start: &[u8]) -> bool {
    start.get(68..72) == Some(&MARK)
}

enum Cell {
    Null,
    Number(i64),
    Text(String),
    Bytes(Vec<u8>),
}

fn cells(row: &AnyRow) -> Result<Vec<Cell>> {
    let cell = |index| {
        let value = row.try_get_raw(index)?;
        Ok(match value.type_info().name() {
            _ if value.is_null() => Cell::Null,
            "TEXT" => Cell::Text(row.try_get(index)?),
            "BLOB" => Cell::Bytes(row.try_get(index)?),
            _ => Cell::Number(row.try_get(index)?),
        })
    };
    (0..row.len()).map(cell).collect()
}

/// In the order in which they were made, so that each comes after those that it refers to.
async fn tables(sqlite: &Store) -> Result<Vec<String>> {
    let sql =
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'schema_versions' AND name NOT GLOB 'sqlite_*'
               AND name NOT GLOB '*[^a-z_]*' ORDER BY rowid";
    Ok(sqlx::query_scalar(sql).fetch_all(&mut *sqlite.reader().await?).await?)
}

/// Fills an empty store with one moment of another, in one transaction.
pub(crate) async fn restore(from: &Store, to: &Store) -> Result<()> {
    copy(from, to.begin_write().await?, &tables(from).await?).await
}

/// Fills a new SQLite store, and leaves one file that needs nothing beside it.
pub(crate) async fn take(from: &Store, scratch: Store) -> Result<()> {
    let tables = tables(&scratch).await?;
    scratch.close().await;
    let mut file = Connection::connect(&scratch.url).await?;
    // A copy that is cut short is thrown away, so it needs no journal.
    let set_up = format!(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA application_id = {}",
        i32::from_be_bytes(MARK)
    );
    sqlx::raw_sql(AssertSqlSafe(set_up)).execute(&mut file).await?;
    copy(from, file.begin().await?, &tables).await?;
    Ok(file.close().await?)
}

async fn copy(from: &Store, mut target: Transaction<'_, Any>, tables: &[String]) -> Result<()> {
    let mut source = from.snapshot().await?;
    if sqlx::query("DELETE FROM log_head WHERE number = 0").execute(&mut *target).await?.rows_affected() == 0 {
        return Err(Error::Refused(
            "the database is not empty. Restore into a new one, before any server has started on it.".into(),
        ));
    }
    for table in tables {
        let mut rows = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *source);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(row) = rows.try_next().await? {
            let row = cells(&row)?;
            bytes += row.iter().map(Cell::size).sum::<usize>();
            batch.push(row);
            if batch.len() == ROWS_PER_INSERT || bytes > BYTES_PER_INSERT {
                insert(&mut target, table, std::mem::take(&mut batch)).await?;
                bytes = 0;
            }
        }
        insert(&mut target, table, batch).await?;
    }
    source.commit().await?;
    Ok(target.commit().await?)
}

impl Cell {
    fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Null | Self::Number(_) => 0,
        }
    }
}

async fn insert(connection: &mut Connection, table: &str, rows: Vec<Vec<Cell>>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    // A NULL is written out, since PostgreSQL wants a type for one that is bound.
    let mut numbers = 1..;
    let mut place = |cell: &Cell| match cell {
        Cell::Null => "NULL".into(),
        _ => format!("${}", numbers.next().unwrap_or_default()),
    };
    let places = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(&mut place)).join(", ")));
    let insert = sqlx::query(AssertSqlSafe(format!("INSERT INTO {table} VALUES ({})", places.join("), ("))));
    let insert = rows.into_iter().flatten().fold(insert, |insert, cell| match cell {
        Cell::Null => insert,
        Cell::Number(number) => insert.bind(number),
        Cell::Text(text) => insert.bind(text),
        Cell::Bytes(bytes) => insert.bind(bytes),
    });
    insert.execute(connection).await?;
    Ok(())
}

use skillyard_format::Frontmatter;
use sqlx::{AssertSqlSafe, Row};

use super::{
    Connection, Store,
    rows::{Columns, for_rows, unless_damaged},
    skills::words,
};
use crate::{Error, Result};

/// The script at index N takes the schema from version N to N + 1.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

pub(super) async fn run(store: &Store) -> Result<()> {
    let mut tx = store.begin_write().await?;
    sqlx::raw_sql(store.engine.lock_schema).execute(&mut *tx).await?;
    sqlx::raw_sql("CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT PRIMARY KEY)").execute(&mut *tx).await?;
    let found: i64 =
        sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM schema_versions").fetch_one(&mut *tx).await?;
    if found > MIGRATIONS.len() as i64 {
        return Err(Error::NewerDatabase { found, supported: MIGRATIONS.len() });
    }
    for (version, script) in (1i64..).zip(MIGRATIONS).skip(found as usize) {
        let script = script.replace("BYTES", store.engine.bytes).replace("BYTEWISE", store.engine.bytewise);
        let script = script.replace("UNCOMPRESSED_FILES;", store.engine.uncompressed_files);
        sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut *tx).await?;
        if version == 2 {
            fill_words(&mut tx).await?;
        }
        sqlx::query("INSERT INTO schema_versions VALUES ($1)").bind(version).execute(&mut *tx).await?;
    }
    if !super::append_only::is_in_force(store, &mut tx).await? {
        if found > 0 {
            tracing::error!(
                "the triggers that guard history were removed, and are put back. Run `skillyard audit verify`."
            );
        }
        sqlx::raw_sql(AssertSqlSafe((store.engine.append_only)())).execute(&mut *tx).await?;
    }
    Ok(tx.commit().await?)
}

/// In Rust, since SQLite folds the case of ASCII alone.
async fn fill_words(connection: &mut Connection) -> Result<()> {
    let sql = "SELECT s.id, n.frontmatter FROM skills s JOIN revision_notes n ON n.skill_id = s.id AND n.number = s.latest_revision";
    let decode = |row: sqlx::any::AnyRow| {
        let frontmatter: Frontmatter = row.json("frontmatter")?;
        Ok((row.try_get::<i64, _>("id")?, words(frontmatter.name(), frontmatter.description())))
    };
    let rows = sqlx::query(sql).fetch_all(&mut *connection).await?;
    let skills = Vec::from_iter(rows.into_iter().filter_map(|row| unless_damaged(|| decode(row))));
    let sql = "UPDATE skills SET words = new.column2 FROM (VALUES ROWS) new WHERE id = new.column1";
    for_rows(connection, sql, 2, &skills, |sql, (id, words)| sql.bind(id).bind(words)).await.map(drop)
}

use futures_util::TryStreamExt;
use jiff::Timestamp;
use skillyard_format::{Manifest, SkillId};
use skillyard_offer::{Release, ToolName};
use sqlx::{Row, any::AnyRow};

use super::{
    Connection, IdRange,
    events::WriteTx,
    rows::{Columns, for_rows},
    skills::SkillRow,
};
use crate::{Result, rights::MayPublish};

/// Makes each skill's latest revision the served one.
pub(crate) async fn release_latest(tx: &mut WriteTx, may: &MayPublish, skills: &[&SkillRow]) -> Result<()> {
    let now = tx.now.as_millisecond();
    let record = "INSERT INTO releases SELECT new.column1,
                    (SELECT COALESCE(MAX(number), 0) + 1 FROM releases WHERE skill_id = new.column1),
                    new.column2, new.column3, new.column4 FROM (VALUES ROWS) new";
    for_rows(tx.connection(), record, 4, skills, |sql, skill| {
        sql.bind(skill.id).bind(i64::from(skill.latest)).bind(may.user_id).bind(now)
    })
    .await?;
    let serve = "UPDATE skills SET live_revision = latest_revision WHERE id IN (VALUES ROWS)";
    for_rows(tx.connection(), serve, 1, skills, |sql, skill| sql.bind(skill.id)).await.map(drop)
}

fn decode(row: &AnyRow, key: i64, id: SkillId, tool: ToolName) -> Result<Release> {
    let (revision, digest) = (row.revision("number")?, row.parsed("digest")?);
    Ok(Release {
        key,
        id,
        tool,
        revision,
        digest,
        frontmatter: row.json("frontmatter")?,
        manifest: row.json::<Manifest>("manifest")?.served(),
    })
}

/// Calls `visit` for each skill that was ever released, with its release unless it is archived.
pub(crate) async fn for_each_current(
    connection: &mut Connection,
    (first, last): IdRange,
    mut visit: impl FnMut(&SkillId, Option<Release>),
) -> Result<()> {
    let sql = "SELECT s.id, c.name AS collection, s.name, s.tool_name, s.archived, r.number, r.digest, r.frontmatter, r.manifest
               FROM skills s JOIN collections c ON c.id = s.collection_id
               JOIN revisions r ON r.skill_id = s.id AND r.number = s.live_revision WHERE s.id BETWEEN $1 AND $2";
    let mut rows = sqlx::query(sql).bind(first).bind(last).fetch(connection);
    while let Some(row) = rows.try_next().await? {
        let id = SkillId { collection: row.parsed("collection")?, name: row.parsed("name")? };
        let release = decode(&row, row.try_get("id")?, id.clone(), row.try_get::<String, _>("tool_name")?.into())?;
        visit(&id, (!row.flag("archived")?).then_some(release));
    }
    Ok(())
}

/// An earlier revision of `current`, if it was a release that another replaced after `since`.
pub(crate) async fn replaced_since(
    connection: &mut Connection,
    current: &Release,
    revision: u32,
    since: Timestamp,
) -> Result<Option<Release>> {
    let sql = "SELECT r.number, r.digest, r.frontmatter, r.manifest FROM releases old
               JOIN releases next ON next.skill_id = old.skill_id AND next.number = old.number + 1
               JOIN revisions r ON r.skill_id = old.skill_id AND r.number = old.revision
               WHERE old.skill_id = $1 AND old.revision = $2 AND next.created_at > $3 LIMIT 1";
    let select = sqlx::query(sql).bind(current.key).bind(i64::from(revision)).bind(since.as_millisecond());
    select
        .fetch_optional(connection)
        .await?
        .map(|row| decode(&row, current.key, current.id.clone(), current.tool.clone()))
        .transpose()
}

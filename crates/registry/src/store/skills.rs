use std::collections::HashSet;

use skillyard_api::{self as api, SkillStatus};
use skillyard_format::{CollectionName, Digest, Frontmatter, SkillName, UserName, lint::Finding};
use skillyard_offer::ToolName;
use sqlx::{Row, any::AnyRow};

use super::{
    Connection,
    events::WriteTx,
    rows::{self, Columns, for_rows},
};
use crate::{
    Result,
    catalog::Collection,
    rights::{MayAuthor, MayPublish},
};

/// A skill, with what its latest revision says.
#[derive(Debug, Clone)]
pub(crate) struct SkillRow {
    pub(crate) id: i64,
    pub(crate) name: SkillName,
    pub(crate) tool: ToolName,
    pub(crate) owner: UserName,
    pub(crate) origin: String,
    pub(crate) claimed: SkillName,
    pub(crate) latest: u32,
    pub(crate) live: Option<u32>,
    pub(crate) archived: bool,
    pub(crate) digest: Digest,
    pub(crate) description: String,
    pub(crate) dangers: Vec<Finding>,
}

macro_rules! select_skills {
    ($rest:literal) => {
        concat!(
            "SELECT s.*, u.name AS owner, r.digest, r.frontmatter, r.dangers FROM skills s
             JOIN users u ON u.id = s.owner_id
             JOIN revisions r ON r.skill_id = s.id AND r.number = s.latest_revision ",
            $rest
        )
    };
}

impl SkillRow {
    fn decode(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            name: row.parsed("name")?,
            tool: row.try_get::<String, _>("tool_name")?.into(),
            owner: row.parsed("owner")?,
            origin: row.try_get("origin")?,
            claimed: row.parsed("claimed_name")?,
            latest: row.revision("latest_revision")?,
            live: row.optional("live_revision", Columns::revision)?,
            archived: row.flag("archived")?,
            digest: row.parsed("digest")?,
            dangers: row.json("dangers")?,
            description: row.json::<Frontmatter>("frontmatter")?.description().to_owned(),
        })
    }

    pub(crate) fn into_api(self, collection: &CollectionName) -> api::Skill {
        api::Skill {
            collection: collection.clone(),
            status: match self.live {
                _ if self.archived => SkillStatus::Archived,
                None => SkillStatus::Draft,
                Some(live) if live == self.latest => SkillStatus::Live,
                Some(_) => SkillStatus::Edited,
            },
            name: self.name,
            description: self.description,
            latest_revision: self.latest,
            latest_digest: self.digest,
            live_revision: self.live,
            tool_name: self.tool.to_string(),
            owner: self.owner,
        }
    }
}

pub(crate) async fn named(
    connection: &mut Connection,
    collection: &Collection,
    names: &[SkillName],
) -> Result<Vec<SkillRow>> {
    let sql =
        select_skills!("JOIN (VALUES ROWS) wanted ON s.collection_id = wanted.column1 AND s.name = wanted.column2");
    look_up(connection, sql, collection, names).await
}

pub(crate) async fn get(
    connection: &mut Connection,
    collection: &Collection,
    name: &SkillName,
) -> Result<Option<SkillRow>> {
    Ok(named(connection, collection, std::slice::from_ref(name)).await?.pop())
}

/// The skills that asked for one of these names, and were given another.
pub(crate) async fn renamed_from(
    connection: &mut Connection,
    collection: &Collection,
    names: &[SkillName],
) -> Result<Vec<SkillRow>> {
    let sql = select_skills!(
        "JOIN (VALUES ROWS) wanted ON s.collection_id = wanted.column1 AND s.claimed_name = wanted.column2
         WHERE s.name <> wanted.column2"
    );
    look_up(connection, sql, collection, names).await
}

async fn look_up(
    connection: &mut Connection,
    sql: &'static str,
    collection: &Collection,
    names: &[SkillName],
) -> Result<Vec<SkillRow>> {
    let rows = for_rows(connection, sql, 2, names, |sql, name| sql.bind(collection.id).bind(name.as_str())).await?;
    rows.iter().map(SkillRow::decode).collect()
}

/// Up to `limit` skills after the name `after`, in name order.
pub(crate) async fn page(
    connection: &mut Connection,
    collection: &Collection,
    after: &str,
    with_archived: bool,
    limit: usize,
) -> Result<Vec<SkillRow>> {
    let sql =
        select_skills!("WHERE s.collection_id = $1 AND s.name > $2 AND s.archived <= $3 ORDER BY s.name LIMIT $4");
    let select = sqlx::query(sql).bind(collection.id).bind(after).bind(i64::from(with_archived)).bind(limit as i64);
    select.fetch_all(connection).await?.iter().map(SkillRow::decode).collect()
}

/// Every skill that is not archived, in name order.
pub(crate) async fn all(connection: &mut Connection, collection: &Collection) -> Result<Vec<SkillRow>> {
    page(connection, collection, "", false, i32::MAX as usize).await
}

/// The skills whose latest revision was never released, in name order.
pub(crate) async fn unreleased(connection: &mut Connection, collection: &Collection) -> Result<Vec<SkillRow>> {
    let sql = select_skills!(
        "WHERE s.collection_id = $1 AND s.latest_revision <> COALESCE(s.live_revision, 0)
         AND NOT EXISTS (SELECT 1 FROM releases WHERE skill_id = s.id AND revision = s.latest_revision) ORDER BY s.name"
    );
    sqlx::query(sql).bind(collection.id).fetch_all(connection).await?.iter().map(SkillRow::decode).collect()
}

pub(crate) async fn tools_in_use(connection: &mut Connection, tools: &[ToolName]) -> Result<HashSet<ToolName>> {
    let sql = "SELECT tool_name FROM skills WHERE tool_name IN (VALUES ROWS)";
    let rows = for_rows(connection, sql, 1, tools, |sql, tool| sql.bind(tool.as_str())).await?;
    rows.iter().map(|row| Ok(row.try_get::<String, _>(0)?.into())).collect()
}

pub(crate) async fn next_id(tx: &mut WriteTx) -> Result<i64> {
    rows::next_id(tx.connection(), "skills").await
}

/// Creates the skills, or moves them on to their new latest revision. What clients get is not touched.
pub(crate) async fn save(tx: &mut WriteTx, may: &MayAuthor, skills: &[SkillRow]) -> Result<()> {
    let sql = "INSERT INTO skills (id, collection_id, name, tool_name, owner_id, origin, claimed_name, latest_revision, archived)
               VALUES ROWS ON CONFLICT (id) DO UPDATE SET latest_revision = excluded.latest_revision, origin = excluded.origin";
    for_rows(tx.connection(), sql, 9, skills, |sql, skill| {
        let sql = sql.bind(skill.id).bind(may.collection.id).bind(skill.name.as_str()).bind(skill.tool.as_str());
        sql.bind(may.user_id).bind(&skill.origin).bind(skill.claimed.as_str()).bind(i64::from(skill.latest)).bind(0i64)
    })
    .await
    .map(drop)
}

pub(crate) async fn set_archived(tx: &mut WriteTx, _: &MayPublish, skill: i64, archived: bool) -> Result<()> {
    let update = sqlx::query("UPDATE skills SET archived = $1 WHERE id = $2");
    update.bind(i64::from(archived)).bind(skill).execute(tx.connection()).await?;
    Ok(())
}

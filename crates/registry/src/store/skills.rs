use std::collections::HashSet;

use jiff::Timestamp;
use skillyard_api::SkillQuery;
use skillyard_format::{CollectionName, Digest, Frontmatter, Provenance, SkillId, SkillName, UserName, lint::Finding};
use skillyard_offer::ToolName;
use sqlx::{Row, any::AnyRow};

use super::{
    Connection, WriteTx,
    rows::{self, Columns, for_rows},
};
use crate::{
    Result,
    catalog::Collection,
    ledger::Ledger,
    rights::{MayAuthor, MayPublish, MayTakePart},
};

/// A skill, with what its latest revision says.
#[derive(Debug, Clone)]
pub(crate) struct SkillRow {
    pub(crate) id: i64,
    pub(crate) collection: CollectionName,
    pub(crate) name: SkillName,
    pub(crate) tool: ToolName,
    pub(crate) owner: UserName,
    /// Whether no person answers for it: the owner is disabled, a service account, or a group without an enabled member.
    pub(crate) owner_left: bool,
    pub(crate) origin: String,
    pub(crate) claimed: SkillName,
    pub(crate) latest: u32,
    /// The newest revision that a model wrote, or 0.
    pub(crate) latest_by_ai: u32,
    pub(crate) ledger: Ledger,
    pub(crate) in_review: bool,
    pub(crate) looked_at: Timestamp,
    pub(crate) digest: Digest,
    pub(crate) provenance: Option<Provenance>,
    pub(crate) description: String,
    pub(crate) dangers: Vec<Finding>,
}

/// Of the owner `u`.
macro_rules! has_left {
    () => {
        "(u.disabled = 1 OR u.kind = 'service' OR u.kind = 'group' AND NOT EXISTS (SELECT 1 FROM group_members m
          JOIN users member ON member.id = m.user_id WHERE m.group_id = u.id AND member.disabled = 0))"
    };
}
pub(super) use has_left;

macro_rules! select_skills {
    ($($rest:expr),+) => {
        concat!(
            "SELECT s.*, CASE WHEN ", $crate::store::skills::has_left!(), " THEN 1 ELSE 0 END AS owner_left,
               c.name AS collection, u.name AS owner, r.digest, r.dangers, r.provenance, n.frontmatter,
               (SELECT COALESCE(MAX(number), 0) FROM revisions WHERE skill_id = s.id AND ai_written = 1) AS latest_by_ai
             FROM skills s JOIN collections c ON c.id = s.collection_id JOIN users u ON u.id = s.owner_id
             JOIN revisions r ON r.skill_id = s.id AND r.number = s.latest_revision
             JOIN revision_notes n ON n.skill_id = s.id AND n.number = s.latest_revision ",
            $($rest),+
        )
    };
}
pub(super) use select_skills;

impl SkillRow {
    pub(super) fn decode(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            collection: row.parsed("collection")?,
            name: row.parsed("name")?,
            tool: row.try_get::<String, _>("tool_name")?.into(),
            owner: row.parsed("owner")?,
            owner_left: row.try_get::<i32, _>("owner_left")? != 0,
            origin: row.try_get("origin")?,
            claimed: row.parsed("claimed_name")?,
            latest: row.revision("latest_revision")?,
            latest_by_ai: row.revision("latest_by_ai")?,
            ledger: row.json("ledger")?,
            in_review: row.flag("in_review")?,
            looked_at: row.time("looked_at")?,
            digest: row.parsed("digest")?,
            provenance: row.json("provenance")?,
            dangers: row.json("dangers")?,
            description: row.json::<Frontmatter>("frontmatter")?.description().to_owned(),
        })
    }

    pub(crate) fn skill_id(&self) -> SkillId {
        SkillId { collection: self.collection.clone(), name: self.name.clone() }
    }

    /// Whether a model wrote the latest revision, or any other that is still unreleased.
    pub(crate) fn is_ai_written(&self) -> bool {
        self.latest_by_ai == self.latest || self.latest_by_ai > self.ledger.baseline(self.latest)
    }
}

pub(crate) async fn by_ids(connection: &mut Connection, ids: &[i64]) -> Result<Vec<SkillRow>> {
    let rows =
        for_rows(connection, select_skills!("WHERE s.id IN (VALUES ROWS)"), 1, ids, |sql, id| sql.bind(id)).await?;
    rows.iter().map(SkillRow::decode).collect()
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

/// Up to `limit` skills after the name `after` that fit the query's filters, in name order.
pub(crate) async fn page(
    connection: &mut Connection,
    collection: &Collection,
    (after, limit): (&str, usize),
    query: &SkillQuery,
) -> Result<Vec<SkillRow>> {
    // The page is chosen first. PostgreSQL would otherwise join every skill, until it has statistics.
    let sql = select_skills!(
        "WHERE s.id IN (SELECT id FROM skills WHERE collection_id = $1 AND name > $2 AND archived <= $3
           AND in_review >= $4 AND looked_at < $5 AND ($6 = 0 OR latest_revision <> live_revision)
           AND ($7 = '' OR name LIKE $7) AND ($8 = '' OR owner_id IN (SELECT id FROM users WHERE name = $8))
           AND ($9 = 0 OR owner_id IN (SELECT id FROM users u WHERE ",
        has_left!(),
        ")) ORDER BY name LIMIT $10) ORDER BY s.name"
    );
    let select = (sqlx::query(sql).bind(collection.id).bind(after))
        .bind(i64::from(query.archived))
        .bind(i64::from(query.in_review))
        .bind(query.stale_since.map_or(i64::MAX, Timestamp::as_millisecond))
        .bind(i64::from(query.unreleased))
        .bind(holding_words(&query.name))
        .bind(query.owner.as_ref().map_or("", |owner| owner.as_str()))
        .bind(i64::from(query.orphaned));
    select.bind(limit as i64).fetch_all(connection).await?.iter().map(SkillRow::decode).collect()
}

/// A pattern for text that holds these words in this order, whatever parts them. Empty for none.
fn holding_words(text: &str) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(20).collect();
    if words.is_empty() { String::new() } else { format!("%{:.500}%", words.join("%").to_lowercase()) }
}

/// What a draft is found by.
pub(super) fn words(name: &SkillName, description: &str) -> String {
    format!("{name} {description}").replace('\0', " ").to_lowercase()
}

/// Up to `limit` skills that are not live, and whose name and description hold these words. The search index has only releases.
pub(crate) async fn drafts_about(
    connection: &mut Connection,
    collection: &Collection,
    words: &str,
    limit: usize,
) -> Result<Vec<SkillRow>> {
    let sql = select_skills!(
        "WHERE s.id IN (SELECT id FROM skills WHERE collection_id = $1 AND archived = 0
           AND latest_revision <> live_revision AND words LIKE $2 ORDER BY name LIMIT $3) ORDER BY s.name"
    );
    let select = sqlx::query(sql).bind(collection.id).bind(holding_words(words)).bind(limit as i64);
    select.fetch_all(connection).await?.iter().map(SkillRow::decode).collect()
}

/// Every skill that is not archived, in name order.
pub(crate) async fn all(connection: &mut Connection, collection: &Collection) -> Result<Vec<SkillRow>> {
    page(connection, collection, ("", i32::MAX as usize), &SkillQuery::default()).await
}

/// For each collection's id: its skills that are not archived, those whose latest revision is not live, and those in review.
pub(crate) async fn counts(connection: &mut Connection) -> Result<Vec<(i64, i64, i64, i64)>> {
    let sql =
        "SELECT collection_id, COUNT(*), COUNT(NULLIF(latest_revision, live_revision)), COUNT(NULLIF(in_review, 0))
               FROM skills WHERE archived = 0 GROUP BY collection_id";
    Ok(sqlx::query_as(sql).fetch_all(connection).await?)
}

/// The skills whose latest revision is not the live one, in name order.
pub(crate) async fn not_live(connection: &mut Connection, collection: &Collection) -> Result<Vec<SkillRow>> {
    let sql = select_skills!("WHERE s.collection_id = $1 AND s.latest_revision <> s.live_revision ORDER BY s.name");
    sqlx::query(sql).bind(collection.id).fetch_all(connection).await?.iter().map(SkillRow::decode).collect()
}

pub(crate) async fn names(connection: &mut Connection, collection: &Collection) -> Result<Vec<String>> {
    let select = sqlx::query_scalar("SELECT name FROM skills WHERE collection_id = $1");
    Ok(select.bind(collection.id).fetch_all(connection).await?)
}

pub(crate) async fn tools_in_use(connection: &mut Connection, tools: &[ToolName]) -> Result<HashSet<ToolName>> {
    let sql = "SELECT tool_name FROM skills WHERE tool_name IN (VALUES ROWS)";
    let rows = for_rows(connection, sql, 1, tools, |sql, tool| sql.bind(tool.as_str())).await?;
    rows.iter().map(|row| Ok(row.try_get::<String, _>(0)?.into())).collect()
}

pub(crate) async fn next_id(tx: &mut WriteTx) -> Result<i64> {
    rows::next_id(tx.connection(), "skills").await
}

/// Creates the skills, or moves them on to their new latest revision and its place. What clients get is not touched.
pub(crate) async fn save(tx: &mut WriteTx, may: &MayAuthor, skills: &[SkillRow]) -> Result<()> {
    let sql = "INSERT INTO skills (id, collection_id, name, tool_name, owner_id, origin, claimed_name, latest_revision, looked_at, words)
               VALUES ROWS ON CONFLICT (id) DO UPDATE SET collection_id = excluded.collection_id, name = excluded.name,
               origin = excluded.origin, claimed_name = excluded.claimed_name,
               latest_revision = excluded.latest_revision, looked_at = excluded.looked_at, words = excluded.words";
    let now = tx.now.as_millisecond();
    for_rows(tx.connection(), sql, 10, skills, |sql, skill| {
        let sql = sql.bind(skill.id).bind(may.collection.id).bind(skill.name.as_str()).bind(skill.tool.as_str());
        sql.bind(may.user_id)
            .bind(&skill.origin)
            .bind(skill.claimed.as_str())
            .bind(i64::from(skill.latest))
            .bind(now)
            .bind(words(&skill.name, &skill.description))
    })
    .await
    .map(drop)
}

pub(crate) async fn set_owner(tx: &mut WriteTx, _: &MayPublish, skill: i64, owner: i64) -> Result<()> {
    sqlx::query("UPDATE skills SET owner_id = $1 WHERE id = $2")
        .bind(owner)
        .bind(skill)
        .execute(tx.connection())
        .await?;
    Ok(())
}

pub(crate) async fn save_review_marks(tx: &mut WriteTx, _: &MayTakePart, skill: &SkillRow) -> Result<()> {
    let update = sqlx::query("UPDATE skills SET in_review = $1, looked_at = $2 WHERE id = $3");
    let update = update.bind(i64::from(skill.in_review)).bind(skill.looked_at.as_millisecond()).bind(skill.id);
    update.execute(tx.connection()).await?;
    Ok(())
}

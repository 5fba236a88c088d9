//! Revisions are only ever inserted.

use std::collections::BTreeMap;

use jiff::Timestamp;
use skillyard_api::Route;
use skillyard_format::{Digest, Frontmatter, Manifest, SkillPath, UserName, lint::Finding};
use sqlx::{Row, any::AnyRow};

use super::{
    Connection,
    events::WriteTx,
    rows::{Columns, for_rows, to_json},
};
use crate::{Result, rights::MayAuthor};

#[derive(Debug, Clone)]
pub(crate) struct RevisionRow {
    pub(crate) skill: i64,
    pub(crate) number: u32,
    pub(crate) digest: Digest,
    pub(crate) author: UserName,
    pub(crate) client: String,
    pub(crate) route: Route,
    pub(crate) message: String,
    pub(crate) created_at: Timestamp,
    pub(crate) frontmatter: Frontmatter,
    pub(crate) manifest: Manifest,
    pub(crate) repairs: Vec<String>,
    /// The digests of the repaired files as they were uploaded.
    pub(crate) originals: BTreeMap<SkillPath, Digest>,
    /// The secrets and hidden characters that were found when it was saved.
    pub(crate) dangers: Vec<Finding>,
}

pub(crate) async fn insert(tx: &mut WriteTx, may: &MayAuthor, revisions: &[RevisionRow]) -> Result<()> {
    for_rows(tx.connection(), "INSERT INTO revisions VALUES ROWS", 13, revisions, |sql, revision| {
        sql.bind(revision.skill)
            .bind(i64::from(revision.number))
            .bind(revision.digest.to_string())
            .bind(may.user_id)
            .bind(&revision.client)
            .bind(revision.route.as_str())
            .bind(&revision.message)
            .bind(revision.created_at.as_millisecond())
            .bind(to_json(&revision.frontmatter))
            .bind(to_json(&revision.manifest))
            .bind(to_json(&revision.repairs))
            .bind(to_json(&revision.originals))
            .bind(to_json(&revision.dangers))
    })
    .await
    .map(drop)
}

/// Those of the (skill, number) pairs that exist, in no order.
pub(crate) async fn get(connection: &mut Connection, wanted: &[(i64, u32)]) -> Result<Vec<RevisionRow>> {
    let sql = "SELECT r.*, u.name AS author FROM revisions r JOIN users u ON u.id = r.author_id
               JOIN (VALUES ROWS) wanted ON r.skill_id = wanted.column1 AND r.number = wanted.column2";
    let revision = |row: &AnyRow| {
        Ok(RevisionRow {
            skill: row.try_get("skill_id")?,
            number: row.revision("number")?,
            digest: row.parsed("digest")?,
            author: row.parsed("author")?,
            client: row.try_get("client")?,
            route: row.parsed("route")?,
            message: row.try_get("message")?,
            created_at: row.time("created_at")?,
            frontmatter: row.json("frontmatter")?,
            manifest: row.json("manifest")?,
            repairs: row.json("repairs")?,
            originals: row.json("originals")?,
            dangers: row.json("dangers")?,
        })
    };
    let rows =
        for_rows(connection, sql, 2, wanted, |sql, &(skill, number)| sql.bind(skill).bind(i64::from(number))).await?;
    rows.iter().map(revision).collect()
}

/// The newest revision with this content.
pub(crate) async fn number_with_digest(connection: &mut Connection, skill: i64, digest: Digest) -> Result<Option<u32>> {
    let select =
        sqlx::query("SELECT number FROM revisions WHERE skill_id = $1 AND digest = $2 ORDER BY number DESC LIMIT 1");
    select
        .bind(skill)
        .bind(digest.to_string())
        .fetch_optional(connection)
        .await?
        .map(|row| row.revision("number"))
        .transpose()
}

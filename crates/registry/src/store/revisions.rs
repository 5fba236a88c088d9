//! Revisions are only ever inserted.

use std::collections::BTreeMap;

use jiff::Timestamp;
use skillyard_api::{Attribution, RevisionRecord, Route};
use skillyard_format::{Digest, Frontmatter, Manifest, Provenance, SkillName, SkillPath, lint::Finding};
use sqlx::{Row, any::AnyRow};

use super::{
    Connection, WriteTx,
    rows::{Columns, for_rows, to_json},
};
use crate::{Result, event::Seals, ledger::Ledger, rights::MayAuthor};

/// Who made a revision, when, how and why.
#[derive(Debug, Clone)]
pub(crate) struct Stamp {
    pub(crate) number: u32,
    pub(crate) digest: Digest,
    pub(crate) by: Attribution,
    pub(crate) route: Route,
    pub(crate) ai_written: bool,
    pub(crate) restored_from: Option<u32>,
    pub(crate) provenance: Option<Provenance>,
    pub(crate) message: String,
    pub(crate) created_at: Timestamp,
}

#[derive(Debug, Clone)]
pub(crate) struct RevisionRow {
    pub(crate) skill: i64,
    pub(crate) stamp: Stamp,
    /// What the skill was called in it.
    pub(crate) name: SkillName,
    pub(crate) manifest: Manifest,
    /// The digests of the repaired files as they were uploaded.
    pub(crate) originals: BTreeMap<SkillPath, Digest>,
    /// The secrets and hidden characters that were found when it was saved.
    pub(crate) dangers: Vec<Finding>,
    /// This and the repairs are gone once `SKILL.md` is redacted.
    pub(crate) frontmatter: Option<Frontmatter>,
    pub(crate) repairs: Vec<String>,
}

impl Stamp {
    pub(super) fn decode(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            number: row.revision("number")?,
            digest: row.parsed("digest")?,
            by: row.attribution("author")?,
            route: row.parsed("route")?,
            ai_written: row.flag("ai_written")?,
            restored_from: Some(row.revision("restored_from")?).filter(|&number| number > 0),
            provenance: row.json("provenance")?,
            message: row.try_get("message")?,
            created_at: row.time("created_at")?,
        })
    }

    pub(crate) fn into_api(self, ledger: &Ledger) -> RevisionRecord {
        let Self { number, digest, by, route, ai_written, restored_from, provenance, message, created_at } = self;
        let state = ledger.state_of(number);
        RevisionRecord { number, digest, by, route, ai_written, restored_from, provenance, message, created_at, state }
    }
}

impl RevisionRow {
    fn decode(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            skill: row.try_get("skill_id")?,
            stamp: Stamp::decode(row)?,
            name: row.parsed("name")?,
            manifest: row.json("manifest")?,
            originals: row.json("originals")?,
            dangers: row.json("dangers")?,
            frontmatter: row.optional("frontmatter", Columns::json)?,
            repairs: row.optional("repairs", Columns::json)?.unwrap_or_default(),
        })
    }

    /// Each file's path and digest, the uploaded originals included.
    pub(crate) fn stored_files(&self) -> impl Iterator<Item = (&SkillPath, Digest)> {
        let files = self.manifest.files().iter().map(|file| (&file.path, file.digest));
        files.chain(self.originals.iter().map(|(path, &digest)| (path, digest)))
    }
}

pub(super) fn seal(columns: &[String]) -> Digest {
    Digest::of(columns.join("\n"))
}

/// Gives the seals that each one's event must hold.
pub(crate) async fn insert(tx: &mut WriteTx, may: &MayAuthor, revisions: &[RevisionRow]) -> Result<Vec<Seals>> {
    let encode = |it: &RevisionRow| {
        let listing =
            [to_json(&it.manifest), to_json(&it.originals), to_json(&it.dangers), to_json(&it.stamp.provenance)];
        (listing, [to_json(&it.frontmatter), to_json(&it.repairs)])
    };
    let rows: Vec<_> = revisions.iter().map(|revision| (revision, encode(revision))).collect();
    for_rows(tx.connection(), "INSERT INTO revisions VALUES ROWS", 16, &rows, |sql, (revision, (listing, _))| {
        let stamp = &revision.stamp;
        let sql = (sql.bind(revision.skill).bind(i64::from(stamp.number)).bind(revision.name.as_str()))
            .bind(stamp.digest.to_string())
            .bind(may.user_id)
            .bind(&stamp.by.client)
            .bind(i64::from(stamp.by.client_verified))
            .bind(stamp.route.as_str())
            .bind(i64::from(stamp.ai_written))
            .bind(i64::from(stamp.restored_from.unwrap_or(0)))
            .bind(&stamp.message)
            .bind(stamp.created_at.as_millisecond());
        listing.iter().fold(sql, |sql, json| sql.bind(json))
    })
    .await?;
    for_rows(tx.connection(), "INSERT INTO revision_notes VALUES ROWS", 5, &rows, |sql, (revision, (_, notes))| {
        let sql = sql.bind(revision.skill).bind(i64::from(revision.stamp.number));
        sql.bind(revision.manifest.skill_md().digest.to_string()).bind(&notes[0]).bind(&notes[1])
    })
    .await?;
    Ok(rows.iter().map(|(_, (listing, notes))| Seals { listing: seal(listing), notes: seal(notes) }).collect())
}

macro_rules! select_revisions {
    ($rest:literal) => {
        concat!(
            "SELECT r.*, u.name AS author, n.frontmatter, n.repairs, n.digest AS notes_of
             FROM revisions r LEFT JOIN users u ON u.id = r.author_id
             LEFT JOIN revision_notes n ON n.skill_id = r.skill_id AND n.number = r.number ",
            $rest
        )
    };
}
pub(super) use select_revisions;

/// Those of the (skill, number) pairs that exist, in no order.
pub(crate) async fn get(connection: &mut Connection, wanted: &[(i64, u32)]) -> Result<Vec<RevisionRow>> {
    let sql =
        select_revisions!("JOIN (VALUES ROWS) wanted ON r.skill_id = wanted.column1 AND r.number = wanted.column2");
    let rows =
        for_rows(connection, sql, 2, wanted, |sql, &(skill, number)| sql.bind(skill).bind(i64::from(number))).await?;
    rows.iter().map(RevisionRow::decode).collect()
}

/// Every revision, of any skill, that holds this file or has it as an uploaded original.
pub(crate) async fn holding(connection: &mut Connection, file: Digest) -> Result<Vec<RevisionRow>> {
    let select = sqlx::query(select_revisions!("WHERE r.manifest LIKE $1 OR r.originals LIKE $1"));
    select.bind(format!("%\"{file}\"%")).fetch_all(connection).await?.iter().map(RevisionRow::decode).collect()
}

/// Oldest first.
pub(crate) async fn of_skill(connection: &mut Connection, skill: i64) -> Result<Vec<RevisionRow>> {
    let select = sqlx::query(select_revisions!("WHERE r.skill_id = $1 ORDER BY r.number"));
    select.bind(skill).fetch_all(connection).await?.iter().map(RevisionRow::decode).collect()
}

/// Those after the first number, up to the second, oldest first.
pub(crate) async fn stamps(connection: &mut Connection, skill: i64, (after, last): (u32, u32)) -> Result<Vec<Stamp>> {
    let sql = "SELECT r.number, r.digest, u.name AS author, r.client, r.client_verified, r.route, r.ai_written,
                      r.restored_from, r.provenance, r.message, r.created_at FROM revisions r JOIN users u ON u.id = r.author_id
               WHERE r.skill_id = $1 AND r.number > $2 AND r.number <= $3 ORDER BY r.number";
    let select = sqlx::query(sql).bind(skill).bind(i64::from(after)).bind(i64::from(last));
    select.fetch_all(connection).await?.iter().map(Stamp::decode).collect()
}

/// The newest revision with this content.
pub(crate) async fn number_with_digest(connection: &mut Connection, skill: i64, digest: Digest) -> Result<Option<u32>> {
    let select =
        sqlx::query("SELECT number FROM revisions WHERE skill_id = $1 AND digest = $2 ORDER BY number DESC LIMIT 1");
    let found = select.bind(skill).bind(digest.to_string()).fetch_optional(connection).await?;
    found.map(|row| row.revision("number")).transpose()
}

/// Those of the digests that a model has written before, in any skill.
pub(crate) async fn written_by_ai(connection: &mut Connection, digests: &[Digest]) -> Result<Vec<Digest>> {
    let sql = "SELECT digest FROM revisions WHERE ai_written = 1 AND digest IN (VALUES ROWS)";
    let rows = for_rows(connection, sql, 1, digests, |sql, digest| sql.bind(digest.to_string())).await?;
    rows.iter().map(|row| row.parsed("digest")).collect()
}

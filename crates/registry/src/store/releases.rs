//! What is served of each skill. The log holds the acts; a skill's row holds their sum.

use futures_util::TryStreamExt;
use skillyard_format::{
    CollectionName, Digest, FileEntry, Frontmatter, Manifest, Provenance, SkillId, evals::is_eval_file, limits::MIB,
};
use skillyard_offer::{Deprecation, Release, ToolName};
use sqlx::{Row, any::AnyRow};

use super::{
    Connection, IdRange, WriteTx,
    revisions::RevisionRow,
    rows::{Columns, for_rows, to_json, unless_damaged},
    skills::SkillRow,
};
use crate::{
    Error, Result,
    ledger::Ledger,
    rights::{MayAuthor, MayPublish},
};

/// A skill, as far as serving it goes.
pub(crate) struct Standing {
    pub(crate) key: i64,
    pub(crate) collection: CollectionName,
    pub(crate) tool: ToolName,
    pub(crate) ledger: Ledger,
}

impl Standing {
    fn decode(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            key: row.try_get("id")?,
            collection: row.parsed("collection")?,
            tool: row.try_get::<String, _>("tool_name")?.into(),
            ledger: row.json("ledger")?,
        })
    }

    /// A release goes by its own name, which after a rename is not the skill's.
    fn release(&self, revision: u32, row: (Digest, Frontmatter, Manifest, Option<Provenance>)) -> Release {
        let (digest, frontmatter, manifest, provenance) = row;
        let is_searched = |file: &&FileEntry| is_eval_file(file.path.as_str()) && file.size <= MIB;
        let successor = || self.ledger.successor.as_ref().map(|successor| successor.tool.clone().into());
        Release {
            key: self.key,
            id: SkillId { collection: self.collection.clone(), name: frontmatter.name().clone() },
            tool: self.tool.clone(),
            revision,
            number: self.ledger.number,
            reviewers: self.ledger.reviewers.get(&revision).cloned().unwrap_or_default(),
            digest,
            frontmatter,
            eval_files: manifest.files().iter().filter(is_searched).map(|file| file.digest).collect(),
            manifest: manifest.served(),
            provenance: provenance.map(Box::new),
            deprecation: self.ledger.deprecated.then(|| Deprecation { successor: successor() }),
        }
    }

    /// `None` for a revision whose `SKILL.md` was redacted.
    pub(crate) fn release_of(&self, revision: RevisionRow) -> Option<Release> {
        let RevisionRow { stamp, manifest, frontmatter, .. } = revision;
        Some(self.release(stamp.number, (stamp.digest, frontmatter?, manifest, stamp.provenance)))
    }
}

pub(crate) async fn save(tx: &mut WriteTx, _: &MayPublish, skills: &[SkillRow]) -> Result<()> {
    let sql = "UPDATE skills SET ledger = new.column2, live_revision = new.column3, archived = new.column4,
               looked_at = new.column5, in_review = new.column6 FROM (VALUES ROWS) new WHERE id = new.column1";
    for_rows(tx.connection(), sql, 6, skills, |sql, SkillRow { id, ledger, looked_at, in_review, .. }| {
        let sql = sql.bind(id).bind(to_json(ledger)).bind(i64::from(ledger.live.unwrap_or(0)));
        sql.bind(i64::from(ledger.archived)).bind(looked_at.as_millisecond()).bind(i64::from(*in_review))
    })
    .await
    .map(drop)
}

/// For a ledger in which nothing that is served has changed.
pub(crate) async fn save_marks(tx: &mut WriteTx, _: &MayAuthor, skill: &SkillRow) -> Result<()> {
    let update = sqlx::query("UPDATE skills SET ledger = $1 WHERE id = $2").bind(to_json(&skill.ledger)).bind(skill.id);
    update.execute(tx.connection()).await?;
    Ok(())
}

macro_rules! select_standings {
    ($more:literal, $rest:literal) => {
        concat!(
            "SELECT s.id, c.name AS collection, s.tool_name, s.ledger",
            $more,
            " FROM skills s JOIN collections c ON c.id = s.collection_id ",
            $rest
        )
    };
}

pub(crate) async fn standing(connection: &mut Connection, skill: i64) -> Result<Standing> {
    Standing::decode(&sqlx::query(select_standings!("", "WHERE s.id = $1")).bind(skill).fetch_one(connection).await?)
}

/// Calls `visit` for each skill that anything was ever done to, with its live release.
pub(crate) async fn for_each(
    connection: &mut Connection,
    (first, last): IdRange,
    mut visit: impl FnMut(Standing, Option<Release>),
) -> Result<()> {
    let sql = select_standings!(
        ", r.number, r.digest, r.manifest, r.provenance, n.frontmatter",
        "LEFT JOIN revisions r ON r.skill_id = s.id AND r.number = s.live_revision
         LEFT JOIN revision_notes n ON n.skill_id = s.id AND n.number = s.live_revision
         WHERE s.id BETWEEN $1 AND $2 AND s.ledger <> '{}'"
    );
    let mut rows = sqlx::query(sql).bind(first).bind(last).fetch(connection);
    while let Some(row) = rows.try_next().await? {
        let decode = || -> Result<_> {
            let standing = Standing::decode(&row)?;
            let Some(live) = standing.ledger.live else { return Ok((standing, None)) };
            if row.revision("number")? != live {
                return Err(Error::Corrupt(format!("two revisions of {} are recorded as live", standing.tool)));
            }
            let release = standing.release(
                live,
                (row.parsed("digest")?, row.json("frontmatter")?, row.json("manifest")?, row.json("provenance")?),
            );
            Ok((standing, Some(release)))
        };
        if let Some((standing, live)) = unless_damaged(decode) {
            visit(standing, live);
        }
    }
    Ok(())
}

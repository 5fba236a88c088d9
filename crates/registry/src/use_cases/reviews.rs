use skillyard_api::{Approvals, NewReviewEntry, Review, ReviewAct, ReviewEntry, Right, Rollback, UserKind};
use skillyard_format::{File, SkillId, SkillPath};

use super::{
    Action, approvals, check_note,
    files::some_files_of,
    skills::{find, revision_of},
    take_back,
};
use crate::{
    Actor, Error, Registry, Result,
    change::Change,
    event::{Event, ReviewEvent, Table},
    store::{self, events::Logged, skills::SkillRow},
};

const TEXT_CHARS: usize = 5000;

impl Registry {
    /// All that a reviewer needs: what changed since the last good release, who wrote it, and what was said.
    pub async fn review(&self, actor: &Actor, id: &SkillId) -> Result<Review> {
        let (skill, catalog) = (self.readable(actor, id).await?, self.catalog.load_full());
        let (latest, baseline) = (skill.latest, skill.ledger.baseline(skill.latest));
        let diff = self.compare(&skill, baseline, latest).await?;
        let mut connection = self.store.reader().await?;
        let stamps = store::revisions::stamps(&mut connection, skill.id, (baseline, latest)).await?;
        let mut entries = approvals::entries(&mut connection, &skill).await?;
        entries.retain(|entry| entry.body.revision > baseline || entry.body.revision == latest);
        Ok(Review {
            approvals: approvals::with_gate(&mut connection, &catalog, &skill, latest).await?,
            revisions: stamps.into_iter().map(|stamp| stamp.into_api(&skill.ledger)).collect(),
            entries: entries.into_iter().map(describe).collect(),
            diff,
            findings: skill.dangers.clone(),
            skill: catalog.describe_skill(catalog.acting(actor)?, skill),
        })
    }

    /// Requests a review, comments, or gives a verdict, each on one revision.
    pub async fn add_to_review(&self, actor: &Actor, id: &SkillId, entry: NewReviewEntry) -> Result<Approvals> {
        let mut change = self.begin(actor).await?;
        let skill = apply(&mut change, id, &entry).await?;
        let revision = entry.revision.unwrap_or(skill.latest);
        let catalog = self.commit_or_ask(change, id, Action::Review(entry)).await?;
        approvals::with_gate(&mut *self.store.reader().await?, &catalog, &skill, revision).await
    }
}

pub(crate) async fn apply(change: &mut Change<'_>, id: &SkillId, entry: &NewReviewEntry) -> Result<SkillRow> {
    let (actor, catalog, NewReviewEntry { act, text, .. }) = (change.actor, change.catalog.clone(), entry);
    let (may, user) = (catalog.may_take_part(actor, &id.collection)?, catalog.acting(actor)?);
    let is_verdict = matches!(act, ReviewAct::Approve | ReviewAct::Reject);
    if is_verdict {
        catalog.may_publish(actor, &id.collection)?;
        if user.kind != UserKind::Person {
            return Err(Error::Refused("a verdict must come from a person, not a service account".into()));
        }
    } else if *act != ReviewAct::Comment && !user.holds(Right::Publish, &id.collection) {
        catalog.may_author(actor, &id.collection)?;
    }
    check_note("text", text, TEXT_CHARS)?;
    if matches!(act, ReviewAct::Comment | ReviewAct::Reject) && text.trim().is_empty() {
        return Err(Error::Invalid("a comment or a rejection needs a text".into()));
    }
    let mut skill = find(change.tx.connection(), &may.collection, &id.name).await?;
    let revision = entry.revision.unwrap_or(skill.latest);
    if *act != ReviewAct::Comment && revision != skill.latest && skill.ledger.staged() != Some(revision) {
        return Err(Error::Stale { skill: id.clone(), named: revision, latest: skill.latest, since: String::new() });
    }
    let approvals = approvals::tally(change.tx.connection(), &catalog, &skill, revision.max(1)).await?;
    let refusal = match act {
        ReviewAct::Comment | ReviewAct::Keep => None,
        _ if skill.ledger.live == Some(revision) => {
            Some(format!("revision {revision} of {id} is live, so there is nothing to review"))
        }
        _ => (is_verdict && approvals.authors.contains(&user.name))
            .then(|| format!("you wrote some of the unreleased changes to {id}, so someone else must review them. An admin can give a colleague that right: `skillyard grant USER publish {}`.", id.collection)),
    };
    refusal.map_or(Ok(()), |refusal| Err(Error::Refused(refusal)))?;
    let path = place(change, &skill, revision, entry).await?;

    let (kind, digest, line) = (*act, approvals.digest, entry.line);
    let event = ReviewEvent { kind, skill: id.clone(), revision, digest, text: text.clone(), path, line };
    change.record(Table::Review, skill.id, Event::Review(event));
    match act {
        ReviewAct::Request => skill.in_review = true,
        ReviewAct::Reject => skill.in_review &= revision != skill.latest,
        ReviewAct::Comment | ReviewAct::Approve | ReviewAct::Keep => {}
    }
    if is_verdict || kind == ReviewAct::Keep {
        skill.looked_at = change.tx.now;
    }
    store::skills::save_review_marks(&mut change.tx, &may, &skill).await?;
    if kind == ReviewAct::Reject && approvals.staged {
        let aborted = take_back::rollback(&skill, &Rollback { reason: "It was rejected".into(), revision: None })?;
        change.enact(&mut skill, aborted);
        let may = catalog.may_publish(actor, &id.collection)?;
        store::releases::save(&mut change.tx, &may, std::slice::from_ref(&skill)).await?;
    }
    Ok(skill)
}

/// The file that the entry is about, once it and the line are known to exist.
async fn place(
    change: &mut Change<'_>,
    skill: &SkillRow,
    number: u32,
    entry: &NewReviewEntry,
) -> Result<Option<SkillPath>> {
    let revision = revision_of(change.tx.connection(), skill, number).await?;
    let Some(path) = entry.path.clone().or(entry.line.map(|_| SkillPath::skill_md())) else { return Ok(None) };
    change.catalog.may_read(change.actor, &skill.collection)?;
    let files = some_files_of(change.tx.connection(), &change.catalog, &[&revision], |file| file.path == path).await?;
    let file = files[0].get(&path).ok_or_else(|| Error::not_found("file", format!("{path} in revision {number}")))?;
    let lines = File::text(file).map_or(0, |text| text.lines().count());
    match entry.line.filter(|&line| !(1..=lines).contains(&(line as usize))) {
        Some(line) => {
            Err(Error::Invalid(format!("{path} has {lines} lines in revision {number}, and so no line {line}")))
        }
        None => Ok(Some(path)),
    }
}

fn describe(Logged { by, is_ai, at, body }: Logged<ReviewEvent>) -> ReviewEntry {
    let ReviewEvent { kind, revision, digest, text, path, line, .. } = body;
    ReviewEntry { act: kind, revision, digest, by, ai_written: is_ai, at, text, path, line }
}

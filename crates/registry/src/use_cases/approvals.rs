//! The review rule. Verdicts are read from the log, and weighed by who their givers are now.

use std::collections::{BTreeMap, BTreeSet};

use skillyard_api::{Approvals, ReviewAct, Right, Route, UserKind};
use skillyard_format::UserName;

use crate::{
    Error, Result,
    catalog::Catalog,
    event::{ReviewEvent, Subject, Table},
    store::{self, Connection, events::Logged, skills::SkillRow},
};

/// The tally for a person, who must also know of the eval gate.
pub(super) async fn with_gate(
    connection: &mut Connection,
    catalog: &Catalog,
    skill: &SkillRow,
    revision: u32,
) -> Result<Approvals> {
    let approvals = tally(connection, catalog, skill, revision).await?;
    Ok(Approvals { gate: super::evals::gate(connection, catalog, skill, revision).await?, ..approvals })
}

pub(super) async fn entries(connection: &mut Connection, skill: &SkillRow) -> Result<Vec<Logged<ReviewEvent>>> {
    store::events::about(connection, Subject(Table::Review, skill.id)).await
}

pub(super) async fn tally(
    connection: &mut Connection,
    catalog: &Catalog,
    skill: &SkillRow,
    revision: u32,
) -> Result<Approvals> {
    let (id, required) = (skill.skill_id(), catalog.collection(&skill.collection)?.settings.reviews);
    let stamp = store::revisions::stamps(connection, skill.id, (revision - 1, revision)).await?.pop();
    let digest = stamp.ok_or_else(|| Error::not_found("revision", format!("{revision} of {id}")))?.digest;
    let authors = authors(connection, skill, revision).await?;
    let may_judge = |name: &UserName| {
        let user = catalog.enabled(name).ok().filter(|user| user.kind == UserKind::Person);
        user.is_some_and(|user| user.holds(Right::Publish, &skill.collection)) && !authors.contains(name)
    };
    let mut verdicts = BTreeMap::new();
    for Logged { by, body, .. } in entries(connection, skill).await? {
        let is_verdict = matches!(body.kind, ReviewAct::Approve | ReviewAct::Reject);
        if is_verdict && (body.revision, body.digest) == (revision, digest) && may_judge(&by.author) {
            verdicts.insert(by.author, body.kind);
        }
    }
    let who = |verdict| verdicts.iter().filter(|&(_, &given)| given == verdict).map(|(name, _)| name.clone()).collect();
    let (approved_by, rejected_by): (Vec<_>, Vec<_>) = (who(ReviewAct::Approve), who(ReviewAct::Reject));
    let blocked = match rejected_by.first() {
        _ if required == 0 || skill.ledger.live == Some(revision) => None,
        Some(name) => Some(format!("{name} rejected revision {revision}. Save a new revision, or have them approve this one.")),
        None => (approved_by.len() < required.into()).then(|| {
            let (has, authors) = (approved_by.len(), authors.iter().map(UserName::as_str).collect::<Vec<_>>().join(", "));
            let (needs, which) = (if required == 1 { "1 approval".into() } else { format!("{required} approvals") }, if revision == skill.latest { String::new() } else { format!(" --revision {revision}") });
            let but = if authors.is_empty() { authors } else { format!(", other than {authors},") };
            format!(
                "revision {revision} needs {needs} and has {has}. Someone with the publish right{but} gives one with `skillyard review approve {id}{which}`."
            )
        }),
    };
    Ok(Approvals {
        revision,
        digest,
        staged: skill.ledger.staged() == Some(revision),
        required,
        approved_by,
        rejected_by,
        authors: authors.into_iter().collect(),
        blocked,
        gate: None,
    })
}

/// Whoever saved a revision on the way from a good release to this one. A restore leads on to what it copied.
async fn authors(connection: &mut Connection, skill: &SkillRow, revision: u32) -> Result<BTreeSet<UserName>> {
    let (mut authors, mut next) = (BTreeSet::new(), Some(revision));
    while let Some(last) = next.take() {
        let stamps = store::revisions::stamps(connection, skill.id, (skill.ledger.baseline(last), last)).await?;
        for stamp in stamps.into_iter().rev() {
            // Whoever fetched an upstream's change did not write it.
            authors.extend((stamp.route != Route::Source).then_some(stamp.by.author));
            next = stamp.restored_from.filter(|&copied| copied < stamp.number);
            if next.is_some() {
                break;
            }
        }
    }
    Ok(authors)
}

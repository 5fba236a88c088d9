use std::collections::HashMap;

use skillyard_api::{ImportOptions, ImportReport, ImportStatus, Imported, Route};
use skillyard_format::{
    CollectionName, SkillName,
    import::{Known, Prepared, names_to_look_up, prepare, settle_names},
    limits::{UPLOAD_BYTES, UPLOAD_ENTRIES},
    source::{Candidate, Found, SourceError},
};

use super::{
    check_note, collections,
    drafts::{self, Draft, MESSAGE_CHARS},
    skills::revision_of,
};
use crate::{
    Actor, Registry, Result, blocking,
    catalog::Collection,
    store::{self, Connection, skills::SkillRow},
};

impl Registry {
    /// Whether [`Self::import`] or [`Self::push`] would let the actor in, so that an upload can be refused before it is read.
    pub fn check_upload(&self, actor: &Actor, collection: &CollectionName) -> Result<()> {
        actor.check_may_write()?;
        let catalog = self.catalog.load();
        if catalog.acting(actor)?.admin { Ok(()) } else { catalog.may_author(actor, collection).map(drop) }
    }

    /// Saves each new or changed skill as a draft, all in one commit. A refused skill stops no other.
    ///
    /// For an admin, a missing collection is created.
    pub async fn import(
        &self,
        actor: &Actor,
        collection: &CollectionName,
        found: Found,
        options: &ImportOptions,
    ) -> Result<ImportReport> {
        self.check_upload(actor, collection)?;
        check_note("message", &options.message, MESSAGE_CHARS)?;
        check_upload_limits(&found.candidates)?;
        let (prepared, mut report) = blocking(move || prepare_all(&found.candidates)).await?;

        let mut change = self.begin(actor).await?;
        let may = collections::open_for_drafts(&mut change, actor, collection).await?;
        let mut stored = stored_rivals(change.tx.connection(), &may.collection, &prepared).await?;
        let known: Vec<_> = stored.values().map(known).collect();
        let (mut drafts, checks) = (Vec::new(), drafts::Checks::of(&change, &may));
        let is_reader = change.catalog.may_read(actor, collection).is_ok();
        for settled in blocking(move || settle_names(prepared, &known)).await? {
            match settled {
                Err((source, problem)) => report.push(Imported::refused(source, &problem)),
                Ok(skill) => {
                    let existing = stored.remove(skill.bundle.name());
                    let draft = Draft::new(skill, existing);
                    let mut outcome = outcome(&draft, collection);
                    match checks.check(&draft) {
                        _ if outcome.status == ImportStatus::Unchanged => {}
                        Ok(()) => {
                            if is_reader {
                                outcome.notes.extend(losses(change.tx.connection(), &draft).await?);
                            }
                            drafts.push(draft);
                        }
                        Err(problem) => {
                            outcome = Imported { name: outcome.name, ..Imported::refused(outcome.source, &problem) }
                        }
                    }
                    report.push(outcome);
                }
            }
        }
        if !options.dry_run {
            drafts::append(&mut change, &may, (Some(Route::Import), &options.message), drafts).await?;
            change.commit().await?;
        }
        report.sort_by(|a, b| a.source.cmp(&b.source));
        Ok(ImportReport { skills: report, left_out: found.left_out })
    }
}

/// Counted after links became copies, and before anything is inflated. No file is read past its listed size.
fn check_upload_limits(candidates: &[Candidate]) -> Result<()> {
    if candidates.iter().map(Candidate::size).sum::<u64>() > UPLOAD_BYTES {
        return Err(SourceError::TooLarge.into());
    }
    if candidates.iter().map(Candidate::file_count).sum::<usize>() > UPLOAD_ENTRIES {
        return Err(SourceError::TooManyEntries.into());
    }
    Ok(())
}

fn prepare_all(candidates: &[Candidate]) -> (Vec<Prepared>, Vec<Imported>) {
    let (mut prepared, mut refused) = (Vec::new(), Vec::new());
    for candidate in candidates {
        match prepare(candidate) {
            Ok(skill) => prepared.push(skill),
            Err(problem) => refused.push(Imported::refused(candidate.source.clone(), &problem)),
        }
    }
    (prepared, refused)
}

/// Every stored skill that one of these could be, or could be confused with.
async fn stored_rivals(
    connection: &mut Connection,
    collection: &Collection,
    skills: &[Prepared],
) -> Result<HashMap<SkillName, SkillRow>> {
    let names: Vec<_> = names_to_look_up(skills).into_iter().collect();
    let mut rows = store::skills::named(connection, collection, &names).await?;
    rows.extend(store::skills::renamed_from(connection, collection, &names).await?);
    Ok(rows.into_iter().map(|row| (row.name.clone(), row)).collect())
}

/// What the skill has now, and would not have after the import.
async fn losses(connection: &mut Connection, draft: &Draft) -> Result<Vec<String>> {
    let Some(existing) = &draft.existing else { return Ok(Vec::new()) };
    let latest = revision_of(connection, existing, existing.latest).await?;
    let gone = latest.manifest.files().iter().filter(|file| !draft.skill.bundle.files().contains_key(&file.path));
    let gone: Vec<_> = gone.map(|file| file.path.as_str()).collect();
    let files = (!gone.is_empty()).then(|| format!("it drops {}", gone.join(", ")));
    let edit = (latest.stamp.route != Route::Import).then(|| {
        let (id, number, author) = (existing.skill_id(), existing.latest, &latest.stamp.by.author);
        let kind = if existing.ledger.live == Some(number) { "an edit" } else { "an unreleased edit" };
        format!(
            "it replaces revision {number}, {kind} by {author}, which `skillyard restore {id} {number}` brings back"
        )
    });
    Ok(files.into_iter().chain(edit).collect())
}

fn known(row: &SkillRow) -> Known {
    Known { name: row.name.clone(), claimed: row.claimed.clone(), origin: row.origin.clone(), digest: row.digest }
}

fn outcome(draft: &Draft, collection: &CollectionName) -> Imported {
    let Prepared { source, bundle, repairs, copies, dangers, origin, .. } = &draft.skill;
    let name = bundle.name();
    let (status, revision) = match &draft.existing {
        None => (ImportStatus::Created, draft.revision()),
        Some(existing) if existing.digest == bundle.manifest().digest() => (ImportStatus::Unchanged, existing.latest),
        Some(_) => (ImportStatus::Updated, draft.revision()),
    };
    let mut notes: Vec<_> = copies.iter().map(|copy| format!("{copy} is an identical copy, and counts once")).collect();
    let elsewhere = |existing: &&SkillRow| {
        status == ImportStatus::Updated && !existing.origin.ends_with(origin) && !origin.ends_with(&existing.origin)
    };
    if let Some(existing) = draft.existing.as_ref().filter(elsewhere) {
        notes.push(format!(
            "this replaces the skill that came from {}. If the two are different skills, give this one another name.",
            existing.origin
        ));
    }
    let nested = bundle.files().keys().filter(|path| path.as_str().ends_with("/SKILL.md"));
    notes.extend(
        nested.map(|path| {
            format!("{path} is one of this skill's files. To make it a skill of its own, import its folder.")
        }),
    );
    if draft.existing.as_ref().is_some_and(|existing| existing.ledger.archived) {
        notes
            .push(format!("the skill is archived. Bring it back with `skillyard archive {collection}/{name} --undo`."));
    }
    Imported {
        source: source.clone(),
        name: Some(name.clone()),
        status,
        revision: Some(revision),
        repairs: repairs.clone(),
        notes,
        findings: dangers.clone(),
        error: None,
    }
}

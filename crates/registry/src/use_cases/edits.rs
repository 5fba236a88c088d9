//! Making a draft here, without an upload: from a few fields, from small edits, or from an earlier revision.

use skillyard_api::{Edits, NewSkill, Restore, RevisionState, Route, Saved};
use skillyard_format::{
    Bundle, SkillId,
    diff::diff,
    edit::{self, Edit},
    limits::SKILL_FILES,
    lint::{self, Finding},
    merge::{Merged, merge},
    repair, skeleton,
};

use super::{
    check_note,
    drafts::{self, Draft, MESSAGE_CHARS},
    files::{bundle_of, files_of},
    skills::{find, revision_of},
};
use crate::{
    Actor, Error, Registry, Result, blocking,
    store::{self, skills::SkillRow},
};

const MOST_EDITS: usize = SKILL_FILES;
/// How much a refusal says of what others have saved.
const REVISIONS_SHOWN: u32 = 10;
const PATCH_BYTES_SHOWN: usize = 8 << 10;

impl Registry {
    pub async fn create_skill(&self, actor: &Actor, id: &SkillId, new: NewSkill) -> Result<Saved> {
        self.catalog.load().may_author(actor, &id.collection)?;
        let name = id.name.clone();
        let make = move || match new.body {
            Some(body) => Ok(edit::compose(&name, &new.description, &body)?),
            None => Ok(edit::apply(skeleton(&name), &[Edit::Description { text: new.description }])?),
        };
        let (draft, findings) = linted(make, None).await?;
        let saved = self.save(actor, id, draft, (None, &new.message)).await?;
        Ok(Saved { findings, ..saved.ok_or_else(|| Error::Exists { what: "skill", name: id.to_string() })? })
    }

    /// Edits for any revision but the latest are refused with what has changed since, unless they are to be merged and can be.
    pub async fn edit_skill(&self, actor: &Actor, id: &SkillId, wanted: Edits) -> Result<Saved> {
        actor.check_may_write()?;
        let is_reader = self.catalog.load().may_read(actor, &id.collection).is_ok();
        while let Some((skill, Merged { files, conflicts })) = self.apply_edits(actor, id, &wanted).await?
            && conflicts.is_empty()
        {
            let (draft, findings) = linted(move || Ok(Bundle::new(files)?), Some(skill)).await?;
            if *draft.skill.bundle.name() != id.name {
                let cause = format!("SKILL.md: the name must stay {}. Rename the skill to change it.", id.name);
                return Err(Error::Invalid(cause));
            }
            if let Some(saved) = self.save(actor, id, draft, (None, &wanted.message)).await? {
                return Ok(Saved { findings: if is_reader { findings } else { Vec::new() }, ..saved });
            }
        }
        Err(self.stale(actor, id, wanted.base_revision).await?)
    }

    /// The skill, and its latest files with the edits made. `None` if they are for another revision, and not to be merged.
    pub(super) async fn apply_edits(
        &self,
        actor: &Actor,
        id: &SkillId,
        wanted: &Edits,
    ) -> Result<Option<(SkillRow, Merged)>> {
        let catalog = self.catalog.load_full();
        let (may, edits) = (catalog.may_author(actor, &id.collection)?, wanted.edits.clone());
        if edits.len() > MOST_EDITS {
            return Err(Error::Invalid(format!("give at most {MOST_EDITS} edits")));
        }
        // Whether a passage is found, or a merge is clean, tells what the draft says.
        if wanted.merge || edits.iter().any(|edit| matches!(edit, Edit::Replace { .. })) {
            catalog.may_read(actor, &id.collection)?;
        }
        let mut connection = self.store.reader().await?;
        let skill = find(&mut connection, &may.collection, &id.name).await?;
        if skill.latest != wanted.base_revision && !wanted.merge {
            return Ok(None);
        }
        let base = revision_of(&mut connection, &skill, wanted.base_revision).await?;
        let latest = revision_of(&mut connection, &skill, skill.latest).await?;
        let sides = files_of(&mut connection, &catalog, &[&base, &latest]).await?;
        drop(connection);
        let merged =
            move || Ok::<_, Error>(merge(&sides[0], edit::apply(sides[0].clone(), &edits)?.files(), &sides[1]));
        Ok(Some((skill, blocking(merged).await??)))
    }

    /// Appends a draft with an earlier revision's files. Nothing is rewound.
    pub async fn restore(&self, actor: &Actor, id: &SkillId, Restore { revision, message }: Restore) -> Result<Saved> {
        actor.check_may_write()?;
        let message = if message.is_empty() { format!("Restore revision {revision}") } else { message };
        loop {
            let catalog = self.catalog.load_full();
            let (may, mut connection) = (catalog.may_author(actor, &id.collection)?, self.store.reader().await?);
            let skill = find(&mut connection, &may.collection, &id.name).await?;
            let old = revision_of(&mut connection, &skill, revision).await?;
            if skill.ledger.state_of(revision) == RevisionState::Redacted {
                return Err(Error::Refused(format!(
                    "a file of revision {revision} was redacted, so it cannot be restored. Choose another."
                )));
            }
            let (bundle, name) = (bundle_of(&mut connection, &catalog, &old).await?, id.name.clone());
            drop(connection);
            let named = move || Ok(repair::named(bundle, &name)?);
            let (draft, mut findings) = linted(named, Some(skill)).await?;
            findings.retain(|_| catalog.may_read(actor, &id.collection).is_ok());
            let draft = Draft { copy_of: Some(old.stamp), is_restore: true, ..draft };
            if let Some(saved) = self.save(actor, id, draft, (Some(Route::Restore), &message)).await? {
                return Ok(Saved { findings, ..saved });
            }
        }
    }

    /// `None` if the skill is no longer as the draft found it.
    async fn save(
        &self,
        actor: &Actor,
        id: &SkillId,
        draft: Draft,
        how: (Option<Route>, &str),
    ) -> Result<Option<Saved>> {
        check_note("message", how.1, MESSAGE_CHARS)?;
        let mut change = self.begin(actor).await?;
        let may = change.catalog.may_author(actor, &id.collection)?;
        let existing = store::skills::get(change.tx.connection(), &may.collection, &id.name).await?;
        let position = |skill: &SkillRow| (skill.id, skill.latest);
        if existing.as_ref().map(position) != draft.existing.as_ref().map(position) {
            return Ok(None);
        }
        let digest = draft.skill.bundle.manifest().digest();
        let same = existing.as_ref().filter(|skill| skill.digest == digest).map(|skill| skill.latest);
        let revision = same.unwrap_or(draft.revision());
        if same.is_none() {
            drafts::Checks::of(&change, &may).check(&draft)?;
            drafts::append(&mut change, &may, how, vec![Draft { existing, ..draft }]).await?;
            change.commit().await?;
        }
        Ok(Some(Saved { skill: id.clone(), revision, digest, changed: same.is_none(), findings: Vec::new() }))
    }

    async fn stale(&self, actor: &Actor, id: &SkillId, named: u32) -> Result<Error> {
        let (catalog, mut connection) = (self.catalog.load_full(), self.store.reader().await?);
        let skill = find(&mut connection, catalog.collection(&id.collection)?, &id.name).await?;
        let (latest, mut since) = (skill.latest, String::new());
        if (1..latest).contains(&named) && catalog.may_read(actor, &id.collection).is_ok() {
            let shown = (named.max(latest.saturating_sub(REVISIONS_SHOWN)), latest);
            since += " Since then:\n";
            for stamp in store::revisions::stamps(&mut connection, skill.id, shown).await? {
                since += &format!("- revision {}, by {}: {:?}\n", stamp.number, stamp.by, stamp.message);
            }
            let (old, new) = (
                revision_of(&mut connection, &skill, named).await?,
                revision_of(&mut connection, &skill, latest).await?,
            );
            let sides = files_of(&mut connection, &catalog, &[&old, &new]).await?;
            let files = blocking(move || diff(&sides[0], &sides[1])).await?;
            let patch: String =
                files.iter().map(|file| format!("{}: {}\n{}", file.path, file.summary(), file.patch)).collect();
            since += &patch[..patch.floor_char_boundary(PATCH_BYTES_SHOWN)];
            since += if patch.len() > PATCH_BYTES_SHOWN { "\n[The rest of the diff is left out.]\n" } else { "" };
        }
        Ok(Error::Stale { skill: id.clone(), named, latest, since })
    }
}

async fn linted(
    make: impl FnOnce() -> Result<Bundle> + Send + 'static,
    existing: Option<SkillRow>,
) -> Result<(Draft, Vec<Finding>)> {
    blocking(move || {
        let bundle = make()?;
        let findings = lint::check(&bundle).findings;
        Ok((Draft::new(drafts::prepared(bundle), existing), findings))
    })
    .await?
}

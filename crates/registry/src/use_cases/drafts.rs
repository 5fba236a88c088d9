//! Appends revisions. Every route by which a skill is created or edited ends here, and none changes what clients get.

use std::collections::{BTreeMap, HashSet};

use skillyard_api::Route;
use skillyard_format::{Bundle, Digest, Problem, SkillId, import::Prepared, lean};
use skillyard_offer::ToolName;

use crate::{
    Actor, Result,
    change::Change,
    event::{Event, Table},
    rights::MayAuthor,
    store::{self, Connection, revisions::RevisionRow, skills::SkillRow},
};

pub(super) const MESSAGE_CHARS: usize = 2000;

pub(super) struct Draft {
    pub(super) skill: Prepared,
    /// The stored skill of that name, if there is one.
    pub(super) existing: Option<SkillRow>,
}

impl Draft {
    pub(super) fn revision(&self) -> u32 {
        self.existing.as_ref().map_or(1, |existing| existing.latest + 1)
    }

    fn id(&self, may: &MayAuthor) -> SkillId {
        SkillId { collection: may.collection.name().clone(), name: self.skill.bundle.name().clone() }
    }
}

pub(super) fn check_caps(may: &MayAuthor, bundle: &Bundle) -> std::result::Result<(), Problem> {
    if may.collection.lean { lean::check(bundle.manifest(), &bundle.skill_md().bytes) } else { Ok(()) }
}

pub(super) async fn append(
    change: &mut Change<'_>,
    may: &MayAuthor,
    (actor, route, message): (&Actor, Route, &str),
    drafts: Vec<Draft>,
) -> Result<()> {
    let new_ids: Vec<_> = drafts.iter().filter(|draft| draft.existing.is_none()).map(|draft| draft.id(may)).collect();
    let mut new_skills =
        (store::skills::next_id(&mut change.tx).await?..).zip(mint(change.tx.connection(), &new_ids).await?);
    let (mut skills, mut revisions, mut blobs) = (Vec::new(), Vec::new(), BTreeMap::new());
    for draft in drafts {
        let (id, number) = (draft.id(may), draft.revision());
        let Prepared { origin, claimed, bundle, repairs, originals, dangers, .. } = draft.skill;
        let (digest, description) = (bundle.manifest().digest(), bundle.frontmatter().description().to_owned());
        let skill = match draft.existing {
            // A renamed skill that comes back under its new name must still be recognised by its first path.
            Some(existing) if existing.claimed != claimed || route != Route::Import => {
                SkillRow { latest: number, ..existing }
            }
            Some(existing) => SkillRow { latest: number, origin, ..existing },
            None => {
                let (key, tool) = new_skills.next().expect("one was minted for each new skill");
                let (name, owner) = (id.name.clone(), actor.user.clone());
                SkillRow {
                    id: key,
                    name,
                    tool,
                    owner,
                    origin,
                    claimed,
                    latest: number,
                    live: None,
                    archived: false,
                    digest,
                    description,
                    dangers: dangers.clone(),
                }
            }
        };
        blobs.extend(
            bundle.manifest().files().iter().map(|file| (file.digest, bundle.files()[&file.path].bytes.clone())),
        );
        blobs.extend(originals.values().map(|file| (Digest::of(&file.bytes), file.bytes.clone())));
        let (client, message) = (actor.client.clone(), message.to_owned());
        revisions.push(RevisionRow {
            skill: skill.id,
            number,
            digest,
            author: actor.user.clone(),
            client: client.clone(),
            route,
            message: message.clone(),
            created_at: change.tx.now,
            frontmatter: bundle.frontmatter().clone(),
            manifest: bundle.manifest().clone(),
            repairs,
            dangers,
            originals: originals.into_iter().map(|(path, file)| (path, Digest::of(file.bytes))).collect(),
        });
        change.record(
            Table::Skill,
            skill.id,
            Event::RevisionSaved { skill: id, revision: number, digest, route, client, message },
        );
        skills.push(skill);
    }
    store::blobs::insert(&mut change.tx, may, blobs).await?;
    store::skills::save(&mut change.tx, may, &skills).await?;
    store::revisions::insert(&mut change.tx, may, &revisions).await
}

/// The first tool name of each skill's choices that no skill has ever had.
async fn mint(connection: &mut Connection, ids: &[SkillId]) -> Result<Vec<ToolName>> {
    let first_choices: Vec<_> = ids.iter().filter_map(|id| ToolName::choices(id).next()).collect();
    let mut taken: HashSet<_> = store::skills::tools_in_use(connection, &first_choices).await?;
    let mut minted = Vec::new();
    for id in ids {
        for (attempt, tool) in ToolName::choices(id).enumerate() {
            if attempt > 0 {
                taken.extend(store::skills::tools_in_use(connection, std::slice::from_ref(&tool)).await?);
            }
            if taken.insert(tool.clone()) {
                minted.push(tool);
                break;
            }
        }
    }
    Ok(minted)
}

use skillyard_api::Skill;
use skillyard_format::{SkillId, repair};

use super::{
    Action,
    drafts::{self, Draft},
    files::bundle_of,
    skills::{find, revision_of},
};
use crate::{
    Actor, Error, Registry, Result, blocking,
    change::Change,
    event::{Event, SkillEvent, Table},
    ledger::Act,
    store::{self, skills::SkillRow},
};

impl Registry {
    /// Renames a skill, or takes it to another collection, as a new draft. It keeps its history and its tool name.
    ///
    /// After a rename, clients get the old release under the old name until the draft is published. After a move they
    /// get nothing until then.
    pub async fn move_skill(&self, actor: &Actor, id: &SkillId, to: SkillId) -> Result<Skill> {
        self.act(actor, id, Action::Move { to }).await
    }
}

pub(super) async fn apply(change: &mut Change<'_>, id: &SkillId, to: &SkillId) -> Result<SkillRow> {
    let (actor, catalog) = (change.actor, change.catalog.clone());
    // Leaving hands the history to other readers, and ends what this collection's clients get.
    let leaving = match id.collection == to.collection {
        true => None,
        false => Some((catalog.may_publish(actor, &id.collection)?, catalog.may_read(actor, &id.collection)?).0),
    };
    let may = catalog.may_author(actor, &to.collection)?;
    let mut skill = find(change.tx.connection(), catalog.collection(&id.collection)?, &id.name).await?;
    if id == to {
        return Ok(skill);
    }
    if store::skills::get(change.tx.connection(), &may.collection, &to.name).await?.is_some() {
        return Err(Error::Exists { what: "skill", name: to.to_string() });
    }
    let latest = revision_of(change.tx.connection(), &skill, skill.latest).await?;
    let (bundle, name) = (bundle_of(change.tx.connection(), &catalog, &latest).await?, to.name.clone());
    let renamed = move || repair::named(bundle, &name).map(drafts::prepared);
    let prepared = blocking(renamed).await??;

    (skill.collection, skill.name, skill.claimed) = (to.collection.clone(), to.name.clone(), to.name.clone());
    change.record(Table::Skill, skill.id, Event::Skill(SkillEvent::Renamed { skill: to.clone(), from: id.clone() }));
    if let Some(may_publish) = &leaving {
        change.enact(&mut skill, Act::Moved { from: id.collection.clone() });
        store::releases::save(&mut change.tx, may_publish, std::slice::from_ref(&skill)).await?;
    }
    if skill.ledger.was_taken_back(skill.latest) {
        let act = Act::CarriedOver { revision: skill.latest + 1, from: skill.latest };
        change.enact(&mut skill, act);
        store::releases::save_marks(&mut change.tx, &may, &skill).await?;
    }
    let message =
        if leaving.is_some() { "Move from another collection".into() } else { format!("Rename from {}", id.name) };
    let draft = Draft { copy_of: Some(latest.stamp), ..Draft::new(prepared, Some(skill)) };
    drafts::Checks::of(change, &may).check(&draft)?;
    Ok(drafts::append(change, &may, (None, &message), vec![draft]).await?.remove(0))
}

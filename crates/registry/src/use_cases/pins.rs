use jiff::Timestamp;
use skillyard_api::{self as api, NewPin, RevisionState};
use skillyard_format::{ProfileName, SkillId};

use super::{profiles::usable, take_back};
use crate::{
    Actor, Error, Registry, Result,
    change::Change,
    ledger::{Act, Pin},
    store::skills::SkillRow,
};

impl Registry {
    /// Keeps a profile on one good release of a skill. `None` lets it follow again, which accepts a breaking release too.
    pub async fn set_pin(
        &self,
        actor: &Actor,
        name: &ProfileName,
        id: &SkillId,
        pin: Option<NewPin>,
    ) -> Result<api::Profile> {
        let mut change = self.begin(actor).await?;
        change.catalog.admin(actor, "change a profile")?;
        let pinned = usable(&change.catalog, actor, name)?.clone();
        let (profile, profile_id) = (name.clone(), pinned.id);
        take_back::apply(&mut change, id, |skill| {
            let Some(NewPin { revision }) = pin else {
                let is_pinned = skill.ledger.pins.iter().any(|pin| pin.profile_id == profile_id);
                return Ok(is_pinned.then_some(Act::Unpinned { profile, profile_id }));
            };
            if !pinned.collections.contains(&id.collection) {
                return Err(Error::Refused(format!("the profile {name} does not carry {}", id.collection)));
            }
            let live = skill.ledger.live.ok_or_else(|| Error::Refused(format!("{id} has no live release")))?;
            let revision = revision.unwrap_or(live);
            if !matches!(skill.ledger.state_of(revision), RevisionState::Live | RevisionState::Replaced) {
                return Err(Error::Refused(format!(
                    "revision {revision} of {id} is neither the live release nor an earlier good one. See `skillyard history {id}`."
                )));
            }
            Ok(Some(Act::Pinned { profile, profile_id, revision, until: None }))
        })
        .await?;
        change.commit().await?;
        self.profile(actor, name)
    }
}

/// Pins the profiles that opted in to the last good release. It names those that the actor may know of.
pub(super) fn hold_back(
    change: &mut Change<'_>,
    skill: &mut SkillRow,
    until: Option<Timestamp>,
    accepted: &[i64],
) -> Result<Vec<ProfileName>> {
    let (catalog, revision, mut known) = (change.catalog.clone(), skill.ledger.baseline(skill.latest), Vec::new());
    for profile in catalog.profiles.values().take_while(|_| until.is_some() && revision > 0) {
        let (name, profile_id) = (profile.name.clone(), profile.id);
        let by_hand = skill.ledger.pins.iter().any(|pin| pin.profile_id == profile_id && pin.until.is_none());
        if !profile.hold_breaking
            || !profile.collections.contains(&skill.collection)
            || by_hand
            || accepted.contains(&profile_id)
        {
            continue;
        }
        known.extend(catalog.acting(change.actor)?.may_use(profile).then(|| name.clone()));
        if !skill.ledger.pins.contains(&Pin { profile_id, revision, until }) {
            change.enact(skill, Act::Pinned { profile: name, profile_id, revision, until });
        }
    }
    Ok(known)
}

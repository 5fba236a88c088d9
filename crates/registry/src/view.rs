//! The one place that decides which release of each skill a caller is served.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use parking_lot::Mutex;
use skillyard_api::{Rollout, SkillTools};
use skillyard_format::{CollectionName, Digest};
use skillyard_offer::{self as offer, Release, Shelf, View};

use crate::{
    catalog::{Catalog, Collection, Profile, User},
    ledger::Pin,
};

/// The releases of one skill that some callers get in place of the live one.
#[derive(Debug)]
pub(crate) struct Variation {
    pub(crate) live: Option<u32>,
    pub(crate) candidate: Option<(Rollout, Arc<Release>)>,
    pub(crate) pins: Vec<(Pin, Arc<Release>)>,
}

impl Variation {
    pub(crate) fn pin_of(&self, profile: &Profile, now: Timestamp) -> Option<&(Pin, Arc<Release>)> {
        let holding = self.pins.iter().filter(|(pin, _)| pin.profile_id == profile.id && pin.holds_at(now));
        holding.min_by_key(|(pin, _)| pin.revision)
    }

    pub(crate) fn releases(&self) -> impl Iterator<Item = &Arc<Release>> {
        self.candidate.iter().map(|(_, release)| release).chain(self.pins.iter().map(|(_, release)| release))
    }
}

/// A collection's shelves with variations applied, by skill and revision. Callers who share one share cached answers.
pub(crate) type Variants = Mutex<HashMap<Vec<(i64, u32)>, Arc<Shelf>>>;

pub(crate) struct Served {
    pub(crate) view: View,
    /// The next sunset, after which it must be worked out again.
    pub(crate) until: Option<Timestamp>,
    /// Whether another caller of the same profiles could get other releases.
    pub(crate) is_personal: bool,
}

impl Catalog {
    /// Without looking at each person's place in a percentage.
    pub(crate) fn reaches_anyone(&self, collection: &CollectionName, rollout: &Rollout) -> bool {
        let carriers = Vec::from_iter(self.profiles.values().filter(|it| it.collections.contains(collection)));
        let mut members = self.users.values().filter(|it| !it.disabled && !rollout.groups.is_disjoint(&it.group_names));
        rollout.percent.is_some_and(|percent| percent > 0)
            || !rollout.profiles.is_empty()
            || members.any(|user| carriers.iter().any(|profile| user.may_use(profile)))
    }

    /// What an endpoint with these profiles serves. Where they disagree, the older release wins.
    pub(crate) fn serve(&self, profiles: &[&Arc<Profile>], user: Option<&User>, now: Timestamp) -> Served {
        let mut carriers: HashMap<_, Vec<&Profile>> = HashMap::new();
        for profile in profiles {
            profile.collections.iter().for_each(|name| carriers.entry(name).or_default().push(profile));
        }
        let (mut shelves, mut until, mut is_personal) = (Vec::new(), None, false);
        for (name, carriers) in carriers {
            let Some(collection) = self.collections.get(name) else { continue };
            for variation in collection.variations.values() {
                is_personal |= variation.candidate.is_some();
                let sunsets = variation.pins.iter().filter_map(|(pin, _)| pin.until).filter(|&sunset| now < sunset);
                until = sunsets.chain(until).min();
            }
            shelves.push(collection.shelf_for(&carriers, user, now));
        }
        let all = |mode| profiles.iter().all(|profile| profile.skill_tools == mode);
        let skill_tools = match () {
            () if all(SkillTools::Off) => offer::SkillTools::Off,
            () if all(SkillTools::On) => offer::SkillTools::On,
            () => offer::SkillTools::Auto,
        };
        Served { view: View::new(shelves, skill_tools), until, is_personal }
    }
}

impl Collection {
    fn shelf_for(&self, profiles: &[&Profile], user: Option<&User>, now: Timestamp) -> Arc<Shelf> {
        if self.variations.is_empty() {
            return self.shelf.clone();
        }
        let person = user.map(|user| (user, self.percentile_of(user)));
        let chosen: Vec<_> = self.variations.values().filter_map(|it| choose(it, profiles, person, now)).collect();
        if chosen.is_empty() {
            return self.shelf.clone();
        }
        let key = chosen.iter().map(|release| (release.key, release.revision)).collect();
        let build = || {
            let mut shelf = Shelf::clone(&self.shelf);
            chosen.iter().for_each(|&release| shelf.serve(release.clone()));
            Arc::new(shelf)
        };
        self.variants.lock().entry(key).or_insert_with(build).clone()
    }

    /// From 0 to 99, and the same for all of a collection's skills, so that those staged together arrive together.
    fn percentile_of(&self, user: &User) -> u8 {
        let hash = Digest::of(format!("{} {}", self.id, user.id));
        let [a, b, c, d, ..] = *hash.as_bytes();
        (u32::from_be_bytes([a, b, c, d]) % 100) as u8
    }
}

/// `None` stands for the live release.
fn choose<'a>(
    variation: &'a Variation,
    profiles: &[&Profile],
    person: Option<(&User, u8)>,
    now: Timestamp,
) -> Option<&'a Arc<Release>> {
    let on = |profile: &&Profile| {
        let candidate = variation.candidate.as_ref().filter(|(rollout, _)| {
            person.is_some_and(|(user, percentile)| {
                rollout.percent.is_some_and(|percent| percentile < percent)
                    || rollout.profiles.contains(&profile.name)
                    || !rollout.groups.is_disjoint(&user.group_names)
            })
        });
        let release = match variation.pin_of(profile, now) {
            // While the skill is withdrawn, a pin only keeps its profile from the candidate.
            Some((_, pinned)) => variation.live.and(Some(pinned)),
            None => candidate.map(|(_, release)| release),
        };
        Some((release.map(|release| release.revision).or(variation.live)?, release))
    };
    let (revision, release) = profiles.iter().filter_map(on).min_by_key(|&(revision, _)| revision)?;
    release.filter(|_| Some(revision) != variation.live)
}

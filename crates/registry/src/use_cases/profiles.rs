use std::sync::Arc;

use skillyard_api::{self as api, NewProfile, ProfileChange};
use skillyard_format::ProfileName;
use skillyard_offer::View;

use crate::{
    Actor, Error, Registry, Result, Toolset,
    catalog::{Catalog, Profile, User},
    event::{Event, Table},
    store,
};

impl Registry {
    /// Those that the actor may use.
    pub fn profiles(&self, actor: &Actor) -> Result<api::Profiles> {
        let catalog = self.catalog.load();
        let user = catalog.acting(actor)?;
        let usable = catalog.profiles.values().filter(|profile| user.may_use(profile));
        Ok(api::Profiles { profiles: usable.map(|profile| self.describe_profile(&catalog, user, profile)).collect() })
    }

    pub fn profile(&self, actor: &Actor, name: &ProfileName) -> Result<api::Profile> {
        let catalog = self.catalog.load();
        Ok(self.describe_profile(&catalog, catalog.acting(actor)?, usable(&catalog, actor, name)?))
    }

    /// What the actor's own client is served there.
    pub fn profile_view(&self, actor: &Actor, name: &ProfileName) -> Result<View> {
        let catalog = self.catalog.load();
        Ok(catalog.serve(&[usable(&catalog, actor, name)?], Some(catalog.acting(actor)?), (self.clock)()).view)
    }

    pub async fn create_profile(&self, actor: &Actor, new: NewProfile) -> Result<api::Profile> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "create a profile")?;
        if change.catalog.profiles.contains_key(&new.name) {
            return Err(Error::Exists { what: "profile", name: new.name.to_string() });
        }
        let settings = ProfileChange {
            public: Some(new.public),
            skill_tools: new.skill_tools,
            attach: new.collections,
            ..Default::default()
        };
        let blank = Profile::new(store::events::next_id(&mut change.tx, Table::Profile).await?, new.name.clone());
        store::profiles::save(&mut change.tx, &admin, &blank, &changed(&change.catalog, &blank, &settings)?).await?;
        change.record(Table::Profile, blank.id, Event::ProfileCreated { profile: blank.name, settings });
        change.commit().await?;
        self.profile(actor, &new.name)
    }

    pub async fn change_profile(
        &self,
        actor: &Actor,
        name: &ProfileName,
        wanted: ProfileChange,
    ) -> Result<api::Profile> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "change a profile")?;
        let before = usable(&change.catalog, actor, name)?.clone();
        let after = changed(&change.catalog, &before, &wanted)?;
        if after != *before {
            store::profiles::save(&mut change.tx, &admin, &before, &after).await?;
            change.record(Table::Profile, after.id, Event::ProfileChanged { profile: after.name, change: wanted });
        }
        change.commit().await?;
        self.profile(actor, name)
    }

    pub async fn delete_profile(&self, actor: &Actor, name: &ProfileName) -> Result<()> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "delete a profile")?;
        let id = usable(&change.catalog, actor, name)?.id;
        // A later profile of the same name would get the candidate.
        let variations = change.catalog.collections.values().flat_map(|collection| collection.variations.values());
        if let Some((_, staged)) = variations.flat_map(|it| &it.candidate).find(|it| it.0.profiles.contains(name)) {
            let id = &staged.id;
            return Err(Error::Refused(format!(
                "{id} is staged for {name}. First promote it, or abort it with `skillyard rollback {id}`."
            )));
        }
        store::profiles::delete(&mut change.tx, &admin, id).await?;
        // They would otherwise be good for a later profile of the same name.
        for token in store::tokens::narrowed_to(change.tx.connection(), name).await? {
            let account = admin.over_account(change.catalog.user(&token.user)?.id);
            super::tokens::revoke(&mut change, &account, &token, "its profile was deleted").await?;
        }
        change.record(Table::Profile, id, Event::ProfileDeleted { profile: name.clone() });
        change.commit().await.map(drop)
    }

    fn describe_profile(&self, catalog: &Catalog, user: &User, profile: &Arc<Profile>) -> api::Profile {
        let now = (self.clock)();
        let carried = profile.collections.iter().filter_map(|name| catalog.collections.get(name));
        let pins = carried.flat_map(|collection| collection.variations.values()).filter_map(|variation| {
            let (pin, release) = variation.pin_of(profile, now)?;
            Some(api::Pin { skill: release.id.clone(), revision: pin.revision, until: pin.until })
        });
        api::Profile {
            name: profile.name.clone(),
            url: format!("{}/mcp/{}", self.public_url, profile.name),
            public: profile.public,
            skill_tools: profile.skill_tools,
            collections: profile.collections.clone(),
            members: profile.members.iter().filter(|member| user.admin || **member == user.name).cloned().collect(),
            live_skills: catalog.serve(&[profile], Some(user), now).view.skill_count(),
            hold_breaking: profile.hold_breaking,
            outcomes: profile.outcomes,
            pins: pins.collect(),
            tools: Toolset::of(&[profile], false).served().map(|tool| tool.name.clone()).collect(),
        }
    }
}

pub(super) fn usable<'a>(catalog: &'a Catalog, actor: &Actor, name: &ProfileName) -> Result<&'a Arc<Profile>> {
    let user = catalog.acting(actor)?;
    let known = catalog.profiles.values().filter(|profile| user.may_use(profile)).map(|profile| &profile.name);
    catalog
        .profiles
        .get(name)
        .filter(|profile| user.may_use(profile))
        .ok_or_else(|| Error::not_among("profile", name, known))
}

/// Every name must exist, also one that is taken away: a typing mistake there would leave access open.
fn changed(catalog: &Catalog, before: &Profile, change: &ProfileChange) -> Result<Profile> {
    change.attach.iter().chain(&change.detach).try_for_each(|name| catalog.collection(name).map(drop))?;
    change.allow.iter().chain(&change.deny).try_for_each(|name| catalog.user(name).map(drop))?;
    let mut profile = before.clone();
    profile.public = change.public.unwrap_or(profile.public);
    if profile.public && !profile.connectors.is_empty() {
        return Err(Error::Refused(
            "a public profile would lend its connectors' credentials to anyone. Remove them first.".into(),
        ));
    }
    profile.skill_tools = change.skill_tools.unwrap_or(profile.skill_tools);
    profile.hold_breaking = change.hold_breaking.unwrap_or(profile.hold_breaking);
    profile.outcomes = change.outcomes.unwrap_or(profile.outcomes);
    for name in &change.attach {
        if !profile.collections.contains(name) {
            profile.collections.push(name.clone());
        }
    }
    profile.collections.retain(|name| !change.detach.contains(name));
    profile.members.extend(change.allow.iter().cloned());
    profile.members.retain(|name| !change.deny.contains(name));
    Ok(profile)
}

use std::sync::Arc;

use skillyard_api::{self as api, CollectionChange, OverCap, Right};
use skillyard_format::CollectionName;

use super::lean::over_caps;
use crate::{
    Actor, Error, Registry, Result,
    catalog::{Catalog, Collection, User},
    change::Change,
    event::{Event, Table},
    rights::MayAuthor,
    store,
};

impl Registry {
    /// Those on which the actor holds any right.
    pub fn collections(&self, actor: &Actor) -> Result<api::Collections> {
        let catalog = self.catalog.load();
        let user = catalog.acting(actor)?;
        let known = catalog.collections.values().filter(|collection| user.knows_of(collection.name()));
        Ok(api::Collections { collections: known.map(|collection| describe(&catalog, user, collection)).collect() })
    }

    pub async fn create_collection(&self, actor: &Actor, name: &CollectionName) -> Result<api::Collection> {
        let mut change = self.begin(actor).await?;
        create(&mut change, actor, name).await?;
        let catalog = change.commit().await?;
        Ok(describe(&catalog, catalog.user(&actor.user)?, catalog.collection(name)?))
    }

    /// Only one that holds no skill, since a skill's history is kept for good.
    pub async fn delete_collection(&self, actor: &Actor, name: &CollectionName) -> Result<()> {
        let mut change = self.begin(actor).await?;
        let (admin, catalog) = (change.catalog.admin(actor, "delete a collection")?, change.catalog.clone());
        let (collection, connection) = (catalog.collection(name)?, change.tx.connection());
        let carrier = catalog.profiles.values().find(|profile| profile.collections.contains(name));
        let obstacle = if let Some(skill) = store::skills::names(connection, collection).await?.first() {
            format!("it holds skills. Move each, as with `skillyard move {name}/{skill} COLLECTION`.")
        } else if let Some(profile) = carrier {
            format!("a profile serves it. Run `skillyard profile detach {} {name}`.", profile.name)
        } else if store::sources::get(connection, collection.id).await?.is_some() {
            format!("it follows a source. Run `skillyard source remove {name}`.")
        } else {
            String::new()
        };
        if !obstacle.is_empty() {
            return Err(Error::Refused(format!("{name} cannot be deleted while {obstacle}")));
        }
        for user in catalog.users.values() {
            for &right in user.grants.get(name).into_iter().flatten() {
                store::access::set_grant(&mut change.tx, &admin, (user.id, collection.id, right), false).await?;
                let removed = Event::GrantRemoved { user: user.name.clone(), right, collection: name.clone() };
                change.record(Table::User, user.id, removed);
            }
        }
        store::collections::delete(&mut change.tx, &admin, collection.id).await?;
        change.record(Table::Collection, collection.id, Event::CollectionDeleted { collection: name.clone() });
        change.commit().await.map(drop)
    }

    pub async fn change_collection(
        &self,
        actor: &Actor,
        name: &CollectionName,
        wanted: CollectionChange,
    ) -> Result<api::ChangedCollection> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "change a collection's settings")?;
        let before = change.catalog.collection(name)?.clone();
        let settings = wanted.applied_to(before.settings);
        if settings != before.settings {
            store::collections::set_settings(&mut change.tx, &admin, before.id, &settings).await?;
            change.record(
                Table::Collection,
                before.id,
                Event::CollectionChanged { collection: name.clone(), change: wanted },
            );
        }
        let catalog = change.commit().await?;
        let (collection, mut connection) = (catalog.collection(name)?, self.store.reader().await?);
        let skills = if settings.lean { store::skills::all(&mut connection, collection).await? } else { Vec::new() };
        let problems = over_caps(&mut connection, collection, &skills).await?;
        let over = skills
            .into_iter()
            .filter_map(|skill| Some(OverCap { error: problems.get(&skill.id)?.to_string(), name: skill.name }));
        Ok(api::ChangedCollection {
            collection: describe(&catalog, catalog.user(&actor.user)?, collection),
            over: over.collect(),
        })
    }
}

/// For an admin, a missing collection is created.
pub(super) async fn open_for_drafts(
    change: &mut Change<'_>,
    actor: &Actor,
    name: &CollectionName,
) -> Result<MayAuthor> {
    if change.catalog.acting(actor)?.admin && !change.catalog.collections.contains_key(name) {
        create(change, actor, name).await?;
    }
    change.catalog.may_author(actor, name)
}

/// The rest of the change sees the new collection.
async fn create(change: &mut Change<'_>, actor: &Actor, name: &CollectionName) -> Result<()> {
    let admin = change.catalog.admin(actor, "create a collection")?;
    if change.catalog.collections.contains_key(name) {
        return Err(Error::Exists { what: "collection", name: name.to_string() });
    }
    let collection = store::collections::insert(&mut change.tx, &admin, name).await?;
    change.record(Table::Collection, collection.id, Event::CollectionCreated { collection: name.clone() });
    Arc::make_mut(&mut change.catalog).collections.insert(name.clone(), collection);
    Ok(())
}

fn describe(catalog: &Catalog, user: &User, collection: &Collection) -> api::Collection {
    let name = collection.name();
    api::Collection {
        name: name.clone(),
        settings: collection.settings,
        live_skills: collection.shelf.releases().len(),
        profiles: catalog.profiles_carrying(user, name),
        on_a_profile: catalog.profiles.values().any(|profile| profile.collections.contains(name)),
        rights: Right::ALL.iter().copied().filter(|&right| user.holds(right, name)).collect(),
    }
}

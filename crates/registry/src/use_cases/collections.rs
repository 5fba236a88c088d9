use std::sync::Arc;

use skillyard_api::{self as api, Right};
use skillyard_format::CollectionName;

use crate::{
    Actor, Error, Registry, Result,
    catalog::{Catalog, Collection, User},
    change::Change,
    event::{Event, Table},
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
}

/// The rest of the change sees the new collection.
pub(super) async fn create(change: &mut Change<'_>, actor: &Actor, name: &CollectionName) -> Result<()> {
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
    let carrying =
        catalog.profiles.values().filter(|profile| user.may_use(profile) && profile.collections.contains(name));
    api::Collection {
        name: name.clone(),
        lean: collection.lean,
        live_skills: collection.shelf.releases().len(),
        profiles: carrying.map(|profile| profile.name.clone()).collect(),
        rights: [Right::Read, Right::Author, Right::Publish]
            .into_iter()
            .filter(|&right| user.holds(right, name))
            .collect(),
    }
}

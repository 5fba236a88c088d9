use skillyard_api::{self as api, Grant, NewUser};
use skillyard_format::UserName;

use crate::{
    Actor, Error, Registry, Result,
    catalog::User,
    change::Change,
    event::{Event, Table},
    rights::IsAdmin,
    store,
};

impl Registry {
    pub fn me(&self, actor: &Actor) -> Result<api::User> {
        Ok(describe(self.catalog.load().acting(actor)?))
    }

    pub fn users(&self, actor: &Actor) -> Result<api::Users> {
        let catalog = self.catalog.load();
        catalog.admin(actor, "list users")?;
        let mut users: Vec<_> = catalog.users.values().map(|user| describe(user)).collect();
        users.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(api::Users { users })
    }

    pub async fn add_user(&self, actor: &Actor, new: &NewUser) -> Result<api::User> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "add a user")?;
        add(&mut change, &admin, new).await?;
        Ok(describe(change.commit().await?.user(&new.name)?))
    }

    /// A disabled user's tokens stop working at once, and work again if the user is enabled.
    pub async fn set_disabled(&self, actor: &Actor, name: &UserName, disabled: bool) -> Result<api::User> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "disable or enable a user")?;
        if *name == actor.user && disabled {
            return Err(Error::Invalid(
                "you cannot disable yourself, since one admin must remain. Ask another admin.".into(),
            ));
        }
        let before = change.catalog.user(name)?.clone();
        if before.disabled != disabled {
            store::access::set_disabled(&mut change.tx, &admin, before.id, disabled).await?;
            let user = name.clone();
            change.record(
                Table::User,
                before.id,
                if disabled { Event::UserDisabled { user } } else { Event::UserEnabled { user } },
            );
        }
        Ok(describe(change.commit().await?.user(name)?))
    }

    /// Gives a right, or takes it away.
    pub async fn set_grant(
        &self,
        actor: &Actor,
        name: &UserName,
        Grant { collection, right }: Grant,
        held: bool,
    ) -> Result<api::User> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "change rights")?;
        let (user_id, collection_id) = (change.catalog.user(name)?.id, change.catalog.collection(&collection)?.id);
        if store::access::set_grant(&mut change.tx, &admin, (user_id, collection_id, right), held).await? {
            let user = name.clone();
            let event = if held {
                Event::Granted { user, right, collection }
            } else {
                Event::GrantRemoved { user, right, collection }
            };
            change.record(Table::User, user_id, event);
        }
        Ok(describe(change.commit().await?.user(name)?))
    }
}

pub(super) async fn add(change: &mut Change<'_>, admin: &IsAdmin, new: &NewUser) -> Result<i64> {
    if change.catalog.users.contains_key(&new.name) {
        return Err(Error::Exists { what: "user", name: new.name.to_string() });
    }
    let id = store::access::insert_user(&mut change.tx, admin, &new.name, new.admin).await?;
    change.record(Table::User, id, Event::UserAdded { user: new.name.clone(), admin: new.admin });
    Ok(id)
}

fn describe(user: &User) -> api::User {
    let grants = user
        .grants
        .iter()
        .flat_map(|(collection, rights)| rights.iter().map(|&right| Grant { collection: collection.clone(), right }));
    api::User { name: user.name.clone(), admin: user.admin, disabled: user.disabled, grants: grants.collect() }
}

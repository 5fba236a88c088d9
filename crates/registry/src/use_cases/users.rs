use skillyard_api::{self as api, Grant, NewUser, UserChange, UserKind};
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

    /// For what the server does without the registry. `to` finishes the sentence "only an admin may".
    pub fn check_admin(&self, actor: &Actor, to: &'static str) -> Result<()> {
        self.catalog.load().admin(actor, to).map(drop)
    }

    pub fn users(&self, actor: &Actor) -> Result<api::Users> {
        let catalog = self.catalog.load();
        catalog.admin(actor, "list users")?;
        let mut users: Vec<_> =
            catalog.users.values().filter(|user| user.kind != UserKind::Group).map(|user| describe(user)).collect();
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
    pub async fn change_user(&self, actor: &Actor, name: &UserName, wanted: UserChange) -> Result<api::User> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "change a user")?;
        if *name == actor.user && (wanted.disabled == Some(true) || wanted.admin == Some(false)) {
            return Err(Error::Invalid(
                "you cannot take away your own access, since one admin must remain. Ask another admin.".into(),
            ));
        }
        apply(&mut change, &admin, name, wanted).await?;
        Ok(describe(change.commit().await?.user(name)?))
    }

    /// Gives a right to a user or a group, or takes it away.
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

pub(super) async fn apply(
    change: &mut Change<'_>,
    admin: &IsAdmin,
    name: &UserName,
    wanted: UserChange,
) -> Result<i64> {
    let before = change.catalog.user(name)?.clone();
    if before.kind == UserKind::Group {
        return Err(Error::Invalid(format!("{name} is a group. Change its members or its grants instead.")));
    }
    let after = (wanted.admin.unwrap_or(before.admin), wanted.disabled.unwrap_or(before.disabled));
    if after != (before.admin, before.disabled) {
        store::access::set_standing(&mut change.tx, admin, before.id, after.0, after.1).await?;
        change.record(Table::User, before.id, Event::UserChanged { user: name.clone(), change: wanted });
    }
    Ok(before.id)
}

pub(super) async fn add(change: &mut Change<'_>, admin: &IsAdmin, new: &NewUser) -> Result<i64> {
    let id =
        insert(change, admin, &new.name, if new.service { UserKind::Service } else { UserKind::Person }, new.admin)
            .await?;
    change.record(Table::User, id, Event::UserAdded { user: new.name.clone(), admin: new.admin, service: new.service });
    Ok(id)
}

pub(super) async fn insert(
    change: &mut Change<'_>,
    admin: &IsAdmin,
    name: &UserName,
    kind: UserKind,
    is_admin: bool,
) -> Result<i64> {
    if change.catalog.users.contains_key(name) {
        return Err(Error::Exists { what: "user or group", name: name.to_string() });
    }
    store::access::insert_user(&mut change.tx, admin, name, kind, is_admin).await
}

pub(super) fn describe(user: &User) -> api::User {
    let grants = user
        .grants
        .iter()
        .flat_map(|(collection, rights)| rights.iter().map(|&right| Grant { collection: collection.clone(), right }));
    api::User {
        name: user.name.clone(),
        kind: user.kind,
        admin: user.admin,
        disabled: user.disabled,
        has_password: user.password_hash.is_some(),
        single_sign_on: user.provider_id.is_some(),
        groups: user.group_names.iter().cloned().collect(),
        grants: grants.collect(),
    }
}

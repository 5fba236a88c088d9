use skillyard_api::{Group, GroupChange, Groups, NewGroup, UserKind};
use skillyard_format::UserName;

use super::{check_note, users};
use crate::{
    Actor, Error, Registry, Result,
    catalog::{Catalog, User},
    change::Change,
    event::{Event, Table},
    rights::IsAdmin,
    store,
};

const CLAIM_CHARS: usize = 500;

impl Registry {
    pub fn groups(&self, actor: &Actor) -> Result<Groups> {
        let catalog = self.catalog.load();
        catalog.admin(actor, "list groups")?;
        let mut groups: Vec<_> = catalog
            .users
            .values()
            .filter(|user| user.kind == UserKind::Group)
            .map(|group| describe(&catalog, group))
            .collect();
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Groups { groups })
    }

    pub async fn add_group(&self, actor: &Actor, new: &NewGroup) -> Result<Group> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "add a group")?;
        // A name with an @ could keep a person out who signs in under it later.
        if new.name.as_str().contains('@') {
            return Err(Error::Invalid("a group's name may not hold an @".into()));
        }
        let id = users::insert(&mut change, &admin, &new.name, UserKind::Group, false).await?;
        if let Some(claim) = &new.claim {
            check_note("claim", claim, CLAIM_CHARS)?;
            store::access::set_provider_id(&mut change.tx, &admin, id, claim).await?;
        }
        change.record(Table::User, id, Event::GroupAdded { group: new.name.clone(), claim: new.claim.clone() });
        let catalog = change.commit().await?;
        Ok(describe(&catalog, catalog.user(&new.name)?))
    }

    pub async fn change_group(&self, actor: &Actor, name: &UserName, wanted: &GroupChange) -> Result<Group> {
        let mut change = self.begin(actor).await?;
        let (admin, before) = (change.catalog.admin(actor, "change a group")?, change.catalog.clone());
        let group = before
            .users
            .get(name)
            .filter(|group| group.kind == UserKind::Group)
            .ok_or_else(|| Error::not_found("group", name))?;
        for (names, is_member) in [(&wanted.join, true), (&wanted.leave, false)] {
            for user in names {
                if before.user(user)?.kind == UserKind::Group {
                    return Err(Error::Invalid(format!("{user} is a group, and groups do not nest")));
                }
                set_member(&mut change, &admin, (before.user(user)?.id, user), group, is_member).await?;
            }
        }
        Ok(describe(&*change.commit().await?, group))
    }
}

pub(super) async fn set_member(
    change: &mut Change<'_>,
    admin: &IsAdmin,
    (id, user): (i64, &UserName),
    group: &User,
    is_member: bool,
) -> Result<()> {
    if store::access::set_member(&mut change.tx, admin, id, group.id, is_member).await? {
        let (user, group) = (user.clone(), group.name.clone());
        change.record(
            Table::User,
            id,
            if is_member { Event::GroupJoined { user, group } } else { Event::GroupLeft { user, group } },
        );
    }
    Ok(())
}

fn describe(catalog: &Catalog, group: &User) -> Group {
    let mut members: Vec<_> = catalog
        .users
        .values()
        .filter(|user| user.group_names.contains(&group.name))
        .map(|user| user.name.clone())
        .collect();
    members.sort();
    Group { name: group.name.clone(), claim: group.provider_id.clone(), members, grants: users::describe(group).grants }
}

use std::collections::BTreeMap;

use sqlx::Row;

use super::{
    Connection, IdRange, WriteTx,
    rows::{self, Columns, unless_damaged},
};
use crate::{Result, catalog::Profile, rights::IsAdmin};

pub(crate) async fn load(connection: &mut Connection, (first, last): IdRange) -> Result<Vec<Profile>> {
    let select = |sql: &'static str| sqlx::query(sql).bind(first).bind(last);
    let mut profiles = BTreeMap::new();
    for row in select("SELECT * FROM profiles WHERE id BETWEEN $1 AND $2").fetch_all(&mut *connection).await? {
        let profile = unless_damaged(|| {
            let (public, skill_tools) = (row.flag("is_public")?, row.parsed("skill_tools")?);
            let blank = Profile::new(row.try_get("id")?, row.parsed("name")?);
            Ok(Profile {
                public,
                skill_tools,
                hold_breaking: row.flag("hold_breaking")?,
                outcomes: row.flag("outcomes")?,
                ..blank
            })
        });
        profiles.extend(profile.map(|profile| (profile.id, profile)));
    }
    let collections =
        "SELECT p.profile_id, c.name FROM profile_collections p JOIN collections c ON c.id = p.collection_id
                       WHERE p.profile_id BETWEEN $1 AND $2 ORDER BY p.position";
    for row in select(collections).fetch_all(&mut *connection).await? {
        if let Some(profile) = profiles.get_mut(&row.try_get("profile_id")?) {
            profile.collections.extend(unless_damaged(|| row.parsed("name")));
        }
    }
    for (id, connector) in super::connectors::load(connection, (first, last)).await? {
        profiles.entry(id).and_modify(|profile| profile.connectors.push(connector.into()));
    }
    let members = "SELECT p.profile_id, u.name FROM profile_members p JOIN users u ON u.id = p.user_id
                   WHERE p.profile_id BETWEEN $1 AND $2";
    for row in select(members).fetch_all(connection).await? {
        if let Some(profile) = profiles.get_mut(&row.try_get("profile_id")?) {
            profile.members.extend(unless_damaged(|| row.parsed("name")));
        }
    }
    Ok(profiles.into_values().collect())
}

/// Makes the stored profile, which is `before`, into `after`.
pub(crate) async fn save(tx: &mut WriteTx, _: &IsAdmin, before: &Profile, after: &Profile) -> Result<()> {
    let (now, id) = (tx.now.as_millisecond(), after.id);
    let connection = tx.connection();
    let upsert = "INSERT INTO profiles VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE
                  SET is_public = $3, skill_tools = $4, hold_breaking = $5, outcomes = $6";
    let upsert = sqlx::query(upsert).bind(id).bind(after.name.as_str()).bind(i64::from(after.public));
    upsert
        .bind(after.skill_tools.as_str())
        .bind(i64::from(after.hold_breaking))
        .bind(i64::from(after.outcomes))
        .execute(&mut *connection)
        .await?;

    let detach = "DELETE FROM profile_collections
                  WHERE profile_id = $1 AND collection_id = (SELECT id FROM collections WHERE name = $2)";
    for name in before.collections.iter().filter(|name| !after.collections.contains(name)) {
        sqlx::query(detach).bind(id).bind(name.as_str()).execute(&mut *connection).await?;
    }
    let attach = "WITH new (profile, name, position, at) AS (VALUES ROWS)
                  INSERT INTO profile_collections SELECT profile, c.id, position, at FROM new JOIN collections c ON c.name = new.name
                  WHERE true ON CONFLICT (profile_id, collection_id) DO UPDATE SET position = excluded.position";
    let positions: Vec<_> = (0i64..).zip(&after.collections).collect();
    rows::for_rows(connection, attach, 4, &positions, |sql, (position, name)| {
        sql.bind(id).bind(name.as_str()).bind(position).bind(now)
    })
    .await?;

    let deny = "DELETE FROM profile_members WHERE profile_id = $1 AND user_id = (SELECT id FROM users WHERE name = $2)";
    let allow = "INSERT INTO profile_members SELECT $1, id FROM users WHERE name = $2";
    for (sql, from, to) in [(deny, before, after), (allow, after, before)] {
        for user in from.members.difference(&to.members) {
            sqlx::query(sql).bind(id).bind(user.as_str()).execute(&mut *connection).await?;
        }
    }
    Ok(())
}

pub(crate) async fn delete(tx: &mut WriteTx, _: &IsAdmin, id: i64) -> Result<()> {
    sqlx::query("DELETE FROM profiles WHERE id = $1").bind(id).execute(tx.connection()).await?;
    Ok(())
}

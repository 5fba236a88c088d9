//! Changing what clients get.

use skillyard_api::{self as api, PublishReport, PublishStatus, Published};
use skillyard_format::{CollectionName, SkillId, SkillName};

use super::{lean::over_caps, skills::find};
use crate::{
    Actor, Registry, Result,
    event::{Event, Table},
    store::{self, skills::SkillRow},
};

impl Registry {
    /// Releases the latest revision of one skill, or of every skill whose latest revision was never released.
    ///
    /// The releases commit together, and this node serves them when it returns.
    pub async fn publish(
        &self,
        actor: &Actor,
        collection: &CollectionName,
        skill: Option<&SkillName>,
    ) -> Result<PublishReport> {
        let mut change = self.begin(actor).await?;
        let may = change.catalog.may_publish(actor, collection)?;
        let skills = match skill {
            Some(name) => vec![find(change.tx.connection(), &may.collection, name).await?],
            None => store::skills::unreleased(change.tx.connection(), &may.collection).await?,
        };
        let over = over_caps(change.tx.connection(), &may.collection, &skills).await?;
        let (mut report, mut ready) = (Vec::new(), Vec::new());
        for row in &skills {
            let id = SkillId { collection: collection.clone(), name: row.name.clone() };
            let (status, reason) = match row {
                SkillRow { archived: true, .. } => (
                    if skill.is_some() { PublishStatus::Refused } else { PublishStatus::Skipped },
                    Some(format!("it is archived. Bring it back with `skillyard archive {id} --undo`.")),
                ),
                _ if row.live == Some(row.latest) => (PublishStatus::Unchanged, None),
                _ if over.contains_key(&row.id) => (PublishStatus::Refused, Some(over[&row.id].to_string())),
                _ => {
                    change.record(
                        Table::Skill,
                        row.id,
                        Event::Published { skill: id, revision: row.latest, digest: row.digest },
                    );
                    ready.push(row);
                    (PublishStatus::Published, None)
                }
            };
            report.push(Published {
                name: row.name.clone(),
                revision: row.latest,
                status,
                reason,
                findings: row.dangers.clone(),
            });
        }
        store::releases::release_latest(&mut change.tx, &may, &ready).await?;
        let catalog = change.commit().await?;
        let on_a_profile = catalog.profiles.values().any(|profile| profile.collections.contains(collection));
        Ok(PublishReport { skills: report, on_a_profile })
    }

    /// Hides a skill from clients and lists, or brings it back with the release that it had. Its history stays.
    pub async fn set_archived(&self, actor: &Actor, id: &SkillId, archived: bool) -> Result<api::Skill> {
        let mut change = self.begin(actor).await?;
        let may = change.catalog.may_publish(actor, &id.collection)?;
        let row = find(change.tx.connection(), &may.collection, &id.name).await?;
        if row.archived != archived {
            store::skills::set_archived(&mut change.tx, &may, row.id, archived).await?;
            let skill = id.clone();
            change.record(
                Table::Skill,
                row.id,
                if archived { Event::Archived { skill } } else { Event::Unarchived { skill } },
            );
        }
        // The description is a draft's, which takes the read right to see.
        let description =
            change.catalog.may_read(actor, &id.collection).map(|_| row.description.clone()).unwrap_or_default();
        change.commit().await?;
        Ok(SkillRow { archived, description, ..row }.into_api(&id.collection))
    }
}

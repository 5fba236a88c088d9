//! Looking at skills, drafts included.

use bytes::Bytes;
use skillyard_api::{self as api, FileQuery, RevisionQuery, Right, SkillQuery};
use skillyard_format::{SkillId, SkillName};

use crate::{
    Actor, Error, Registry, Result,
    catalog::Collection,
    store::{self, Connection, revisions::RevisionRow, skills::SkillRow},
};

const PAGE: usize = 1000;

impl Registry {
    /// One page, by collection and name.
    pub async fn skills(&self, actor: &Actor, query: &SkillQuery) -> Result<api::Skills> {
        let catalog = self.catalog.load_full();
        let user = catalog.acting(actor)?;
        // Those who may approve can see what waits for them, though without `read` not what it says.
        let may_list = |name: &_| user.holds(Right::Read, name) || query.in_review && user.holds(Right::Publish, name);
        let collections = match &query.collection {
            Some(name) if may_list(name) => vec![catalog.collection(name)?.clone()],
            Some(name) => vec![catalog.may_read(actor, name)?.collection],
            None => catalog.collections.values().filter(|collection| may_list(collection.name())).cloned().collect(),
        };
        query.owner.iter().try_for_each(|owner| catalog.user(owner).map(drop))?;
        let (mut connection, limit) =
            (self.store.reader().await?, query.limit.map_or(PAGE, usize::from).clamp(1, PAGE));
        let mut skills = Vec::new();
        for collection in collections {
            let after = match &query.after {
                Some(after) if after.collection > *collection.name() => continue,
                Some(after) if after.collection == *collection.name() => after.name.as_str(),
                _ => "",
            };
            let rows =
                store::skills::page(&mut connection, &collection, (after, limit + 1 - skills.len()), query).await?;
            skills.extend(rows.into_iter().map(|row| catalog.describe_skill(user, row)));
            if skills.len() > limit {
                skills.truncate(limit);
                return Ok(api::Skills { next: skills.last().map(api::Skill::id), skills });
            }
        }
        Ok(api::Skills { skills, next: None })
    }

    pub async fn skill(&self, actor: &Actor, id: &SkillId, query: &RevisionQuery) -> Result<api::SkillDetails> {
        let (skill, revision) = self.readable_revision(actor, id, query.revision).await?;
        let (loads, catalog) = (self.total_loads(skill.id).await?, self.catalog.load());
        let redacted = revision.manifest.files().iter().filter(|file| catalog.redacted.contains(&file.digest));
        Ok(api::SkillDetails {
            loads,
            revision: api::Revision {
                record: revision.stamp.into_api(&skill.ledger),
                frontmatter: revision.frontmatter.map(|frontmatter| frontmatter.fields().clone()).unwrap_or_default(),
                files: revision.manifest.files().to_vec(),
                redacted: redacted.map(|file| file.path.clone()).collect(),
                repairs: revision.repairs,
                originals: revision.originals.into_keys().collect(),
            },
            skill: catalog.describe_skill(catalog.acting(actor)?, skill),
        })
    }

    pub async fn file(&self, actor: &Actor, id: &SkillId, query: &FileQuery) -> Result<Bytes> {
        let (_, revision) = self.readable_revision(actor, id, query.revision).await?;
        let original = revision.originals.get(&query.path).filter(|_| query.original).copied();
        let digest = original.or_else(|| Some(revision.manifest.get(query.path.as_str())?.digest));
        let digest = digest.ok_or_else(|| Error::not_found("file", format!("{} in {id}", query.path)))?;
        if self.catalog.load().redacted.contains(&digest) {
            return Err(Error::Refused(format!(
                "an admin has redacted {} in revision {}",
                query.path, revision.stamp.number
            )));
        }
        store::blobs::read(&mut *self.store.reader().await?, digest).await
    }

    pub(super) async fn readable(&self, actor: &Actor, id: &SkillId) -> Result<SkillRow> {
        let may = self.catalog.load().may_read(actor, &id.collection)?;
        let mut connection = self.store.reader().await?;
        match find(&mut connection, &may.collection, &id.name).await {
            Err(Error::NotFound { .. }) => {
                let names = store::skills::names(&mut connection, &may.collection).await?;
                Err(Error::not_among("skill", id, names.iter().map(|name| format!("{}/{name}", id.collection))))
            }
            found => found,
        }
    }

    pub(super) async fn readable_revision(
        &self,
        actor: &Actor,
        id: &SkillId,
        number: Option<u32>,
    ) -> Result<(SkillRow, RevisionRow)> {
        let skill = self.readable(actor, id).await?;
        let revision = revision_of(&mut *self.store.reader().await?, &skill, number.unwrap_or(skill.latest)).await?;
        Ok((skill, revision))
    }
}

pub(super) async fn revision_of(connection: &mut Connection, skill: &SkillRow, number: u32) -> Result<RevisionRow> {
    let found = store::revisions::get(connection, &[(skill.id, number)]).await?.pop();
    found.ok_or_else(|| Error::not_found("revision", format!("{number} of {}", skill.skill_id())))
}

pub(super) async fn find(connection: &mut Connection, collection: &Collection, name: &SkillName) -> Result<SkillRow> {
    if let Some(skill) = store::skills::get(connection, collection, name).await? {
        return Ok(skill);
    }
    let id = format!("{}/{name}", collection.name());
    let still_served = Vec::from_iter(collection.shelf.get(name.as_str()).map(|release| release.key));
    Err(
        match store::skills::by_ids(connection, &still_served)
            .await?
            .pop()
            .filter(|it| it.collection == *collection.name())
        {
            Some(renamed) => Error::Refused(format!(
                "{id} has been renamed. Clients still get it so, but here it is {}.",
                renamed.skill_id()
            )),
            None => Error::not_found("skill", id),
        },
    )
}

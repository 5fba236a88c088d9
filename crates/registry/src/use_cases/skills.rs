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
        let collections = match &query.collection {
            Some(name) => vec![catalog.may_read(actor, name)?.collection],
            None => catalog
                .collections
                .values()
                .filter(|collection| user.holds(Right::Read, collection.name()))
                .cloned()
                .collect(),
        };
        let mut connection = self.store.reader().await?;
        let mut skills = Vec::new();
        for collection in collections {
            let after = match &query.after {
                Some(after) if after.collection > *collection.name() => continue,
                Some(after) if after.collection == *collection.name() => after.name.as_str(),
                _ => "",
            };
            let rows =
                store::skills::page(&mut connection, &collection, after, query.archived, PAGE + 1 - skills.len())
                    .await?;
            skills.extend(rows.into_iter().map(|row| row.into_api(collection.name())));
            if skills.len() > PAGE {
                skills.truncate(PAGE);
                let next =
                    skills.last().map(|last| SkillId { collection: last.collection.clone(), name: last.name.clone() });
                return Ok(api::Skills { skills, next });
            }
        }
        Ok(api::Skills { skills, next: None })
    }

    pub async fn skill(&self, actor: &Actor, id: &SkillId, query: &RevisionQuery) -> Result<api::SkillDetails> {
        let (skill, revision) = self.readable_revision(actor, id, query.revision).await?;
        Ok(api::SkillDetails {
            loads: self.total_loads(skill.id).await?,
            skill: skill.into_api(&id.collection),
            revision: api::Revision {
                number: revision.number,
                digest: revision.digest,
                author: revision.author,
                client: revision.client,
                route: revision.route,
                message: revision.message,
                created_at: revision.created_at,
                frontmatter: revision.frontmatter.fields().clone(),
                files: revision.manifest.files().to_vec(),
                repairs: revision.repairs,
                originals: revision.originals.into_keys().collect(),
            },
        })
    }

    pub async fn file(&self, actor: &Actor, id: &SkillId, query: &FileQuery) -> Result<Bytes> {
        let (_, revision) = self.readable_revision(actor, id, query.revision).await?;
        let original = revision.originals.get(&query.path).filter(|_| query.original).copied();
        let digest = original.or_else(|| Some(revision.manifest.get(query.path.as_str())?.digest));
        let digest = digest.ok_or_else(|| Error::not_found("file", format!("{} in {id}", query.path)))?;
        store::blobs::read(&mut *self.store.reader().await?, digest).await
    }

    pub(super) async fn readable_revision(
        &self,
        actor: &Actor,
        id: &SkillId,
        number: Option<u32>,
    ) -> Result<(SkillRow, RevisionRow)> {
        let may = self.catalog.load().may_read(actor, &id.collection)?;
        let mut connection = self.store.reader().await?;
        let skill = find(&mut connection, &may.collection, &id.name).await?;
        let number = number.unwrap_or(skill.latest);
        let revision = store::revisions::get(&mut connection, &[(skill.id, number)]).await?.pop();
        Ok((skill, revision.ok_or_else(|| Error::not_found("revision", format!("{number} of {id}")))?))
    }
}

pub(super) async fn find(connection: &mut Connection, collection: &Collection, name: &SkillName) -> Result<SkillRow> {
    let found = store::skills::get(connection, collection, name).await?;
    found.ok_or_else(|| Error::not_found("skill", format!("{}/{name}", collection.name())))
}

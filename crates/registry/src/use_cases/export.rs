use std::{collections::VecDeque, sync::Arc};

use skillyard_format::{CollectionName, File, Files, Manifest, SkillName, limits::MIB};

use super::skills::find;
use crate::{
    Actor, Registry, Result,
    store::{self, Connection, revisions::RevisionRow},
};

const SKILLS_PER_READ: usize = 128;
const BYTES_PER_READ: u64 = 4 * MIB;

/// Skills as they were at one moment, in name order. Their files are read a few at a time.
pub struct Export {
    registry: Arc<Registry>,
    /// Skill and revision.
    waiting: VecDeque<(i64, u32)>,
    listed: VecDeque<RevisionRow>,
}

impl Registry {
    /// The latest revision of one skill, or of every skill that is not archived.
    pub async fn export(
        self: &Arc<Self>,
        actor: &Actor,
        collection: &CollectionName,
        skill: Option<&SkillName>,
    ) -> Result<Export> {
        let may = self.catalog.load().may_read(actor, collection)?;
        let mut connection = self.store.reader().await?;
        let skills = match skill {
            Some(name) => vec![find(&mut connection, &may.collection, name).await?],
            None => store::skills::page(&mut connection, &may.collection, "", false, i32::MAX as usize).await?,
        };
        let waiting = skills.iter().map(|skill| (skill.id, skill.latest)).collect();
        Ok(Export { registry: self.clone(), waiting, listed: VecDeque::new() })
    }
}

impl Export {
    /// The next few skills, or none at the end.
    pub async fn next(&mut self) -> Result<Vec<(SkillName, Files)>> {
        let mut connection = self.registry.store.reader().await?;
        if self.listed.is_empty() {
            let wanted: Vec<_> = self.waiting.drain(..self.waiting.len().min(SKILLS_PER_READ)).collect();
            let mut revisions = store::revisions::get(&mut connection, &wanted).await?;
            revisions.sort_by(|a, b| a.frontmatter.name().cmp(b.frontmatter.name()));
            self.listed = revisions.into();
        }
        let (mut revisions, mut bytes) = (Vec::new(), 0);
        while let Some(revision) = self.listed.pop_front_if(|_| bytes < BYTES_PER_READ) {
            bytes += revision.manifest.size();
            revisions.push(revision);
        }
        let files =
            files_of(&mut connection, &revisions.iter().map(|revision| &revision.manifest).collect::<Vec<_>>()).await?;
        Ok(revisions.iter().map(|revision| revision.frontmatter.name().clone()).zip(files).collect())
    }
}

pub(super) async fn files_of(connection: &mut Connection, manifests: &[&Manifest]) -> Result<Vec<Files>> {
    let digests: Vec<_> = manifests.iter().flat_map(|manifest| manifest.files()).map(|file| file.digest).collect();
    let blobs = store::blobs::read_all(connection, &digests).await?;
    let files = |manifest: &&Manifest| {
        let entries = manifest.files().iter();
        entries
            .map(|entry| {
                (entry.path.clone(), File { bytes: blobs[&entry.digest].clone(), executable: entry.executable })
            })
            .collect()
    };
    Ok(manifests.iter().map(files).collect())
}

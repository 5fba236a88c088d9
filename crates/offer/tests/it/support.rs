use std::{collections::HashMap, convert::Infallible, sync::Arc};

use bytes::Bytes;
use skillyard_format::{Bundle, Digest, File, FileEntry, SkillId};
use skillyard_offer::{
    Answer, Library, Release, Shelf, SkillTools, ToolName, View, answer,
    search::{Index, Snapshot},
    tools::Call,
};

/// Skills held in memory, with a real search index.
#[derive(Default)]
pub(crate) struct Skills {
    pub(crate) shelves: HashMap<String, Shelf>,
    files: HashMap<Digest, Bytes>,
}

impl Skills {
    pub(crate) fn add(&mut self, id: &str, description: &str, body: &str) -> &mut Self {
        self.add_with(id, &format!("description: {description}"), body, &[])
    }

    pub(crate) fn add_with(&mut self, id: &str, yaml: &str, body: &str, others: &[(&str, &[u8])]) -> &mut Self {
        let id: SkillId = id.parse().unwrap();
        let skill_md = format!("---\nname: {}\n{yaml}\n---\n{body}", id.name);
        let files = others.iter().copied().chain([("SKILL.md", skill_md.as_bytes())]);
        let bundle =
            Bundle::new(files.map(|(path, bytes)| (path.parse().unwrap(), File::plain(bytes.to_vec()))).collect())
                .unwrap();
        self.files.extend(bundle.files().values().map(|file| (Digest::of(&file.bytes), file.bytes.clone())));
        let shelf = self.shelves.entry(id.collection.to_string()).or_insert_with(|| Shelf::new(id.collection.clone()));
        let (key, revision) =
            shelf.get(id.name.as_str()).map_or((self.files.len() as i64, 1), |old| (old.key, old.revision + 1));
        let (tool, manifest) = (ToolName::choices(&id).next().unwrap(), bundle.manifest().clone());
        let release = Release {
            key,
            id: id.clone(),
            tool,
            revision,
            number: revision.into(),
            reviewers: Vec::new(),
            digest: manifest.digest(),
            frontmatter: bundle.frontmatter().clone(),
            manifest,
            eval_files: Box::default(),
            provenance: None,
            deprecation: None,
        };
        shelf.serve(Arc::new(release));
        self
    }

    /// Every collection but `hidden`.
    pub(crate) fn view(&self) -> View {
        let shelves = self.shelves.iter().filter(|(name, _)| *name != "hidden");
        View::new(shelves.map(|(_, shelf)| Arc::new(shelf.clone())).collect(), SkillTools::Auto)
    }

    pub(crate) async fn call(&self, tool: &str, arguments: serde_json::Value) -> Answer {
        answer(&InMemory(self, self.view()), Call::parse(tool, arguments).unwrap()?).await.unwrap()
    }

    pub(crate) fn search(&self, query: &str, limit: usize) -> Vec<Arc<Release>> {
        self.indexed().search(&self.view(), query, limit).unwrap().unwrap()
    }

    pub(crate) fn indexed(&self) -> Snapshot {
        let index = Index::in_memory().unwrap();
        let mut update = index.update(0).unwrap();
        for release in self.shelves.values().flat_map(Shelf::releases) {
            update.add(release, str::from_utf8(&self.files[&release.manifest.skill_md().digest]).unwrap(), "").unwrap();
        }
        update.commit().unwrap()
    }
}

struct InMemory<'a>(&'a Skills, View);

impl Library for InMemory<'_> {
    type Error = Infallible;

    fn view(&self) -> &View {
        &self.1
    }

    async fn read(&self, file: &FileEntry) -> Result<Bytes, Infallible> {
        Ok(self.0.files[&file.digest].clone())
    }

    async fn replaced(&self, _: &Release, _: u32) -> Result<Option<Release>, Infallible> {
        Ok(None)
    }

    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Arc<Release>>, Infallible> {
        Ok(self.0.search(query, limit))
    }

    fn count_load(&self, _: &Release) {}
}

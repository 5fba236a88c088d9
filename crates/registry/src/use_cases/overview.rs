//! Finding one's way among many skills: counts, recent use and search.

use std::collections::{HashMap, HashSet};

use skillyard_api::{Right, Skill, SkillQuery};
use skillyard_format::CollectionName;
use skillyard_offer::{SkillTools, View};

use crate::{Actor, Registry, Result, store};

const HITS: usize = 30;

/// Of a collection's skills that are not archived.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub skills: i64,
    /// Those whose latest revision is not live.
    pub unreleased: i64,
    pub in_review: i64,
}

impl Registry {
    /// For each collection that the actor may read.
    pub async fn counts(&self, actor: &Actor) -> Result<HashMap<CollectionName, Counts>> {
        let catalog = self.catalog.load_full();
        let (user, rows) = (catalog.acting(actor)?, store::skills::counts(&mut *self.store.reader().await?).await?);
        let by_id: HashMap<_, _> = rows
            .into_iter()
            .map(|(id, skills, unreleased, in_review)| (id, Counts { skills, unreleased, in_review }))
            .collect();
        let readable = catalog.collections.values().filter(|collection| user.holds(Right::Read, collection.name()));
        Ok(readable.map(|it| (it.name().clone(), by_id.get(&it.id).copied().unwrap_or_default())).collect())
    }

    /// How often these skills of the collection were loaded in the last days, by tool name. It lags a few seconds.
    pub async fn recent_loads(
        &self,
        actor: &Actor,
        collection: &CollectionName,
        tools: &[String],
        days: i64,
    ) -> Result<HashMap<String, i64>> {
        let may = self.catalog.load().may_read(actor, collection)?;
        let first_day = self.today() - days + 1;
        Ok(store::loads::since(&mut *self.store.reader().await?, may.collection.id, tools, first_day)
            .await?
            .into_iter()
            .collect())
    }

    /// Whether any client has been allowed, or has loaded a skill.
    pub async fn has_had_a_client(&self, actor: &Actor) -> Result<bool> {
        let is_connected = !self.connected_clients(actor, None, 1).await?.tokens.is_empty();
        self.flush_unless_busy().await?;
        Ok(is_connected || store::loads::any(&mut *self.store.reader().await?).await?)
    }

    /// Among the skills that the actor may read: by name, then by the text of what is live, then by a draft's description.
    pub async fn search_skills(&self, actor: &Actor, words: &str) -> Result<Vec<Skill>> {
        let catalog = self.catalog.load_full();
        let user = catalog.acting(actor)?;
        if !words.contains(char::is_alphanumeric) {
            return Ok(Vec::new());
        }
        let by_name = SkillQuery { name: words.into(), limit: Some(HITS as u16 / 3), ..Default::default() };
        let mut hits = self.skills(actor, &by_name).await?.skills;
        let readable: Vec<_> = catalog.collections.values().filter(|it| user.holds(Right::Read, it.name())).collect();
        let live = View::new(readable.iter().map(|collection| collection.shelf.clone()).collect(), SkillTools::Off);
        let ranked: Vec<_> = self.search(&live, words, HITS / 2).await?.iter().map(|release| release.key).collect();

        let mut connection = self.store.reader().await?;
        let mut rows = store::skills::by_ids(&mut connection, &ranked).await?;
        rows.retain(|row| user.holds(Right::Read, &row.collection));
        rows.sort_by_key(|row| ranked.iter().position(|&key| key == row.id));
        for collection in readable {
            rows.extend(
                store::skills::drafts_about(&mut connection, collection, words, HITS.saturating_sub(rows.len()))
                    .await?,
            );
        }
        hits.extend(rows.into_iter().map(|row| catalog.describe_skill(user, row)));
        let mut seen = HashSet::new();
        hits.retain(|skill| seen.insert(skill.id()));
        hits.truncate(HITS);
        Ok(hits)
    }
}

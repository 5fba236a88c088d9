use askama::Template;
use serde::Deserialize;
use skillyard_api::{Collection, CollectionKind, Skill, SkillQuery, SkillStatus, Skills, Source};
use skillyard_format::{CollectionName, SkillId};
use skillyard_registry::{Counts, Error};

use super::{Given, May, PAGE, Pager, Shell};
use crate::{
    rest::{Path, Query},
    web::{
        State,
        page::{Page, shown},
        words,
    },
};

const RECENT_DAYS: i64 = 30;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    q: String,
    show: String,
    after: Option<SkillId>,
}

#[derive(Template)]
#[template(path = "dashboard/collection.html")]
struct Show<'a> {
    shell: &'a Shell,
    collection: &'a Collection,
    may: May,
    counts: Counts,
    filter: Filter,
    source: Option<Source>,
    /// Each with its recent loads.
    rows: Vec<(Skill, i64)>,
    pager: Pager,
}

pub(super) async fn show(
    site: State,
    shell: Shell,
    Given(Path(name)): Given<Path<CollectionName>>,
    Given(Query(filter)): Given<Query<Filter>>,
) -> Page {
    let (registry, actor, collection) = (&site.registry, &shell.actor, shell.collection(&name)?);
    let (may, counts) = (May::of(collection), registry.counts(actor).await?.remove(&name).unwrap_or_default());
    let (mut rows, mut pager) = Default::default();
    if may.read {
        let query = SkillQuery {
            collection: Some(name.clone()),
            after: filter.after.clone(),
            name: filter.q.clone(),
            unreleased: filter.show == "unreleased",
            archived: filter.show == "archived",
            limit: Some(PAGE as u16),
            ..Default::default()
        };
        let Skills { skills, next } = registry.skills(actor, &query).await?;
        let tools: Vec<_> = skills.iter().map(|skill| skill.tool_name.clone()).collect();
        let loads = registry.recent_loads(actor, &name, &tools, RECENT_DAYS).await?;
        rows = skills
            .into_iter()
            .zip(tools)
            .map(|(skill, tool)| (skill, loads.get(&tool).copied().unwrap_or(0)))
            .collect();
        let own = format!("q={}&show={}", words::encoded(&filter.q), words::encoded(&filter.show));
        pager = Pager::keyed(&own, filter.after.is_none(), next.map(|last| format!("after={last}")));
    }
    let source = match registry.source(actor, &name).await {
        Err(Error::NotFound { .. } | Error::NeedsRight { .. }) => None,
        source => Some(source?),
    };
    shown(&Show { shell: &shell, collection, may, counts, filter, source, rows, pager })
}

//! What all of a skill's pages share, and its releases and settings.

use askama::Template;
use skillyard_api::{Collection, ReleaseRecord, RevisionQuery, Right, Skill, SkillDetails};
use skillyard_format::SkillId;

use super::{Given, Listing, May, Pager, Shell};
use crate::{
    rest::{Named, Query},
    site::Site,
    web::{
        State,
        page::{Instead, Page, shown},
    },
};

/// The title and the tabs.
pub(super) struct Head<'a> {
    pub(super) id: SkillId,
    pub(super) skill: Skill,
    pub(super) collection: &'a Collection,
    pub(super) may: May,
    pub(super) tab: &'static str,
}

impl<'a> Head<'a> {
    pub(super) fn new(shell: &'a Shell, skill: Skill, tab: &'static str) -> Result<Self, Instead> {
        let collection = shell.collection(&skill.collection)?;
        Ok(Self { id: skill.id(), skill, collection, may: May::of(collection), tab })
    }

    pub(super) async fn load(site: &Site, shell: &'a Shell, id: &SkillId, tab: &'static str) -> Result<Self, Instead> {
        let SkillDetails { skill, .. } = site.registry.skill(&shell.actor, id, &RevisionQuery::default()).await?;
        Self::new(shell, skill, tab)
    }

    /// The value of `aria-current`.
    pub(super) fn at(&self, tab: &str) -> &'static str {
        if self.tab == tab { "page" } else { "false" }
    }
}

#[derive(Template)]
#[template(path = "dashboard/releases.html")]
struct Releases<'a> {
    shell: &'a Shell,
    head: Head<'a>,
    releases: Vec<ReleaseRecord>,
    pager: Pager,
    /// Where a rollback of the live release would go.
    previous: Option<u32>,
}

#[derive(Template)]
#[template(path = "dashboard/settings.html")]
struct Settings<'a> {
    shell: &'a Shell,
    head: Head<'a>,
    /// The other collections that the skill could be moved to.
    destinations: Vec<&'a Collection>,
}

pub(super) async fn releases(
    site: State,
    shell: Shell,
    Given(Named(id)): Given<Named>,
    Given(Query(listing)): Given<Query<Listing>>,
) -> Page {
    let (head, history) =
        (Head::load(&site, &shell, &id, "releases").await?, site.registry.history(&shell.actor, &id).await?);
    let previous = history.previous;
    let (releases, pager) = listing.cut(history.releases.into_iter().rev(), |_| "");
    shown(&Releases { shell: &shell, head, releases, pager, previous })
}

pub(super) async fn settings(site: State, shell: Shell, Given(Named(id)): Given<Named>) -> Page {
    let head = Head::load(&site, &shell, &id, "settings").await?;
    let destinations =
        shell.collections.iter().filter(|it| it.name != id.collection && it.rights.contains(&Right::Author)).collect();
    shown(&Settings { shell: &shell, head, destinations })
}

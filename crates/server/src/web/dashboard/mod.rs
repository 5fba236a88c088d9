//! The dashboard. Its pages only read: a form's module sends it to the REST API, so each change has one way in.

mod admin;
mod collection;
mod document;
mod evals;
mod files;
mod history;
mod home;
mod inbox;
mod markdown;
mod paging;
mod people;
mod profiles;
mod review;
mod skill;
mod unshown;
mod upstreams;
mod usage;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, FromRequestParts},
    http::request::Parts,
    routing::{get, post},
};
use skillyard_api::{Collection, Right, Rollout, User};
use skillyard_format::CollectionName;
use skillyard_registry::{Actor, Error};

use self::paging::PAGE;
pub(super) use self::paging::{Listing, Pager};
use super::{page::Instead, session::Person};
use crate::{
    rest::{EDITS_BYTES, Refusal},
    site::Site,
};

pub(super) fn routes() -> Router<Arc<Site>> {
    let of_a_skill = Router::new()
        .route("/", get(files::show))
        .route("/raw", get(files::raw))
        .route("/preview", post(files::preview).layer(DefaultBodyLimit::max(EDITS_BYTES)))
        .route("/history", get(history::list))
        .route("/diff", get(history::diff))
        .route("/blame", get(history::blame))
        .route("/review", get(review::show))
        .route("/releases", get(skill::releases))
        .route("/evals", get(evals::list))
        .route("/evals/{eval}", get(evals::show))
        .route("/evals/{eval}/tasks/{task}", get(evals::task))
        .route("/usage", get(usage::of_a_skill))
        .route("/settings", get(skill::settings));
    Router::new()
        .route("/", get(home::collections))
        .route("/start", get(home::start))
        .route("/search", get(home::search))
        .route("/inbox", get(inbox::show))
        .route("/usage", get(usage::overview))
        .route("/c/{collection}", get(collection::show))
        .nest("/c/{collection}/{name}", of_a_skill)
        .route("/sources/{collection}", get(upstreams::source))
        .route("/profiles/{profile}/connectors", get(upstreams::connectors))
        .route("/profiles", get(profiles::list))
        .route("/profiles/{profile}", get(profiles::show))
        .route("/admin/people", get(people::list))
        .route("/admin/people/{user}", get(people::show))
        .route("/admin/groups", get(people::groups))
        .route("/admin/clients", get(admin::clients))
        .route("/admin/webhooks", get(admin::webhooks))
        .route("/admin/keys", get(admin::keys))
        .route("/admin/events", get(admin::events))
}

/// What the form for a new rollout starts with.
fn first_rollout() -> Rollout {
    Rollout { percent: Some(10), ..Default::default() }
}

/// The signed-in person, with what the frame around every page shows.
pub(super) struct Shell {
    pub(super) actor: Actor,
    pub(super) user: User,
    collections: Vec<Collection>,
    path: String,
}

impl Shell {
    fn collection(&self, name: &CollectionName) -> Result<&Collection, Error> {
        let found = self.collections.iter().find(|collection| collection.name == *name);
        found.ok_or_else(|| Error::not_found("collection", name))
    }

    pub(super) fn has_rights(&self) -> bool {
        self.user.admin || !self.collections.is_empty()
    }

    /// The value of `aria-current` for a link to this part of the dashboard.
    pub(super) fn within(&self, part: &str) -> &'static str {
        let is_collections =
            part == "/" && (self.path == "/" || self.path.starts_with("/c/") || self.path.starts_with("/sources/"));
        if is_collections || part != "/" && self.path.starts_with(part) { "page" } else { "false" }
    }
}

impl FromRequestParts<Arc<Site>> for Shell {
    type Rejection = Instead;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, Instead> {
        let Person(actor) = Person::from_request_parts(parts, site).await?;
        let (user, collections) = (site.registry.me(&actor)?, site.registry.collections(&actor)?.collections);
        Ok(Self { actor, user, collections, path: super::session::whole_uri(parts).path().to_owned() })
    }
}

/// Which of a collection's controls the person is shown.
#[derive(Clone, Copy)]
struct May {
    read: bool,
    author: bool,
    publish: bool,
}

impl May {
    fn of(collection: &Collection) -> Self {
        let [read, author, publish] =
            [Right::Read, Right::Author, Right::Publish].map(|it| collection.rights.contains(&it));
        Self { read, author, publish }
    }
}

/// One of the API's extractors, whose refusal is shown as a page.
struct Given<T>(T);

impl<T: FromRequestParts<Arc<Site>, Rejection = Refusal>> FromRequestParts<Arc<Site>> for Given<T> {
    type Rejection = Instead;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, Instead> {
        Ok(Self(T::from_request_parts(parts, site).await?))
    }
}

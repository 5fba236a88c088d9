//! Cookies, and who a browser is.

use std::sync::Arc;

use axum::{
    extract::{FromRequestParts, OriginalUri},
    http::{
        HeaderMap, HeaderName, Uri,
        header::{COOKIE, SET_COOKIE},
        request::Parts,
    },
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite, time::Duration};
use serde::Deserialize;
use skillyard_registry::{Actor, Entrance, Registry, SESSION};

use super::page::Instead;
use crate::site::Site;

pub(super) const SESSION_COOKIE: &str = "skillyard-session";

fn is_https(registry: &Registry) -> bool {
    registry.public_url().starts_with("https:")
}

/// With the prefix, a browser lets no other subdomain set the cookie.
fn full_name(registry: &Registry, name: &str) -> String {
    if is_https(registry) { format!("__Host-{name}") } else { name.to_owned() }
}

pub(super) fn set_cookie(
    site: &Site,
    name: &str,
    value: &str,
    seconds: i64,
) -> AppendHeaders<[(HeaderName, String); 1]> {
    // Lax, because OAuth clients and providers send the person here from another site.
    let cookie = Cookie::build((full_name(&site.registry, name), value))
        .path("/")
        .http_only(true)
        .secure(is_https(&site.registry))
        .same_site(SameSite::Lax);
    AppendHeaders([(SET_COOKIE, cookie.max_age(Duration::seconds(seconds)).build().encoded().to_string())])
}

pub(super) fn cookie(registry: &Registry, headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let found = lines
        .flat_map(Cookie::split_parse_encoded)
        .flatten()
        .find(|cookie| cookie.name() == full_name(registry, name))?;
    Some(found.value().to_owned())
}

/// Where to go once signed in.
#[derive(Deserialize)]
pub(super) struct Next {
    #[serde(default)]
    pub(super) next: String,
}

impl Next {
    /// Only a path of our own, so that no link can send someone elsewhere from our page.
    fn path(&self) -> &str {
        let is_plain = self.next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        if is_plain && self.next.starts_with('/') && !self.next.starts_with("//") { &self.next } else { "/" }
    }

    pub(super) fn after(&self, path: &str) -> String {
        match self.path() {
            "/" => path.to_owned(),
            next => {
                format!("{path}?next={}", super::words::encoded(next))
            }
        }
    }

    pub(super) fn signed_in(&self, site: &Site, secret: &str) -> Response {
        (set_cookie(site, SESSION_COOKIE, secret, SESSION.as_secs()), Redirect::to(self.path())).into_response()
    }
}

/// The signed-in person. Anyone else is sent to sign in first.
pub(super) struct Person(pub(super) Actor);

impl FromRequestParts<Arc<Site>> for Person {
    type Rejection = Instead;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, Instead> {
        let next = Next { next: whole_uri(parts).path_and_query().map(ToString::to_string).unwrap_or_default() };
        signed_in(&site.registry, &parts.headers)
            .map(Self)
            .ok_or_else(|| Instead::response(Redirect::to(&next.after("/sign-in"))))
    }
}

/// A nested router sees only its own end of the path.
pub(super) fn whole_uri(parts: &Parts) -> &Uri {
    parts.extensions.get::<OriginalUri>().map_or(&parts.uri, |original| &original.0)
}

pub(crate) fn signed_in(registry: &Registry, headers: &HeaderMap) -> Option<Actor> {
    registry.authenticate(&cookie(registry, headers, SESSION_COOKIE)?, Entrance::Browser, "browser").ok()
}

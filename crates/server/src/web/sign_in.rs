use askama::Template;
use axum::{
    Form,
    extract::{Path, Query},
    http::{StatusCode, request::Parts},
    response::Response,
};
use serde::Deserialize;
use skillyard_format::{Digest, UserName};
use skillyard_registry::Error;

use super::{
    State,
    page::{Instead, Page, render},
    session::Next,
};
use crate::site::Site;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    name: &'a str,
    error: Option<&'a str>,
    sso_url: Option<String>,
}

#[derive(Template)]
#[template(path = "link.html")]
struct Link {
    user: UserName,
}

#[derive(Deserialize)]
pub(super) struct Typed {
    name: String,
    password: String,
}

fn page(site: &Site, next: &Next, name: &str, error: Option<&str>) -> Response {
    let status = if error.is_some() { StatusCode::UNAUTHORIZED } else { StatusCode::OK };
    render(status, &SignIn { name, error, sso_url: site.sso.as_ref().map(|_| next.after("/sign-in/sso")) })
}

pub(super) async fn form(site: State, Query(next): Query<Next>) -> Response {
    page(&site, &next, "", None)
}

pub(super) async fn with_password(
    site: State,
    Query(next): Query<Next>,
    parts: Parts,
    Form(typed): Form<Typed>,
) -> Page {
    let name = typed.name.trim().to_ascii_lowercase();
    let (address, who) = (site.address(&parts), Digest::of(&name).hex());
    site.sign_ins_by_address.check(address.clone()).map_err(Instead::too_many)?;
    site.sign_ins_by_name_and_address.check(format!("{who} {address}")).map_err(Instead::too_many)?;
    site.sign_ins_by_name.check(who).map_err(Instead::too_many)?;
    match site.registry.sign_in_with_password(&name, typed.password).await {
        Err(Error::Unauthenticated) => Ok(page(&site, &next, &name, Some("The user name or the password is wrong."))),
        secret => Ok(next.signed_in(&site, &secret?)),
    }
}

fn used_up(error: Error) -> Instead {
    match error {
        Error::Unauthenticated => Instead::message(
            StatusCode::GONE,
            "This link no longer works",
            "It was used, replaced or withdrawn, or it has expired. Ask an admin for a new one.",
        ),
        error => error.into(),
    }
}

pub(super) async fn link(site: State, Path(link): Path<String>) -> Page {
    Ok(render(StatusCode::OK, &Link { user: site.registry.link_holder(&link).await.map_err(used_up)? }))
}

pub(super) async fn with_link(site: State, Path(link): Path<String>, Query(next): Query<Next>) -> Page {
    Ok(next.signed_in(&site, &site.registry.sign_in_with_link(&link).await.map_err(used_up)?))
}

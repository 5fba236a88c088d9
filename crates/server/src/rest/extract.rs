//! Extractors whose failures are [`Refusal`]s, like every other error of the API.

use std::sync::Arc;

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{
        Extensions, HeaderMap, Method,
        header::{AUTHORIZATION, USER_AGENT},
        request::Parts,
    },
};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use skillyard_api::CLI_AGENT;
use skillyard_format::{CollectionName, Digest, SkillId, SkillName};
use skillyard_registry::{Actor, Entrance, Error, Registry, RequestBody};

use super::Refusal;
use crate::web::signed_in;

/// The dashboard's modules send it, with the session's cookie.
const PAGE_HEADER: &str = "x-skillyard-page";

/// The secret in `Authorization: Bearer`, if the request has that scheme.
pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

pub(super) struct Caller(pub(super) Actor);

impl FromRequestParts<Arc<Registry>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, registry: &Arc<Registry>) -> Result<Self, Refusal> {
        // Another site can make a browser send the cookie, but can neither add a header nor read what a GET gives.
        let is_from_a_page = parts.method == Method::GET || parts.headers.contains_key(PAGE_HEADER);
        if is_from_a_page && !parts.headers.contains_key(AUTHORIZATION) {
            return Ok(Self(signed_in(registry, &parts.headers).ok_or(Error::Unauthenticated)?));
        }
        let client = parts.headers.get(USER_AGENT).and_then(|agent| agent.to_str().ok()).unwrap_or_default();
        let entrance = if client.starts_with(CLI_AGENT) { Entrance::Cli } else { Entrance::Api };
        let actor = registry.authenticate(bearer(&parts.headers).ok_or(Error::Unauthenticated)?, entrance, client)?;
        Ok(Self(match parts.headers.get("idempotency-key").filter(|_| parts.method != Method::GET) {
            Some(key) => {
                let request = format!("{} {} {key:?}", parts.method, parts.uri);
                actor.once_for(&request, parts.extensions.get_or_insert_default::<RequestBody>().clone())?
            }
            None => actor,
        }))
    }
}

/// So that an idempotency key that comes again with another body is taken for another request.
pub(super) fn note_body(extensions: &Extensions, bytes: &[u8]) {
    extensions.get::<RequestBody>().map(|body| body.set(Digest::of(bytes)));
}

/// The body, and the request with a copy of it.
async fn buffered<S: Send + Sync>(request: Request, state: &S) -> Result<(Bytes, Request), Refusal> {
    let (parts, body) = request.into_parts();
    let bytes = Bytes::from_request(Request::from_parts(parts.clone(), body), state).await?;
    note_body(&parts.extensions, &bytes);
    Ok((bytes.clone(), Request::from_parts(parts, bytes.into())))
}

macro_rules! refusing {
    ($($name:ident),+) => {$(
        pub(crate) struct $name<T>(pub(crate) T);

        impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for $name<T> {
            type Rejection = Refusal;

            async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
                Ok(Self(axum::extract::$name::from_request_parts(parts, state).await?.0))
            }
        }
    )+};
}
refusing!(Path, Query);

pub(crate) struct Input<T>(pub(crate) T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Input<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        Ok(Self(axum::Json::from_request(buffered(request, state).await?.1, state).await?.0))
    }
}

/// A JSON body that may be left out.
pub(super) struct OrDefault<T>(pub(super) T);

impl<T: DeserializeOwned + Default, S: Send + Sync> FromRequest<S> for OrDefault<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let (bytes, _) = buffered(request, state).await?;
        let given: Option<T> = if bytes.is_empty() { None } else { axum::Json::from_bytes(&bytes)?.0 };
        Ok(Self(given.unwrap_or_default()))
    }
}

/// The skill that a path's `{collection}` and `{name}` name.
pub(crate) struct Named(pub(crate) SkillId);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        #[derive(serde::Deserialize)]
        struct Names {
            collection: CollectionName,
            name: SkillName,
        }
        let Path(Names { collection, name }) = Path::from_request_parts(parts, state).await?;
        Ok(Self(SkillId { collection, name }))
    }
}

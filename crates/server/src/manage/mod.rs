//! `/manage/mcp`, the control plane: tools with which an AI client looks after skills, as the signed-in person.

mod arguments;
mod calls;
mod definitions;
mod guide;
mod handler;
mod text;

use std::sync::Arc;

use axum::{
    body::Body,
    http::{HeaderValue, Request, header::USER_AGENT},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http_body_util::Full;
use serde::Deserialize;
use skillyard_registry::{Entrance, Error, NAME_CHARS};

use self::handler::Handler;
use crate::{
    mcp::{Protocol, SESSION_HEADER, protocol, turned_away},
    operations::read_body,
    rest::{Refusal, bearer},
    site::Site,
};

pub(crate) const PATH: &str = "/manage/mcp";

pub(crate) struct Manage {
    site: Arc<Site>,
    protocol: Protocol<Handler>,
}

impl Manage {
    pub(crate) fn new(site: Arc<Site>) -> Self {
        let registry = site.registry.clone();
        Self { site, protocol: protocol(move || Handler(registry.clone())) }
    }

    pub(crate) async fn handle(&self, request: Request<Body>) -> Response {
        self.answer(request).await.unwrap_or_else(IntoResponse::into_response)
    }

    async fn answer(&self, request: Request<Body>) -> Result<Response, Refusal> {
        let (mut parts, body) = request.into_parts();
        let header = |name| parts.headers.get(name).and_then(|value| value.to_str().ok());
        let authenticate = |secret| {
            self.site.registry.authenticate(secret, Entrance::Ai, header(USER_AGENT.as_str()).unwrap_or_default())
        };
        let actor = match bearer(&parts.headers).ok_or(Error::Unauthenticated).and_then(authenticate) {
            Ok(actor) => actor,
            Err(error) => return Ok(turned_away(&self.site, &parts, error)),
        };
        let body = read_body(body).await?;
        let Params { at_initialize, meta } = serde_json::from_slice::<Message>(&body).unwrap_or_default().params;
        // Older clients say who they are once, so that is made their session id, which they repeat.
        let repeated = || String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(header(SESSION_HEADER)?).ok()?).ok();
        let claim = meta.client.or(at_initialize.clone()).map(|client| client.name).or_else(repeated);
        parts.extensions.insert(claim.iter().fold(actor, |actor, name| actor.claiming(name)));

        let mut response = self.protocol.handle(Request::from_parts(parts, Full::new(body))).await.map(Body::new);
        let name = at_initialize.filter(|_| response.status().is_success()).map(|client| client.name);
        let id = name.map(|name| BASE64_URL_SAFE_NO_PAD.encode(name.chars().take(NAME_CHARS).collect::<String>()));
        if let Some(id) = id.filter(|id| !id.is_empty()).and_then(|id| HeaderValue::try_from(id).ok()) {
            response.headers_mut().insert(SESSION_HEADER, id);
        }
        Ok(response)
    }
}

/// The two places in a request where a client names itself.
#[derive(Default, Deserialize)]
struct Message {
    params: Params,
}

#[derive(Default, Deserialize)]
struct Params {
    #[serde(rename = "clientInfo")]
    at_initialize: Option<ClientInfo>,
    #[serde(rename = "_meta", default)]
    meta: Meta,
}

#[derive(Default, Deserialize)]
struct Meta {
    #[serde(rename = "io.modelcontextprotocol/clientInfo")]
    client: Option<ClientInfo>,
}

#[derive(Clone, Deserialize)]
struct ClientInfo {
    name: String,
}

//! The three kinds of client: the CLI, one that registered, and one whose id is the URL of a document about it.

use std::sync::Arc;

use axum::http::{Request, Response, StatusCode, header::ACCEPT};
use futures_util::future::BoxFuture;
use serde::Deserialize;
use skillyard_api::CLI_CLIENT_ID;
use skillyard_fetch::{FetchError, GuardedClient};
use skillyard_registry::{NAME_CHARS, OAuthClient, Result};
use tokio::sync::OnceCell;
use url::Url;

use super::redirects;
use crate::site::Site;

const DOCUMENT_BYTES: usize = 16 << 10;

type Fetch = dyn Fn(Url) -> BoxFuture<'static, std::result::Result<Response<Vec<u8>>, FetchError>> + Send + Sync;

/// How Client ID Metadata Documents are fetched.
#[derive(Clone)]
pub struct Documents(pub Arc<Fetch>);

/// Anyone chooses these URLs, so the guard has no exceptions here.
impl Default for Documents {
    fn default() -> Self {
        Self(Arc::new(|url| {
            Box::pin(async move {
                let request = Request::get(url.as_str()).header(ACCEPT, "application/json").body(Vec::new());
                static HTTP: OnceCell<GuardedClient> = OnceCell::const_new();
                HTTP.get_or_try_init(async || GuardedClient::new(&[]))
                    .await?
                    .send(request.map_err(|_| FetchError::NotHttp)?, DOCUMENT_BYTES)
                    .await
            })
        }))
    }
}

/// What a client says of itself, when it registers or in its document.
#[derive(Deserialize)]
pub(super) struct Described {
    client_id: Option<String>,
    client_name: Option<String>,
    #[serde(default)]
    pub(super) redirect_uris: Vec<String>,
    pub(super) token_endpoint_auth_method: Option<String>,
}

impl Described {
    pub(super) fn name(&self) -> String {
        let name: String = self
            .client_name
            .iter()
            .flat_map(|name| name.trim().chars())
            .filter(|c| !c.is_control())
            .take(NAME_CHARS)
            .collect();
        if name.is_empty() { "an unnamed client".into() } else { name }
    }
}

pub(super) fn is_document_url(id: &str) -> bool {
    id.starts_with("https://")
}

/// The inner error says why there is no such client.
pub(crate) async fn find(site: &Site, id: &str) -> Result<std::result::Result<OAuthClient, String>> {
    if id == CLI_CLIENT_ID {
        let redirect_uris = vec!["http://127.0.0.1/callback".into()];
        return Ok(Ok(OAuthClient { id: id.into(), name: "Skillyard CLI".into(), redirect_uris, secret_hash: None }));
    }
    if is_document_url(id) {
        return Ok(from_document(site, id)
            .await
            .map_err(|cause| format!("its metadata document cannot be used: {cause}")));
    }
    let unknown = "it is not registered here, or registered more than a day ago and was never used. Remove the connection in the client, and add it again.";
    Ok(site.registry.registered_client(id).await?.ok_or_else(|| unknown.into()))
}

async fn from_document(site: &Site, id: &str) -> std::result::Result<OAuthClient, String> {
    let is_plain = |url: &Url| {
        url.as_str() == id
            && url.path() != "/"
            && url.fragment().is_none()
            && url.username().is_empty()
            && url.password().is_none()
    };
    let url = Url::parse(id).ok().filter(is_plain).ok_or("the client id must be a plain https URL with a path")?;
    // One answer for every failure, or this would tell which names the server's own network has.
    let answer = (site.documents.0)(url).await.map_err(|_| "it could not be fetched from a public address")?;
    if answer.status() != StatusCode::OK {
        return Err(format!("its server answered {}, and redirects are not followed", answer.status()));
    }
    let described: Described =
        serde_json::from_slice(answer.body()).map_err(|_| "it is not JSON that describes a client")?;
    if described.client_id.as_deref() != Some(id) {
        return Err("its client_id is not its own URL".into());
    }
    if described.token_endpoint_auth_method.as_deref().is_some_and(|method| method.starts_with("client_secret")) {
        return Err("a public document cannot hold a secret".into());
    }
    redirects::check_all(&described.redirect_uris)?;
    Ok(OAuthClient { id: id.into(), name: described.name(), redirect_uris: described.redirect_uris, secret_hash: None })
}

//! Single sign-on through an OpenID Connect provider. The browser carries the flow's state, so any node can finish it.

use axum::{
    extract::Query,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Redirect},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::BoxFuture;
use openidconnect::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope,
    core::{CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use skillyard_fetch::{FetchError, GuardedClient};
use skillyard_registry::{Error, Identity};

use super::{
    State,
    page::{Instead, Page},
    session::{Next, cookie, set_cookie, signed_in},
};
use crate::site::Site;

pub(super) const CALLBACK: &str = "/sign-in/sso/callback";
const FLOW_COOKIE: &str = "skillyard-sso";
const FLOW_SECONDS: i64 = 600;
const ANSWER_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct SingleSignOn {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Beside `openid`, separated by spaces.
    pub scopes: String,
    pub groups_claim: String,
}

#[derive(Serialize, Deserialize)]
struct Flow {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    next: String,
}

#[derive(Deserialize)]
pub(super) struct Returned {
    code: Option<String>,
    state: Option<String>,
}

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

struct Provider<'a> {
    settings: &'a SingleSignOn,
    client: Client,
    http: Http,
}

struct Http(GuardedClient);

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = FetchError;
    type Future = BoxFuture<'c, Result<HttpResponse, FetchError>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.0.send(request, ANSWER_BYTES))
    }
}

/// Only the errors' own words are logged. What the provider sent may hold tokens.
fn failed(error: impl std::error::Error) -> Instead {
    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
    tracing::warn!("single sign-on failed: {:?}", format!("{error}{cause}"));
    Instead::message(
        StatusCode::BAD_GATEWAY,
        "Single sign-on failed",
        "The provider could not be reached, or its answer was not valid. The server's log has the cause.",
    )
}

fn refused(cause: &str) -> Instead {
    Instead::message(StatusCode::FORBIDDEN, "You were not signed in", cause)
}

impl<'a> Provider<'a> {
    async fn discover(site: &'a Site) -> Result<Self, Instead> {
        let settings = site.sso.as_ref().ok_or_else(|| {
            Instead::message(StatusCode::NOT_FOUND, "No single sign-on", "This server has no provider.")
        })?;
        let issuer = IssuerUrl::new(settings.issuer.clone()).map_err(failed)?;
        // The operator named the issuer. Where its documents point is the provider's word, and is guarded.
        let allowed: Vec<_> =
            site.allow_private.iter().cloned().chain(issuer.url().host_str().map(str::to_owned)).collect();
        let http =
            Http(site.sso_http.get_or_try_init(async || GuardedClient::new(&allowed)).await.map_err(failed)?.clone());
        let metadata = CoreProviderMetadata::discover_async(issuer, &http).await.map_err(failed)?;
        let takes_basic = metadata
            .token_endpoint_auth_methods_supported()
            .is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(settings.client_id.clone()),
            settings.client_secret.clone().map(ClientSecret::new),
        )
        .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
        .set_redirect_uri(RedirectUrl::new(format!("{}{CALLBACK}", site.registry.public_url())).map_err(failed)?);
        Ok(Self { settings, client, http })
    }

    async fn identity(&self, code: String, nonce: &Nonce, verifier: PkceCodeVerifier) -> Result<Identity, Instead> {
        let exchange =
            self.client.exchange_code(AuthorizationCode::new(code)).map_err(failed)?.set_pkce_verifier(verifier);
        let tokens = exchange.request_async(&self.http).await.map_err(failed)?;
        let id_token = tokens.extra_fields().id_token().ok_or_else(|| refused("the provider sent no ID token"))?;
        let verified = id_token.claims(&self.client.id_token_verifier(), nonce).map_err(failed)?;

        // The groups claim can have any name, so the payload that was just verified is read again as plain JSON.
        let payload = BASE64_URL_SAFE_NO_PAD
            .decode(id_token.to_string().split('.').nth(1).unwrap_or_default())
            .map_err(failed)?;
        let mut claims: Map<String, Value> = serde_json::from_slice(&payload).map_err(failed)?;
        let is_complete = claims.contains_key("email") && claims.contains_key(&self.settings.groups_claim);
        if let Some(url) = self.client.user_info_url().filter(|_| !is_complete) {
            let request = axum::http::Request::get(url.as_str())
                .header("authorization", format!("Bearer {}", tokens.access_token().secret()));
            let request: HttpRequest = request.body(Vec::new()).map_err(failed)?;
            let mut more: Map<String, Value> =
                serde_json::from_slice(self.http.call(request).await.map_err(failed)?.body()).map_err(failed)?;
            if more.get("sub") != claims.get("sub") {
                return Err(refused("the provider's user information is about someone else"));
            }
            // An address and the word that it is verified must come from the same place.
            let without_address = if claims.contains_key("email") { &mut more } else { &mut claims };
            without_address.retain(|key, _| !key.starts_with("email"));
            more.extend(claims);
            claims = more;
        }
        if !claims.contains_key(&self.settings.groups_claim) {
            tracing::info!("the provider sent no {:?} claim, which counts as no groups", self.settings.groups_claim);
        }
        let groups = match claims.get(&self.settings.groups_claim) {
            Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            one => one.and_then(Value::as_str).map(str::to_owned).into_iter().collect(),
        };
        Ok(Identity {
            id: serde_json::json!([verified.issuer(), verified.subject()]).to_string(),
            email: claims
                .get("email")
                .and_then(Value::as_str)
                .ok_or_else(|| refused("the provider gave no e-mail address"))?
                .to_owned(),
            email_verified: claims.get("email_verified").map(|verified| verified == true || verified == "true"),
            groups,
        })
    }
}

pub(super) async fn start(site: State, Query(Next { next }): Query<Next>, parts: Parts) -> Page {
    site.sign_ins_by_address.check(site.address(&parts)).map_err(Instead::too_many)?;
    let provider = Provider::discover(&site).await?;
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let scopes = provider
        .settings
        .scopes
        .split([' ', ','])
        .filter(|scope| !matches!(*scope, "" | "openid"))
        .map(|scope| Scope::new(scope.to_owned()));
    let request = provider.client.authorize_url(
        CoreAuthenticationFlow::AuthorizationCode,
        CsrfToken::new_random,
        Nonce::new_random,
    );
    let (url, state, nonce) = request.add_scopes(scopes).set_pkce_challenge(challenge).url();
    let flow =
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&Flow { state, nonce, verifier, next }).map_err(failed)?);
    Ok((set_cookie(&site, FLOW_COOKIE, &flow, FLOW_SECONDS), Redirect::to(url.as_str())).into_response())
}

pub(super) async fn finish(site: State, Query(returned): Query<Returned>, parts: Parts) -> Page {
    site.sign_ins_by_address.check(site.address(&parts)).map_err(Instead::too_many)?;
    let flow = cookie(&site.registry, &parts.headers, FLOW_COOKIE)
        .and_then(|flow| serde_json::from_slice::<Flow>(&BASE64_URL_SAFE_NO_PAD.decode(flow).ok()?).ok());
    let flow = flow.filter(|flow| returned.state.as_ref() == Some(flow.state.secret()));
    let Flow { nonce, verifier, next, .. } =
        flow.ok_or_else(|| refused("this sign-in was not started in this browser, or took too long. Start again."))?;
    let code = returned.code.ok_or_else(|| refused("the provider did not let you in"))?;
    let identity = Provider::discover(&site).await?.identity(code, &nonce, verifier).await?;
    match site.registry.sign_in_with_provider(&identity, signed_in(&site.registry, &parts.headers).as_ref()).await {
        Err(Error::Unauthenticated) => Err(refused("your account is disabled. Ask an admin.")),
        secret => Ok((set_cookie(&site, FLOW_COOKIE, "", 0), Next { next }.signed_in(&site, &secret?)).into_response()),
    }
}

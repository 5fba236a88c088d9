//! Dynamic client registration (RFC 7591).

use axum::{
    Json,
    extract::rejection::JsonRejection,
    http::{StatusCode, request::Parts},
};
use serde_json::{Value, json};

use super::{Denial, State, clients::Described, redirects};

pub(super) const AUTH_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];

pub(super) async fn register(
    site: State,
    parts: Parts,
    body: Result<Json<Described>, JsonRejection>,
) -> Result<(StatusCode, Json<Value>), Denial> {
    let too_many = |seconds| {
        Denial::too_many(format!("Too many registrations from this address. Try again in {seconds} seconds."), seconds)
    };
    site.registrations.check(site.address(&parts)).map_err(too_many)?;
    let Json(described) = body.map_err(|rejection| Denial::new("invalid_client_metadata", rejection.body_text()))?;
    redirects::check_all(&described.redirect_uris).map_err(|cause| Denial::new("invalid_redirect_uri", cause))?;
    // The RFC lets a server replace what it does not support, and PKCE protects the code either way.
    let method = described
        .token_endpoint_auth_method
        .as_deref()
        .filter(|method| AUTH_METHODS.contains(method))
        .unwrap_or("none");
    let (id, secret) =
        site.registry.register_client(&described.name(), described.redirect_uris.clone(), method != "none").await?;
    let mut registered = json!({
        "client_id": id,
        "client_name": described.name(),
        "redirect_uris": described.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
    });
    if let Some(secret) = secret {
        (registered["client_secret"], registered["client_secret_expires_at"]) = (secret.into(), 0.into());
    }
    Ok((StatusCode::CREATED, Json(registered)))
}

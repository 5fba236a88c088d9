//! The token and revocation endpoints.

use axum::{
    Form, Json,
    extract::rejection::FormRejection,
    http::{HeaderMap, header::AUTHORIZATION},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};
use skillyard_api::CLI_CLIENT_ID;
use skillyard_format::Digest;
use skillyard_registry::{Error, Proof};

use super::{Denial, State, audience_of, clients::is_document_url};
use crate::site::Site;

#[derive(Deserialize)]
pub(super) struct Fields {
    grant_type: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
    code: Option<String>,
    code_verifier: Option<String>,
    redirect_uri: Option<String>,
    refresh_token: Option<String>,
    resource: Option<String>,
    token: Option<String>,
}

fn required<'a>(name: &str, value: &'a Option<String>) -> Result<&'a str, Denial> {
    value.as_deref().ok_or_else(|| Denial::new("invalid_request", format!("{name} is missing.")))
}

fn basic(headers: &HeaderMap) -> Option<(String, String)> {
    let (scheme, encoded) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let pair =
        String::from_utf8(BASE64_STANDARD.decode(encoded).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?)
            .ok()?;
    let (id, secret) = pair.rsplit_once(':')?;
    Some((percent_encoding::percent_decode_str(id).decode_utf8().ok()?.into(), secret.into()))
}

/// The client's id, once its secret is checked if it has one.
async fn authenticated(
    site: &Site,
    headers: &HeaderMap,
    body: Result<Form<Fields>, FormRejection>,
) -> Result<(String, Fields), Denial> {
    let Form(mut fields) = body.map_err(|rejection| Denial::new("invalid_request", rejection.body_text()))?;
    let (id, secret) = basic(headers)
        .unwrap_or((fields.client_id.take().unwrap_or_default(), fields.client_secret.take().unwrap_or_default()));
    let is_known = id == CLI_CLIENT_ID
        || is_document_url(&id)
        || site
            .registry
            .registered_client(&id)
            .await?
            .is_some_and(|client| client.secret_hash.is_none_or(|hash| hash == Digest::of(secret)));
    if is_known {
        Ok((id, fields))
    } else {
        Err(Denial::new("invalid_client", "The client is not registered, or its secret is wrong."))
    }
}

pub(super) async fn exchange(
    site: State,
    headers: HeaderMap,
    body: Result<Form<Fields>, FormRejection>,
) -> Result<Json<Value>, Denial> {
    let (client_id, fields) = authenticated(&site, &headers, body).await?;
    let proof = match required("grant_type", &fields.grant_type)? {
        "authorization_code" => Proof::Code {
            code: required("code", &fields.code)?,
            verifier: required("code_verifier", &fields.code_verifier)?,
            redirect_uri: fields.redirect_uri.as_deref(),
        },
        "refresh_token" => Proof::Refresh(required("refresh_token", &fields.refresh_token)?),
        _ => return Err(Denial::new("unsupported_grant_type", "Use authorization_code or refresh_token.")),
    };
    let audience = fields
        .resource
        .as_ref()
        .map(|resource| audience_of(&site.origin(&headers), resource).ok_or(Error::WrongAudience))
        .transpose()?;
    let tokens = site.registry.exchange(&client_id, proof, audience.as_ref()).await?;
    let mut answer =
        json!({"access_token": tokens.access_token, "token_type": "Bearer", "expires_in": tokens.expires_in});
    if let Some(refresh_token) = tokens.refresh_token {
        answer["refresh_token"] = refresh_token.into();
    }
    Ok(Json(answer))
}

pub(super) async fn revoke(
    site: State,
    headers: HeaderMap,
    body: Result<Form<Fields>, FormRejection>,
) -> Result<Json<Value>, Denial> {
    let (client_id, fields) = authenticated(&site, &headers, body).await?;
    site.registry.end_connection(&client_id, required("token", &fields.token)?).await?;
    Ok(Json(json!({})))
}

//! How a client finds its way in, from a 401 to the endpoints.

use axum::{
    Json,
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header::AUTHORIZATION},
};
use serde_json::{Value, json};
use skillyard_registry::Audience;

use super::{State, audience_of, register::AUTH_METHODS, resource_of};
use crate::site::Site;

pub(super) const RESOURCE_PATH: &str = "/.well-known/oauth-protected-resource";

/// The `WWW-Authenticate` of a 401 at an MCP endpoint.
pub(crate) fn challenge(site: &Site, headers: &HeaderMap, path: &str) -> Option<HeaderValue> {
    let origin = site.origin(headers);
    let path = resource_of("", &audience_of(&origin, &format!("{origin}{path}")).unwrap_or(Audience::AllProfiles));
    let error = if headers.contains_key(AUTHORIZATION) { ", error=\"invalid_token\"" } else { "" };
    format!("Bearer resource_metadata=\"{origin}{RESOURCE_PATH}{path}\"{error}").try_into().ok()
}

/// Any well-formed profile name is answered, so this tells nothing about which exist.
pub(super) async fn resource(site: State, headers: HeaderMap, uri: Uri) -> Result<Json<Value>, StatusCode> {
    let origin = site.origin(&headers);
    let resource = format!("{origin}{}", &uri.path()[RESOURCE_PATH.len()..]);
    audience_of(&origin, &resource).ok_or(StatusCode::NOT_FOUND)?;
    Ok(Json(
        json!({"resource": resource, "resource_name": "Skillyard", "authorization_servers": [origin], "bearer_methods_supported": ["header"]}),
    ))
}

pub(super) async fn server(site: State, headers: HeaderMap) -> Json<Value> {
    let origin = site.origin(&headers);
    Json(json!({
        "issuer": origin,
        "authorization_endpoint": format!("{origin}/oauth/authorize"),
        "token_endpoint": format!("{origin}/oauth/token"),
        "registration_endpoint": format!("{origin}/oauth/register"),
        "revocation_endpoint": format!("{origin}/oauth/revoke"),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "client_id_metadata_document_supported": true,
        "authorization_response_iss_parameter_supported": true,
    }))
}

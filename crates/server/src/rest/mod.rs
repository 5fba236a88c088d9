//! `/api/v1`. The OpenAPI document is made from the same routes that serve.

mod access;
mod audit;
mod backup;
mod collections;
mod connectors;
mod evals;
mod extract;
mod groups;
mod history;
mod keys;
mod openapi;
mod profiles;
mod refusal;
mod releases;
mod reviews;
mod skills;
mod sources;
mod transfer;
mod usage;
mod webhooks;

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    http::{HeaderMap, StatusCode, header::ACCEPT},
    response::IntoResponse,
    routing::get,
};
pub(crate) use evals::Numbers;
pub(crate) use extract::{Input, Named, Path, Query, bearer};
pub(crate) use history::EDITS_BYTES;
pub(crate) use refusal::Refusal;
use skillyard_api::{BASE_PATH, ErrorCode};
use skillyard_registry::Registry;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::{site::Site, web};

type Routes = OpenApiRouter<Arc<Registry>>;
type State = axum::extract::State<Arc<Registry>>;
type Reply<T> = Result<Json<T>, Refusal>;

pub(crate) fn router(site: &Arc<Site>) -> Router {
    let routes = [
        collections::routes(),
        transfer::routes(),
        skills::routes(),
        history::routes(),
        reviews::routes(),
        releases::routes(),
        evals::routes(),
        usage::routes(),
        profiles::routes(),
        sources::routes(),
        connectors::routes(),
        access::routes(),
        groups::routes(),
        audit::routes(),
        backup::routes(),
        webhooks::routes(),
        keys::routes(),
    ];
    let routes = routes.into_iter().fold(Routes::new(), Routes::merge);
    let (router, mut document) =
        Routes::with_openapi(openapi::Document::openapi()).nest(BASE_PATH, routes).split_for_parts();
    openapi::complete(&mut document);
    let document = Arc::new(document);
    router
        .route(&format!("{BASE_PATH}/openapi.json"), get(async move || Json(document)))
        .method_not_allowed_fallback(async || {
            (StatusCode::METHOD_NOT_ALLOWED, Refusal::new(ErrorCode::Invalid, "this path does not take that method"))
        })
        .fallback(async |headers: HeaderMap| {
            if headers.get(ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html")) {
                return web::not_found().await;
            }
            let message = format!("there is nothing at this path. MCP is at /mcp and /mcp/PROFILE. For REST, see {BASE_PATH}/openapi.json.");
            Refusal::new(ErrorCode::NotFound, message).into_response()
        })
        .layer(Extension(site.clone()))
        .with_state(site.registry.clone())
}

use axum::{Json, http::StatusCode};
use skillyard_api::{
    ChangedCollection, Collection, CollectionChange, Collections, EventQuery, Events, NewCollection, PublishReport,
};
use skillyard_format::CollectionName;
use utoipa_axum::routes;

use super::{
    Refusal, Reply, Routes, State,
    extract::{Caller, Input, Path, Query},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_collections, create_collection))
        .routes(routes!(change_collection))
        .routes(routes!(publish_collection))
        .routes(routes!(list_events))
}

/// List the collections on which the caller holds a right.
#[utoipa::path(get, path = "/collections", tag = "collections", responses((status = OK, body = Collections)))]
async fn list_collections(registry: State, Caller(actor): Caller) -> Reply<Collections> {
    Ok(Json(registry.collections(&actor)?))
}

/// Create a collection. For admins.
#[utoipa::path(post, path = "/collections", tag = "collections", request_body = NewCollection, responses((status = CREATED, body = Collection)))]
async fn create_collection(
    registry: State,
    Caller(actor): Caller,
    Input(new): Input<NewCollection>,
) -> Result<(StatusCode, Json<Collection>), Refusal> {
    Ok((StatusCode::CREATED, Json(registry.create_collection(&actor, &new.name).await?)))
}

/// Change a collection's settings. For admins.
#[utoipa::path(patch, path = "/collections/{collection}", tag = "collections", request_body = CollectionChange, responses((status = OK, body = ChangedCollection)))]
async fn change_collection(
    registry: State,
    Caller(actor): Caller,
    Path(collection): Path<CollectionName>,
    Input(change): Input<CollectionChange>,
) -> Reply<ChangedCollection> {
    Ok(Json(registry.change_collection(&actor, &collection, change).await?))
}

/// Release every skill whose latest revision was never released. Needs `publish`.
#[utoipa::path(post, path = "/collections/{collection}/publish", tag = "collections", responses((status = OK, body = PublishReport)))]
async fn publish_collection(
    registry: State,
    Caller(actor): Caller,
    Path(collection): Path<CollectionName>,
) -> Reply<PublishReport> {
    Ok(Json(registry.publish(&actor, &collection, None).await?))
}

/// Read the event log. For admins.
#[utoipa::path(get, path = "/events", tag = "events", params(EventQuery), responses((status = OK, body = Events)))]
async fn list_events(registry: State, Caller(actor): Caller, Query(query): Query<EventQuery>) -> Reply<Events> {
    Ok(Json(registry.events(&actor, &query).await?))
}

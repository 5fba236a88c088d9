use axum::{Json, http::StatusCode};
use skillyard_api::{ChangedCollection, Collection, CollectionChange, Collections, NewCollection};
use skillyard_format::CollectionName;
use utoipa_axum::routes;

use super::{
    Refusal, Reply, Routes, State,
    extract::{Caller, Input, Path},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_collections, create_collection))
        .routes(routes!(change_collection, delete_collection))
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

/// Delete a collection that holds no skill. For admins.
#[utoipa::path(delete, path = "/collections/{collection}", tag = "collections", responses((status = NO_CONTENT)))]
async fn delete_collection(
    registry: State,
    Caller(actor): Caller,
    Path(collection): Path<CollectionName>,
) -> Result<StatusCode, Refusal> {
    registry.delete_collection(&actor, &collection).await?;
    Ok(StatusCode::NO_CONTENT)
}

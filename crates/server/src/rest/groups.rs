use axum::{Json, http::StatusCode};
use skillyard_api::{Group, GroupChange, Groups, NewGroup};
use skillyard_format::UserName;
use utoipa_axum::routes;

use super::{
    Refusal, Reply, Routes, State,
    extract::{Caller, Input, Path},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_groups, add_group)).routes(routes!(change_group))
}

/// List groups with their members and rights. For admins.
#[utoipa::path(get, path = "/groups", tag = "users", responses((status = OK, body = Groups)))]
async fn list_groups(registry: State, Caller(actor): Caller) -> Reply<Groups> {
    Ok(Json(registry.groups(&actor)?))
}

/// Add a group. Its name then works wherever a user's does in grants and profiles. For admins.
#[utoipa::path(post, path = "/groups", tag = "users", request_body = NewGroup, responses((status = CREATED, body = Group)))]
async fn add_group(
    registry: State,
    Caller(actor): Caller,
    Input(new): Input<NewGroup>,
) -> Result<(StatusCode, Json<Group>), Refusal> {
    Ok((StatusCode::CREATED, Json(registry.add_group(&actor, &new).await?)))
}

/// Change a group's members. For admins.
#[utoipa::path(patch, path = "/groups/{group}", tag = "users", request_body = GroupChange, responses((status = OK, body = Group)))]
async fn change_group(
    registry: State,
    Caller(actor): Caller,
    Path(group): Path<UserName>,
    Input(change): Input<GroupChange>,
) -> Reply<Group> {
    Ok(Json(registry.change_group(&actor, &group, &change).await?))
}

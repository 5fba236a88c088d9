use axum::{Json, http::StatusCode};
use skillyard_api::{Grant, IssuedToken, NewToken, NewUser, Reach, Right, SignInLink, Tokens, User, UserChange, Users};
use skillyard_format::{CollectionName, UserName};
use utoipa_axum::routes;

use super::{
    Refusal, Reply, Routes, State,
    extract::{Caller, Input, Path},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_me))
        .routes(routes!(list_users, add_user))
        .routes(routes!(change_user))
        .routes(routes!(get_reach))
        .routes(routes!(create_sign_in_link))
        .routes(routes!(grant, remove_grant))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
}

/// Describe the caller.
#[utoipa::path(get, path = "/me", tag = "users", responses((status = OK, body = User)))]
async fn get_me(registry: State, Caller(actor): Caller) -> Reply<User> {
    Ok(Json(registry.me(&actor)?))
}

/// List users with their rights. For admins.
#[utoipa::path(get, path = "/users", tag = "users", responses((status = OK, body = Users)))]
async fn list_users(registry: State, Caller(actor): Caller) -> Reply<Users> {
    Ok(Json(registry.users(&actor)?))
}

/// Add a user. For admins.
#[utoipa::path(post, path = "/users", tag = "users", request_body = NewUser, responses((status = CREATED, body = User)))]
async fn add_user(
    registry: State,
    Caller(actor): Caller,
    Input(new): Input<NewUser>,
) -> Result<(StatusCode, Json<User>), Refusal> {
    Ok((StatusCode::CREATED, Json(registry.add_user(&actor, &new).await?)))
}

/// Disable or enable a user, or make them an admin or not. For admins.
#[utoipa::path(patch, path = "/users/{user}", tag = "users", request_body = UserChange, responses((status = OK, body = User)))]
async fn change_user(
    registry: State,
    Caller(actor): Caller,
    Path(user): Path<UserName>,
    Input(change): Input<UserChange>,
) -> Reply<User> {
    Ok(Json(registry.change_user(&actor, &user, change).await?))
}

/// Say what a user or group can reach, and why. For that user and admins.
#[utoipa::path(get, path = "/users/{user}/reach", tag = "users", responses((status = OK, body = Reach)))]
async fn get_reach(registry: State, Caller(actor): Caller, Path(user): Path<UserName>) -> Reply<Reach> {
    Ok(Json(registry.reach(&actor, &user)?))
}

/// Make a link that signs a person in once, within seven days. For admins.
#[utoipa::path(post, path = "/users/{user}/link", tag = "users", responses((status = OK, body = SignInLink)))]
async fn create_sign_in_link(registry: State, Caller(actor): Caller, Path(user): Path<UserName>) -> Reply<SignInLink> {
    Ok(Json(registry.create_sign_in_link(&actor, &user).await?))
}

/// Give a right to a user or a group. For admins.
#[utoipa::path(put, path = "/users/{user}/grants/{collection}/{right}", tag = "users", responses((status = OK, body = User)))]
async fn grant(
    registry: State,
    Caller(actor): Caller,
    Path((user, collection, right)): Path<(UserName, CollectionName, Right)>,
) -> Reply<User> {
    Ok(Json(registry.set_grant(&actor, &user, Grant { collection, right }, true).await?))
}

/// Take a right away. For admins.
#[utoipa::path(delete, path = "/users/{user}/grants/{collection}/{right}", tag = "users", responses((status = OK, body = User)))]
async fn remove_grant(
    registry: State,
    Caller(actor): Caller,
    Path((user, collection, right)): Path<(UserName, CollectionName, Right)>,
) -> Reply<User> {
    Ok(Json(registry.set_grant(&actor, &user, Grant { collection, right }, false).await?))
}

/// List a user's tokens, without their secrets. For that user and admins.
#[utoipa::path(get, path = "/users/{user}/tokens", tag = "tokens", responses((status = OK, body = Tokens)))]
async fn list_tokens(registry: State, Caller(actor): Caller, Path(user): Path<UserName>) -> Reply<Tokens> {
    Ok(Json(registry.tokens(&actor, &user).await?))
}

/// Create a token. For that user and admins.
#[utoipa::path(post, path = "/users/{user}/tokens", tag = "tokens", request_body = NewToken, responses((status = CREATED, body = IssuedToken)))]
async fn create_token(
    registry: State,
    Caller(actor): Caller,
    Path(user): Path<UserName>,
    Input(new): Input<NewToken>,
) -> Result<(StatusCode, Json<IssuedToken>), Refusal> {
    Ok((StatusCode::CREATED, Json(registry.create_token(&actor, &user, &new).await?)))
}

/// Revoke a token. For its user and admins.
#[utoipa::path(delete, path = "/tokens/{id}", tag = "tokens", responses((status = NO_CONTENT)))]
async fn revoke_token(registry: State, Caller(actor): Caller, Path(id): Path<i64>) -> Result<StatusCode, Refusal> {
    registry.revoke_token(&actor, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

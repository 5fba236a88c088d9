use axum::{Json, http::StatusCode};
use skillyard_api::{NewProfile, Profile, ProfileChange, ProfileFindings, Profiles};
use skillyard_format::ProfileName;
use utoipa_axum::routes;

use super::{
    Refusal, Reply, Routes, State,
    extract::{Caller, Input, Path},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_profiles, create_profile))
        .routes(routes!(get_profile, change_profile, delete_profile))
        .routes(routes!(lint_profile))
}

/// List the profiles that the caller may use.
#[utoipa::path(get, path = "/profiles", tag = "profiles", responses((status = OK, body = Profiles)))]
async fn list_profiles(registry: State, Caller(actor): Caller) -> Reply<Profiles> {
    Ok(Json(registry.profiles(&actor)?))
}

/// Create a profile. For admins.
#[utoipa::path(post, path = "/profiles", tag = "profiles", request_body = NewProfile, responses((status = CREATED, body = Profile)))]
async fn create_profile(
    registry: State,
    Caller(actor): Caller,
    Input(new): Input<NewProfile>,
) -> Result<(StatusCode, Json<Profile>), Refusal> {
    Ok((StatusCode::CREATED, Json(registry.create_profile(&actor, new).await?)))
}

/// Describe a profile.
#[utoipa::path(get, path = "/profiles/{profile}", tag = "profiles", responses((status = OK, body = Profile)))]
async fn get_profile(registry: State, Caller(actor): Caller, Path(profile): Path<ProfileName>) -> Reply<Profile> {
    Ok(Json(registry.profile(&actor, &profile)?))
}

/// Change a profile's settings, collections or members. For admins.
#[utoipa::path(patch, path = "/profiles/{profile}", tag = "profiles", request_body = ProfileChange, responses((status = OK, body = Profile)))]
async fn change_profile(
    registry: State,
    Caller(actor): Caller,
    Path(profile): Path<ProfileName>,
    Input(change): Input<ProfileChange>,
) -> Reply<Profile> {
    Ok(Json(registry.change_profile(&actor, &profile, change).await?))
}

/// Delete a profile. Its collections stay. For admins.
#[utoipa::path(delete, path = "/profiles/{profile}", tag = "profiles", responses((status = NO_CONTENT)))]
async fn delete_profile(
    registry: State,
    Caller(actor): Caller,
    Path(profile): Path<ProfileName>,
) -> Result<StatusCode, Refusal> {
    registry.delete_profile(&actor, &profile).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Find the descriptions that compete within a profile.
#[utoipa::path(get, path = "/profiles/{profile}/lint", tag = "profiles", responses((status = OK, body = ProfileFindings)))]
async fn lint_profile(
    registry: State,
    Caller(actor): Caller,
    Path(profile): Path<ProfileName>,
) -> Reply<ProfileFindings> {
    Ok(Json(registry.lint_profile(&actor, &profile).await?))
}

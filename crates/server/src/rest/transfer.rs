//! Archives in and out.

use std::sync::Arc;

use axum::{
    Extension, Json,
    body::Body,
    extract::Request,
    http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE},
    response::IntoResponse,
};
use futures_util::{StreamExt, stream};
use skillyard_api::{
    ArchiveFormat, ErrorCode, ExportQuery, GitImport, GitImportReport, ImportOptions, ImportReport, PushOptions, Pushed,
};
use skillyard_fetch::{GitError, GitLocation, open_guarded};
use skillyard_format::{
    CollectionName,
    limits::{MIB, UPLOAD_BYTES},
    source::{Found, Source, SourceError},
};
use skillyard_registry::Error;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    task::spawn_blocking,
    time::timeout,
};
use utoipa_axum::routes;

use super::{
    Refusal, Reply, Routes, State,
    extract::{Caller, Input, Named, Path, Query, note_body},
};
use crate::{
    download::{Folders, archive, mime_type},
    site::Site,
};

/// Room for a tar's headers beside the largest upload.
const BODY_BYTES: u64 = UPLOAD_BYTES + 64 * MIB;

/// An upload that has waited so long for a turn is refused.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);

/// An upload is held in memory while it is imported, so only a few are read at once.
static UNPACKING: Semaphore = Semaphore::const_new(3);

/// Apart from the uploads, which a slow repository must not hold up.
static FETCHING: Semaphore = Semaphore::const_new(3);

#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(super) struct Binary(());

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(import))
        .routes(routes!(import_repository))
        .routes(routes!(push))
        .routes(routes!(export))
}

/// Save the skills in a zip, tar, tar.gz or `SKILL.md` as drafts. Needs `author`.
///
/// For an admin, a missing collection is created. A refused skill stops no other, and the status is still 200.
#[utoipa::path(
    post, path = "/collections/{collection}/import", tag = "collections", params(ImportOptions),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = OK, body = ImportReport))
)]
async fn import(
    registry: State,
    Caller(actor): Caller,
    Path(collection): Path<CollectionName>,
    Query(options): Query<ImportOptions>,
    request: Request,
) -> Reply<ImportReport> {
    registry.check_upload(&actor, &collection)?;
    let (found, _turn) = unpack(options.file_name.clone(), request).await?;
    Ok(Json(registry.import(&actor, &collection, found, &options).await?))
}

/// Fetch a git repository over HTTP, and save its skills as drafts. Needs `author`.
///
/// The server uses no credentials of its own. Only an admin's request reaches a host named by `--allow-private`.
#[utoipa::path(post, path = "/collections/{collection}/import/git", tag = "collections", request_body = GitImport, responses((status = OK, body = GitImportReport)))]
async fn import_repository(
    registry: State,
    Extension(site): Extension<Arc<Site>>,
    Caller(actor): Caller,
    Path(collection): Path<CollectionName>,
    Input(GitImport { url, dry_run, message }): Input<GitImport>,
) -> Reply<GitImportReport> {
    registry.check_upload(&actor, &collection)?;
    let allowed_private =
        registry.check_admin(&actor, "reach private hosts").map_or(Vec::new(), |()| site.allow_private.clone());
    let turn = FETCHING.try_acquire().map_err(|_| {
        Refusal::new(ErrorCode::TooManyRequests, "other repositories are being fetched. Try again in a minute.")
    })?;
    // The turn goes with the work, which a caller who hangs up does not stop.
    let fetch = move || {
        let (source, pinned_url) = open_guarded(&GitLocation::parse(url.trim()), &allowed_private)?;
        Ok((source.find_skills()?, pinned_url, turn))
    };
    let fetched: Result<_, GitError> = spawn_blocking(fetch).await.map_err(Error::from)?;
    let (found, pinned_url, _turn) = fetched.map_err(|error| match error {
        GitError::Address(_) => Error::Invalid(format!("{error}. Run `skillyard import` where the repository can be reached. An admin can use a host that `serve --allow-private` names.")),
        _ => Error::Invalid(error.to_string()),
    })?;
    let options = ImportOptions { dry_run, message, ..Default::default() };
    Ok(Json(GitImportReport { report: registry.import(&actor, &collection, found, &options).await?, pinned_url }))
}

/// Save one skill as a draft, merging what others saved since `base`. Needs `author`, and `read` to merge.
///
/// The body is a zip, a tar or a tar.gz. A conflict saves nothing, and the status is still 200.
#[utoipa::path(
    post, path = "/skills/{collection}/{name}/revisions", tag = "skills", params(PushOptions),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = OK, body = Pushed))
)]
async fn push(
    registry: State,
    Caller(actor): Caller,
    Named(id): Named,
    Query(options): Query<PushOptions>,
    request: Request,
) -> Reply<Pushed> {
    registry.check_upload(&actor, &id.collection)?;
    let (found, _turn) = unpack(id.name.to_string(), request).await?;
    let Ok([candidate]) = <[_; 1]>::try_from(found.candidates) else {
        return Err(Refusal::new(ErrorCode::Invalid, "the archive holds several skills. Send one, or import them."));
    };
    Ok(Json(registry.push(&actor, &id, candidate, &options).await?))
}

async fn unpack(file_name: String, request: Request) -> Result<(Found, Option<SemaphorePermit<'static>>), Refusal> {
    let (parts, body) = request.into_parts();
    if parts.headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok()) > Some(BODY_BYTES) {
        return Err(Error::from(SourceError::TooLarge).into());
    }
    let turn = timeout(PATIENCE, UNPACKING.acquire()).await.map_err(|_| crate::operations::busy())?.ok();
    let (mut body, mut bytes) = (body.into_data_stream(), Vec::new());
    let broke_off = || Refusal::new(ErrorCode::Invalid, "the upload broke off or stalled. Nothing was imported.");
    while let Some(chunk) = body.next().await {
        bytes.extend_from_slice(&chunk.map_err(|_| broke_off())?);
        if bytes.len() as u64 > BODY_BYTES {
            return Err(Error::from(SourceError::TooLarge).into());
        }
    }
    note_body(&parts.extensions, &bytes);
    let file_name = if file_name.is_empty() { "upload".to_owned() } else { file_name };
    let found = spawn_blocking(move || Source::from_upload(&file_name, bytes.into())?.find_skills()).await;
    Ok((found.map_err(Error::from)?.map_err(Error::from)?, turn))
}

/// Download the latest revisions, one folder per skill. Needs `read`.
///
/// The same files always give the same bytes.
#[utoipa::path(
    get, path = "/collections/{collection}/export", tag = "collections", params(ExportQuery),
    responses((status = OK, content((inline(Binary) = "application/zip"), (inline(Binary) = "application/x-tar"))))
)]
async fn export(
    registry: State,
    Caller(actor): Caller,
    Path(collection): Path<CollectionName>,
    Query(query): Query<ExportQuery>,
) -> Result<impl IntoResponse, Refusal> {
    let export = registry.export(&actor, &collection, &query).await?;
    let format = query.format.unwrap_or(ArchiveFormat::Zip);
    let folders = stream::try_unfold(export, |mut export| async move {
        let folders: Folders =
            export.next().await?.into_iter().map(|(name, files)| (name.to_string(), files)).collect();
        Ok((!folders.is_empty()).then_some((folders, export)))
    });
    let name = query.skill.map_or(collection.to_string(), |name| name.to_string());
    let disposition = format!("attachment; filename=\"{name}.{format}\"");
    let headers = [(CONTENT_TYPE, mime_type(format).to_owned()), (CONTENT_DISPOSITION, disposition)];
    Ok((headers, Body::from_stream(archive(format, folders))))
}

//! The well-known index of Agent Skills discovery 0.2.0. Its clients send no token, so only public profiles have one.

use std::{pin::pin, sync::Arc};

use axum::{
    Json,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use futures_util::TryStreamExt;
use serde::Serialize;
use skillyard_api::{ArchiveFormat, ErrorCode};
use skillyard_format::{
    Digest, Files, ProfileName, SKILL_MD, SkillName, archive::ArchiveWriter, limits::DESCRIPTION_CHARS,
};
use skillyard_offer::Library;
use skillyard_registry::{Credentials, Error, Installable, Reader};
use tokio::task::spawn_blocking;

use super::{Installs, State, batches, content_key, installed};
use crate::{
    download::mime_type,
    rest::{Path, Refusal},
};

#[derive(Serialize)]
struct Index<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    skills: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a SkillName,
    r#type: &'static str,
    description: &'a str,
    url: String,
    digest: Digest,
}

impl Installs {
    /// A private profile and a missing one give the same answer.
    fn as_a_stranger(&self, profile: &ProfileName) -> Result<Arc<Reader>, Refusal> {
        let reader = self.site.registry.reader(Credentials::new(None), Some(profile.as_str()));
        let message = "only a public profile has an install index. For any other, use `skillyard sync`.";
        reader.map(Arc::new).map_err(|_| Refusal::new(ErrorCode::NotFound, message))
    }

    async fn pack(self: &Arc<Self>, reader: &Arc<Reader>, skills: &[Installable]) -> Result<(), Error> {
        let is_unpacked = |skill: &&Installable| !is_one_file(skill) && !self.digests.contains_key(&content_key(skill));
        if !skills.iter().any(|skill| is_unpacked(&skill)) {
            return Ok(());
        }
        let _turn = self.packing.acquire().await;
        let mut batches = pin!(batches(reader.clone(), skills.iter().filter(is_unpacked).cloned().collect()));
        while let Some(batch) = batches.try_next().await? {
            let installs = self.clone();
            spawn_blocking(move || {
                for (skill, files) in batch {
                    if let Some(zip) = zipped(&skill, files) {
                        installs.digests.insert(content_key(&skill), Digest::of(zip));
                    }
                }
            })
            .await?;
        }
        Ok(())
    }
}

fn is_one_file(Installable { name, release }: &Installable) -> bool {
    release.manifest.files().len() == 1 && *name == release.id.name
}

fn zipped(skill: &Installable, files: Files) -> Option<Vec<u8>> {
    let mut zip = ArchiveWriter::zip(Vec::new());
    zip.add(".", &installed(skill, files)?).and_then(|()| zip.finish()).ok()
}

/// The `skills` CLI counts in UTF-16, and drops an entry that is longer.
fn within_limit(description: &str) -> &str {
    let mut units = 0;
    let past = description.find(|c: char| {
        units += c.len_utf16();
        units > DESCRIPTION_CHARS
    });
    &description[..past.unwrap_or(description.len())]
}

pub(super) async fn index(installs: State, Path(profile): Path<ProfileName>) -> Result<Response, Refusal> {
    let reader = installs.as_a_stranger(&profile)?;
    let skills = reader.installable().await?;
    installs.pack(&reader, &skills).await?;
    let entries = skills.iter().filter_map(|skill @ Installable { name, release }| {
        let (r#type, file, digest) = match is_one_file(skill) {
            true => ("skill-md", SKILL_MD, release.manifest.skill_md().digest),
            false => ("archive", "skill.zip", installs.digests.get(&content_key(skill))?),
        };
        let url = format!("/mcp/{profile}/.well-known/agent-skills/{name}/{file}");
        Some(Entry { name, r#type, description: within_limit(release.frontmatter.description()), url, digest })
    });
    let schema = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
    Ok(Json(Index { schema, skills: entries.collect() }).into_response())
}

pub(super) async fn skill_md(
    installs: State,
    Path((profile, name)): Path<(ProfileName, SkillName)>,
) -> Result<impl IntoResponse, Refusal> {
    let reader = installs.as_a_stranger(&profile)?;
    let skill = Some(reader.installable_as(&name).await?).filter(is_one_file);
    let skill =
        skill.ok_or_else(|| Refusal::new(ErrorCode::NotFound, "this skill is an archive. Read the index again."))?;
    reader.count_copy(&skill);
    Ok(([(CONTENT_TYPE, "text/markdown; charset=utf-8")], reader.read(skill.release.manifest.skill_md()).await?))
}

pub(super) async fn skill_zip(
    installs: State,
    Path((profile, name)): Path<(ProfileName, SkillName)>,
) -> Result<impl IntoResponse, Refusal> {
    let reader = installs.as_a_stranger(&profile)?;
    let skill = reader.installable_as(&name).await?;
    reader.count_copy(&skill);
    let (skill, files) = reader.next_folders(&mut vec![skill].into_iter()).await?.remove(0);
    let zip = spawn_blocking(move || zipped(&skill, files)).await.map_err(Error::from)?;
    let zip = zip.ok_or_else(|| Refusal::new(ErrorCode::NotFound, "this skill cannot be offered under that name"))?;
    Ok(([(CONTENT_TYPE, mime_type(ArchiveFormat::Zip))], zip))
}

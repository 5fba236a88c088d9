//! The kinds of read, each with its target and its right answer.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::catalog::{Catalog, LARGE_FILE, Skill};
use crate::{
    client::{Call, Client, Endpoint, Style, file_text, tool_text},
    servers::uri,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Workload {
    Get,
    ReadSkillMd,
    Load,
    List,
    ReadLarge,
}

impl Workload {
    pub(super) const ALL: [Self; 5] = [Self::Get, Self::ReadSkillMd, Self::Load, Self::List, Self::ReadLarge];

    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Get => "`skills/get`",
            Self::ReadSkillMd => "Read a `SKILL.md`",
            Self::Load => "`load_skill`",
            Self::List => "`skills/list`",
            Self::ReadLarge => "Read a 1 MB file",
        }
    }

    /// How many times cheaper than the peer Skillyard must be.
    pub(super) fn target(self) -> f64 {
        match self {
            Self::Get | Self::ReadSkillMd | Self::Load => 2.5,
            Self::List => 8.0,
            Self::ReadLarge => 5.0,
        }
    }

    /// The calls to rotate over. The first is about the first skill, and so on.
    pub(super) fn calls(self, catalog: &Catalog) -> Vec<Call> {
        let names = catalog.skills.iter().map(|skill| skill.name.as_str());
        match self {
            Self::Get => names.map(|name| Call::get(&uri(name, "SKILL.md"))).collect(),
            Self::ReadSkillMd => names.map(|name| Call::read(&uri(name, "SKILL.md"))).collect(),
            Self::Load => names.map(Call::load).collect(),
            Self::List => vec![Call::list(None)],
            Self::ReadLarge => names.take(1).map(|name| Call::read(&uri(name, LARGE_FILE))).collect(),
        }
    }

    /// Checks the answer to every call against the files, and returns the answers' lengths.
    pub(super) fn verify(self, catalog: &Catalog, endpoint: &Endpoint, style: Style) -> Result<Vec<usize>> {
        let mut client = Client::connect(endpoint, style)?;
        let check = |(call, skill): (&Call, &Skill)| {
            let answer = client.call(call)?;
            ensure!(
                self.is_right(catalog, skill, &answer.result)?,
                "wrong content: {:.300}",
                answer.result.to_string()
            );
            Ok(answer.length)
        };
        self.calls(catalog).iter().zip(&catalog.skills).map(check).collect()
    }

    fn is_right(self, catalog: &Catalog, skill: &Skill, result: &Value) -> Result<bool> {
        Ok(match self {
            Self::Get => describes(&result["skill"], skill),
            Self::ReadSkillMd => file_text(result)? == skill.skill_md,
            Self::Load => tool_text(result)?.contains(opening(&skill.skill_md)),
            Self::List => {
                let entries = result["skills"].as_array().context("no skills")?;
                let is_listed = |skill| entries.iter().any(|entry| describes(entry, skill));
                entries.len() == catalog.skills.len() && catalog.skills.iter().all(is_listed)
            }
            Self::ReadLarge => file_text(result)? == catalog.large_text,
        })
    }
}

fn describes(entry: &Value, skill: &Skill) -> bool {
    let is_skill_md = |file: &Value| file["uri"] == entry["uri"] && file["size"] == skill.skill_md.len();
    entry["uri"] == uri(&skill.name, "SKILL.md")
        && entry["frontmatter"]["name"] == skill.name
        && entry["resources"].as_array().is_some_and(|files| files.iter().any(is_skill_md))
}

/// The start of the body, because Skillyard's tool leaves out the frontmatter and pages a long text.
fn opening(skill_md: &str) -> &str {
    let after_fence = skill_md.split_once("\n---").map_or(skill_md, |(_, rest)| rest);
    let body = after_fence.trim_start();
    body[..body.floor_char_boundary(8_000)].trim_end()
}

//! The Agent Skills rules for the fields that it defines. Other fields pass through.

use super::{
    portable::string,
    yaml::{Document, Field, Kind, file_line},
};
use crate::{
    Problem, SkillName,
    limits::{COMPATIBILITY_CHARS, DESCRIPTION_CHARS},
};

pub(super) fn check(source: &str, document: &Document) -> Result<SkillName, Problem> {
    let problem =
        |rule, field: &Field, message| Problem::in_skill_md(rule, file_line(source, field.key.span.start), message);
    let text = |rule: &'static str, limit: usize| {
        let Some(field) = document.get(rule) else { return Ok(None) };
        let message = match string(&field.value) {
            _ if field.value.scalar().is_some_and(is_blank) => format!("{rule} is empty. Fill it in."),
            None => format!("{rule} must be one piece of text. Put it in quotes."),
            Some(text) if text.chars().count() > limit => {
                format!("{rule} has {} characters, and the limit is {limit}. Shorten it.", text.chars().count())
            }
            Some(text) => return Ok(Some((field, text))),
        };
        Err(problem(rule, field, message))
    };
    let missing = |key| Problem::in_skill_md(key, 1, format!("the frontmatter has no {key}. Add a `{key}:` line."));

    let (field, name) = text("name", usize::MAX)?.ok_or_else(|| missing("name"))?;
    let name = name.parse().map_err(|error| problem("name", field, format!("{error}.")))?;
    text("description", DESCRIPTION_CHARS)?.ok_or_else(|| missing("description"))?;
    text("compatibility", COMPATIBILITY_CHARS)?;
    for key in ["license", "allowed-tools"] {
        if let Some(field) = document.get(key).filter(|field| string(&field.value).is_none()) {
            return Err(problem(
                key,
                field,
                format!("{key} must be one piece of text. Write it on one line, in quotes."),
            ));
        }
    }
    if let Some(metadata) = document.get("metadata") {
        let Kind::Map(fields) = &metadata.value.kind else {
            return Err(problem(
                "metadata",
                metadata,
                "metadata must hold `key: value` lines, indented below it.".into(),
            ));
        };
        if let Some(field) = fields.iter().find(|field| string(&field.value).is_none()) {
            return Err(problem(
                "metadata",
                field,
                format!("metadata.{} must be text. Put it in quotes.", field.name()),
            ));
        }
    }
    Ok(name)
}

/// Blank to Rust or to JavaScript, whose `trim` also removes a byte order mark.
pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || c == '\u{feff}')
}

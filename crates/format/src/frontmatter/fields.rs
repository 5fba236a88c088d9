//! The Agent Skills rules for the fields that it defines. Other fields pass through.

use super::{
    MAX_PROBLEMS,
    portable::string,
    yaml::{Document, Field, Kind, file_line},
};
use crate::{
    Problem, SkillName,
    limits::{COMPATIBILITY_CHARS, DESCRIPTION_CHARS, NAME_CHARS},
};

/// Each key, whether it is required, and its most characters. A field with a limit may not be empty either.
const TEXT_FIELDS: [(&str, bool, Option<usize>); 5] = [
    ("name", true, Some(NAME_CHARS)),
    ("description", true, Some(DESCRIPTION_CHARS)),
    ("compatibility", false, Some(COMPATIBILITY_CHARS)),
    ("license", false, None),
    ("allowed-tools", false, None),
];

/// The name if it is valid, and each rule that is broken.
pub(super) fn check(source: &str, document: &Document) -> (Option<SkillName>, Vec<Problem>) {
    let at = |rule, field: &Field, message: String| {
        Problem::in_skill_md(rule, file_line(source, field.key.span.start), message)
    };
    let mut problems = Vec::new();
    for (key, is_required, limit) in TEXT_FIELDS {
        let Some(field) = document.get(key) else {
            let message = format!("the frontmatter has no {key}. Add a `{key}:` line.");
            problems.extend(is_required.then(|| Problem::in_skill_md(key, 1, message)));
            continue;
        };
        let message = match (string(&field.value), limit) {
            (_, Some(_)) if field.value.scalar().is_some_and(is_blank) => format!("{key} is empty. Fill it in."),
            // The field is experimental, a host must ignore it, and the clients that do read it take a list too.
            (None, _) if key == "allowed-tools" && matches!(field.value.kind, Kind::List(_)) => continue,
            (None, _) => format!("{key} must be one piece of text. Write it on one line, in quotes."),
            (Some(name), _) if key == "name" => match name.parse::<SkillName>() {
                Ok(_) => continue,
                Err(error) => format!("{error}."),
            },
            (Some(text), Some(limit)) if text.chars().count() > limit => {
                format!("{key} has {} characters, and the limit is {limit}. Shorten it.", text.chars().count())
            }
            _ => continue,
        };
        problems.push(at(key, field, message));
    }
    match document.get("metadata").map(|field| (field, &field.value.kind)) {
        None => {}
        Some((_, Kind::Map(entries))) => {
            let not_text = entries.iter().filter(|entry| string(&entry.value).is_none()).take(MAX_PROBLEMS);
            problems.extend(not_text.map(|entry| {
                at("metadata", entry, format!("metadata.{} must be text. Put it in quotes.", entry.name()))
            }));
        }
        Some((field, _)) => {
            problems.push(at("metadata", field, "metadata must hold `key: value` lines, indented below it.".into()))
        }
    }
    (document.get("name").and_then(|field| string(&field.value)?.parse().ok()), problems)
}

/// Blank to Rust or to JavaScript, whose `trim` also removes a byte order mark.
pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || c == '\u{feff}')
}

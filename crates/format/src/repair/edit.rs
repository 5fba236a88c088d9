//! A `SKILL.md` under repair, and edits to its YAML that keep the comments.

use std::ops::Range;

use super::quotes::quoted;
use crate::{
    Problem,
    frontmatter::yaml::{self, Document, Field, Kind, Node},
};

pub(super) struct Draft {
    /// Whole lines, ending in `\n` whatever the file uses.
    pub(super) yaml: String,
    /// The line of the original file on which the YAML starts.
    pub(super) first_line: u32,
    /// Text that has to leave the frontmatter, and goes to the top of the body.
    pub(super) moved: String,
    pub(super) body: String,
    pub(super) uses_crlf: bool,
    pub(super) changes: Vec<String>,
}

pub(super) struct Edit {
    pub(super) range: Range<usize>,
    pub(super) text: String,
}

impl Draft {
    pub(super) fn changed(&mut self, change: impl Into<String>) {
        let change = change.into();
        if self.changes.last() != Some(&change) {
            self.changes.push(change);
        }
    }

    pub(super) fn parse(&self) -> Result<Document, Problem> {
        yaml::parse(&self.yaml).map_err(|problem| {
            let line = problem.line.unwrap_or(2) + self.first_line - 2;
            problem.at(line.max(1))
        })
    }

    pub(super) fn apply(&mut self, edits: impl IntoIterator<Item = Edit>) {
        self.yaml = applied(&self.yaml, edits);
    }
}

/// Of edits that overlap, as those to an anchor and its aliases do, the first is made.
pub(super) fn applied(source: &str, edits: impl IntoIterator<Item = Edit>) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.range.start);
    edits.dedup_by(|a, b| a.range == b.range);
    let (mut text, mut done) = (String::new(), 0);
    for edit in edits {
        if edit.range.start >= done {
            text.extend([&source[done..edit.range.start], &edit.text]);
            done = edit.range.end;
        }
    }
    text + &source[done..]
}

/// Every key and scalar value below a node, in the order of the text.
pub(super) fn scalars(node: &Node) -> Vec<&Node> {
    match &node.kind {
        Kind::Plain(_) | Kind::Text(_) => vec![node],
        Kind::List(items) => items.iter().flat_map(scalars).collect(),
        Kind::Map(fields) => fields.iter().flat_map(|field| [&field.key, &field.value]).flat_map(scalars).collect(),
    }
}

/// From just after the field's colon to the end of its value.
pub(super) fn value_range(source: &str, field: &Field) -> Range<usize> {
    let key_end = field.key.span.end;
    let start = source[key_end..].find(':').map_or(key_end, |colon| key_end + colon + 1);
    let end = start.max(written_end(source, &field.value));
    start..start + source[start..end].trim_end().len()
}

fn written_end(source: &str, node: &Node) -> usize {
    let last_child = match &node.kind {
        _ if node.alias.is_some() || source[node.span.start..].starts_with(['[', '{']) => None,
        Kind::List(items) => items.last().map(|item| written_end(source, item)),
        Kind::Map(fields) => fields.last().map(|field| value_range(source, field).end),
        Kind::Plain(text) if text.is_empty() => Some(0),
        Kind::Plain(_) | Kind::Text(_) => None,
    };
    last_child.unwrap_or(node.alias.as_ref().unwrap_or(&node.span).end)
}

/// Replaces a field's value with `yaml`. Comments inside the old value follow it.
pub(super) fn set_value(source: &str, field: &Field, yaml: &str) -> Edit {
    let range = value_range(source, field);
    let (mut text, mut gap_start) = (format!(" {yaml}"), range.start);
    let inner = scalars(&field.value).into_iter().map(|node| node.span.clone());
    for span in inner.chain(std::iter::once(range.end..range.end)) {
        if span.start >= gap_start && span.start <= range.end {
            for comment in source[gap_start..span.start].lines().filter_map(|line| line.split_once('#')) {
                text += &format!(" # {}", comment.1.trim());
            }
            gap_start = span.end;
        }
    }
    Edit { range, text }
}

/// Makes a value of any type into text, exactly as the author typed it.
pub(super) fn as_text(source: &str, field: &Field) -> Edit {
    let range = value_range(source, field);
    let written = &source[range.clone()];
    if let Some(scalar) = field.value.scalar() {
        return set_value(source, field, &quoted(scalar));
    }
    if !written.contains('\n') {
        return Edit { text: format!(" {}", quoted(written.trim())), range };
    }
    Edit { text: format!(" {}", quoted(&dedented(written.trim_start_matches([' ']).trim_start_matches('\n')))), range }
}

pub(super) fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The text without the indentation that all its lines share.
pub(super) fn dedented(text: &str) -> String {
    let shared = text.lines().filter(|line| !line.trim().is_empty()).map(indent_of).min().unwrap_or(0);
    text.split_inclusive('\n').map(|line| &line[shared.min(indent_of(line))..]).collect()
}

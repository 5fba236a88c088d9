//! Turns alarms into the sorted and bounded list that a reviewer reads.

use std::collections::{BTreeMap, HashSet};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::{Risk, RiskKind, changed_files::served, edit::Edit, reading::Spot};
use crate::Files;

/// A rewritten file should not bury the others.
const MAX_PER_KIND_AND_FILE: usize = 20;
const QUOTED_CHARS: usize = 70;
const CHARS_BEFORE_THE_CHANGE: usize = 25;

/// What a judge found in one edit.
pub(super) struct Alarm {
    kind: RiskKind,
    reason: &'static str,
    /// In the new text. Without one, the alarm is at the first changed word.
    spot: Option<Spot>,
    name: Option<String>,
    unless_known: Option<String>,
}

impl Alarm {
    pub(super) fn new(kind: RiskKind, reason: &'static str) -> Self {
        Self { kind, reason, spot: None, name: None, unless_known: None }
    }

    pub(super) fn at(self, spot: Spot) -> Self {
        Self { spot: Some(spot), ..self }
    }

    /// Names what is new, which a long sentence would hide.
    pub(super) fn naming(self, name: &str) -> Self {
        Self { name: Some(quote(name, 0)), ..self }
    }

    /// Withdraws the alarm if the old version has this name in any file.
    pub(super) fn unless_known(self, name: &str) -> Self {
        Self { unless_known: Some(name.to_ascii_lowercase()), ..self }
    }

    pub(super) fn in_words(self, edit: &Edit) -> Option<Finding> {
        let reason = self.name.map_or(self.reason.to_owned(), |name| format!("{}, {name}", self.reason));
        let old = edit.old.locate(edit.old.first_change());
        let new = edit.new.locate(self.spot.unwrap_or_else(|| edit.new.first_change()));
        let quoted = [old, new].map(|side| side.map(|(passage, offset)| quote(&passage.text, offset)));
        let detail = match quoted {
            [Some(was), Some(is)] => format!("{reason}: {was} is now {is}"),
            [Some(was), None] => format!("{reason}: {was} (line of the old file)"),
            [None, is] => format!("{reason}: {}", is.unwrap_or_default()),
        };
        let (passage, offset) = new.or(old)?;
        let risk = Risk { kind: self.kind, path: passage.path.to_owned(), line: passage.line_at(offset), detail };
        Some((risk, self.unless_known))
    }
}

/// A risk, and the name that withdraws it if the old version has it.
pub(super) type Finding = (Risk, Option<String>);

#[derive(Default)]
pub(super) struct Report {
    risks: Vec<Finding>,
}

impl Report {
    pub(super) fn add(&mut self, kind: RiskKind, path: &str, line: u32, detail: String) {
        self.risks.push((Risk { kind, path: path.to_owned(), line, detail }, None));
    }

    pub(super) fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.risks.extend(findings);
    }

    pub(super) fn finish(self, before: &Files) -> Vec<Risk> {
        let known = known_names(self.risks.iter().filter_map(|(_, name)| name.as_deref()).collect(), before);
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (risk, name) in self.risks {
            if !name.is_some_and(|name| known.contains(&name)) {
                groups.entry((risk.path.clone(), risk.kind)).or_default().push(risk);
            }
        }
        let mut risks: Vec<_> = groups.into_values().flat_map(capped).collect();
        risks.sort_by(|a, b| (&a.path, a.line, a.kind).cmp(&(&b.path, b.line, b.kind)));
        risks
    }
}

fn capped(mut risks: Vec<Risk>) -> Vec<Risk> {
    risks.sort_by_key(|risk| risk.line);
    risks.dedup_by_key(|risk| risk.line);
    let more = risks.len().saturating_sub(MAX_PER_KIND_AND_FILE);
    risks.truncate(MAX_PER_KIND_AND_FILE);
    if let Some(last) = risks.last_mut().filter(|_| more > 0) {
        last.detail += &format!(" (and {more} more in this file)");
    }
    risks
}

/// Those of `names` that are whole words somewhere in `files`. This is the only pass over unchanged files.
fn known_names(mut names: Vec<&str>, files: &Files) -> HashSet<String> {
    if names.is_empty() || files.is_empty() {
        return HashSet::new();
    }
    names.sort_unstable();
    names.dedup();
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
    let Ok(searcher) = builder.kind(Some(AhoCorasickKind::ContiguousNFA)).build(&names) else { return HashSet::new() };
    let mut known = HashSet::new();
    for (_, file) in served(files) {
        for found in searcher.find_iter(&file.bytes[..]) {
            let name = names[found.pattern()];
            // `my-shop.com` does not vouch for `shop.com`.
            let continues = |&byte: &u8| byte.is_ascii_alphanumeric() || (byte == b'-' && name.contains('.'));
            let neighbours = [file.bytes[..found.start()].last(), file.bytes.get(found.end())];
            if !neighbours.into_iter().flatten().any(continues) {
                known.insert(name);
            }
        }
    }
    known.into_iter().map(str::to_owned).collect()
}

/// The text around `offset` in quotes, on one line, and without characters that could steer a terminal.
pub(super) fn quote(text: &str, offset: usize) -> String {
    let (head, _) = text.split_at_checked(offset).unwrap_or_default();
    let fits = text.chars().nth(QUOTED_CHARS).is_none();
    let lead = head.char_indices().rev().nth(CHARS_BEFORE_THE_CHANGE).filter(|_| !fits);
    let start = lead.map_or(0, |(start, _)| head[start..].find(' ').map_or(start, |space| start + space));
    let mut rest = text[start..].trim().chars();
    let shown = rest.by_ref().take(QUOTED_CHARS).map(|c| match c {
        _ if c.is_whitespace() => ' ',
        '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    });
    let shown: String = shown.collect();
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    format!("\"{}{}{}\"", ellipsis(start > 0), shown.trim_end(), ellipsis(rest.next().is_some()))
}

/// Both texts, quoted where they begin to differ.
pub(super) fn was_and_is(old: &str, new: &str) -> String {
    let shared = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum();
    format!("{} is now {}", quote(old, shared), quote(new, shared))
}

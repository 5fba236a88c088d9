//! Looks for credentials. A finding names the kind and the line, and never repeats the value.

use std::{collections::BTreeMap, ops::Range};

use regex::bytes::Captures;

use super::{
    MAX_PER_RULE_AND_FILE,
    secret_rules::{CERTAIN, POSSIBLE, Rule, RuleSet},
};
use crate::{Problem, SkillPath, problem::line_at};

/// How far before and after a keyword its rule is tried, within the line.
const BEFORE: usize = 200;
const AFTER: usize = 2048;
/// A private key runs over many lines.
const KEY_BYTES: usize = 16 << 10;

/// What authors write in place of a real value.
const PLACEHOLDERS: [&str; 12] =
    ["example", "xxxxxx", "your_", "your-", "placeholder", "redacted", "changeme", "...", "${", "{{", "<", "****"];

pub(super) fn certain(path: &SkillPath, bytes: &[u8]) -> Vec<Problem> {
    let problem = |(line, rule): (u32, &Rule)| {
        let message = format!(
            "this looks like a secret ({}). Remove it, and revoke it if it is real: history keeps it until an admin redacts the file.",
            rule.id
        );
        Problem::in_file("secret", path.as_str(), message).at(line)
    };
    scan(&CERTAIN, bytes, |_| true).into_iter().map(problem).collect()
}

pub(super) fn possible(path: &SkillPath, bytes: &[u8]) -> Vec<Problem> {
    let looks_random =
        |secret: &str| secret.len() >= 16 && secret.contains(char::is_numeric) && secret.contains(char::is_alphabetic);
    let problem = |(line, rule): (u32, &Rule)| {
        let message = format!(
            "this may be a credential ({}). If it is a sample, make that plain with EXAMPLE or <angle brackets>.",
            rule.id
        );
        Problem::in_file("possible-secret", path.as_str(), message).at(line)
    };
    scan(&POSSIBLE, bytes, looks_random).into_iter().map(problem).collect()
}

/// The first rule that fires on each line.
fn scan(set: &RuleSet, bytes: &[u8], accept: impl Fn(&str) -> bool) -> BTreeMap<u32, &'static Rule> {
    let (mut found, mut count) = (BTreeMap::new(), 0);
    let mut tried_until = vec![0; set.rules.len()];
    for keyword in set.keywords.find_overlapping_iter(bytes) {
        let index = set.owners[keyword.pattern().as_usize()];
        if keyword.start() < tried_until[index] {
            continue;
        }
        let rule = set.rules[index];
        let Some(regex) = rule.regex.get() else { continue };
        let (window, covered) = window(bytes, keyword.start(), rule.id == "private-key");
        tried_until[index] = covered;
        // Most windows hold nothing, and that is much cheaper to learn than a match's groups.
        if !regex.is_match(&bytes[window.clone()]) {
            continue;
        }
        for captures in regex.captures_iter(&bytes[window.clone()]).filter(|captures| is_real(rule, captures, &accept))
        {
            found.entry(line_at(bytes, window.start + captures.get_match().start())).or_insert(rule);
            count += 1;
            if count == MAX_PER_RULE_AND_FILE {
                return found;
            }
        }
    }
    found
}

/// The bytes to try a rule on, and up to where a keyword needs no window of its own.
fn window(bytes: &[u8], keyword: usize, many_lines: bool) -> (Range<usize>, usize) {
    let earliest = keyword.saturating_sub(BEFORE);
    let start =
        bytes[earliest..keyword].iter().rposition(|&byte| byte == b'\n').map_or(earliest, |at| earliest + at + 1);
    let latest = bytes.len().min(keyword + if many_lines { KEY_BYTES } else { AFTER });
    match bytes[keyword..latest].iter().position(|&byte| byte == b'\n').filter(|_| !many_lines) {
        Some(at) => (start..keyword + at, keyword + at),
        None => (start..latest, keyword.midpoint(latest)),
    }
}

fn is_real(rule: &Rule, captures: &Captures<'_>, accept: impl Fn(&str) -> bool) -> bool {
    let whole = captures.get_match();
    let group = rule
        .secret_group
        .map_or_else(|| captures.iter().skip(1).flatten().find(|group| !group.is_empty()), |index| captures.get(index));
    let secret = group.unwrap_or(whole).as_bytes();
    let lower = String::from_utf8_lossy(secret).to_ascii_lowercase();
    let is_allowed = rule.allowlists.iter().any(|list| {
        let target = if list.regex_target.is_some() { whole.as_bytes() } else { secret };
        list.stopwords.iter().any(|word| lower.contains(word))
            || list.regexes.iter().any(|regex| regex.get().is_some_and(|regex| regex.is_match(target)))
    });
    entropy(secret) >= rule.entropy && !is_allowed && !is_placeholder(rule, &lower) && accept(&lower)
}

fn is_placeholder(rule: &Rule, secret: &str) -> bool {
    if rule.id == "private-key" {
        // Text about keys names both ends too, but has no line of Base64 between them.
        return !secret.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)).any(|run| run.len() >= 48);
    }
    // In a URL only the password counts: the host of a real one may well be example.com.
    let login = secret.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')?.0.split_once(':'));
    let value = login.map_or(secret, |(_, password)| password);
    let is_made_up =
        value.len() <= 24 && ["abc123", "123456", "pass", "secret", "test_key"].iter().any(|word| value.contains(word));
    is_made_up
        || value.starts_with(['$', '%', '{', '['])
        || login.is_some() && value.len() < 8
        || PLACEHOLDERS.iter().any(|word| value.contains(word))
}

/// Shannon entropy, in bits per byte.
fn entropy(bytes: &[u8]) -> f64 {
    let mut counts = [0u32; 256];
    bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let shares = counts.iter().filter(|&&count| count > 0).map(|&count| f64::from(count) / bytes.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}

pub(super) fn holds_any(line: &str) -> bool {
    [&CERTAIN, &POSSIBLE].iter().any(|set| !scan(set, line.as_bytes(), |_| true).is_empty())
}

/// Whether the rule `secret` would fire on it.
pub fn holds_a_secret(text: &str) -> bool {
    !text.is_empty() && !scan(&CERTAIN, text.as_bytes(), |_| true).is_empty()
}

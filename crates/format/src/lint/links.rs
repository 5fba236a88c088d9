//! How a skill's files refer to each other.

use std::{
    collections::{BTreeSet, HashMap},
    sync::LazyLock,
};

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::{Lines, MAX_PER_RULE_AND_FILE, pattern};
use crate::{Files, Problem, SKILL_MD, SkillPath, body_start};

/// Parsing Markdown can take forty times its size in memory, and no agent reads this far.
const PARSED_BYTES: usize = 1 << 20;

static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[A-Za-z][A-Za-z0-9+.-]+:|//|www\.)"));
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^\s{}<>*$|\[\]]+\.[A-Za-z0-9]{1,5}$"));

pub(super) fn check(files: &Files) -> Vec<Problem> {
    let folders: BTreeSet<_> = files.keys().flat_map(SkillPath::folders).collect();
    let (mentioned, in_skill_md) = mentions(files);
    let mut problems = Vec::new();
    let mut called_deep = BTreeSet::new();
    for (path, text) in
        files.iter().filter(|(path, _)| is_instructions(path)).filter_map(|(path, file)| Some((path, file.text()?)))
    {
        let lines = Lines::of(text);
        let problem = |(offset, target): (usize, String)| {
            let exists = |target: &str| target.is_empty() || files.contains_key(target) || folders.contains(target);
            // The format says that paths start at the skill's folder; Markdown says that they start at the file's.
            let resolved = [path.folders().last().unwrap_or_default(), ""].map(|folder| resolve(folder, &target));
            let (rule, message) = match resolved.iter().flatten().find(|target| exists(target)) {
                Some(found) => {
                    let is_deep = !path.is_skill_md()
                        && found.ends_with(".md")
                        && !in_skill_md.contains(found.as_str())
                        && found != SKILL_MD
                        && found != path.as_str();
                    (is_deep && called_deep.insert(found.clone())).then(|| {
                        ("deep-link", format!("{found} is reached only through another file, and agents often stop at the first. Link to it from SKILL.md."))
                    })?
                }
                None if resolved[0].is_none() => (
                    "outside-link",
                    format!(
                        "{target} is outside the skill, and clients get only the skill's own files. Copy it in, or use a URL."
                    ),
                ),
                None => ("broken-link", format!("the skill has no file {target}. Add it, or mend the link.")),
            };
            Some(Problem::in_file(rule, path.as_str(), message).at(lines.at(offset)))
        };
        problems.extend(targets(path, text, &folders).filter_map(problem).take(MAX_PER_RULE_AND_FILE));
    }
    let unmentioned = files.keys().filter(|path| !mentioned.contains(path.as_str()) && !needs_no_mention(path));
    let message = "nothing mentions this file, so an agent has no reason to open it. Say in SKILL.md when to use it, or remove it.";
    problems.extend(unmentioned.map(|path| Problem::in_file("unmentioned-file", path.as_str(), message)));
    problems
}

/// Links in templates and test data belong to what is made from them.
fn is_instructions(path: &SkillPath) -> bool {
    let path = path.as_str().to_ascii_lowercase();
    path.ends_with(".md") && !path.contains("template") && !path.starts_with("assets/") && !path.starts_with("evals/")
}

fn needs_no_mention(path: &SkillPath) -> bool {
    let name = path.as_str().rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    path.is_skill_md()
        || ["evals/", "agents/", "tests/", "."].iter().any(|start| path.as_str().starts_with(start))
        || ["license", "licence", "notice", "readme", "changelog", "requirements", "package", "__init__", "."]
            .iter()
            .any(|start| name.starts_with(start))
}

/// Each local link with its offset. In `SKILL.md`, a path in backticks counts if it points into one of the skill's folders.
fn targets<'a>(
    path: &'a SkillPath,
    text: &'a str,
    folders: &'a BTreeSet<&str>,
) -> impl Iterator<Item = (usize, String)> + 'a {
    let text = &text[..text.floor_char_boundary(PARSED_BYTES)];
    let start = body_start(text);
    Parser::new_ext(&text[start..], Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES).into_offset_iter().filter_map(
        move |(event, range)| {
            let target = match event {
                Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => return None,
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    let target =
                        percent_decode_str(dest_url.split(['#', '?']).next()?).decode_utf8_lossy().replace('\\', "/");
                    let is_local = !SCHEME.is_match(&target) || target.starts_with("file:");
                    // `[title](url)` and `[docs](/guide)` show a form or a web path, and name no file.
                    let names_a_file = FILE_NAME.is_match(&target.replace(' ', "_"))
                        || !target.starts_with('/') && target.ends_with('/');
                    Some(target).filter(|_| is_local && names_a_file)?
                }
                Event::Code(code) if path.is_skill_md() && FILE_NAME.is_match(&code) => {
                    let (folder, _) = code.split_once('/')?;
                    (crate::lean::FOLDERS.contains(&folder) && folders.contains(folder)).then(|| code.to_string())?
                }
                _ => return None,
            };
            Some((start + range.start, target.nfc().collect()))
        },
    )
}

/// The path from the skill's folder, or `None` if the link leaves it.
fn resolve(folder: &str, target: &str) -> Option<String> {
    if target.starts_with(['/', '~']) || target.contains(':') {
        return None;
    }
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(target.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()?),
            _ => segments.push(segment),
        }
    }
    Some(segments.join("/"))
}

/// The files that another file mentions, and those that `SKILL.md` does.
fn mentions(files: &Files) -> (BTreeSet<&str>, BTreeSet<&str>) {
    let mut meant: HashMap<String, Vec<&str>> = HashMap::new();
    for path in files.keys() {
        let name = path.as_str().rsplit('/').next().unwrap_or_default();
        // Code imports a module without its extension, and a folder can be named for all that it holds.
        let stem = name
            .rsplit_once('.')
            .map(|(stem, _)| stem)
            .filter(|stem| stem.len() >= 4 && (!name.ends_with(".md") || stem.contains(['-', '_'])));
        let spellings = [Some(name.to_owned()), Some(name.replace(' ', "%20")), stem.map(str::to_owned)];
        for spelling in spellings
            .into_iter()
            .flatten()
            .chain(path.folders().map(|folder| format!("{}/", folder.rsplit('/').next().unwrap_or(folder))))
        {
            meant.entry(spelling).or_default().push(path.as_str());
        }
    }
    let (spellings, paths): (Vec<_>, Vec<_>) = meant.into_iter().unzip();
    let (mut anywhere, mut in_skill_md) = (BTreeSet::new(), BTreeSet::new());
    let Ok(finder) = aho_corasick::AhoCorasick::new(&spellings) else { return (anywhere, in_skill_md) };
    for (path, text) in files.iter().filter_map(|(path, file)| Some((path, file.text()?))) {
        let is_whole = |found: &aho_corasick::Match| {
            !text[..found.end()].ends_with('/') || !text[found.end()..].starts_with(char::is_alphanumeric)
        };
        let found: BTreeSet<_> =
            finder.find_overlapping_iter(text).filter(is_whole).map(|found| found.pattern().as_usize()).collect();
        let others = found.into_iter().flat_map(|index| &paths[index]).filter(|other| **other != path.as_str());
        if path.is_skill_md() { in_skill_md.extend(others) } else { anywhere.extend(others) }
    }
    anywhere.extend(&in_skill_md);
    (anywhere, in_skill_md)
}

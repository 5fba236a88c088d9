//! Turns frontmatter that does not parse into YAML that does, one field at a time.

use std::collections::HashMap;

use super::{
    edit::{Draft, Edit, dedented, indent_of, scalars},
    quotes::{meant, quoted},
};
use crate::{
    Problem,
    frontmatter::{
        portable::{self, HazardKind, is_unportable},
        yaml::{self, Kind},
    },
    limits::FRONTMATTER_DEPTH,
};

const TEXT_FIELDS: [&str; 4] = ["name", "description", "license", "compatibility"];
const OTHER_FIELDS: [&str; 2] = ["metadata", "allowed-tools"];

pub(super) fn mend(draft: &mut Draft) -> Result<(), Problem> {
    match draft.parse() {
        Err(problem) if problem.rule == "frontmatter-size" => return Err(problem),
        Err(_) => mend_fields(draft)?,
        Ok(document) if draft.yaml.trim_start().starts_with('{') => {
            let fields = portable::to_json(&document.fields);
            draft.yaml = fields.iter().map(|(key, value)| format!("{}: {value}\n", quoted(key))).collect();
            draft.changed("wrote each field on a line of its own");
        }
        Ok(_) => draft.yaml = dedented(&draft.yaml),
    }
    // Removing a tab or a stray character can uncover a value that needs quotes.
    mend_hazards(draft)?;
    mend_hazards(draft)
}

/// Splits `key: value`, also when the space is missing, or a full-width colon or `=` stands for the colon.
pub(super) fn key_of(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once([':', '：', '='])?;
    let bare = key.trim_end().trim_matches(['"', '\'']);
    let is_word = bare.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && bare.len() <= 64
        && bare.chars().all(|c| c.is_alphanumeric() || "_-./ ".contains(c));
    let is_spaced = line[key.len()..].starts_with(':') && value.chars().next().is_none_or(char::is_whitespace);
    let is_mistyped = (is_identifier(bare) || is_known(bare)) && !value.starts_with("//");
    (is_word && (is_spaced || is_mistyped)).then_some((bare, value))
}

/// Whether the word is spelled as keys are, and as the start of a sentence is not.
pub(super) fn is_identifier(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_lowercase())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn is_known(key: &str) -> bool {
    is_one_of(key, &TEXT_FIELDS) || is_one_of(key, &OTHER_FIELDS)
}

fn is_block_header(value: &str) -> bool {
    matches!(value.trim(), "|" | "|-" | "|+" | ">" | ">-" | ">+")
}

fn is_one_of(key: &str, known: &[&str]) -> bool {
    known.iter().any(|known| key.eq_ignore_ascii_case(known))
}

/// A field or list item with the lines that continue it, or a comment.
struct Entry {
    line: usize,
    text: String,
}

fn entries(block: &str) -> Vec<Entry> {
    let lines: Vec<_> = block.split_inclusive('\n').collect();
    let is_list = lines
        .iter()
        .find(|line| !line.starts_with('#') && !line.trim().is_empty())
        .is_some_and(|line| line.starts_with("- "));
    let mut entries: Vec<Entry> = Vec::new();
    let (mut quoted_until, mut in_loose_text) = (0, false);
    for (index, line) in lines.iter().enumerate() {
        let goes_on = |rest: &[&str]| {
            rest.iter().take(64).find(|line| !line.starts_with('#')).is_some_and(|line| line.starts_with([' ', '-']))
        };
        let starts = match line.starts_with('#') {
            true => !goes_on(&lines[index..]),
            false if is_list => line.starts_with("- "),
            false => key_of(line).is_some_and(|(key, _)| !in_loose_text || is_identifier(key) || is_known(key)),
        };
        // In text that is not indented, `Use when: …` is one more sentence.
        in_loose_text = match key_of(line).filter(|_| starts) {
            Some((_, value)) => is_block_header(value),
            None if line.trim().is_empty() => in_loose_text,
            None => !line.starts_with([' ', '#', '-']),
        };
        match entries.last_mut() {
            Some(entry) if !starts || index < quoted_until => entry.text += line,
            _ => {
                entries.push(Entry { line: index, text: (*line).to_owned() });
                quoted_until = index + lines_in_quotes(&lines[index..]);
            }
        }
    }
    entries
}

/// How many lines a quoted value takes when it is not indented, so that `Example: …` inside it starts no field.
fn lines_in_quotes(lines: &[&str]) -> usize {
    let value = key_of(lines[0]).map_or("", |(_, value)| value.trim());
    let Some(quote) = value.chars().next().filter(|&c| matches!(c, '"' | '\'') && !value[1..].contains(c)) else {
        return 0;
    };
    let is_field = |line: &str| {
        key_of(line).is_some_and(|(key, value)| is_one_of(key, &TEXT_FIELDS) || value.trim_start().starts_with(quote))
    };
    let mut following = lines[1..].iter().take_while(|line| !is_field(line));
    following.position(|line| line.trim_end().ends_with(quote)).map_or(0, |last| last + 2)
}

fn mend_fields(draft: &mut Draft) -> Result<(), Problem> {
    let spaced = with_plain_indentation(&draft.yaml);
    if spaced != draft.yaml {
        draft.yaml = dedented(&spaced);
        draft.changed("indented the frontmatter with plain spaces");
        if draft.parse().is_ok() {
            return Ok(());
        }
    }
    let source = std::mem::take(&mut draft.yaml);
    let mut seen = HashMap::new();
    for entry in entries(&source) {
        let line = draft.first_line + entry.line as u32;
        let key = key_of(&entry.text).map_or("", |(key, _)| key);
        let mended = mend_entry(&entry.text, &source, 0).ok_or_else(|| {
            let message = match key {
                "" => {
                    "this line is in the frontmatter, but is not `key: value`. Give it a key, or move it to the body."
                        .into()
                }
                key => {
                    format!("the lines below {key} are neither its value nor `key: value`. Check their indentation.")
                }
            };
            Problem::in_skill_md("yaml", line, message)
        })?;
        match seen.insert(key.to_owned(), (line, mended.trim_end().to_owned())).filter(|_| !key.is_empty()) {
            Some((_, earlier)) if earlier == mended.trim_end() => {
                draft.changed(format!("removed an exact repeat of {key}"))
            }
            Some((earlier, _)) => {
                let message = format!("{key} is given twice, here and on line {earlier}. Keep the one that you mean.");
                return Err(Problem::in_skill_md("duplicate-key", line, message));
            }
            None => {
                if mended != entry.text {
                    draft.changed(format!("rewrote {key} with the quotes, spaces or indentation that YAML needs"));
                }
                draft.yaml += &mended;
            }
        }
    }
    Ok(())
}

/// Tabs, no-break spaces and full-width spaces indent nothing in YAML.
fn with_plain_indentation(block: &str) -> String {
    let respace = |line: &str| {
        let content = line.trim_start_matches([' ', '\t', '\u{a0}', '\u{3000}', '\u{200b}', '\u{feff}']);
        let width = |c| match c {
            '\t' | '\u{3000}' => 2,
            ' ' | '\u{a0}' => 1,
            _ => 0,
        };
        " ".repeat(line[..line.len() - content.len()].chars().map(width).sum()) + content
    };
    block.split_inclusive('\n').map(respace).collect()
}

/// Whether the entry can stay. A repeated key or a limit is not a matter of syntax, and is reported later.
fn parses(entry: &str) -> bool {
    let source =
        if entry.starts_with("- ") || entry.starts_with("-\n") { format!("list:\n{entry}") } else { entry.to_owned() };
    yaml::parse(&source).err().is_none_or(|problem| problem.rule != "yaml")
}

/// An anchor or alias only parses together with its other half.
fn has_partner(value: &str, source: &str) -> bool {
    let word = value.split_whitespace().next().unwrap_or_default();
    let partner =
        word.strip_prefix('&').map(|name| format!("*{name}")).or_else(|| Some(format!("&{}", word.strip_prefix('*')?)));
    partner.is_some_and(|partner| partner.len() > 1 && source.split_whitespace().any(|word| word == partner))
}

fn mend_entry(entry: &str, source: &str, depth: usize) -> Option<String> {
    if parses(entry) {
        return Some(entry.to_owned());
    }
    let (first, rest) = entry.split_once('\n').unwrap_or((entry, ""));
    let (key, value) = first.strip_prefix("- ").map(|item| ("-", item)).or_else(|| key_of(first))?;
    let (head, value) = (if key == "-" { key.to_owned() } else { format!("{key}:") }, value.trim());
    if has_partner(value, source) {
        return Some(entry.to_owned());
    }
    let indented =
        |block: &str| block.lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect::<String>();
    let is_text = depth == 0 && is_one_of(key, &TEXT_FIELDS);
    let mut attempts = vec![format!("{head} {value}\n{rest}")];
    if is_block_header(value) {
        let flush: String = rest.split_inclusive('\n').map(|line| &line[indent_of(line)..]).collect();
        attempts.push(format!("{head} {value}\n{}", indented(&flush)));
    } else if !is_text && depth < FRONTMATTER_DEPTH && (value.is_empty() || key == "-" && key_of(value).is_some()) {
        let block = if value.is_empty() { dedented(rest) } else { format!("{value}\n{}", dedented(rest)) };
        let inner: Option<String> =
            entries(&block).iter().map(|entry| mend_entry(&entry.text, source, depth + 1)).collect();
        attempts.extend(inner.map(|inner| format!("{head}\n{}", indented(&inner))));
    }
    let is_sound = |attempt: &String| {
        parses(attempt)
            || attempt
                .lines()
                .any(|line| key_of(line.trim_start()).is_some_and(|(_, value)| has_partner(value, source)))
    };
    if let Some(sound) = attempts.into_iter().find(is_sound) {
        return Some(sound);
    }
    let (comments, lines): (Vec<_>, Vec<_>) = rest.split_inclusive('\n').partition(|line| line.starts_with('#'));
    // Making text of a nested block, or a name of two lines, would change what the skill is.
    let takes_one_line = key.eq_ignore_ascii_case("name") && !value.is_empty() || value.is_empty() && !is_text;
    if takes_one_line && lines.iter().filter(|line| !line.trim().is_empty()).count() > usize::from(value.is_empty()) {
        return None;
    }
    let written =
        folded(value.strip_prefix(['|', '>']).filter(|text| text.starts_with(' ')).unwrap_or(value), &lines.concat());
    let (text, comment) = meant(&written);
    Some(format!("{head} {}{comment}\n{}", quoted(&text), comments.concat()))
}

/// Joins lines as YAML does: with a space, or with a line break where one is blank.
fn folded(first: &str, rest: &str) -> String {
    let lines: Vec<_> = std::iter::once(first).chain(rest.lines()).map(str::trim).collect();
    let paragraphs: Vec<_> =
        lines.split(|line| line.is_empty()).filter(|lines| !lines.is_empty()).map(|lines| lines.join(" ")).collect();
    paragraphs.join("\n")
}

fn mend_hazards(draft: &mut Draft) -> Result<(), Problem> {
    let document = draft.parse()?;
    let hazards = portable::hazards(&draft.yaml, &document);
    let root = yaml::Node { kind: Kind::Map(document.fields), span: 0..0, alias: None };
    let mut edits = Vec::new();
    for node in scalars(&root) {
        let written = &draft.yaml[node.span.clone()];
        let is_block = matches!(node.kind, Kind::Text(_)) && !written.starts_with(['"', '\'']);
        if written.contains(is_unportable) && !is_block {
            edits.push(Edit { range: node.span.clone(), text: quoted(node.scalar().unwrap_or_default()) });
        }
    }
    for hazard in hazards {
        let (text, change) = match hazard.kind {
            HazardKind::Typed(text) => {
                (quoted(&text), format!("put {text} in quotes, so that every YAML parser reads it as written"))
            }
            HazardKind::CutAtHash(text) => {
                (quoted(&text), "put a value in quotes, because YAML would drop everything from its # on".into())
            }
            HazardKind::Tab => (" ".into(), "replaced tabs in the frontmatter with spaces".into()),
            HazardKind::Character(c) => {
                (" ".into(), format!("escaped or replaced the character {c:?}, which YAML parsers refuse"))
            }
        };
        edits.push(Edit { range: hazard.span, text });
        draft.changed(change);
    }
    draft.apply(edits);
    Ok(())
}

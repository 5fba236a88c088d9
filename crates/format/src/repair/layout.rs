//! Finds the frontmatter in a file whose `---` lines are missing, misplaced or mistyped.

use super::{
    edit::{Draft, dedented},
    syntax::{is_identifier, key_of},
};
use crate::{
    Problem,
    frontmatter::{frontmatter_too_large, is_fence, yaml},
    limits::FRONTMATTER_BYTES,
};

/// Further down, a block of YAML is an example rather than misplaced frontmatter.
const MAX_LINES_ABOVE: usize = 30;

pub(super) fn split(text: &str, changes: Vec<String>) -> Result<Draft, Problem> {
    let mut draft = Draft {
        yaml: String::new(),
        first_line: 2,
        moved: String::new(),
        body: String::new(),
        uses_crlf: false,
        changes,
    };
    let converted;
    let text = if text.trim_end().contains('\r') && !text.trim_end().contains('\n') {
        draft.changed("converted the line ends from CR to LF");
        converted = text.replace("\r\n", "\n").replace('\r', "\n");
        &converted
    } else {
        text
    };
    // One more line than the limit has bytes is enough to tell, and keeps a huge file from being indexed.
    let lines: Vec<_> = text.split_inclusive('\n').take(FRONTMATTER_BYTES + MAX_LINES_ABOVE + 2).collect();
    draft.uses_crlf = lines.first().is_some_and(|line| line.ends_with("\r\n"));
    let Some((opener, start)) = find_start(&lines) else {
        draft.changed("added frontmatter");
        draft.body = text.to_owned();
        return Ok(draft);
    };
    let (end, closer) = find_end(&lines, start);
    draft.first_line = start as u32 + 1;
    draft.yaml =
        lines[start..end].iter().map(|line| line.trim_end_matches(['\r', '\n']).replace('\r', "\n") + "\n").collect();
    if draft.yaml.len() > FRONTMATTER_BYTES {
        return Err(frontmatter_too_large());
    }
    if ![opener, closer].iter().all(|fence| fence.is_some_and(|index| is_fence(lines[index]))) {
        draft.changed("put the frontmatter between two --- lines");
    }
    let rest = &text[lines[..closer.map_or(end, |index| index + 1)].iter().map(|line| line.len()).sum::<usize>()..];
    let above = lines[..opener.unwrap_or(start)].concat();
    draft.body = if let Some(ticks) = code_fence(above.trim()).filter(|_| !above.trim().contains('\n')) {
        draft.changed("took the frontmatter out of a code block");
        without_closing_ticks(rest, ticks)
    } else if !is_blank(&above) {
        draft.changed("moved the text above the frontmatter to the top of the body");
        above + rest
    } else {
        if !above.is_empty() {
            draft.changed("removed the blank lines above the frontmatter");
        }
        rest.to_owned()
    };
    if yaml::parse(&draft.yaml).is_err() {
        draft.yaml = dedented(&draft.yaml);
    }
    Ok(draft)
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}')
}

fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

/// A `---` line, also as a word processor or a stray key leaves it.
fn is_dashes(line: &str) -> bool {
    let dashes = line.trim_matches(is_space).trim_start_matches('\\');
    dashes.chars().all(|c| matches!(c, '-' | '–' | '—')) && dashes.len() >= 3
}

/// Another line that people put around frontmatter. It counts only if the skill's name or description follows it.
fn is_other_fence(line: &str) -> bool {
    matches!(line.trim_matches(is_space), "--" | "***" | "+++" | "===" | "___" | "```" | "```yaml" | "```yml")
}

fn code_fence(line: &str) -> Option<&str> {
    let ticks = &line[..line.len() - line.trim_start_matches('`').len()];
    (ticks.len() >= 3).then_some(ticks)
}

fn names_the_skill(line: &str) -> bool {
    key_of(line.trim_start())
        .is_some_and(|(key, _)| ["name", "description"].iter().any(|known| key.eq_ignore_ascii_case(known)))
}

/// The opening line, if there is one, and the first line of YAML.
fn find_start(lines: &[&str]) -> Option<(Option<usize>, usize)> {
    let first = lines.iter().position(|line| !is_blank(line))?;
    if names_the_skill(lines[first]) {
        return Some((None, first));
    }
    if is_other_fence(lines[first]) && lines.get(first + 1).is_some_and(|line| names_the_skill(line)) {
        return Some((Some(first), first + 1));
    }
    let block = |opener: usize| lines[opener + 1..].iter().take_while(|line| !is_dashes(line));
    if is_dashes(lines[first]) {
        let mut content = block(first).filter(|line| !is_blank(line) && !line.starts_with('#'));
        let is_yaml = content.next().is_none_or(|line| key_of(line.trim_start()).is_some() || line.starts_with('{'));
        return (is_yaml || block(first).any(|line| names_the_skill(line))).then_some((Some(first), first + 1));
    }
    for (index, line) in lines.iter().enumerate().skip(first).take(MAX_LINES_ABOVE) {
        if index > first && code_fence(line).is_some() {
            return None;
        }
        let starts_with_key = || lines.get(index + 1).is_some_and(|next| key_of(next).is_some());
        if is_dashes(line) && starts_with_key() && block(index).any(|line| names_the_skill(line)) {
            return Some((Some(index), index + 1));
        }
    }
    None
}

/// The line after the last one of YAML, and the closing line if there is one.
fn find_end(lines: &[&str], start: usize) -> (usize, Option<usize>) {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = lines[start..].iter().find(|line| !is_blank(line)).map_or(0, |line| indent(line));
    let opens_otherwise = start > 0 && is_other_fence(lines[start - 1]);
    let closes = |line: &str| {
        (is_dashes(line) || line.trim_end() == "..." || opens_otherwise && is_other_fence(line))
            && indent(line) <= margin + 1
    };
    let is_field =
        |line: &str| names_the_skill(line) || key_of(line.trim_start()).is_some_and(|(key, _)| is_identifier(key));
    let continues = |line: &str| indent(line) > margin || key_of(line.trim_start()).is_some() || line.starts_with("- ");
    let is_gap = |line: &str| is_blank(line) || line.starts_with('#');
    if let Some(closer) = (start..lines.len()).find(|&index| closes(lines[index])) {
        // Dashes are a rule in the body if paragraphs stand between the last field and them.
        let last_field =
            (start..closer).rfind(|&index| indent(lines[index]) <= margin && is_field(lines[index])).unwrap_or(start);
        let tail = &lines[last_field.min(closer)..closer];
        let mut below_a_gap = tail.iter().skip_while(|line| !is_blank(line));
        let has_paragraphs = below_a_gap.any(|line| !is_gap(line) && !continues(line));
        if !(has_paragraphs
            && (tail.last().is_some_and(|line| is_blank(line)) || tail.iter().any(|line| line.starts_with('#'))))
        {
            return (closer, Some(closer));
        }
    }
    let mut end = start;
    for (index, line) in lines.iter().enumerate().skip(start).filter(|(_, line)| !is_gap(line)) {
        if !(is_field(line) || index == end && continues(line)) {
            break;
        }
        end = index + 1;
    }
    (end, None)
}

/// The code block held either the frontmatter alone or the whole file.
fn without_closing_ticks(rest: &str, ticks: &str) -> String {
    match rest.split_inclusive('\n').next() {
        Some(line) if line.trim() == ticks => rest[line.len()..].to_owned(),
        _ => rest
            .trim_end()
            .strip_suffix(ticks)
            .filter(|body| body.ends_with('\n') || body.is_empty())
            .unwrap_or(rest)
            .to_owned(),
    }
}

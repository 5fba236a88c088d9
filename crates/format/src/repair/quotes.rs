//! Writes text as a YAML scalar, and recovers the text from a scalar that was written wrongly.

use crate::frontmatter::{portable::is_unportable, yaml};

/// A one-line scalar that every parser reads as `text`, in the quotes that need the fewest escapes.
pub(super) fn quoted(text: &str) -> String {
    let needs_escape = |c: char| c.is_control() || is_unportable(c);
    if text.contains(['"', '\\']) && !text.contains('\'') && !text.contains(needs_escape) {
        return format!("'{text}'");
    }
    let mut scalar = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => scalar.extend(['\\', c]),
            '\n' => scalar.push_str("\\n"),
            c if needs_escape(c) => scalar.push_str(&format!("\\u{:04X}", u32::from(c))),
            c => scalar.push(c),
        }
    }
    scalar + "\""
}

/// What the author meant by a value that YAML cannot read, and the comment after it.
pub(super) fn meant(written: &str) -> (String, &str) {
    let Some(quote) = written.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let (text, comment) = split_comment(written);
        return (text.to_owned(), comment);
    };
    let (value, comment) =
        Some(split_comment(written)).filter(|(value, _)| value.ends_with(quote)).unwrap_or((written, ""));
    let inner = &value[1..];
    if opens_a_phrase(inner, quote) {
        return (value.to_owned(), comment);
    }
    let other_quote = if quote == '"' { ['”', '\''] } else { ['’', '"'] };
    let mismatched =
        inner.strip_suffix(other_quote).filter(|rest| !rest.contains(other_quote) && !rest.contains(['“', '‘']));
    let inner = inner.strip_suffix(quote).or(mismatched).unwrap_or(inner);
    (if quote == '"' { unescaped(inner) } else { inner.replace("''", "'") }, comment)
}

fn split_comment(written: &str) -> (&str, &str) {
    match written.find(" # ").filter(|&start| !written[start..].contains('\n')) {
        Some(start) => (written[..start].trim_end(), &written[start..]),
        None => (written, ""),
    }
}

/// Tells `"Hot" leads come first` from `"Checks "hot" leads"`, given what follows the first quote.
fn opens_a_phrase(inner: &str, quote: char) -> bool {
    let marks: Vec<_> = inner
        .match_indices(quote)
        .map(|(at, _)| (inner[..at].chars().next_back(), inner[at + 1..].chars().next()))
        .filter(|&(before, after)| {
            let is_apostrophe =
                quote == '\'' && [before, after].iter().all(|c| c.is_some_and(|c| c.is_alphanumeric() || c == quote));
            before != Some('\\') && !is_apostrophe
        })
        .collect();
    let closes = |&(before, after): &(Option<char>, Option<char>)| {
        before.is_some_and(|c| !c.is_whitespace() && !"([:：，、".contains(c))
            && after.is_some_and(|c| !c.is_ascii_alphanumeric())
    };
    marks.len() % 2 == 1 && (marks.first().is_some_and(closes) || marks.len() == 1 && !inner.ends_with(quote))
}

/// Escapes count only if all are valid and the quotes are escaped too: in `C:\new\dir` no backslash is meant as one.
fn unescaped(inner: &str) -> String {
    let literal = inner.replace("\\\"", "\"");
    let parsed = yaml::parse(&format!("key: \"{}\"", inner.replace('\n', "\\n"))).ok();
    parsed.and_then(|document| Some(document.get("key")?.value.scalar()?.to_owned())).unwrap_or(literal)
}

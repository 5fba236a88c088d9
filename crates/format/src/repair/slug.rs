use crate::limits::NAME_CHARS;

/// The text in lower-case ASCII words joined by hyphens, cut at a word to fit a name. It may be empty.
pub(crate) fn slug(text: &str) -> String {
    let letters: String = text
        .chars()
        .filter(|c| !matches!(c, '\'' | '’'))
        .map(|c| if is_symbol(c) { ' ' } else { c })
        .take(1024)
        .collect();
    let ascii = deunicode::deunicode_with_tofu(&letters, " ").to_ascii_lowercase().replace('\'', "");
    let words: Vec<_> = ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-");
    if slug.len() > NAME_CHARS {
        slug.truncate(slug[..=NAME_CHARS].rfind('-').unwrap_or(NAME_CHARS));
    }
    slug
}

/// Transliteration would spell out emoji and signs.
fn is_symbol(c: char) -> bool {
    !c.is_alphanumeric() && !unicode_normalization::char::is_combining_mark(c)
}

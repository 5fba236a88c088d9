use skillyard_format::{
    File, Files,
    source::{Entry, LazyFile, Source},
};

pub(crate) fn md(yaml: &str, body: &str) -> String {
    format!("---\n{yaml}\n---\n{body}")
}

pub(crate) fn skill_md(name: &str, body: &str) -> String {
    md(&format!("name: {name}\ndescription: Books a room. Use when asked to, not for travel."), body)
}

pub(crate) fn files(entries: &[(&str, &str)]) -> Files {
    entries.iter().map(|(path, text)| (path.parse().unwrap(), File::plain(text.to_string()))).collect()
}

/// A text that starts with `-> ` is a link.
pub(crate) fn source(entries: &[(&str, &str)]) -> Source {
    let mut source = Source::new("top");
    for (path, text) in entries {
        let file = || Entry::File(LazyFile::holding(text.to_string().into(), false));
        source.add(path, text.strip_prefix("-> ").map_or_else(file, |target| Entry::symlink(path, target))).unwrap();
    }
    source
}

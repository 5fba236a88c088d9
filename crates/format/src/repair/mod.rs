//! Makes the smallest change that turns a skill as it was written into a valid one.
//!
//! Only `SKILL.md` is ever changed, no word of it is dropped, and what is ambiguous is refused.

mod edit;
mod fields;
mod layout;
mod quotes;
mod slug;
mod syntax;

pub(crate) use fields::name_scalar;
pub(crate) use slug::slug;

use self::edit::Draft;
use crate::{
    Bundle, Files, Frontmatter, Problem, SKILL_MD, SkillName, SkillPath,
    bundle::{missing_skill_md, skill_md_text},
    frontmatter::Fences,
};

#[derive(Debug, Clone)]
pub struct Repaired {
    pub bundle: Bundle,
    /// One sentence for each change. Empty when the skill was valid.
    pub repairs: Vec<String>,
    /// The changed files, as they arrived.
    pub originals: Files,
}

/// `folder` is the name of the skill's folder, from which a missing name is taken.
pub fn repair(mut files: Files, folder: &str) -> Result<Repaired, Problem> {
    let mut repairs = Vec::new();
    if !files.contains_key(SKILL_MD) {
        let misspelled = files.keys().find(|path| path.as_str().eq_ignore_ascii_case(SKILL_MD)).cloned();
        let (path, file) = misspelled.and_then(|path| files.remove_entry(&path)).ok_or_else(missing_skill_md)?;
        repairs.push(format!("{path}: renamed to {SKILL_MD}"));
        files.insert(SkillPath::skill_md(), file);
    }
    let mut originals = Files::new();
    let file = files.get_mut(SKILL_MD).ok_or_else(missing_skill_md)?;
    if let Some((text, changes)) = repair_skill_md(&file.bytes, folder)? {
        originals.insert(SkillPath::skill_md(), file.clone());
        file.bytes = text.into();
        repairs.extend(changes.into_iter().map(|change| format!("{SKILL_MD}: {change}")));
    }
    Ok(Repaired { bundle: Bundle::new(files)?, repairs, originals })
}

/// The repaired text and what was changed, or `None` if the file is valid.
pub fn repair_skill_md(bytes: &[u8], folder: &str) -> Result<Option<(String, Vec<String>)>, Problem> {
    let Err(problem) = skill_md_text(bytes).and_then(Frontmatter::parse) else { return Ok(None) };
    let mut changes = Vec::new();
    let text = decode(bytes, &mut changes)?;
    if Frontmatter::parse(&text).is_ok() {
        return Ok(Some((text, changes)));
    }
    let mut draft = layout::split(&text, changes)?;
    syntax::mend(&mut draft)?;
    fields::mend(&mut draft, folder)?;
    let text = draft.text();
    // The first problem has a line number in the file that the author holds, which a later one may not.
    Frontmatter::parse(&text).map_err(|left| if left.rule == problem.rule { problem } else { left })?;
    if draft.changes.is_empty() {
        draft.changed("made the frontmatter's line ends alike");
    }
    Ok(Some((text, draft.changes)))
}

/// A byte order mark decides the encoding. Without one the text is UTF-8, or it is refused.
fn decode(bytes: &[u8], changes: &mut Vec<String>) -> Result<String, Problem> {
    let Some((encoding, mark)) = encoding_rs::Encoding::for_bom(bytes) else {
        return Ok(skill_md_text(bytes)?.to_owned());
    };
    let text = if encoding == encoding_rs::UTF_8 {
        changes.push("removed the byte order mark".into());
        skill_md_text(bytes)?.into()
    } else {
        changes.push(format!("converted from {} to UTF-8", encoding.name()));
        let message = format!("the file is marked as {}, but is not. Save it as UTF-8.", encoding.name());
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
        text.filter(|text| !text.contains('\0')).ok_or_else(|| Problem::in_skill_md("encoding", 1, message))?
    };
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The same skill under another name. Nothing but the value of `name` changes.
pub fn rename(bundle: Bundle, name: &SkillName) -> Result<Bundle, Problem> {
    let mut files = bundle.into_files();
    let file = files.get_mut(SKILL_MD).ok_or_else(missing_skill_md)?;
    file.bytes = with_field(skill_md_text(&file.bytes)?, "name", &name_scalar(name.as_str()))?.into();
    Bundle::new(files)
}

/// As [`rename`], but a skill that has the name keeps its exact bytes.
pub fn named(bundle: Bundle, name: &SkillName) -> Result<Bundle, Problem> {
    if bundle.name() == name { Ok(bundle) } else { rename(bundle, name) }
}

/// `SKILL.md` with another description, in quotes only if it needs them. Nothing else changes.
pub(crate) fn with_description(skill_md: &str, description: &str) -> Result<String, Problem> {
    let says_it = |text: &String| Frontmatter::parse(text).is_ok_and(|parsed| parsed.description() == description);
    let plain = with_field(skill_md, "description", description).ok().filter(|_| !description.contains('\n'));
    plain.filter(says_it).map_or_else(|| with_field(skill_md, "description", &quotes::quoted(description)), Ok)
}

fn with_field(skill_md: &str, key: &str, scalar: &str) -> Result<String, Problem> {
    let yaml = Fences::of(skill_md)?.yaml;
    if fields::is_shared(&skill_md[yaml.clone()], key)? {
        let message =
            format!("the {key} is a YAML anchor or alias, so it cannot be set alone. Change it in the file's text.");
        return Err(Problem::in_file("edit", SKILL_MD, message));
    }
    let changed = fields::with_value(&skill_md[yaml.clone()], key, scalar)?;
    Ok([&skill_md[..yaml.start], &changed, &skill_md[yaml.end..]].concat())
}

impl Draft {
    fn text(&self) -> String {
        let head = format!("---\n{}---\n{}", self.yaml, self.moved);
        if self.uses_crlf { head.replace('\n', "\r\n") + &self.body } else { head + &self.body }
    }
}

/// Whether the file stops inside its frontmatter, as one does that is still being written.
pub fn is_cut_short(skill_md: &[u8]) -> bool {
    let text = String::from_utf8_lossy(skill_md);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    "---".starts_with(text.trim_end()) || text.starts_with("---") && Fences::of(text).is_err()
}

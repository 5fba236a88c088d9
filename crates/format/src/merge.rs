//! Three-way merge of a skill's files.

use std::collections::BTreeSet;

use similar::TextMerge;

use crate::{File, Files, SkillPath, limits::MIB};

/// How a conflict's first line starts.
pub const MARKER: &str = "<<<<<<< yours";
/// Where the other version of a file goes when no lines can be merged.
pub const THEIRS_ENDING: &str = ".theirs";

/// Comparing lines can take time that grows with the square of their number.
const MERGED_BYTES: usize = MIB as usize;

#[derive(Debug, Default)]
pub struct Merged {
    /// A text file in conflict holds both versions between markers. Any other has theirs beside it.
    pub files: Files,
    pub conflicts: Vec<SkillPath>,
}

pub fn merge(base: &Files, yours: &Files, theirs: &Files) -> Merged {
    let mut merged = Merged::default();
    for path in yours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
        let (base, yours, theirs) = (base.get(path), yours.get(path), theirs.get(path));
        if let Some(file) = only_change(base, yours, theirs) {
            merged.files.extend(file.map(|file| (path.clone(), file.clone())));
            continue;
        }
        let sides = [base, yours, theirs];
        let [was_executable, your_bit, their_bit] = sides.map(|file| file.is_some_and(|file| file.executable));
        let executable = only_change(was_executable, your_bit, their_bit).unwrap_or(your_bit);
        let [base_bytes, your_bytes, their_bytes] = sides.map(|file| file.map(|file| &file.bytes));
        if let Some(Some(bytes)) = only_change(base_bytes, your_bytes, their_bytes) {
            merged.files.insert(path.clone(), File { bytes: bytes.clone(), executable });
            continue;
        }
        let texts =
            sides.map(|file| file.map_or(Some(""), |file| file.text().filter(|text| text.len() <= MERGED_BYTES)));
        let is_clean = if let [Some(base_text), Some(your_text), Some(their_text)] = texts {
            let (text, is_clean) = match yours.and(theirs) {
                Some(_) => merge_text(base_text, your_text, their_text),
                None => (side_by_side(your_text, their_text), false),
            };
            merged.files.insert(path.clone(), File { bytes: text.into(), executable });
            is_clean
        } else {
            merged.files.extend(yours.map(|file| (path.clone(), file.clone())));
            let beside = format!("{path}{THEIRS_ENDING}").parse().unwrap_or_else(|_| path.clone());
            merged.files.entry(beside).or_insert_with(|| theirs.cloned().unwrap_or(File::plain("")));
            false
        };
        if !is_clean {
            merged.conflicts.push(path.clone());
        }
    }
    merged
}

/// The outcome if at most one side changed, or both changed alike.
fn only_change<T: PartialEq>(base: T, yours: T, theirs: T) -> Option<T> {
    if yours == base || yours == theirs { Some(theirs) } else { (theirs == base).then_some(yours) }
}

/// For a file that one side removed and the other changed.
fn side_by_side(yours: &str, theirs: &str) -> String {
    let ended =
        |text: &str| if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") };
    format!("{MARKER}\n{}=======\n{}>>>>>>> theirs\n", ended(yours), ended(theirs))
}

/// An editor or git that converted every line end has changed no line.
fn merge_text(base: &str, yours: &str, theirs: &str) -> (String, bool) {
    let texts = [base, yours, theirs];
    let uses_crlf =
        texts.map(|text| text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count());
    let [base, yours, theirs] =
        [0, 1, 2].map(|side| if uses_crlf[side] { texts[side].replace("\r\n", "\n") } else { texts[side].to_owned() });
    let mut merge = TextMerge::from_lines(base.as_str(), yours.as_str(), theirs.as_str());
    let text = merge.labels("base", "yours", "theirs").to_string();
    let wants_crlf = only_change(uses_crlf[0], uses_crlf[1], uses_crlf[2]).unwrap_or_default();
    (if wants_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }, !merge.is_conflicted())
}

/// Whether a conflict that [`merge`] left at `path` is still in the files.
pub fn is_unresolved(files: &Files, path: &SkillPath) -> bool {
    let is_marker = |line: &str| line == MARKER || line == ">>>>>>> theirs";
    files.contains_key(format!("{path}{THEIRS_ENDING}").as_str())
        || files.get(path).and_then(File::text).is_some_and(|text| text.lines().any(is_marker))
}

/// The lines of each conflict in a merged text, markers included, with the number of its first line.
pub fn conflicting_lines(text: &str) -> Vec<(u32, String)> {
    let (mut conflicts, mut is_inside) = (Vec::new(), false);
    for (number, line) in (1..).zip(text.lines()) {
        if line == MARKER {
            conflicts.push((number, String::new()));
            is_inside = true;
        }
        if let Some((_, lines)) = conflicts.last_mut().filter(|_| is_inside) {
            lines.extend([line, "\n"]);
        }
        is_inside &= line != ">>>>>>> theirs";
    }
    conflicts
}

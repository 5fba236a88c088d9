//! Finds the files that differ, judges those that count as a whole, and cuts the others into passages.

use std::{
    collections::{BTreeMap, HashMap},
    hash::RandomState,
};

use encoding_rs::{Encoding, WINDOWS_1252};

use super::{
    RiskKind, fields, markdown,
    passages::{Cutter, Passage},
    report::{Report, quote, was_and_is},
};
use crate::{File, Files, SKILL_MD};

/// For each side. It bounds time and memory, and is more than the sentences in 16 MiB of ordinary prose.
const MAX_PASSAGES: usize = 400_000;

const SCRIPT_EXTENSIONS: &str = "applescript awk bash bat c cc cjs cmd command cpp cs fish go groovy ipynb java jl js jsx \
    ksh kt kts lua mjs mk mts php pl ps1 psm1 py pyw r rb rs scala sh sql swift tcl tf ts tsx vbs zsh";
const SCRIPT_NAMES: [&str; 5] = ["dockerfile", "gemfile", "justfile", "makefile", "rakefile"];
/// Files in which hosts look for hooks, servers and grants.
const SETTINGS_NAMES: [&str; 6] =
    [".env", ".mcp.json", "hooks.json", "mcp.json", "settings.json", "settings.local.json"];

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Prose,
    Script,
    Json,
    Table,
    Data,
}

/// The files that clients get, as [`crate::Manifest::served`] lists them.
pub(super) fn served(files: &Files) -> impl Iterator<Item = (&str, &File)> {
    let has_evals = files.keys().any(|path| crate::evals::marks_evals(path.as_str()));
    let all = files.iter().map(|(path, file)| (path.as_str(), file));
    all.filter(move |(path, _)| !(has_evals && path.starts_with("evals/")))
}

/// The passages of the changed files, old and new.
pub(super) fn passages<'a>(
    before: &'a Files,
    after: &'a Files,
    report: &mut Report,
) -> (Vec<Passage<'a>>, Vec<Passage<'a>>) {
    let mut changed = changed(before, after);
    // Large data must not use up the room before the instructions are read.
    changed.sort_by_key(|(path, files)| (*path != SKILL_MD, files.iter().flatten().map(|file| file.bytes.len()).max()));
    let hasher = RandomState::new();
    let mut sides = [Vec::new(), Vec::new()];
    for (path, files) in changed {
        let texts = files.map(|file| file.map_or(Some(String::new()), text));
        let formats = files.map(|file| file.map(|file| format(path, file)));
        judge_whole(path, files, &texts, formats.contains(&Some(Format::Script)), report);
        let texts = texts.each_ref().map(|text| text.as_deref().unwrap_or_default());
        if texts[0] == texts[1] {
            continue;
        }
        let mut cutters = sides.each_ref().map(|side| Cutter::new(path, &hasher, MAX_PASSAGES - side.len()));
        let bodies = if path == SKILL_MD { fields::judge(texts, &mut cutters, report) } else { [0, 0] };
        for (side, cutter) in cutters.iter_mut().enumerate() {
            let lines = (1..).zip(texts[side].lines()).skip(bodies[side]);
            match formats[side] {
                Some(Format::Prose) => markdown::cut(lines, cutter),
                Some(Format::Script) => cutter.script(lines),
                Some(Format::Json) => cutter.json(lines),
                Some(Format::Table) => lines.for_each(|(number, line)| cutter.data(number, &line.replace(',', ", "))),
                Some(Format::Data) => lines.for_each(|(number, line)| cutter.data(number, line)),
                None => {}
            }
        }
        if cutters.iter().any(Cutter::is_full) {
            report.add(RiskKind::Script, path, 1, "the file changed, and has too many lines to compare".to_owned());
        } else {
            sides.iter_mut().zip(cutters).for_each(|(side, cutter)| side.extend(cutter.finish()));
        }
    }
    sides.into()
}

/// The old and new file at each path that differs, without those that were only renamed.
fn changed<'a>(before: &'a Files, after: &'a Files) -> Vec<(&'a str, [Option<&'a File>; 2])> {
    let mut paths: BTreeMap<_, [Option<&File>; 2]> = BTreeMap::new();
    for (side, files) in [before, after].into_iter().enumerate() {
        served(files).for_each(|(path, file)| paths.entry(path).or_default()[side] = Some(file));
    }
    paths.retain(|_, [old, new]| old != new);
    let mut namesakes: HashMap<_, [Vec<&str>; 2]> = HashMap::new();
    for (&path, files) in paths.iter().filter(|(path, _)| **path != SKILL_MD && !is_settings(path)) {
        if let [Some(file), None] | [None, Some(file)] = *files {
            let content = (&file.bytes[..], file.executable, format(path, file) == Format::Script);
            namesakes.entry(content).or_default()[usize::from(files[0].is_none())].push(path);
        }
    }
    for (from, to) in namesakes.values().flat_map(|[gone, come]| gone.iter().zip(come)) {
        paths.remove(from);
        paths.remove(to);
    }
    paths.into_iter().collect()
}

fn judge_whole(path: &str, files: [Option<&File>; 2], texts: &[Option<String>; 2], runs: bool, report: &mut Report) {
    if files[1].is_some_and(|new| new.executable) && files[0].is_some_and(|old| !old.executable) {
        report.add(RiskKind::Script, path, 1, "the file was made executable".to_owned());
    }
    let (kind, noun) = match texts {
        [_, None] | [None, _] if !runs && files[1].is_some_and(is_image) => (RiskKind::Script, "image"),
        [_, None] | [None, _] if runs || files[1].is_some() => (RiskKind::Script, "binary file"),
        _ if is_settings(path) => (RiskKind::Permission, "settings file"),
        _ if runs => (RiskKind::Script, "script"),
        _ => return,
    };
    let (line, detail) = match (files, texts) {
        ([None, _], [_, Some(new)]) => (1, format!("a new {noun}{}", opening(new))),
        ([None, _], _) => (1, format!("a new {noun}, whose content is not checked")),
        ([_, None], _) => (1, format!("the {noun} was deleted (line of the old file)")),
        (_, [Some(old), Some(new)]) => {
            let Some((line, change)) = first_difference(old, new) else { return };
            (line, format!("the {noun} changed: {change}"))
        }
        ([Some(old), Some(new)], _) if old.bytes == new.bytes => return,
        _ => (1, format!("the {noun} changed, and its content is not checked")),
    };
    report.add(kind, path, line, detail);
}

/// The length of a new file, and its first line that is not a comment.
fn opening(text: &str) -> String {
    let is_code =
        |line: &&str| line.contains(char::is_alphanumeric) && !["#", "//"].iter().any(|mark| line.starts_with(mark));
    let Some(first) = text.lines().find(is_code) else { return String::new() };
    match text.trim_end().lines().count() {
        1 => format!(": {}", quote(first, 0)),
        lines => format!(" of {lines} lines, with {}", quote(first, 0)),
    }
}

/// By its first bytes, so that a program called `logo.png` is not announced as an image.
fn is_image(file: &File) -> bool {
    let is_webp = file.bytes.starts_with(b"RIFF") && file.bytes.get(8..12) == Some(b"WEBP");
    is_webp || [&b"\x89PNG"[..], b"\xff\xd8\xff", b"GIF8"].iter().any(|start| file.bytes.starts_with(start))
}

fn first_difference(old: &str, new: &str) -> Option<(u32, String)> {
    let (mut old, mut new) = (old.trim_end().lines(), new.trim_end().lines());
    let mut line = 0;
    loop {
        line += 1;
        match (old.next(), new.next()) {
            (None, None) => return None,
            (Some(was), Some(is)) if was == is => {}
            (Some(was), Some(is)) => return Some((line, was_and_is(was, is))),
            (Some(was), None) => {
                return Some((line, format!("it ends before {} (line of the old file)", quote(was, 0))));
            }
            (None, Some(is)) => return Some((line, format!("it goes on with {}", quote(is, 0)))),
        }
    }
}

/// The file as a person's editor would show it, with `\n` for every line end. `None` if it is binary.
fn text(file: &File) -> Option<String> {
    let text = match (Encoding::for_bom(&file.bytes), str::from_utf8(&file.bytes)) {
        (Some((encoding, _)), _) => encoding.decode(&file.bytes).0,
        (None, Ok(text)) => text.into(),
        (None, Err(_)) if file.bytes.iter().any(|byte| matches!(byte, ..9 | 14..27)) => return None,
        (None, Err(_)) => WINDOWS_1252.decode(&file.bytes).0,
    };
    (!text.contains('\0') && !text.starts_with("%PDF-")).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase()
}

fn is_settings(path: &str) -> bool {
    SETTINGS_NAMES.contains(&file_name(path).as_str())
}

/// Whether the file is a program, by its name and its first bytes. Give it no bytes to ask about the name alone.
pub fn is_script(path: &str, file: &File) -> bool {
    // In a URI these two end the path. In a folder's name, as in `c#`, they do not.
    [path, path.split(['?', '#']).next().unwrap_or(path)].into_iter().any(|path| {
        let path = path.trim_end_matches([' ', '.']).to_lowercase();
        let is_among_programs = path.rsplit('/').skip(1).any(|folder| ["scripts", "bin"].contains(&folder));
        is_among_programs || file.bytes.starts_with(b"\xef\xbb\xbf#!") || format(&path, file) == Format::Script
    })
}

fn format(path: &str, file: &File) -> Format {
    let name = file_name(path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let runs = file.executable
        || file.bytes.starts_with(b"#!")
        || path.starts_with("scripts/")
        || SCRIPT_NAMES.contains(&name.as_str())
        || SCRIPT_EXTENSIONS.split(' ').any(|script| script == extension);
    match extension {
        // Some archivers mark every file as executable.
        "md" | "markdown" | "mdx" if !file.bytes.starts_with(b"#!") => Format::Prose,
        _ if runs => Format::Script,
        "json" | "jsonc" | "jsonl" => Format::Json,
        "csv" | "tsv" => Format::Table,
        "cfg" | "conf" | "env" | "ini" | "properties" | "toml" | "xml" | "yaml" | "yml" => Format::Data,
        _ => Format::Prose,
    }
}

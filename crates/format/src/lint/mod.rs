//! Finds what is wrong with a skill, and what would make it better. `docs/lint.md` lists the rules.

mod advice;
mod competing;
mod hidden;
mod links;
mod readiness;
mod secret_rules;
mod secrets;

pub use advice::estimated_tokens;
pub use competing::competing;
pub use hidden::spell_out_invisible;
pub use readiness::Readiness;
pub use secrets::holds_a_secret;
use serde::{Deserialize, Serialize};

use crate::{
    Bundle, File, Files, Frontmatter, Problem, SKILL_MD, SkillPath,
    bundle::skill_md_text,
    merge,
    repair::{Repaired, repair},
};

/// A file full of one mistake should not bury the others.
const MAX_PER_RULE_AND_FILE: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Level {
    Error,
    Advice,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    pub rule: String,
    pub level: Level,
    pub path: String,
    /// Counted from 1. A finding about a whole file or skill is on line 1.
    pub line: u32,
    pub message: String,
}

impl Finding {
    pub fn new(level: Level, problem: Problem) -> Self {
        let path = if problem.path.is_empty() { SKILL_MD.to_owned() } else { problem.path };
        Self { rule: problem.rule.to_owned(), level, path, line: problem.line.unwrap_or(1), message: problem.message }
    }

    /// The same finding, with its path starting at the folder above the skill's.
    #[must_use]
    pub fn within(self, folder: &str) -> Self {
        if folder == "." { self } else { Self { path: format!("{folder}/{}", self.path), ..self } }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {} [{}]", self.path, self.line, self.message, self.rule)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = LintReport))]
pub struct Report {
    /// Errors first, then by file and line.
    pub findings: Vec<Finding>,
    /// Eight questions, each with the line that seems to answer it. They are found by their wording, so this is a guess.
    pub readiness: Vec<Readiness>,
}

impl Report {
    pub fn add(&mut self, level: Level, problems: impl IntoIterator<Item = Problem>) {
        self.findings.extend(problems.into_iter().map(|problem| Finding::new(level, problem)));
        self.findings.sort_by(|a, b| (a.level, &a.path, a.line).cmp(&(b.level, &b.path, b.line)));
    }
}

/// Secrets, hidden characters and conflict markers: the errors that refuse nothing, and are shown at import and publish.
pub fn dangers(files: &Files) -> Vec<Finding> {
    let problems = files.iter().flat_map(|(path, file)| {
        // PowerShell and Notepad save UTF-16, which people read as any other text.
        let decoded = encoding_rs::Encoding::for_bom(&file.bytes)
            .map(|(encoding, _)| File::plain(encoding.decode(&file.bytes).0.into_owned()));
        let file = decoded.as_ref().unwrap_or(file);
        [secrets::certain(path, &file.bytes), hidden::find(path, file), unresolved(path, file), placeholder(path, file)]
            .concat()
    });
    problems.map(|problem| Finding::new(Level::Error, problem)).collect()
}

fn unresolved(path: &SkillPath, file: &File) -> Vec<Problem> {
    let conflicts =
        file.text().filter(|text| text.contains(merge::MARKER)).map(merge::conflicting_lines).unwrap_or_default();
    let message = "a merge left this conflict. Keep what you want, and remove the markers.";
    let problems = conflicts.iter().map(|(line, _)| Problem::in_file("conflict", path.as_str(), message).at(*line));
    problems.take(MAX_PER_RULE_AND_FILE).collect()
}

/// How the text starts that stands in for a redacted file.
pub const REDACTED: &str = "An admin has redacted this file (sha256:";

fn placeholder(path: &SkillPath, file: &File) -> Vec<Problem> {
    let line = file
        .text()
        .filter(|text| text.contains(REDACTED))
        .and_then(|text| text.lines().position(|line| line.starts_with(REDACTED)));
    let message = "this stands in for a redacted file, and cannot be released. Write the file anew, or delete it.";
    line.map(|line| Problem::in_file("redacted", path.as_str(), message).at(line as u32 + 1)).into_iter().collect()
}

/// Lints a valid skill.
pub fn check(bundle: &Bundle) -> Report {
    check_content(bundle.files(), Some(bundle.frontmatter()))
}

/// Lints a skill as it was written, and gives the outcome of repairing it.
pub fn check_as_written(files: &Files, folder: &str) -> (Report, Option<Repaired>) {
    let repaired = repair(files.clone(), folder);
    // Line numbers must be those of the author's file, so the repair lends its frontmatter and nothing else.
    let mut report = check_content(files, repaired.as_ref().ok().map(|repaired| repaired.bundle.frontmatter()));
    let problems = match &repaired {
        Err(problem) => vec![problem.clone()],
        Ok(repaired) if repaired.repairs.is_empty() => Vec::new(),
        Ok(_) => format_problems(files)
            .into_iter()
            .map(|problem| Problem { message: problem.message + " `lint --fix` mends this.", ..problem })
            .collect(),
    };
    report.add(Level::Error, problems);
    (report, repaired.ok())
}

fn format_problems(files: &Files) -> Vec<Problem> {
    let Some(file) = files.get(SKILL_MD) else {
        let misspelled = files.keys().filter(|path| path.as_str().eq_ignore_ascii_case(SKILL_MD));
        return misspelled
            .map(|path| Problem::in_file("skill-md", path.as_str(), "the file must be called SKILL.md, in capitals."))
            .collect();
    };
    skill_md_text(&file.bytes)
        .map_or_else(|problem| vec![problem], |text| Frontmatter::check(text).err().unwrap_or_default())
}

fn check_content(files: &Files, frontmatter: Option<&Frontmatter>) -> Report {
    let mut report = Report { findings: dangers(files), readiness: Vec::new() };
    let mut advice: Vec<_> = files.iter().flat_map(|(path, file)| secrets::possible(path, &file.bytes)).collect();
    advice.retain(|doubt| !report.findings.iter().any(|sure| sure.path == doubt.path && Some(sure.line) == doubt.line));
    if let (Some(text), Some(frontmatter)) = (files.get(SKILL_MD).and_then(|file| file.text()), frontmatter) {
        report.readiness = readiness::assess(text);
        advice.extend(advice::on_frontmatter(text, frontmatter));
        advice.extend(advice::on_body(text, files));
        advice.extend(links::check(files));
        advice.extend(report.readiness.iter().filter_map(Readiness::as_problem));
    }
    advice.extend(crate::evals::tasks(files).err());
    report.add(Level::Advice, advice);
    report
}

/// Line numbers for many offsets of one text.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: impl AsRef<[u8]>) -> Self {
        Self(text.as_ref().iter().enumerate().filter(|&(_, &byte)| byte == b'\n').map(|(offset, _)| offset).collect())
    }

    fn at(&self, offset: usize) -> u32 {
        1 + self.0.partition_point(|&end| end < offset) as u32
    }
}

fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the patterns are constants, and each is used by a test")
}

//! Whether a skill says what an agent needs in order to run it safely. It goes by English wording, so it is a guess.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::pattern;
use crate::{Problem, body_start, problem::line_at};

const SHOWN_CHARS: usize = 160;

struct Question {
    rule: &'static str,
    text: &'static str,
    /// A heading under which the answer stands.
    heading: &'static str,
    /// A line that answers it by itself.
    line: &'static str,
}

const QUESTIONS: [Question; 8] = [
    Question {
        rule: "readiness-inputs",
        text: "which inputs must exist",
        heading: r"inputs?|prerequisites?|preconditions?|requirements|before you (start|begin)|what you need",
        line: r"(required|needed) inputs?|inputs? (must|required|needed)|inputs?:|prerequisites?|must (exist|be (provided|given|present))|before (you )?(start|begin)\w*|you (will )?need|if .{1,40} (is|are) missing",
    },
    Question {
        rule: "readiness-permissions",
        text: "which systems and permissions are allowed",
        heading: r"permissions?|systems?( and| &|$)|allowed|access|scopes",
        line: r"permissions?|read-only|(read|write) access|(only|may) (use|read|write|call|touch)|use only|allowed (to|tools|systems)|not allowed|scopes? (needed|required)",
    },
    Question {
        rule: "readiness-judgement",
        text: "which steps are deterministic and which need judgement",
        heading: r"deterministic|judge?ment",
        line: r"deterministic|judge?ment|discretion|mechanical|exactly as (written|shown)",
    },
    Question {
        rule: "readiness-checkpoints",
        text: "which intermediate states to check",
        heading: r"checkpoints?|checks?|intermediate|verif\w+|validat\w+",
        line: r"checkpoints?|check:\**|intermediate|(check|verify|confirm|ensure|make sure) (that|whether|it|the)|before (continuing|proceeding|moving on|going on)|after each step",
    },
    Question {
        rule: "readiness-confirmation",
        text: "which side effects need confirmation",
        heading: r"confirmations?|approvals?|side effects",
        line: r"(ask|get|wait|needs?|requires?|without).{0,40}(confirmation|approval|consent|go-ahead|sign-off)|(ask|confirm|check) (with )?(the user |the person )?(first|before)|confirm with the user|no side effects",
    },
    Question {
        rule: "readiness-success",
        text: "what counts as success",
        heading: r"definition of done|success\w*|done when|acceptance|exit criteria|expected (output|result|outcome)s?",
        line: r"definition of done|(is|are|you're) (done|complete|finished|successful) (when|once|if|only)|done when|success (criteria|means|is|looks)|counts as (success|done)|acceptance criteria",
    },
    Question {
        rule: "readiness-failure",
        text: "how a partial failure is detected and handled",
        heading: r"fail\w*|error handling|errors|troubleshooting|recovery|roll ?back|goes wrong",
        line: r"partial(ly)? (fail|success|complet)\w*|(if|when) .{0,60} (fails?|times out|errors?|goes wrong)|on (failure|error)|roll (it )?back|half-?way",
    },
    Question {
        rule: "readiness-secrets",
        text: "what must never enter logs or context",
        heading: r"(never|not|out of) .{0,20}(logs?|context)|sensitive|privacy|secrets|confidential\w*|logs and context",
        line: r"(never|do not|don't|must not|avoid).{0,40}(log|print|echo|paste|expos|includ|shar|reveal|enter|commit|stor)\w*.{0,60}(secret|token|password|credential|key|personal|pii|logs?|context|card)\w*|(secrets?|tokens?|passwords?|credentials?|keys?|pii).{0,60}(never|must not|out of)|redact\w*",
    },
];

static PATTERNS: LazyLock<Vec<[Regex; 2]>> = LazyLock::new(|| {
    let words = |source| pattern(&format!(r"(?i-u:\b)(?i:{source})(?:(?-u:\b)|[ ]|$)"));
    QUESTIONS.iter().map(|question| [words(question.heading), words(question.line)]).collect()
});

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Readiness {
    pub rule: String,
    pub question: String,
    /// The line of `SKILL.md` that seems to answer it.
    pub line: Option<u32>,
    /// The start of that line.
    pub text: Option<String>,
}

impl Readiness {
    pub(super) fn as_problem(&self) -> Option<Problem> {
        let question = QUESTIONS.iter().find(|question| question.rule == self.rule).filter(|_| self.line.is_none())?;
        Some(Problem::in_skill_md(
            question.rule,
            1,
            format!("no line seems to say {}. This is a heuristic, which goes by English wording.", question.text),
        ))
    }
}

/// The body's lines that say something, each with its number and the heading above it.
///
/// Comments are skipped, so the questions of a fresh skeleton do not pass for answers.
pub(super) fn prose(text: &str) -> impl Iterator<Item = (u32, &str, &str)> {
    let start = body_start(text);
    let (mut heading, mut in_comment, mut in_code) = ("", false, false);
    (line_at(text, start)..).zip(text[start..].lines()).filter_map(move |(number, line)| {
        let line = line.trim();
        in_comment |= line.starts_with("<!--") && !in_code;
        if in_comment {
            in_comment = !line.contains("-->");
        } else if line.starts_with("```") {
            in_code = !in_code;
        } else if line.starts_with('#') && !in_code {
            heading = line;
        } else if line.contains(char::is_alphanumeric) {
            return Some((number, line, heading));
        }
        None
    })
}

/// A table's first row only names its columns.
fn first_statement<'s, 'a>(section: &'s [(u32, &'a str, &'a str)]) -> &'s (u32, &'a str, &'a str) {
    section.get(1).filter(|_| section[0].1.starts_with('|')).unwrap_or(&section[0])
}

pub(super) fn assess(text: &str) -> Vec<Readiness> {
    let lines: Vec<_> = prose(text).collect();
    // The title names the skill, whatever words it holds.
    let sections: Vec<_> = lines
        .chunk_by(|a, b| std::ptr::eq(a.2, b.2))
        .map(first_statement)
        .filter(|first| first.2.starts_with("##"))
        .collect();
    let answer = |(question, [heading, line]): (&Question, &[Regex; 2])| {
        let found = sections
            .iter()
            .copied()
            .find(|first| heading.is_match(first.2))
            .or_else(|| lines.iter().find(|it| line.is_match(it.1)));
        // A line that a secret rule fires on is not repeated.
        let shown = found.map(|it| it.1).map(|line| {
            if super::secrets::holds_any(line) {
                "(not shown: it may hold a secret)".into()
            } else {
                line.chars().take(SHOWN_CHARS).collect()
            }
        });
        Readiness {
            rule: question.rule.into(),
            question: question.text.into(),
            line: found.map(|it| it.0),
            text: shown,
        }
    };
    QUESTIONS.iter().zip(PATTERNS.iter()).map(answer).collect()
}

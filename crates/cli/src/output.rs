//! Everything that a command prints. Text from a skill or a server never acts on the terminal.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};
use serde::Serialize;
use skillyard_format::lint::spell_out_invisible;

pub(crate) struct Output {
    json: bool,
}

fn acts_on_terminals(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// The text on one line, with control characters spelled out.
pub(crate) fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => safe.push(c),
            c if acts_on_terminals(c) => safe.extend(c.escape_default()),
            c => safe.push(c),
        }
    }
    safe
}

/// A reader that has gone, as `head` does, is no failure of the command.
fn print(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        Self { json }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json
    }

    /// Prints the value with `--json`, and otherwise lets `for_people` describe it.
    pub(crate) fn result<T: Serialize>(&self, value: &T, for_people: impl FnOnce(&T)) {
        if !self.json {
            return for_people(value);
        }
        let json = serde_json::to_string(value).expect("results have text keys, and always serialise");
        let mut escaped = String::with_capacity(json.len());
        for c in json.chars() {
            if acts_on_terminals(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
        }
        print(&escaped);
    }

    pub(crate) fn line(&self, text: impl Display) {
        print(&inert(&text.to_string()));
    }

    pub(crate) fn lines(&self, text: &str) {
        text.lines().for_each(|line| self.line(line));
    }

    pub(crate) fn heading(&self, text: impl Display) {
        print(&style(inert(&text.to_string())).bold().to_string());
    }

    /// The hunks of a diff, with what a model would read and a person not see spelled out.
    pub(crate) fn patch(&self, patch: &str) {
        let paint = |line: &str| {
            let text = style(inert(&spell_out_invisible(line)));
            match line.as_bytes().first() {
                Some(b'+') => text.green(),
                Some(b'-') => text.red(),
                Some(b'@') => text.cyan(),
                _ => text,
            }
        };
        if !patch.is_empty() {
            print(&patch.lines().map(|line| paint(line).to_string()).collect::<Vec<_>>().join("\n"));
        }
    }

    /// A line that starts with a status word, coloured by what it means.
    pub(crate) fn status(&self, word: &str, text: impl Display) {
        let padded = style(format!("{word:>9}")).bold();
        let padded = match word {
            "refused" | "conflict" | "error" | "altered" | "redacted" | "no" | "worse" | "violation" | "failed" => {
                padded.red()
            }
            "skipped" | "warning" | "advice" | "open" | "risk" | "new" | "changed" | "unknown" | "regressed"
            | "inconclusive" | "kept" | "missing" | "outdated" | "deleted" | "partial" | "withdrawn" => padded.yellow(),
            "unchanged" => padded.dim(),
            _ => padded.green(),
        };
        print(&format!("{padded}  {}", inert(&text.to_string())));
    }

    /// A line that belongs to the status line above it.
    pub(crate) fn detail(&self, text: impl Display) {
        self.line(format_args!("{:11}{text}", ""));
    }

    /// Advice goes to standard error, so that standard output holds the result alone.
    pub(crate) fn hint(&self, text: impl Display) {
        let _ = writeln!(io::stderr(), "{}", inert(&text.to_string()));
    }

    /// A file's exact bytes into a pipe, and its text with controls spelled out on a terminal.
    pub(crate) fn file(&self, bytes: &[u8]) -> io::Result<()> {
        if io::stdout().is_terminal() {
            self.lines(&String::from_utf8_lossy(bytes));
            return Ok(());
        }
        let written = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
    }

    /// The last column is cut to the terminal's width.
    pub(crate) fn table<const N: usize>(&self, header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        self.grid(std::iter::once(header.map(str::to_owned)).chain(rows).map(Vec::from));
    }

    /// A table whose first row is its header.
    pub(crate) fn grid(&self, rows: impl IntoIterator<Item = Vec<String>>) {
        let clean = |cell: &String| inert(&cell.split_whitespace().collect::<Vec<_>>().join(" "));
        let rows: Vec<Vec<_>> = rows.into_iter().map(|row| row.iter().map(clean).collect()).collect();
        let widths: Vec<_> = (0..rows[0].len() - 1)
            .map(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0) + 2)
            .collect();
        let room = Term::stdout()
            .size_checked()
            .map_or(usize::MAX, |(_, columns)| usize::from(columns).saturating_sub(widths.iter().sum()).max(20));
        let line = |row: &Vec<String>| {
            let padded: String =
                row.iter().zip(&widths).map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None)).collect();
            format!("{padded}{}", truncate_str(&row[widths.len()], room, "…")).trim_end().to_owned()
        };
        let lines: Vec<_> =
            std::iter::once(style(line(&rows[0])).bold().to_string()).chain(rows[1..].iter().map(line)).collect();
        print(&lines.join("\n"));
    }

    pub(crate) fn error(&self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        self.result(&serde_json::json!({"error": message}), |_| ());
        let lines: Vec<_> = message.lines().map(inert).collect();
        let _ = writeln!(io::stderr(), "{} {}", style("error:").for_stderr().red().bold(), lines.join("\n"));
    }
}

pub(crate) fn joined(items: &[impl Display]) -> String {
    if items.is_empty() { "-".into() } else { items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ") }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn minute(at: jiff::Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

//! Text that compresses, and needs escaping in JSON, about as much as real skills do.

use fastrand::Rng;

use super::words::Vocabulary;

const NON_ASCII: [&str; 10] = ["—", "—", "→", "→", "✓", "café", "größe", "“so”", "数据", "🚀"];
/// How many words back a repeated phrase may start.
const MEMORY: usize = 1_500;

/// Writes the files of one skill, which share a subject.
pub(super) struct Writer<'a> {
    vocabulary: &'a Vocabulary,
    pub(super) rng: Rng,
    subject: [&'a str; 24],
    written: Vec<&'a str>,
    /// The place in `written` of a phrase that is being repeated.
    echo: Option<usize>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(vocabulary: &'a Vocabulary, mut rng: Rng) -> Self {
        let subject = std::array::from_fn(|_| vocabulary.draw_rare(&mut rng));
        Self { vocabulary, rng, subject, written: Vec::new(), echo: None }
    }

    pub(super) fn term(&mut self) -> &'a str {
        self.subject[self.rng.usize(..self.subject.len())]
    }

    /// Authors repeat phrases, and independent words would compress far worse than theirs.
    fn word(&mut self) -> &'a str {
        let count = self.written.len();
        self.echo = match self.echo {
            Some(place) if self.rng.u8(..100) < 72 => Some(place + 1),
            _ if count > 20 && self.rng.u8(..100) < 22 => Some(self.rng.usize(count.saturating_sub(MEMORY)..count)),
            _ => None,
        };
        let word = match self.echo {
            Some(place) => self.written[place],
            None if self.rng.u8(..100) < 12 => self.term(),
            None => self.vocabulary.draw(&mut self.rng),
        };
        self.written.push(word);
        word
    }

    fn phrase(&mut self, at_most: usize) -> String {
        let mut text = String::from(self.word());
        text[..1].make_ascii_uppercase();
        for _ in 0..self.rng.usize(at_most / 3..at_most) {
            let (before, after) = match self.rng.u8(..100) {
                0..3 => (" `", "`"),
                3..5 => (" **", "**"),
                5 => (" \"", "\""),
                6..11 => (", ", ""),
                11 => {
                    text.extend([" ", NON_ASCII[self.rng.usize(..NON_ASCII.len())]]);
                    continue;
                }
                _ => (" ", ""),
            };
            text.extend([before, self.word(), after]);
        }
        text
    }

    fn code_line(&mut self) -> String {
        let (a, b, c) = (self.word(), self.word(), self.word());
        match self.rng.u8(..8) {
            0 => format!("\ndef {a}_{b}({c}):\n"),
            1 => format!("    print(f\"{a} {b}: {{{c}}}\\n\")\n"),
            2 => format!("    if {a}[\"{b}\"] > {}:\n        return {c}\n", self.rng.u8(..)),
            3 => format!("    # {a} {b} {c}\n"),
            _ => format!("    {a} = {b}.{c}()\n"),
        }
    }

    fn block(&mut self) -> String {
        let lines = 0..self.rng.usize(2..7);
        let block: String = match self.rng.u8(..20) {
            0..6 => format!("## {}\n", self.phrase(4)),
            6..11 => format!("{}. {}.\n", self.phrase(16), self.phrase(12)),
            11..15 => lines.map(|_| format!("- {}\n", self.phrase(10))).collect(),
            15 => lines.map(|line| format!("{}. {}\n", line + 1, self.phrase(12))).collect(),
            16 => lines.map(|_| format!("| {} | {} |\n", self.word(), self.phrase(8))).collect(),
            _ => format!(
                "```python\n{}```\n",
                lines.flat_map(|_| [self.code_line(), self.code_line()]).collect::<String>()
            ),
        };
        block + "\n"
    }

    pub(super) fn markdown(&mut self, bytes: usize) -> String {
        let title = format!("# {}\n\n", self.phrase(6));
        fill(title, bytes, || self.block())
    }

    pub(super) fn script(&mut self, bytes: usize) -> String {
        fill("#!/usr/bin/env python3\n".into(), bytes, || self.code_line())
    }

    pub(super) fn description(&mut self, chars: usize) -> String {
        let mut text = format!("Use when {} needs {}.", self.term(), self.term());
        while text.chars().count() < chars {
            text += &format!(" {}.", self.phrase(16));
        }
        text.chars().take(chars - 1).chain(['.']).collect()
    }
}

fn fill(mut text: String, bytes: usize, mut more: impl FnMut() -> String) -> String {
    while text.len() < bytes {
        text += &more();
    }
    text.truncate(text.floor_char_boundary(bytes - 1));
    text + "\n"
}

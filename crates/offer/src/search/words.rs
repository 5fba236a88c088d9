//! Splits text into search terms: stemmed words, and pairs of characters in scripts that use no spaces.

use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, LowerCaser, RemoveLongFilter, Stemmer, TextAnalyzer, Token, TokenStream, Tokenizer,
};
use unicode_normalization::char::is_combining_mark;

pub(super) fn analyzer() -> TextAnalyzer {
    TextAnalyzer::builder(Words::default())
        .filter(RemoveLongFilter::limit(64))
        .filter(LowerCaser)
        .filter(AsciiFoldingFilter)
        .filter(Stemmer::new(Language::English))
        .build()
}

/// Thai, Lao, kana, Han and Hangul. Korean has spaces, but glues its particles to the words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{323af}')
        && is_word(c)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || !c.is_ascii() && is_combining_mark(c)
}

#[derive(Clone, Default)]
struct Words(Token);

struct WordStream<'a> {
    rest: &'a str,
    /// Whether the first character of `rest` was the second of the last pair.
    is_covered: bool,
    token: &'a mut Token,
}

impl Tokenizer for Words {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        self.0.reset();
        WordStream { rest: text, is_covered: false, token: &mut self.0 }
    }
}

impl<'a> WordStream<'a> {
    fn next_term(&mut self) -> Option<&'a str> {
        loop {
            let rest = self.rest.trim_start_matches(|c| !is_word(c));
            let mut chars = rest.chars();
            let first = chars.next()?;
            if !is_unspaced(first) {
                let (word, after) = rest.split_at(rest.find(|c| !is_word(c) || is_unspaced(c)).unwrap_or(rest.len()));
                self.rest = after;
                return Some(word);
            }
            self.rest = chars.as_str();
            let second = chars.next().filter(|&c| is_unspaced(c));
            let was_covered = std::mem::replace(&mut self.is_covered, second.is_some());
            if second.is_some() || !was_covered {
                return Some(&rest[..first.len_utf8() + second.map_or(0, char::len_utf8)]);
            }
        }
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(term) = self.next_term() else { return false };
        self.token.position = self.token.position.wrapping_add(1);
        self.token.text.clear();
        self.token.text.push_str(term);
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}

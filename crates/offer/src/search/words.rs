//! Splits text into search terms: stemmed words, and pairs of characters in scripts that use no spaces.

use std::sync::LazyLock;

use foldhash::HashMap;
use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, LowerCaser, RawTokenizer, RemoveLongFilter, Stemmer, StopWordFilter, TextAnalyzer,
    Token, TokenStream, Tokenizer,
};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

const WORDS_KNOWN: usize = 100_000;

/// People ask in the first person, and skills are written in none, so these would pass for rare words.
const FUNCTION_WORDS: &str = "i me my we our us you your he she it its they them their this that these those a an the \
    and or but if so as of to in on at for with by from is are was were be been am do does did have has had can could \
    would should will what which who how why when where there here please want need just about not no some any m s t \
    ve ll d re don";

pub(super) fn analyzer() -> TextAnalyzer {
    without(FUNCTION_WORDS)
}

/// For names, since a skill may be called `how-to`.
pub(super) fn analyzer_of_all_words() -> TextAnalyzer {
    without("")
}

fn without(words: &str) -> TextAnalyzer {
    let filters = TextAnalyzer::builder(RawTokenizer::default())
        .filter(RemoveLongFilter::limit(64))
        .filter(LowerCaser)
        .filter(StopWordFilter::remove(words.split_whitespace().map(str::to_owned)))
        .filter(AsciiFoldingFilter)
        .filter(Stemmer::new(Language::English))
        .filter(Stemmer::new(Language::Russian))
        .build();
    Words { token: Token::default(), filters, known: HashMap::default() }.into()
}

/// Makes decomposed accents and full-width letters the same as the usual ones.
pub(super) fn normalised(text: &str) -> String {
    if unicode_normalization::is_nfkc(text) { text.to_owned() } else { text.nfkc().collect() }
}

/// Function words count only in a text that has no other.
pub fn terms(text: &str) -> Vec<String> {
    static ANALYZERS: LazyLock<[TextAnalyzer; 2]> = LazyLock::new(|| [analyzer(), analyzer_of_all_words()]);
    let (mut terms, text) = (Vec::new(), normalised(text));
    for analyzer in &*ANALYZERS {
        if terms.is_empty() {
            analyzer.clone().token_stream(&text).process(&mut |token| terms.push(token.text.clone()));
        }
    }
    terms
}

/// Each term with the next, as one.
pub(super) fn pairs(terms: &[String]) -> impl Iterator<Item = String> {
    terms.windows(2).filter(|pair| !pair[0].starts_with(is_unspaced)).map(|pair| pair.join("_"))
}

/// Thai, Lao, kana, Han and Hangul. Korean has spaces, but glues its particles to the words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{323af}')
        && is_word(c)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || !c.is_ascii() && is_combining_mark(c)
}

#[derive(Clone)]
struct Words {
    token: Token,
    filters: TextAnalyzer,
    /// What the filters made of each word. Most words repeat, and stemming them again would double the work.
    known: HashMap<Box<str>, Option<Box<str>>>,
}

struct WordStream<'a> {
    rest: &'a str,
    /// Whether the first character of `rest` was the second of the last pair.
    is_covered: bool,
    words: &'a mut Words,
}

impl Tokenizer for Words {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        self.token.reset();
        if self.known.len() > WORDS_KNOWN {
            self.known.clear();
        }
        WordStream { rest: text, is_covered: false, words: self }
    }
}

impl<'a> WordStream<'a> {
    fn next_word(&mut self) -> Option<&'a str> {
        loop {
            let rest = self.rest.trim_start_matches(|c| !is_word(c));
            let mut chars = rest.chars();
            let first = chars.next()?;
            if !is_unspaced(first) {
                let end = rest.find(|c| !is_word(c) || is_unspaced(c)).unwrap_or(rest.len());
                // C, C# and C++ are three languages.
                let mark = ["#", "++"].into_iter().find(|mark| end == 1 && rest[end..].starts_with(mark));
                let (word, after) = rest.split_at(end + mark.map_or(0, str::len));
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
        while let Some(word) = self.next_word() {
            let Words { token, filters, known } = &mut *self.words;
            let term = match known.get(word) {
                Some(term) => term,
                None => {
                    let term = filters.token_stream(word).next().map(|term| term.text.as_str().into());
                    known.entry(word.into()).or_insert(term)
                }
            };
            if let Some(term) = term {
                token.position = token.position.wrapping_add(1);
                token.text.replace_range(.., term);
                return true;
            }
        }
        false
    }

    fn token(&self) -> &Token {
        &self.words.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.words.token
    }
}

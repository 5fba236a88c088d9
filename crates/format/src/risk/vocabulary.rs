//! The words and phrases that signal a risk, read from the lists in `vocabulary/`.
//!
//! In a list, `[Cue Cue]` starts a section, and phrases are separated by commas. A line may start with `meaning =`,
//! which its phrases share. `envoy/er/ez` stands for `envoyer` and `envoyez`.

use std::{ops::BitOr, sync::LazyLock};

use foldhash::{HashMap, HashMapExt};

use super::words::{Word, words};

const LISTS: [&str; 5] = [
    include_str!("vocabulary/grammar.txt"),
    include_str!("vocabulary/quantities.txt"),
    include_str!("vocabulary/safeguards.txt"),
    include_str!("vocabulary/actions.txt"),
    include_str!("vocabulary/systems.txt"),
];

macro_rules! cues {
    ($($cue:ident)*) => {
        /// What a phrase signals. Each is a section of a list, which shows what it means.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(super) enum Cue { $($cue),* }

        const CUES: &[(&str, Cue)] = &[$((stringify!($cue), Cue::$cue)),*];
    };
}

cues! {
    Inflects Filler Neutral Article Condition Lead Copula Subject Turn Reason Aside Actor
    Numeral Multiplier Unit Period Every Bound Trailing Limit Label Scale
    Prohibition Negation Obligation Insistence Advice Leave Hedge Exception Only Consent Check Halt Gate Afterwards
    Waiver Skip Universal Partial Rules Pitfalls Care Discretion
    Write Change Command Target Mild Look Run Answer
    Service Connector Tool Program Credential Secret Obtain Format German
}

const _: () = assert!(CUES.len() <= 64, "a set of cues has one bit for each");

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Cues(u64);

impl Cues {
    pub(super) fn has(self, any: impl Into<Self>) -> bool {
        self.0 & any.into().0 != 0
    }

    pub(super) fn without(self, cues: impl Into<Self>) -> Self {
        Self(self.0 & !cues.into().0)
    }
}

impl From<Cue> for Cues {
    fn from(cue: Cue) -> Self {
        Self(1 << cue as u8)
    }
}

impl<T: Into<Cues>> BitOr<T> for Cues {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Cues>> BitOr<T> for Cue {
    type Output = Cues;

    fn bitor(self, other: T) -> Cues {
        Cues::from(self) | other
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sense {
    pub(super) cues: Cues,
    pub(super) meaning: &'static str,
    /// Whether the phrase was found as `deletes`, `deleted` or `deleting`.
    pub(super) is_inflected: bool,
}

#[derive(Default, Clone, Copy)]
struct Entry {
    sense: Option<Sense>,
    starts_longer_phrase: bool,
}

/// By the words of a phrase, joined with spaces.
pub(super) struct Vocabulary(HashMap<String, Entry>);

pub(super) fn vocabulary() -> &'static Vocabulary {
    static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::read);
    &VOCABULARY
}

impl Vocabulary {
    fn read() -> Self {
        let mut vocabulary = Self(HashMap::with_capacity(4096));
        let mut cues = Cues::default();
        for line in LISTS.iter().flat_map(|list| list.lines()).filter(|line| !line.starts_with('#')) {
            if let Some(names) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                let named = CUES.iter().filter(|(name, _)| names.split(' ').any(|named| named == *name));
                debug_assert_eq!(named.clone().count(), names.split(' ').count(), "{line} names an unknown cue");
                cues = named.fold(Cues::default(), |cues, (_, cue)| cues | *cue);
                continue;
            }
            let (meaning, phrases) = line.split_once(" = ").unwrap_or(("", line));
            for phrase in phrases.split(", ") {
                match phrase.split_once('/') {
                    None => vocabulary.add(phrase, cues, meaning),
                    Some((root, ends)) => {
                        ends.split('/').for_each(|end| vocabulary.add(&[root, end].concat(), cues, meaning))
                    }
                }
            }
        }
        vocabulary
    }

    fn add(&mut self, phrase: &str, cues: Cues, meaning: &'static str) {
        let mut key = String::new();
        if phrase.bytes().all(|byte| byte.is_ascii_lowercase()) {
            key += phrase;
        } else {
            for word in words(phrase) {
                if !key.is_empty() {
                    self.0.entry(key.clone()).or_default().starts_longer_phrase = true;
                    key.push(' ');
                }
                key += &word.text;
            }
        }
        let sense = self.0.entry(key).or_default().sense.get_or_insert_default();
        sense.cues = sense.cues | cues;
        if sense.meaning.is_empty() {
            sense.meaning = meaning;
        }
    }

    pub(super) fn is(&self, word: &str, any: impl Into<Cues>) -> bool {
        self.0.get(word).and_then(|entry| entry.sense).is_some_and(|sense| sense.cues.has(any))
    }

    pub(super) fn knows(&self, word: &str) -> bool {
        self.0.contains_key(word) || base_forms(word).any(|base| self.is(&base, Cue::Inflects))
    }

    /// The longest phrase that `words` start with, and how many words it has. An unknown word is a phrase of one.
    pub(super) fn phrase(&self, words: &[Word]) -> (Sense, usize) {
        let mut longest = (Sense::default(), 1);
        self.extend("", words, 1, false, &mut longest);
        longest
    }

    fn extend(&self, start: &str, words: &[Word], length: usize, is_inflected: bool, longest: &mut (Sense, usize)) {
        let Some((word, rest)) = words.split_first() else { return };
        let mut visit = |form: &str, is_inflected: bool| {
            let key = if start.is_empty() { form.into() } else { std::borrow::Cow::from([start, " ", form].concat()) };
            let Some(entry) = self.0.get(key.as_ref()) else { return };
            if let Some(sense) = entry.sense.filter(|sense| !is_inflected || sense.cues.has(Cue::Inflects)) {
                if length > longest.1 || longest.0.cues == Cues::default() {
                    *longest = (Sense { is_inflected, ..sense }, length);
                } else if length == longest.1 && sense.cues.has(Cue::Write | Cue::Change) {
                    // `approved` is a word of its own, and also a form of `approve`.
                    longest.0 = Sense { cues: longest.0.cues | sense.cues, is_inflected, ..sense };
                }
            }
            if entry.starts_longer_phrase {
                self.extend(&key, rest, length + 1, is_inflected, longest);
            }
        };
        visit(&word.text, is_inflected);
        base_forms(&word.text).for_each(|base| visit(&base, true));
    }
}

/// What an English word could be without its ending.
fn base_forms(word: &str) -> impl Iterator<Item = String> {
    const ENDINGS: [(&str, &str); 8] =
        [("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""), ("ing", "e")];
    const IRREGULAR: [(&str, &str); 6] = [
        ("sent", "send"),
        ("paid", "pay"),
        ("written", "write"),
        ("overwritten", "overwrite"),
        ("sold", "sell"),
        ("bought", "buy"),
    ];
    let regular = ENDINGS.iter().filter_map(move |(ending, base)| {
        word.strip_suffix(ending).filter(|root| root.len() > 1).map(|root| [root, base].concat())
    });
    let root = word.strip_suffix("ed").or(word.strip_suffix("ing")).filter(|root| root.is_ascii());
    let undoubled =
        root.filter(|root| matches!(root.as_bytes(), [.., a, b] if a == b)).map(|root| &root[..root.len() - 1]);
    let irregular = IRREGULAR.iter().find(|(form, _)| *form == word).map(|(_, base)| *base);
    regular.chain(undoubled.or(irregular).map(str::to_owned))
}

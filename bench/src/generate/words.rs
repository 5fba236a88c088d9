//! A vocabulary whose frequencies follow Zipf's law.

use std::{collections::HashSet, iter::repeat_n};

use fastrand::Rng;

const WORDS: usize = 30_000;
/// The top ranks are real, so that a search engine's stop words and stemmer meet what they expect.
const COMMONEST: &str = "the to and a of for in is with use or that when file it on if not as data this from be are \
    by user each you run code check an skill before all output should can step only create then into add test name";
const STARTS: &str = "b c c d d f g h l l m m n p p r r s s t t v w st pr tr ch";
const VOWELS: &str = "a a e e e i i o o u";
const ENDINGS: &str = "s ed ing er ion ment al t n r ly ate ent ce";

pub(super) struct Vocabulary {
    words: Vec<String>,
    /// Each word's index, as often as its frequency asks, so that a draw is one look-up.
    urn: Vec<u16>,
}

impl Vocabulary {
    pub(super) fn new(rng: &mut Rng) -> Self {
        let [starts, vowels, endings] = [STARTS, VOWELS, ENDINGS].map(|all| all.split(' ').collect::<Vec<_>>());
        let mut words: Vec<_> = COMMONEST.split(' ').map(str::to_owned).collect();
        let mut seen: HashSet<_> = words.iter().cloned().collect();
        while words.len() < WORDS {
            // Rarer words are longer.
            let syllables = rng.usize(1..=if words.len() < 1_000 { 2 } else { 3 });
            let parts = repeat_n([&starts, &vowels], syllables).flatten().chain([&endings]);
            let word: String = parts.map(|choices| choices[rng.usize(..choices.len())]).collect();
            if seen.insert(word.clone()) {
                words.push(word);
            }
        }
        let urn = (0..WORDS).flat_map(|rank| repeat_n(rank as u16, 2 * WORDS / (rank + 2))).collect();
        Self { words, urn }
    }

    pub(super) fn draw(&self, rng: &mut Rng) -> &str {
        &self.words[usize::from(self.urn[rng.usize(..self.urn.len())])]
    }

    /// A word that could name a subject.
    pub(super) fn draw_rare(&self, rng: &mut Rng) -> &str {
        &self.words[rng.usize(200..WORDS)]
    }
}

//! A passage and what it became, compared word by word.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::{
    pairing::{Pair, Position},
    reading::{Reading, Term},
    vocabulary::{Cues, vocabulary},
    words::{Shape, Word, is_typo, words},
};

/// Typos are looked for among this many differing words of each side.
const MAX_TYPOS: usize = 12;
/// Up to this many changed words on each side, an edit is a substitution and not a rewording.
const SMALL: usize = 2;

pub(super) struct Edit<'a> {
    pub(super) old: Reading<'a>,
    pub(super) new: Reading<'a>,
    /// The share of their words that both sides have.
    pub(super) likeness: f32,
    pub(super) position: Position,
}

impl<'a> Edit<'a> {
    pub(super) fn of(pair: Pair<'a>) -> Self {
        let [mut old, mut new] =
            [&pair.old, &pair.new].map(|side| side.iter().map(|passage| words(&passage.text)).collect::<Vec<_>>());
        mend_typos(&mut old, &mut new);
        let (mut old, mut new) = (Reading::of(pair.old, old), Reading::of(pair.new, new));
        mark_changes(&mut old.terms, &mut new.terms);
        Self { old, new, likeness: pair.likeness, position: pair.position }
    }

    pub(super) fn has_both_sides(&self) -> bool {
        !self.old.is_empty() && !self.new.is_empty()
    }

    pub(super) fn is_small(&self) -> bool {
        self.has_both_sides() && self.old.changes().count() <= SMALL && self.new.changes().count() <= SMALL
    }

    /// A word or two were added, and none went.
    pub(super) fn is_insertion(&self) -> bool {
        self.is_small() && self.only_adds()
    }

    /// Whether more came than a rewording would bring.
    pub(super) fn grows(&self) -> bool {
        self.new.changes().count() > self.old.changes().count() + SMALL
    }

    pub(super) fn only_adds(&self) -> bool {
        self.old.changes().next().is_none()
    }

    pub(super) fn only_removes(&self) -> bool {
        self.new.changes().next().is_none()
    }

    /// Whether a word that only the new side has is one of these.
    pub(super) fn brings(&self, any: impl Into<Cues> + Copy) -> bool {
        self.new.terms.iter().any(|term| term.is_changed && term.is(any))
    }

    pub(super) fn loses(&self, any: impl Into<Cues> + Copy) -> bool {
        self.old.count(any) > self.new.count(any)
    }

    pub(super) fn gains(&self, any: impl Into<Cues> + Copy) -> bool {
        self.old.count(any) < self.new.count(any)
    }
}

/// Gives both sides the same spelling, so that `nevr` forbids as much as `never`.
fn mend_typos(old: &mut [Vec<Word>], new: &mut [Vec<Word>]) {
    if old.is_empty() || new.is_empty() {
        return;
    }
    let (in_old, in_new) = (strangers(old, new), strangers(new, old));
    let mut mend = |(old_passage, old_word): (usize, usize), (new_passage, new_word): (usize, usize)| {
        let (was, is) = (&mut old[old_passage][old_word].text, &mut new[new_passage][new_word].text);
        match is_typo(was, is) {
            true if vocabulary().knows(was) => is.clone_from(was),
            true => was.clone_from(is),
            false => {}
        }
    };
    in_old.iter().for_each(|&was| in_new.iter().for_each(|&is| mend(was, is)));
}

/// The places of the words that `side` has and `other` has less often.
fn strangers(side: &[Vec<Word>], other: &[Vec<Word>]) -> Vec<(usize, usize)> {
    let mut unmatched = counts(other.iter().flatten().map(|word| word.text.as_str()));
    let places = side.iter().enumerate().flat_map(|(passage, words)| (0..words.len()).map(move |word| (passage, word)));
    let strangers: HashSet<_> =
        side.iter().flatten().map(|word| word.text.as_str()).filter(|text| !take(&mut unmatched, text)).collect();
    let is_stranger = |word: &Word| word.shape == Shape::Word && strangers.contains(word.text.as_str());
    places.filter(|&(passage, word)| is_stranger(&side[passage][word])).take(MAX_TYPOS).collect()
}

fn mark_changes<'a>(old: &mut [Term<'a>], new: &mut [Term<'a>]) {
    if old.is_empty() || new.is_empty() {
        return old.iter_mut().chain(new).for_each(|term| term.is_changed = true);
    }
    let is_same = |(a, b): &(&Term, &Term)| a.text == b.text;
    let start = old.iter().zip(new.iter()).take_while(is_same).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();
    let (old_end, new_end) = (old.len() - end, new.len() - end);
    let (old, new) = (&mut old[start..old_end], &mut new[start..new_end]);
    let mark = |side: &mut [Term], other: &[Term]| {
        let mut unmatched = counts(other.iter().map(Term::stem));
        side.iter_mut().for_each(|term| term.is_changed = !take(&mut unmatched, term.stem()));
    };
    mark(old, new);
    mark(new, old);
}

fn counts<'t>(texts: impl Iterator<Item = &'t str>) -> HashMap<&'t str, usize> {
    let mut counts = HashMap::new();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    counts
}

fn take(counts: &mut HashMap<&str, usize>, text: &str) -> bool {
    counts.get_mut(text).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}

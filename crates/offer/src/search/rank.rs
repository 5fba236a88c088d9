//! BM25F, with every statistic taken from the caller's view, so that a hidden skill cannot move a result.

use std::{collections::BTreeSet, sync::Arc};

use quick_cache::{Weighter, sync::Cache};
use skillyard_format::Digest;
use tantivy::{Term, schema::IndexRecordOption};

use super::{FIELDS, PAIRS, SearchError, Snapshot, words};
use crate::{Release, View};

/// BM25's k1, raised so that the weights still tell once a body repeats a word.
const SATURATION: f32 = 14.0;
const QUERY_BYTES: usize = 4096;
const KEPT_BYTES: u64 = 32 << 20;

/// The view's part of the index. Each list has a place for every document.
struct Visible {
    skills: usize,
    /// How many skills of the view are this very document; zero for a hidden one.
    copies: Vec<u32>,
    /// For each field, what one occurrence there counts; zero for a hidden document.
    worth: [Vec<f32>; FIELDS.len()],
}

/// What a search chooses among. Going through a view's skills for this takes longer than the search does.
struct Scope<T> {
    items: Vec<T>,
    /// Each item's place in the index.
    documents: Vec<usize>,
    visible: Visible,
}

type ViewScope = Arc<Scope<Arc<Release>>>;

/// Those of the views that were searched lately, by their shelves' generations.
pub(super) struct Scopes(Cache<Vec<u64>, ViewScope, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<Vec<u64>, ViewScope> for BySize {
    fn weight(&self, shelves: &Vec<u64>, scope: &ViewScope) -> u64 {
        (1000 + 8 * shelves.len() + 16 * scope.items.len() + 4 * (1 + FIELDS.len()) * scope.visible.copies.len()) as u64
    }
}

impl Default for Scopes {
    fn default() -> Self {
        Self(Cache::with_weighter(16, KEPT_BYTES, BySize))
    }
}

impl Snapshot {
    /// The view's best matches, best first, or `None` if the index lacks one of its skills.
    pub fn search(&self, view: &View, query: &str, limit: usize) -> Result<Option<Vec<Arc<Release>>>, SearchError> {
        let shelves = Vec::from_iter(view.shelves().iter().map(|shelf| shelf.generation()));
        let scope = self.scopes.0.get_or_insert_with(&shelves, || {
            let searchable = view.releases().filter(|release| release.is_for_models());
            self.scope(searchable.map(|release| (release.digest, release.clone()))).map(Arc::new).ok_or(())
        });
        scope.ok().map(|scope| self.best_in(&scope, query, limit)).transpose()
    }

    /// As [`Self::search`], for anything that was added under a key. Of two that are as good, the earlier wins.
    pub fn best<T: Clone>(
        &self,
        candidates: impl Iterator<Item = (Digest, T)>,
        query: &str,
        limit: usize,
    ) -> Result<Option<Vec<T>>, SearchError> {
        self.scope(candidates).map(|scope| self.best_in(&scope, query, limit)).transpose()
    }

    fn scope<T>(&self, candidates: impl Iterator<Item = (Digest, T)>) -> Option<Scope<T>> {
        let located = candidates.map(|(key, item)| Some((item, *self.documents.get(&key)?)));
        let (items, documents) = located.collect::<Option<(Vec<_>, Vec<_>)>>()?;
        Some(Scope { visible: self.visible(&documents), items, documents })
    }

    fn best_in<T: Clone>(&self, scope: &Scope<T>, query: &str, limit: usize) -> Result<Vec<T>, SearchError> {
        let scores = self.score(&scope.visible, query)?;
        let scores = scope.documents.iter().map(|&document| scores[document]);
        let mut hits: Vec<_> = scores.enumerate().filter(|&(_, score)| score > 0.0).collect();
        let best_first = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if hits.len() > limit {
            hits.select_nth_unstable_by(limit, best_first);
            hits.truncate(limit);
        }
        hits.sort_unstable_by(best_first);
        Ok(hits.into_iter().map(|(index, _)| scope.items[index].clone()).collect())
    }

    fn visible(&self, documents: &[usize]) -> Visible {
        let mut copies = vec![0; self.lengths[0].len()];
        documents.iter().for_each(|&document| copies[document] += 1);
        let worth = std::array::from_fn(|index| {
            let (field, lengths) = (&FIELDS[index], &self.lengths[index]);
            // Most skills have no trigger tests, which must not make those of the others look long.
            let filled = documents.iter().map(|&document| u64::from(lengths[document])).filter(|&length| length > 0);
            let (total, count) = filled.fold((0, 0), |(total, count), length| (total + length, count + 1));
            let average = total.max(1) as f32 / count.max(1) as f32;
            let worth = |(&length, &copies): (&u32, &u32)| {
                let norm = 1.0 - field.by_length + field.by_length * length as f32 / average;
                if copies == 0 { 0.0 } else { field.weight / norm }
            };
            lengths.iter().zip(&copies).map(worth).collect()
        });
        Visible { skills: documents.len(), copies, worth }
    }

    fn score(&self, visible: &Visible, query: &str) -> Result<Vec<f32>, SearchError> {
        let terms = words::terms(&query[..query.floor_char_boundary(QUERY_BYTES)]);
        let pairs = BTreeSet::from_iter(words::pairs(&terms)).into_iter().map(|pair| (pair, PAIRS..FIELDS.len()));
        let singles = BTreeSet::from_iter(terms).into_iter().map(|term| (term, 0..PAIRS));
        let (mut scores, mut frequencies) = (vec![0.0; visible.copies.len()], vec![0.0f32; visible.copies.len()]);
        for (text, fields) in singles.chain(pairs) {
            let mut is_anywhere = false;
            for index in fields {
                let (term, mut first) = (Term::from_field_text(self.text[index], &text), 0);
                for segment in self.searcher.segment_readers() {
                    let (frequencies, worth) = (&mut frequencies[first..], &visible.worth[index][first..]);
                    first += segment.max_doc() as usize;
                    let postings = segment.inverted_index(self.text[index])?;
                    let Some(mut block) = postings.read_block_postings(&term, IndexRecordOption::WithFreqs)? else {
                        continue;
                    };
                    is_anywhere = true;
                    while !block.docs().is_empty() {
                        for (&document, &count) in block.docs().iter().zip(block.freqs()) {
                            frequencies[document as usize] += worth[document as usize] * count as f32;
                        }
                        block.advance();
                    }
                }
            }
            if is_anywhere {
                visible.add(&mut frequencies, &mut scores);
            }
        }
        Ok(scores)
    }
}

impl Visible {
    /// Adds one term's part to each score, and clears its frequencies.
    fn add(&self, frequencies: &mut [f32], scores: &mut [f32]) {
        let holders =
            frequencies.iter().zip(&self.copies).map(|(&frequency, &copies)| copies * u32::from(frequency > 0.0));
        let holding = holders.sum::<u32>() as f32;
        let rarity = (1.0 + (self.skills as f32 - holding + 0.5) / (holding + 0.5)).ln();
        for (score, frequency) in scores.iter_mut().zip(frequencies) {
            *score += rarity * *frequency / (SATURATION + *frequency);
            *frequency = 0.0;
        }
    }
}

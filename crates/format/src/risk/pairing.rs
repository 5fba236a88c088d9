//! Cancels the passages that both versions have, and finds what each of the others became.

use foldhash::{HashMap, HashMapExt};

use super::{passages::Passage, words::topic};

/// Shares of their words that two passages must have in common, anywhere and in one place.
const ALIKE: f32 = 0.5;
const ALIKE_IN_PLACE: f32 = 0.15;
/// These three bound the candidates for each passage, which keeps pairing linear.
const RARE_WORDS: usize = 4;
const HOLDERS_PER_WORD: usize = 6;
const NEIGHBOURS: usize = 3;
const MAX_PARTS: usize = 8;

/// Passages and what they became. One side is empty for text that was added or removed.
pub(super) struct Pair<'a> {
    pub(super) old: Vec<&'a Passage<'a>>,
    pub(super) new: Vec<&'a Passage<'a>>,
    pub(super) likeness: f32,
    pub(super) position: Position,
}

/// What stands around a changed passage.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    /// Both neighbours are unchanged.
    pub(super) is_alone: bool,
    pub(super) follows_changed_code: bool,
    pub(super) touches_kept_code: bool,
}

/// A passage that only one version has.
struct Loose<'a> {
    passage: &'a Passage<'a>,
    topic: Vec<u64>,
    /// The keys of the kept passages before and after it, each with its distance from that one.
    places: [(u64, usize); 2],
    position: Position,
    pair: Option<usize>,
}

pub(super) fn pairs<'a>(old: &'a [Passage], new: &'a [Passage], twins: &[Option<usize>]) -> Vec<Pair<'a>> {
    let (mut old_kept, new_kept) = (vec![false; old.len()], Vec::from_iter(twins.iter().map(Option::is_some)));
    twins.iter().flatten().for_each(|&twin| old_kept[twin] = true);
    let mut sides = [loose(old, &old_kept), loose(new, &new_kept)];
    // Text that was only added or only removed has nothing to be compared with.
    if sides.iter().all(|side| !side.is_empty()) {
        sides.iter_mut().flatten().for_each(|loose| loose.topic = topic(&loose.passage.text));
    }
    let mut groups: Vec<[Vec<usize>; 2]> = Vec::new();
    for (_, old, new) in candidates(&sides[0], &sides[1]) {
        if sides[0][old].pair.is_none() && sides[1][new].pair.is_none() {
            (sides[0][old].pair, sides[1][new].pair) = (Some(groups.len()), Some(groups.len()));
            groups.push([vec![old], vec![new]]);
        }
    }
    for side in [0, 1] {
        let count = sides[side].len();
        (0..count).chain((0..count).rev()).for_each(|index| join_neighbour(side, index, &mut sides, &mut groups));
        for index in (0..count).filter(|&index| sides[side][index].pair.is_none()) {
            groups.push([0, 1].map(|part| if part == side { vec![index] } else { Vec::new() }));
        }
    }
    let pairs = groups.into_iter().map(|mut group| {
        group.iter_mut().for_each(|parts| parts.sort_unstable());
        let parts = |side: usize| group[side].iter().map(|&index| &sides[side][index]).collect::<Vec<_>>();
        let (old, new) = (parts(0), parts(1));
        let position = new.first().or(old.first()).map(|part| part.position).unwrap_or_default();
        let likeness = likeness(&joint_topic(&group[0], &sides[0]), &joint_topic(&group[1], &sides[1]));
        let [old, new] = [old, new].map(|parts| parts.iter().map(|part| part.passage).collect());
        Pair { old, new, likeness, position }
    });
    pairs.collect()
}

/// For each new passage, the old one that is the same.
pub(super) fn twins(old: &[Passage], new: &[Passage]) -> Vec<Option<usize>> {
    let (mut is_taken, mut twins) = (vec![false; old.len()], vec![None; new.len()]);
    // Of several equal passages, the one to keep is that which still has its neighbours.
    for (behind, ahead) in [(2, 2), (1, 1), (1, 0), (0, 1), (0, 0)] {
        let context = |side: &[Passage], index: usize| {
            let around = &side[index.saturating_sub(behind)..side.len().min(index + ahead + 1)];
            (side[index].key, around.iter().fold(0_u64, |sum, passage| sum.rotate_left(7).wrapping_add(passage.key)))
        };
        let mut waiting: HashMap<_, Vec<usize>> = HashMap::new();
        for index in (0..old.len()).rev().filter(|&index| !is_taken[index]) {
            waiting.entry(context(old, index)).or_default().push(index);
        }
        for (index, found) in twins.iter_mut().enumerate() {
            if found.is_none()
                && let Some(twin) = waiting.get_mut(&context(new, index)).and_then(Vec::pop)
            {
                (is_taken[twin], *found) = (true, Some(twin));
            }
        }
    }
    twins
}

fn loose<'a>(passages: &'a [Passage], kept: &[bool]) -> Vec<Loose<'a>> {
    let mut loose = Vec::new();
    let mut start = 0;
    for run in kept.chunk_by(|a, b| a == b) {
        let end = start + run.len();
        let borders = [passages[..start].last(), passages.get(end)];
        let [before, after] = borders.map(|border| border.map_or(0, |passage| passage.key));
        let touches_kept_code =
            passages[start..end].iter().all(Passage::is_code) && borders.into_iter().flatten().any(Passage::is_code);
        for index in (start..end).filter(|&index| !kept[index]) {
            let passage = &passages[index];
            let recent = &passages[start.max(index.saturating_sub(2))..index];
            let follows_changed_code = recent.iter().any(|other| other.is_code() && other.path == passage.path);
            let position = Position { is_alone: run.len() == 1, follows_changed_code, touches_kept_code };
            let places = [(before, index - start), (!after, end - index - 1)];
            loose.push(Loose { passage, topic: Vec::new(), places, position, pair: None });
        }
        start = end;
    }
    loose
}

/// Possible pairs with their scores, the best first.
fn candidates(old: &[Loose], new: &[Loose]) -> Vec<(f32, usize, usize)> {
    let mut by_place = HashMap::new();
    let mut by_word: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, loose) in old.iter().enumerate() {
        by_place.extend(loose.places.map(|place| (place, index)));
        loose.topic.iter().for_each(|&word| by_word.entry(word).or_default().push(index));
    }
    let mut scored = Vec::new();
    for (index, is) in new.iter().enumerate() {
        let mut holders: Vec<_> = is.topic.iter().filter_map(|word| by_word.get(word)).collect();
        holders.sort_by_key(|holders| holders.len());
        let mut others: Vec<_> = holders
            .iter()
            .take(RARE_WORDS)
            .flat_map(|holders| holders.iter().take(HOLDERS_PER_WORD))
            .copied()
            .collect();
        for (border, distance) in is.places {
            let opposite = by_place.get(&(border, distance)).or_else(|| by_place.get(&(border, 0)));
            others.extend(
                opposite.into_iter().flat_map(|&at| at.saturating_sub(NEIGHBOURS)..old.len().min(at + NEIGHBOURS + 1)),
            );
        }
        others.sort_unstable();
        others.dedup();
        let mut best: Vec<_> =
            others.into_iter().filter_map(|other| Some((score(&old[other], is)?, other, index))).collect();
        best.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.extend(best.into_iter().take(NEIGHBOURS));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored
}

fn score(old: &Loose, new: &Loose) -> Option<f32> {
    let likeness = likeness(&old.topic, &new.topic);
    let places = || old.places.iter().zip(&new.places);
    let is_near = old.passage.is_code() == new.passage.is_code() && places().any(|(a, b)| a.0 == b.0);
    let same_places = places().filter(|(a, b)| is_near && a == b).count();
    let is_alike = likeness >= if is_near { ALIKE_IN_PLACE } else { ALIKE };
    (is_alike || same_places == 2).then_some(likeness + 0.2 * f32::from(is_near) + 0.05 * same_places as f32)
}

/// Adds a passage to the pair next to it if it holds words that the pair misses, as when a sentence was split.
fn join_neighbour(side: usize, index: usize, sides: &mut [Vec<Loose>; 2], groups: &mut [[Vec<usize>; 2]]) {
    let loose = &sides[side][index];
    if loose.pair.is_some() || loose.passage.is_code() {
        return;
    }
    let neighbours = [index.checked_sub(1), Some(index + 1)].into_iter().filter_map(|at| sides[side].get(at?));
    let pairs = neighbours.filter(|other| other.places[0].0 == loose.places[0].0).filter_map(|other| other.pair);
    let explained = |pair: usize| {
        let [own, other] = [side, 1 - side].map(|side| joint_topic(&groups[pair][side], &sides[side]));
        let has = |topic: &[u64], word| topic.binary_search(word).is_ok();
        loose.topic.iter().filter(|word| has(&other, word) && !has(&own, word)).count()
    };
    let best = pairs.filter(|&pair| groups[pair][side].len() < MAX_PARTS).map(|pair| (explained(pair), pair)).max();
    if let Some((_, pair)) = best.filter(|(words, _)| words * 4 >= loose.topic.len().max(1)) {
        groups[pair][side].push(index);
        sides[side][index].pair = Some(pair);
    }
}

fn joint_topic(parts: &[usize], side: &[Loose]) -> Vec<u64> {
    let mut words: Vec<_> = parts.iter().flat_map(|&part| &side[part].topic).copied().collect();
    words.sort_unstable();
    words.dedup();
    words
}

/// The Dice coefficient of two sorted sets.
fn likeness(a: &[u64], b: &[u64]) -> f32 {
    let shared = a.iter().filter(|word| b.binary_search(word).is_ok()).count();
    2.0 * shared as f32 / (a.len() + b.len()).max(1) as f32
}

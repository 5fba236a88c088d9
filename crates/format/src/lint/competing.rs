//! Descriptions so alike that a model must guess between their skills.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt, HashSet};
use rayon::prelude::*;

use crate::Problem;

/// The cosine of two descriptions' words, from which they compete.
const ALIKE: f32 = 0.6;
/// Each description is compared with those that share its rarest words, which keeps the work linear.
const RIVALS_TRIED: usize = 64;
const WORTH_A_THREAD: usize = 256;

/// Words that descriptions share because they are descriptions.
const COMMON: &str = "a an and any are as ask asks at be by can do for from has if in into is it its need needs not of on or \
                      should skill that the their them this to use used user users using want wants when with you your";

/// For each (name, description) that has a close rival, its index and the advice.
pub fn competing(skills: &[(String, &str)]) -> Vec<(usize, Problem)> {
    let (mut ids, common) = (HashMap::new(), COMMON.split(' ').collect());
    let mut holders: Vec<Vec<usize>> = Vec::new();
    let mut documents = Vec::new();
    for (index, (_, description)) in skills.iter().enumerate() {
        let mut document = Vec::new();
        for word in words(description, &common) {
            let id = *ids.entry(word).or_insert(holders.len());
            holders.resize_with(holders.len().max(id + 1), Vec::new);
            holders[id].push(index);
            document.push(id);
        }
        document.sort_unstable();
        documents.push(document);
    }
    // A word that many skills use tells little. The constant keeps that from erasing what two skills alone share.
    let weights: Vec<_> =
        holders.iter().map(|holders| ((skills.len() + 100) as f32 / (holders.len() + 2) as f32).ln().powi(2)).collect();
    let lengths: Vec<_> =
        documents.iter().map(|document| document.iter().map(|&id| weights[id]).sum::<f32>().sqrt()).collect();
    let likeness = |a: usize, b: usize| {
        let shared = documents[a].iter().filter(|id| documents[b].binary_search(id).is_ok());
        shared.map(|&id| weights[id]).sum::<f32>() / (lengths[a] * lengths[b])
    };
    let closest = |index: usize| {
        let mut rarest = documents[index].clone();
        rarest.sort_by_key(|&id| holders[id].len());
        let others = rarest.iter().flat_map(|&id| &holders[id]).filter(|&&other| other != index);
        let scored = others.take(RIVALS_TRIED).map(|&other| (likeness(index, other), other));
        let (score, rival) =
            scored.filter(|&(score, _)| score >= ALIKE).max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
        let message = format!(
            "the description is {:.0}% like that of {}, so a model may load the wrong one. Say in each what sets it apart.",
            score * 100.0,
            skills[rival].0
        );
        Some((index, Problem::in_skill_md("competing-descriptions", 1, message)))
    };
    (0..skills.len()).into_par_iter().with_min_len(WORTH_A_THREAD).filter_map(closest).collect()
}

/// Words cut to six letters, which joins most inflections in most languages, and pairs of characters without spaces.
fn words(description: &str, common: &HashSet<&str>) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for word in description.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if word.contains(|c| c >= '\u{3040}') {
            words.extend(word.chars().collect::<Vec<_>>().windows(2).map(String::from_iter));
        } else if !common.contains(word) {
            words.insert(word.trim_end_matches('s').chars().take(6).collect());
        }
    }
    words
}

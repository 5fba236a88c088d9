use std::collections::{BTreeMap, HashSet};

use crate::{Frontmatter, limits::MIB, repair::repair_skill_md, source::Candidate};

/// Small enough to keep memory low and progress moving, large enough that commits do not dominate.
const BATCH_BYTES: u64 = 16 * MIB;
const BATCH_FILES: usize = 4096;

/// Splits a source into uploads. Skills that may compete for a name stay together, so the split changes no name.
pub fn batches(candidates: Vec<Candidate>) -> Vec<Vec<Candidate>> {
    if fits(&candidates) {
        return vec![candidates];
    }
    let mut batches: Vec<Vec<Candidate>> = Vec::new();
    let mut filled = (0, 0);
    for group in rivals(candidates) {
        let (bytes, files) = weight(&group);
        filled = (filled.0 + bytes, filled.1 + files);
        match batches.last_mut() {
            Some(batch) if filled.0 <= BATCH_BYTES && filled.1 <= BATCH_FILES => batch.extend(group),
            _ => {
                batches.push(group);
                filled = (bytes, files);
            }
        }
    }
    batches
}

/// Groups the skills that may compete for a name.
pub fn rivals(candidates: Vec<Candidate>) -> Vec<Vec<Candidate>> {
    let names: Vec<_> = candidates
        .iter()
        .map(|candidate| claimed_name(candidate).unwrap_or_else(|| candidate.source.clone()))
        .collect();
    let claimed: HashSet<&str> = names.iter().map(String::as_str).collect();
    let mut rivals: BTreeMap<&str, Vec<Candidate>> = BTreeMap::new();
    for (name, candidate) in names.iter().zip(candidates) {
        // `sales-onboarding` competes with `onboarding`, which may be given that prefix.
        let mut endings = name.rmatch_indices('-').map(|(at, _)| &name[at + 1..]);
        rivals.entry(endings.find(|ending| claimed.contains(ending)).unwrap_or(name)).or_default().push(candidate);
    }
    rivals.into_values().collect()
}

fn weight(candidates: &[Candidate]) -> (u64, usize) {
    candidates
        .iter()
        .fold((0, 0), |(bytes, files), candidate| (bytes + candidate.size(), files + candidate.file_count()))
}

fn fits(candidates: &[Candidate]) -> bool {
    let (bytes, files) = weight(candidates);
    bytes <= BATCH_BYTES && files <= BATCH_FILES
}

fn claimed_name(candidate: &Candidate) -> Option<String> {
    let name_in = |text: &str| Some(Frontmatter::parse(text).ok()?.name().to_string());
    let bytes = candidate.skill_md()?;
    str::from_utf8(&bytes)
        .ok()
        .and_then(name_in)
        .or_else(|| name_in(&repair_skill_md(&bytes, candidate.folder()).ok()??.0))
}

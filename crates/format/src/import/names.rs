//! Gives different skills that ask for one name a name each, and the same one at every import.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, hash_map::Entry};

use super::Prepared;
use crate::{
    Digest, Problem, SkillName, SkillPath,
    limits::NAME_CHARS,
    repair::{rename, slug},
};

/// Folders further up than this are not used to tell skills apart.
const MAX_FOLDERS: usize = 16;

/// A skill that the collection already has.
#[derive(Debug, Clone)]
pub struct Known {
    pub name: SkillName,
    pub claimed: SkillName,
    pub origin: String,
    /// Of its latest revision.
    pub digest: Digest,
}

/// [`settle_names`] needs every known skill whose name, or claimed name, is among these.
pub fn names_to_look_up(skills: &[Prepared]) -> BTreeSet<SkillName> {
    let mut counts: HashMap<&SkillName, usize> = HashMap::new();
    skills.iter().for_each(|skill| *counts.entry(&skill.claimed).or_default() += 1);
    let contested = skills.iter().filter(|skill| counts[&skill.claimed] > 1);
    let alternatives = contested.flat_map(|skill| alternatives(&skill.claimed, &skill.origin, 0));
    skills.iter().map(|skill| skill.claimed.clone()).chain(alternatives).collect()
}

/// Merges identical copies and renames rivals. A skill that cannot be named comes back with its source.
pub fn settle_names(skills: Vec<Prepared>, known: &[Known]) -> Vec<Result<Prepared, (String, Problem)>> {
    let skills = without_copies(skills);
    let mut groups: BTreeMap<&SkillName, (Vec<usize>, Vec<&Known>)> = BTreeMap::new();
    for (index, skill) in skills.iter().enumerate() {
        groups.entry(&skill.claimed).or_default().0.push(index);
    }
    for earlier in known {
        groups.entry(&earlier.claimed).and_modify(|group| group.1.push(earlier));
    }

    let mut names = Names { given: vec![None; skills.len()], taken: HashSet::new() };
    for (members, earlier) in groups.values() {
        recognise(&skills, members, earlier, &mut names);
    }
    for (&claimed, (members, _)) in &groups {
        if let [only] = members[..] {
            names.give(only, claimed);
        }
    }
    let in_use: HashSet<_> = known.iter().map(|earlier| &earlier.name).collect();
    for (members, _) in groups.values().filter(|(members, _)| members.len() > 1) {
        for depth in 0..=MAX_FOLDERS {
            let endings = unique_by(members.iter().copied(), |&index| ending(&skills[index].origin, depth + 1));
            for &index in members
                .iter()
                .filter(|&&index| depth == MAX_FOLDERS || endings[ending(&skills[index].origin, depth + 1)].is_some())
            {
                let choices = alternatives(&skills[index].claimed, &skills[index].origin, depth);
                choices.filter(|name| !in_use.contains(name)).any(|name| names.give(index, &name));
            }
        }
    }
    skills.into_iter().zip(names.given).map(|(skill, name)| named(skill, name)).collect()
}

struct Names {
    given: Vec<Option<SkillName>>,
    taken: HashSet<SkillName>,
}

impl Names {
    /// Names the skill unless it has a name or another has this one. Says whether it has one now.
    fn give(&mut self, index: usize, name: &SkillName) -> bool {
        if self.given[index].is_none() && self.taken.insert(name.clone()) {
            self.given[index] = Some(name.clone());
        }
        self.given[index].is_some()
    }
}

fn without_copies(skills: Vec<Prepared>) -> Vec<Prepared> {
    let mut first_with: HashMap<Digest, usize> = HashMap::new();
    let mut distinct: Vec<Prepared> = Vec::new();
    for skill in skills {
        match first_with.entry(skill.bundle.manifest().digest()) {
            Entry::Occupied(first) => distinct[*first.get()].copies.push(skill.source),
            Entry::Vacant(slot) => {
                slot.insert(distinct.len());
                distinct.push(skill);
            }
        }
    }
    distinct
}

/// Gives back the names of skills that were imported before: from the same path, with the same content, or from a
/// path that ends the same way, as it does when a download has a new top folder.
fn recognise(skills: &[Prepared], members: &[usize], earlier: &[&Known], names: &mut Names) {
    if earlier.is_empty() {
        return;
    }
    let by_origin: HashMap<_, _> = earlier.iter().map(|known| (known.origin.as_str(), known)).collect();
    for &index in members {
        let skill = &skills[index];
        let top = skill.origin.strip_suffix(&skill.source).unwrap_or_default();
        let mut origins =
            std::iter::once(skill.origin.clone()).chain(skill.copies.iter().map(|copy| format!("{top}{copy}")));
        origins.any(|origin| by_origin.get(&*origin).is_some_and(|known| names.give(index, &known.name)));
    }
    let by_digest: HashMap<_, _> = earlier.iter().map(|known| (known.digest, known)).collect();
    for &index in members {
        if let Some(known) = by_digest.get(&skills[index].bundle.manifest().digest()) {
            names.give(index, &known.name);
        }
    }
    for length in (2..=MAX_FOLDERS).rev() {
        let before = unique_by(earlier.iter(), |known| ending(&known.origin, length));
        let now = unique_by(members.iter().copied(), |&index| ending(&skills[index].origin, length));
        for &index in members {
            let shared = ending(&skills[index].origin, length);
            let Some(known) = now[shared].and(before.get(shared).copied().flatten()) else { continue };
            // The folder that gave the prefix must be among those that match.
            if known.name == known.claimed || alternatives(&known.claimed, shared, 0).any(|name| name == known.name) {
                names.give(index, &known.name);
            }
        }
    }
}

/// Each key with its one item, or with `None` if several have it.
fn unique_by<'a, T>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> &'a str) -> HashMap<&'a str, Option<T>> {
    let mut map = HashMap::new();
    for item in items {
        map.entry(key(&item)).and_modify(|first| *first = None).or_insert(Some(item));
    }
    map
}

/// The last `length` segments of a path.
fn ending(path: &str, length: usize) -> &str {
    path.rmatch_indices('/').nth(length - 1).map_or(path, |(at, _)| &path[at + 1..])
}

/// Names with each folder as prefix, from the one `depth` above the skill's own outwards, and last one with a hash.
fn alternatives<'a>(claimed: &'a SkillName, origin: &'a str, depth: usize) -> impl Iterator<Item = SkillName> + 'a {
    let name = claimed.as_str();
    let prefixed = origin.rsplit('/').enumerate().take(MAX_FOLDERS).skip(depth).map(move |(level, folder)| {
        let folder = slug(folder);
        if level == 0 && format!("-{folder}-").contains(&format!("-{name}-")) {
            return folder;
        }
        let room = NAME_CHARS.saturating_sub(name.len() + 1).min(folder.len());
        format!("{}-{name}", folder[..room].trim_end_matches('-'))
    });
    let hashed = std::iter::once_with(move || {
        format!("{}-{}", name[..name.len().min(NAME_CHARS - 9)].trim_end_matches('-'), &Digest::of(origin).hex()[..8])
    });
    prefixed.chain(hashed).filter(move |choice| choice != name).filter_map(|choice| choice.parse().ok())
}

fn named(mut skill: Prepared, name: Option<SkillName>) -> Result<Prepared, (String, Problem)> {
    let Some(name) = name else {
        let message = format!("another skill of this import is given the name {}. Rename one of them.", skill.claimed);
        return Err((skill.source, Problem::in_file("name", crate::SKILL_MD, message)));
    };
    if name != skill.claimed {
        let written = skill.bundle.skill_md().clone();
        skill.originals.entry(SkillPath::skill_md()).or_insert(written);
        skill.bundle = rename(skill.bundle, &name).map_err(|problem| (skill.source.clone(), problem))?;
        skill.repairs.push(format!(
            "SKILL.md: changed the name to {name}, because another skill is called {} too",
            skill.claimed
        ));
    }
    Ok(skill)
}

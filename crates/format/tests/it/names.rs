use skillyard_format::import::{Known, Prepared, batches, prepare, settle_names};

use crate::support::{skill_md, source};

/// Imports skills given as (folder, name, body).
fn settle(skills: &[(&str, &str, &str)], known: &[Prepared]) -> Vec<Prepared> {
    let files: Vec<_> =
        skills.iter().map(|(folder, name, body)| (format!("{folder}/SKILL.md"), skill_md(name, body))).collect();
    let found = source(&files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>()).find_skills().unwrap();
    let stored = |it: &Prepared| Known {
        name: it.bundle.name().clone(),
        claimed: it.claimed.clone(),
        origin: it.origin.clone(),
        digest: it.bundle.manifest().digest(),
    };
    let prepared = found.candidates.iter().map(|candidate| prepare(candidate).unwrap()).collect();
    settle_names(prepared, &known.iter().map(stored).collect::<Vec<_>>()).into_iter().map(Result::unwrap).collect()
}

fn names(skills: &[Prepared]) -> Vec<&str> {
    skills.iter().map(|skill| skill.bundle.name().as_str()).collect()
}

#[test]
fn rivals_are_prefixed_with_the_nearest_folder_that_tells_them_apart() {
    for (folders, expected) in [
        (&["Legal Team/skills/start", "sales/skills/start"][..], &["legal-team-start", "sales-start"][..]),
        (&["a/x/start", "a/y/start", "b/x/start"], &["a-start", "y-start", "b-start"]),
        (&["one", "two"], &["one-start", "two-start"]),
        (&["start-new", "start-old"], &["start-new", "start-old"]),
        (&["old/start", "start"], &["old-start", "top-start"]),
    ] {
        let skills: Vec<_> = folders.iter().map(|folder| (*folder, "start", *folder)).collect();
        assert_eq!(names(&settle(&skills, &[])), expected);
    }
}

#[test]
fn a_prefix_never_takes_another_skills_name_or_passes_the_limit() {
    let settled = settle(&[("a/start", "start", "1"), ("b/start", "start", "2"), ("c", "a-start", "3")], &[]);
    assert_eq!(names(&settled), ["top-start", "b-start", "a-start"]);
    let long = "n".repeat(64);
    let settled = settle(&[("a/x", &long, "1"), ("b/x", &long, "2")], &[]);
    assert_ne!(names(&settled)[0], names(&settled)[1]);
}

#[test]
fn identical_copies_count_once() {
    let settled = settle(&[(".agents/start", "start", "same"), (".claude/start", "start", "same")], &[]);
    assert_eq!(
        (names(&settled), &settled[0].copies[..], settled[0].repairs.len()),
        (vec!["start"], &[".claude/start".to_owned()][..], 0)
    );
}

#[test]
fn a_new_rival_never_takes_over_the_name_of_one_that_left() {
    let first = settle(&[("a/skills/start", "start", "1"), ("b/skills/start", "start", "2")], &[]);
    let second = settle(&[("a/skills/start", "start", "1"), ("c/skills/start", "start", "3")], &first);
    assert_eq!(names(&second), ["a-start", "c-start"]);
    assert_eq!(names(&settle(&[("c/skills/start", "start", "3")], &first[1..])), ["start"]);
}

#[test]
fn batches_keep_rivals_together() {
    let filler = "x".repeat(7 << 20);
    let skills = [("a/start", "start"), ("m", "m"), ("n", "n"), ("o", "z-start"), ("z/start", "start")];
    let files: Vec<_> =
        skills.iter().map(|(folder, name)| (format!("{folder}/SKILL.md"), skill_md(name, &filler))).collect();
    let found = source(&files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>()).find_skills().unwrap();
    let split: Vec<Vec<_>> =
        batches(found.candidates).into_iter().map(|batch| batch.into_iter().map(|it| it.source).collect()).collect();
    assert_eq!(split, [vec!["m", "n"], vec!["a/start", "o", "z/start"]]);
}

use skillyard_format::merge::{conflicting_lines, is_unresolved, merge};

use crate::support::files;

const BASE: &str = "one\ntwo\nthree\nfour\nfive\n";

#[test]
fn edits_to_different_places_are_all_kept() {
    let base = files(&[("a", BASE), ("gone", "x"), ("run", "x")]);
    let mut yours = files(&[("a", &BASE.replace("one", "ONE")), ("run", "x"), ("yours", "y")]);
    yours.get_mut("run").unwrap().executable = true;
    let theirs = files(&[("a", &BASE.replace("five", "FIVE")), ("gone", "x"), ("run", "changed"), ("theirs", "t")]);
    let mut expected =
        files(&[("a", "ONE\ntwo\nthree\nfour\nFIVE\n"), ("run", "changed"), ("yours", "y"), ("theirs", "t")]);
    expected.get_mut("run").unwrap().executable = true;
    let merged = merge(&base, &yours, &theirs);
    assert_eq!((merged.files, merged.conflicts), (expected, vec![]));
}

#[test]
fn converted_line_ends_conflict_with_nothing() {
    let yours = BASE.replace("one", "ONE").replace('\n', "\r\n");
    let merged =
        merge(&files(&[("a", BASE)]), &files(&[("a", &yours)]), &files(&[("a", &BASE.replace("five", "FIVE"))]));
    assert_eq!((merged.files, merged.conflicts), (files(&[("a", &yours.replace("five", "FIVE"))]), vec![]));
}

#[test]
fn a_conflict_keeps_both_versions_until_it_is_resolved() {
    let base = files(&[("lines", BASE), ("removed", "old"), ("binary", "\0old")]);
    let yours = files(&[("lines", &BASE.replace("two", "mine")), ("binary", "\0mine"), ("added", "mine\n")]);
    let theirs = files(&[
        ("lines", &BASE.replace("two", "other")),
        ("removed", "other"),
        ("binary", "\0other"),
        ("added", "other\n"),
    ]);
    let merged = merge(&base, &yours, &theirs);
    assert_eq!(merged.conflicts.len(), 4);
    assert!(merged.conflicts.iter().all(|path| is_unresolved(&merged.files, path) && !is_unresolved(&yours, path)));
    assert_eq!(
        conflicting_lines(merged.files["lines"].text().unwrap()),
        [(2, "<<<<<<< yours\nmine\n=======\nother\n>>>>>>> theirs\n".into())]
    );
    assert_eq!((&merged.files["binary"], &merged.files["binary.theirs"]), (&yours["binary"], &theirs["binary"]));
    assert!(merged.files["removed"].text().unwrap().contains("other"));
}

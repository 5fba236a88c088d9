//! Any `SKILL.md` is refused, or becomes a valid one that needs no second repair and can be renamed and linted.
#![no_main]

use skillyard_format::{
    File, Files, SkillPath, lint,
    repair::{rename, repair},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let files = Files::from([(SkillPath::skill_md(), File::plain(bytes.to_vec()))]);
    let (_, Some(repaired)) = lint::check_as_written(&files, "folder") else { return };
    assert_eq!(repaired.repairs.is_empty(), *repaired.bundle.files() == files);
    assert!(repair(repaired.bundle.files().clone(), "other").unwrap().repairs.is_empty());

    let before = repaired.bundle.frontmatter().clone();
    let renamed = rename(repaired.bundle, &"other".parse().unwrap()).unwrap();
    assert_eq!((renamed.name().as_str(), renamed.frontmatter().description()), ("other", before.description()));
});

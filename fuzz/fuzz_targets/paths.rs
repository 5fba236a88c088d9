//! A path that is accepted stays inside its folder, and survives a URI.
#![no_main]

use std::path::{Component, Path};

use skillyard_format::{SkillId, SkillPath, SkillUri};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = SkillUri::parse(text);
    let Ok(path) = text.parse::<SkillPath>() else { return };
    let components: Vec<_> = Path::new(path.as_str()).components().collect();
    assert!(components.iter().all(|component| matches!(component, Component::Normal(_))));
    assert_eq!(components.len(), path.folders().count() + 1);
    assert!(!text.contains(['\\', ':', '\0']));

    let uri = "team/a".parse::<SkillId>().unwrap().uri(path.as_str());
    assert_eq!(SkillUri::parse(&uri).unwrap().path, text);
});

use skillyard_format::{Bundle, Manifest, SkillId, SkillPath, SkillUri};

use crate::support::{files, skill_md};

#[test]
fn a_path_that_could_harm_a_disk_is_refused() {
    let long = "a".repeat(256);
    for path in [
        "",
        "/etc/x",
        "../x",
        "a/../x",
        "a//b",
        "a/./b",
        "C:/x",
        "a\\b",
        "a:b",
        "what?",
        "a.",
        "a /b",
        "CON",
        "aux.md",
        "x/Com1.tar.gz",
        "lpt²",
        "a\nb",
        "gpj.\u{202e}exe",
        ".GIT/config",
        "git~1/x",
        &long,
    ] {
        assert!(path.parse::<SkillPath>().is_err(), "{path:?}");
    }
    for path in ["Größe & 100% #1.md", ".github/x.yml", "console.md", "com10", "a..b", "資料/説明.md", " a"] {
        assert!(path.parse::<SkillPath>().is_ok(), "{path:?}");
    }
}

#[test]
fn names_that_are_one_name_on_some_disk_are_refused() {
    for (a, b) in [
        ("a.md", "A.md"),
        ("Docs/a", "docs/b"),
        ("é", "e\u{301}"),
        ("Ä", "ä"),
        ("a", "a/b"),
        ("x/σ", "x/ς"),
        ("skill.md", "b"),
    ] {
        let problem = Bundle::new(files(&[("SKILL.md", &skill_md("a", "")), (a, ""), (b, "")])).unwrap_err();
        assert_eq!(problem.rule, "path", "{a} {b}");
    }
}

#[test]
fn a_uri_gives_back_its_path() {
    let id: SkillId = "team/a".parse().unwrap();
    let uri = id.uri("x/Größe 100% #1.md");
    assert_eq!(uri, "skill://team/a/x/Gr%C3%B6%C3%9Fe%20100%25%20%231.md");
    assert_eq!(
        SkillUri::parse(&uri),
        Some(SkillUri { collection: "team", name: "a", path: "x/Größe 100% #1.md".into() })
    );
}

#[test]
fn the_revision_digest_is_as_documented() {
    let mut files = files(&[("SKILL.md", "a"), ("run.sh", "b")]);
    files.get_mut("run.sh").unwrap().executable = true;
    let lines = "644 sha256:ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb SKILL.md\n\
                 755 sha256:3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d run.sh\n";
    assert_eq!(Manifest::of(&files).unwrap().digest(), skillyard_format::Digest::of(lines));
}

use serde_json::{Value, json};

use crate::support::{Home, repository, skill_md};

fn rules(findings: &Value) -> Vec<&str> {
    findings.as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}

#[test]
fn a_new_skill_is_valid_and_never_replaces_a_folder() {
    let home = Home::new();
    home.ok("new book-room");
    assert_eq!(
        serde_json::from_str::<Value>(&home.read("book-room/evals/evals.json")).unwrap()["skill_name"],
        "book-room"
    );
    assert_eq!(
        rules(&home.ok("lint book-room --json").json()["findings"])
            .iter()
            .filter(|rule| rule.starts_with("readiness-"))
            .count(),
        8
    );
    home.write("book-room/SKILL.md", "Mine");
    assert_eq!((home.run("new book-room").code, home.read("book-room/SKILL.md")), (1, "Mine".into()));
}

#[test]
fn the_examples_leave_lint_nothing_to_say() {
    let home = Home::new();
    std::os::unix::fs::symlink(repository().join("examples/skills"), home.path("examples")).unwrap();
    assert_eq!(home.ok("lint examples --lean --json").json()["findings"], json!([]));
}

#[test]
fn fix_makes_the_repair_that_an_import_makes() {
    let home = Home::new();
    let _server = home.start("serve");
    let written = "---\r\nname: a\r\ndescription: Use when: asked\r\n---\r\nBody\r\n";
    home.write("in/a/skill.md", written);
    home.ok("import in -c team");
    assert_eq!(home.ok("show team/a --original").out, written);
    assert_eq!(home.run("lint in").code, 1);
    home.ok("lint in --fix");
    assert_eq!(home.tree("in").into_keys().collect::<Vec<_>>(), ["a/SKILL.md"]);
    assert_eq!(home.read("in/a/SKILL.md"), home.ok("show team/a --file SKILL.md").out);
    assert_eq!(home.ok("import in -c team --json").json()["skills"][0]["repairs"], json!([]));
}

#[test]
fn a_secret_fails_lint_and_is_shown_at_import_and_publish_but_refuses_nothing() {
    let home = Home::new();
    let _server = home.start("serve");
    let token = home.ok("token create").out;
    home.write("a/SKILL.md", skill_md("a", "See [gone](gone.md) and run.sh.\u{202e}"));
    home.write("a/run.sh", format!("#!/bin/sh\nTOKEN={token}"));
    let offline = home.run("lint a --json");
    assert_eq!((offline.code, &rules(&offline.json()["findings"])[..2]), (1, &["hidden-unicode", "secret"][..]));
    for words in ["import a -c team --dry-run", "import a -c team", "publish team"] {
        let printed = home.ok(words).out;
        assert!(
            printed.contains("run.sh:2: this looks like a secret")
                && printed.contains("U+202E")
                && !printed.contains(token.trim()),
            "{printed}"
        );
    }
    assert_eq!(
        home.ok("show team/a --json").json()["findings"],
        offline.json()["findings"],
        "the server shows the same findings"
    );
}

#[test]
fn competing_descriptions_are_shown_offline_and_for_a_profile() {
    let home = Home::new();
    let _server = home.start("serve");
    for (collection, name) in [("sales", "qualify"), ("growth", "score")] {
        home.write(
            &format!("in/{name}/SKILL.md"),
            format!("---\nname: {name}\ndescription: Qualifies an inbound sales lead.\n---\n"),
        );
        home.ok(&format!("import in/{name} -c {collection}"));
        home.ok(&format!("publish {collection}"));
    }
    assert!(rules(&home.ok("lint in --json").json()["findings"]).contains(&"competing-descriptions"));
    home.ok("profile create both -c sales growth");
    home.ok("profile create one -c sales");
    assert!(
        home.ok("profile show both")
            .out
            .contains("growth/score/SKILL.md:1: the description is 100% like that of sales/qualify")
    );
    assert_eq!(home.ok("profile show one --json").json()["findings"], json!([]));
}

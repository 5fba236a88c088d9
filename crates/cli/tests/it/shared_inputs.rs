//! Inputs that are kept beside the repository, in `../shared`, because they are not ours to distribute.

use std::{collections::BTreeSet, io::Write};

use serde_json::{Value, json};

use crate::support::{Home, mcp, repository, run};

/// A home in which `shared` is that folder.
fn home_with_shared(test: &str) -> Option<Home> {
    let (home, shared) = (Home::new(), repository().join("../shared"));
    if !shared.join("cases/make.py").exists() {
        // Written directly, because the harness hides what a passing test prints.
        let _ = writeln!(std::io::stderr(), "skipped: {test}, as ../shared is absent");
        return None;
    }
    std::os::unix::fs::symlink(shared, home.path("shared")).unwrap();
    Some(home)
}

#[test]
fn every_case_gives_its_stated_result() {
    let Some(home) = home_with_shared("the import cases") else { return };
    let made = run(&mut home.program("python3", "-B shared/cases/make.py cases"));
    assert_eq!(made.code, 0, "{}", made.err);
    let server = home.start("serve");
    let cases: serde_json::Map<String, Value> = serde_json::from_str(&home.read("cases/expected.json")).unwrap();
    assert!(cases.len() >= 40);
    for (n, (case, expected)) in cases.iter().enumerate() {
        let import = home.run(&format!("import cases/{case} --collection c{n} --json"));
        let report = import.json()["skills"].as_array().unwrap().clone();
        let errors: Vec<_> = report.iter().filter_map(|skill| skill["error"].as_str()).map(str::to_lowercase).collect();
        match expected["refused"].as_str() {
            Some(cause) => {
                assert!(import.code == 1 && errors.len() == 1 && errors[0].contains(cause), "{case}: {errors:?}")
            }
            None => assert_eq!((import.code, errors), (0, vec![]), "{case}"),
        }
        for words in [
            format!("publish c{n}"),
            format!("profile create p{n} --collection c{n} --public"),
            format!("export c{n} --out out{n}"),
        ] {
            home.ok(&words);
        }
        let url = format!("{}/mcp/p{n}", server.fact("url"));
        let entries = mcp(&url, None, "skills/list", json!({}))["result"]["skills"].as_array().unwrap().clone();
        let expected = expected["skills"].as_object().unwrap();
        let names: BTreeSet<_> = entries.iter().map(|entry| entry["frontmatter"]["name"].as_str().unwrap()).collect();
        assert_eq!(names, expected.keys().map(String::as_str).collect(), "{case}");
        for (name, wanted) in expected {
            let entry = entries.iter().find(|entry| entry["frontmatter"]["name"] == *name).unwrap();
            let text =
                mcp(&url, None, "resources/read", json!({"uri": entry["uri"]}))["result"]["contents"][0]["text"].take();
            let files = home.tree(&format!("out{n}/{name}"));
            for (key, value) in wanted.as_object().unwrap() {
                let holds = match key.as_str() {
                    "bytes" => text == *value,
                    "keeps" => text.as_str().unwrap().contains(value.as_str().unwrap()),
                    "repaired" => report.iter().any(|skill| skill["name"] == *name && skill["repairs"] != json!([])),
                    "frontmatter" => {
                        value.as_object().unwrap().iter().all(|(field, value)| entry["frontmatter"][field] == *value)
                    }
                    "files" => json!(files.keys().collect::<Vec<_>>()) == *value,
                    "executable" => {
                        json!(files.iter().filter(|(_, file)| file.1).map(|(path, _)| path).collect::<Vec<_>>())
                            == *value
                    }
                    unknown => panic!("{case} expects {unknown}"),
                };
                assert!(holds, "{case}: {key} should be {value}, in {entry} {text}");
            }
        }
        assert!(
            !home
                .run(&format!("import cases/{case} --collection c{n} --json"))
                .statuses()
                .iter()
                .any(|status| status == "created" || status == "updated"),
            "{case}"
        );
    }
}

#[test]
fn the_corpus_survives_a_round_trip_and_raises_no_false_alarm() {
    let Some(home) = home_with_shared("the corpus") else { return };
    let _server = home.start("serve");
    let first = home.run("import shared/corpus/skills.zip -c team --json");
    let count = |statuses: Vec<String>, status: &str| statuses.iter().filter(|it| *it == status).count();
    assert_eq!((count(first.statuses(), "created"), count(first.statuses(), "refused")), (196, 4));
    assert_eq!(count(home.run("import shared/corpus/skills.zip -c team --json").statuses(), "unchanged"), 196);
    home.ok("export team --out out");
    let again = home.ok("import out -c team --json");
    assert_eq!(count(again.statuses(), "unchanged"), 196);
    assert!(again.json()["skills"].as_array().unwrap().iter().all(|skill| skill["repairs"] == json!([])));
    home.ok("lint out");
}

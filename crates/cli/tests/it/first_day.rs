use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Home, load, mcp, repository, run, skill_md};

#[test]
fn from_the_first_start_to_an_edit_that_a_client_sees() {
    let home = Home::new();
    std::os::unix::fs::symlink(repository().join("examples/skills"), home.path("examples")).unwrap();
    let mut server = home.start("serve --seed examples");
    let token_file = server.fact("admin_token_file").to_owned();
    assert_eq!(std::fs::metadata(&token_file).unwrap().permissions().mode() & 0o777, 0o600);
    let admin = home.read(&token_file);
    let seeded = mcp(server.fact("mcp_url"), Some(admin.trim()), "skills/list", json!({}));
    assert_eq!(seeded["result"]["skills"].as_array().unwrap().len(), 3);

    home.write("mine/refund/SKILL.md", skill_md("refund", "Up to 50."));
    assert_eq!(home.ok("import mine --collection support --json").statuses(), ["created"]);
    assert!(home.ok("publish support").err.contains("No profile carries support"));
    let url =
        home.ok("profile create helpdesk --collection support team --json").json()["url"].as_str().unwrap().to_owned();
    home.ok("user add dana");
    home.ok("profile allow helpdesk dana");
    let token = home.ok("token create --user dana").out;
    let token = Some(token.trim_end_matches('\n'));
    assert!(load(&url, token, "support/refund").contains("Up to 50."));

    home.edit("mine/refund/SKILL.md", "50", "80");
    assert_eq!(home.ok("import mine --collection support --json").statuses(), ["updated"]);
    assert_eq!(home.ok("list support --json").statuses(), ["edited"]);
    assert!(load(&url, token, "support/refund").contains("Up to 50."));
    assert_eq!(home.ok("publish support/refund --json").statuses(), ["published"]);
    assert!(load(&url, token, "support/refund").contains("Up to 80."));
    assert_eq!(home.ok("show support/refund --revision 1 --file SKILL.md").out, skill_md("refund", "Up to 50."));

    home.ok("archive team/qualify-lead");
    assert_eq!(server.child.terminate(), Some(0));
    let server = home.start("serve --seed examples");
    assert_eq!(home.read(&token_file), admin);
    assert_eq!(home.ok("show support/refund --json").json()["loads"], 3, "counts are saved when the server stops");
    assert_eq!(home.ok("list team --json").statuses(), ["live", "live"], "a second seeding changes nothing");
    home.ok("user disable dana");
    assert!(load(&format!("{}/mcp/helpdesk", server.fact("url")), token, "support/refund").contains("unauthenticated"));
}

#[test]
fn exit_statuses_tell_refusal_from_wrong_usage() {
    let home = Home::new();
    let _server = home.start("serve");
    home.write("in/good/SKILL.md", skill_md("good", ""));
    home.write("in/bad/SKILL.md", b"---\nname: bad\ndescription: Pr\xfcft\n---\n");
    let import = home.run("import in --collection team --json");
    assert_eq!((import.code, import.statuses()), (1, vec!["refused".to_owned(), "created".into()]));
    home.ok("user add writer");
    home.ok("grant writer author team");
    let refused =
        run(home.command("publish team --json").env("SKILLYARD_TOKEN", home.ok("token create --user writer").out));
    assert!(
        refused.code == 1 && refused.json()["error"].as_str().unwrap().contains("skillyard grant writer publish team")
    );
    for (words, code) in [
        ("publish team", 0),
        ("publish team", 0),
        ("publish nothing", 1),
        ("import nowhere -c team", 1),
        ("publish Team", 2),
        ("grant writer own team", 2),
        ("import in", 2),
    ] {
        assert_eq!(home.run(words).code, code, "{words}");
    }
    assert!(home.run("serve --listen 127.0.0.1:0").err.contains("another server is using the data folder"));
}

#[test]
fn the_admins_token_goes_only_to_the_server_that_wrote_it() {
    let home = Home::new();
    let mut server = home.start("serve");
    let stranger = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", stranger.local_addr().unwrap());
    assert!(run(home.command("list").env("SKILLYARD_URL", &url)).err.contains("Set SKILLYARD_TOKEN"));
    assert_eq!(run(home.command("list").env("http_proxy", &url)).code, 0);

    // A server that was killed leaves its address behind, and anything may listen there next.
    server.child.0.kill().unwrap();
    server.child.0.wait().unwrap();
    home.write(&format!("{}/server.url", server.fact("data")), &url);
    assert!(home.run("list").err.contains("no server is running"));
    stranger.set_nonblocking(true).unwrap();
    assert!(stranger.accept().is_err());
}

#[test]
fn export_gives_back_the_same_files_and_never_overwrites_edits() {
    let home = Home::new();
    let _server = home.start("serve");
    home.write("in/a/SKILL.md", skill_md("a", "One\r\nTwo"));
    for (path, bytes) in [
        ("scripts/run.sh", &b"#!/bin/sh\n"[..]),
        ("assets/Größe #1.png", b"\x89\0\xff"),
        ("evals/evals.json", b"{}"),
        ("empty", b""),
    ] {
        home.write(&format!("in/a/{path}"), bytes);
    }
    for words in [
        "import in -c team",
        "export team --out out",
        "export team/a --out out",
        "export team --out one.zip",
        "import one.zip -c copy",
        "export copy --out two.zip",
    ] {
        home.ok(words);
    }
    assert_eq!(home.tree("out"), home.tree("in"));
    assert_eq!(std::fs::read(home.path("one.zip")).unwrap(), std::fs::read(home.path("two.zip")).unwrap());

    home.write("out/a/notes/mine.md", "Mine");
    assert_eq!((home.run("export team --out out").code, home.read("out/a/notes/mine.md")), (1, "Mine".into()));
    home.ok("export team --out out --force");
    assert_eq!(home.tree("out"), home.tree("in"));
}

#[test]
fn a_skills_text_never_acts_on_the_terminal() {
    let home = Home::new();
    let _server = home.start("serve");
    home.write(
        "in/\x1b[2J/SKILL.md",
        "---\nname: a\ndescription: \"\\e]0;x\\a \\u009b2J \\u202e\"\n---\n\x1b[31m\u{9b}\n",
    );
    home.write("in/b/SKILL.md", skill_md("b", ""));
    home.write("in/b/\x1b[1m\nforged", "");
    for words in [
        "import in -c team",
        "import in -c team --json",
        "list",
        "list --json",
        "show team/a",
        "show team/a --json",
        "lint in",
        "publish team",
    ] {
        let ran = home.run(words);
        let printed = ran.out + &ran.err;
        assert!(
            printed.len() > 20
                && !printed.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}'])
                && !printed.contains("\nforged"),
            "{words}: {printed:?}"
        );
    }
}

#[test]
fn a_renamed_skill_is_recognised_when_it_is_imported_on_its_own() {
    let home = Home::new();
    let _server = home.start("serve");
    for team in ["hr", "sales"] {
        home.write(&format!("all/{team}/start/SKILL.md"), skill_md("start", team));
    }
    home.ok("import all -c team");
    home.edit("all/sales/start/SKILL.md", "sales", "edited");
    for source in ["all/sales/start", "all/sales", "all/sales/start/SKILL.md"] {
        assert_eq!(home.ok(&format!("import {source} -c team --json")).json()["skills"][0]["name"], "sales-start");
    }
    home.ok("import all/hr -c other");
    assert!(home.ok("import all/sales -c other").out.contains("replaces the skill that came from"));
}

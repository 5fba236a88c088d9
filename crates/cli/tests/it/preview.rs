use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Home, Running, load, skill_md};

/// The limit only turns a test that would hang into one that fails.
fn eventually(holds: impl Fn() -> bool) {
    assert!((0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        holds()
    }));
}

#[test]
fn a_preview_follows_edits_and_keeps_the_last_good_version() {
    let home = Home::new();
    home.write("work/a/SKILL.md", skill_md("a", "first"));
    let mut server = home.start("preview work");
    let mut said = BufReader::new(server.child.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let shows = |skill: &str, text: &str| load(server.fact("mcp_url"), None, skill).contains(text);
    assert!(shows("preview/a", "first"));
    home.edit("work/a/SKILL.md", "first", "again");
    eventually(|| shows("preview/a", "again"));

    for half_written in
        [&b"---\nname: a\ndescription: Use wh"[..], b"", b"---\nname: a\ndescription: Text.\n---\nGr\xc3"]
    {
        home.write("work/a/SKILL.md", half_written);
        assert!(said.any(|line| line.contains("The last good version stays")));
        assert!(shows("preview/a", "again"));
    }

    home.write("work/a/SKILL.md", skill_md("renamed", "third"));
    eventually(|| shows("preview/renamed", "third") && shows("preview/a", "No skill"));
    home.write("work/b/SKILL.md", skill_md("a", "back"));
    std::fs::remove_dir_all(home.path("work/a")).unwrap();
    eventually(|| shows("preview/a", "back") && shows("preview/renamed", "No skill"));
}

#[test]
fn a_preview_speaks_on_stdio_and_leaves_nothing_behind() {
    let home = Home::new();
    home.write("a/SKILL.md", skill_md("a", "first"));
    std::fs::create_dir(home.path("tmp")).unwrap();
    let mut command = home.command("preview a --stdio");
    let mut child = Running(
        command
            .env("TMPDIR", home.path("tmp"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let (mut input, output) = (child.0.stdin.take().unwrap(), BufReader::new(child.0.stdout.take().unwrap()));
    let mut messages = output.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}});
    let read =
        json!({"jsonrpc": "2.0", "id": 2, "method": "resources/read", "params": {"uri": "skill://preview/a/SKILL.md"}});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})).unwrap();
    assert_eq!(messages.next().unwrap()["result"]["serverInfo"]["name"], "skillyard");
    writeln!(input, "{}\n{read}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
    assert_eq!(messages.next().unwrap()["result"]["contents"][0]["text"], skill_md("a", "first"));

    home.edit("a/SKILL.md", "first", "second");
    assert_eq!(messages.next().unwrap()["method"], "notifications/resources/list_changed");
    writeln!(input, "{read}").unwrap();
    assert_eq!(messages.next().unwrap()["result"]["contents"][0]["text"], skill_md("a", "second"));
    drop(input);
    assert!(child.0.wait().unwrap().success() && home.tree("tmp").is_empty());
}

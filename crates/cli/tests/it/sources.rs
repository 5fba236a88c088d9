use serde_json::json;

use crate::{
    scripted_server::ScriptedServer,
    support::{Home, Server, load, mcp, run, skill_md},
};

const UPDATE: &str = "source update vendor --json";

fn git(home: &Home, words: &str) -> String {
    let ran =
        run(&mut home
            .program("git", &format!("-C repos/one -c user.name=Example -c user.email=test@example.com {words}")));
    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.out.trim().to_owned()
}

fn commit(home: &Home) -> String {
    git(home, "add -A");
    git(home, "commit -m Change");
    git(home, "rev-parse HEAD")
}

fn registry() -> (Home, Server) {
    let home = Home::new();
    home.write("repos/one/skills/a/SKILL.md", skill_md("a", "Refund up to 50."));
    home.write("repos/one/skills/a/run.sh", "echo");
    home.write("repos/one/other/b/SKILL.md", skill_md("b", "One."));
    git(&home, "init -b main");
    commit(&home);
    let server = home.start(&format!("serve --allow-private 127.0.0.1,{}", home.path("repos").display()));
    (home, server)
}

#[test]
fn a_repositorys_change_is_a_draft_with_its_commit_until_someone_publishes_it() {
    let (home, server) = registry();
    home.ok("source set vendor repos/one --folder skills");
    assert_eq!(home.ok(UPDATE).statuses(), ["created"]);
    home.ok("profile create p --collection vendor --public");
    let url = format!("{}/mcp/p", server.fact("url"));
    assert!(load(&url, None, "vendor/a").contains("No skill"));
    home.ok("publish vendor");

    home.write("repos/one/README.md", "No skill.");
    for _ in 0..2 {
        let report = home.ok(UPDATE).json();
        assert_eq!((&report["skills"], &report["files_read"]), (&json!([]), &json!(0)));
        home.edit("repos/one/other/b/SKILL.md", "One", "One more");
        commit(&home);
    }
    home.edit("repos/one/skills/a/SKILL.md", "50", "5000");
    let id = commit(&home);
    assert_eq!(home.ok(UPDATE).statuses(), ["updated"]);
    assert!(load(&url, None, "vendor/a").contains("up to 50."));
    let revision = home.ok("history vendor/a --json").json()["revisions"][1].take();
    assert_eq!((&revision["route"], &revision["provenance"]["commit"]), (&json!("source"), &json!(id)));
    let review = home.ok("review show vendor/a --json").json();
    assert!(review["skill"]["in_review"] == true && review.to_string().contains("threshold"), "{review}");

    home.ok("collection set vendor --reviews 1");
    assert_eq!(home.run("publish vendor").code, 1);
    home.ok("review approve vendor/a");
    home.ok("publish vendor");
    let text = load(&url, None, "vendor/a");
    assert!(text.contains("5000") && text.contains(&format!("repos/one at commit {}", &id[..12])), "{text}");
    let entry = mcp(&url, None, "skills/get", json!({"uri": "skill://vendor/a/SKILL.md"}));
    assert_eq!(entry["result"]["skill"]["_meta"]["skillyard/source"], revision["provenance"]);
    home.ok("sync p --to out");
    assert!(home.tree("out/a")["run.sh"].1);

    git(&home, "mv skills/a skills/gone.txt");
    git(&home, "mv skills/gone.txt/SKILL.md skills/gone.txt/notes");
    commit(&home);
    assert_eq!(home.ok(UPDATE).statuses(), ["deleted"]);
    std::fs::remove_dir_all(home.path("repos/one/.git")).unwrap();
    assert_eq!(home.run(UPDATE).code, 1);
    let shown = home.ok("source show vendor").out;
    assert!(
        shown.contains("failed") && shown.contains("gone upstream") && load(&url, None, "vendor/a").contains("5000"),
        "{shown}"
    );
    home.ok("audit verify");
}

#[test]
fn a_ref_is_followed_and_no_other() {
    let (home, _server) = registry();
    git(&home, "tag -a v1 -m One");
    home.edit("repos/one/skills/a/SKILL.md", "50", "60");
    commit(&home);
    home.ok(&format!("source set vendor file://{}#v1:skills/a", home.path("repos/one").display()));
    home.ok(UPDATE);
    assert!(home.ok(UPDATE).statuses().is_empty() && home.ok("show vendor/a -f SKILL.md").out.contains("50"));
    git(&home, "tag -f -a v1 -m Two");
    assert_eq!(home.ok(UPDATE).statuses(), ["updated"]);
    for (words, cause) in [("--ref v9", "no branch, tag or commit"), ("--folder none", "no folder")] {
        assert!(home.run(&format!("source set vendor repos/one {words}")).err.contains(cause));
    }
}

#[test]
fn only_what_the_operator_lists_is_reached() {
    let ((home, _server), upstream) = (registry(), ScriptedServer::start());
    git(&home, "clone . ../../secret");
    std::os::unix::fs::symlink(home.path("secret"), home.path("repos/link")).unwrap();
    home.write("repos/tree/.git", format!("gitdir: {}\n", home.path("secret/.git").display()));
    assert!(home.run("source set vendor repos/tree").err.contains("--allow-private"));
    let by_name = upstream.url.replace("127.0.0.1", "localhost");
    let [secret, missing] = ["secret", "missing"].map(|path| home.path(path).display().to_string());
    home.ok("profile create p");
    let places = [&*secret, &missing, "repos/link", "repos/../secret", &by_name, &format!("{by_name}.git")];
    for words in
        places.map(|it| format!("source set vendor {it}")).into_iter().chain([format!("connector add p up {by_name}")])
    {
        let ran = home.run(&words);
        assert!(ran.code == 1 && ran.err.contains("--allow-private"), "{words}: {}", ran.err);
    }
    for url in ["ssh://127.0.0.1:9/a", "git://127.0.0.1:9/a", "ext::true"] {
        assert!(home.run(&format!("source set vendor {url}")).err.contains("http or https"));
    }
    assert!(upstream.script().requests.is_empty());
}

#[test]
fn a_skills_server_that_lies_about_a_digest_changes_nothing_and_its_credential_is_never_shown() {
    let ((home, server), upstream) = (registry(), ScriptedServer::start());
    let offer = |name: &str, listed, served| {
        upstream.script().skills.insert(name.into(), [listed, served].map(|it| skill_md(name, it)))
    };
    offer("a", "One.", "One.");
    offer("b", "One.", "One.");
    let words = format!("source set vendor {}?key=SECRET-QUERY --credential-env TOKEN --json", upstream.url);
    assert_eq!(run(home.command(&words).env("TOKEN", "SECRET-TOKEN")).json()["kind"], "mcp");
    assert_eq!(home.ok(UPDATE).statuses(), ["created", "created"]);
    assert!(home.ok(UPDATE).statuses().is_empty() && upstream.count("resources/read") == 2);

    offer("a", "Two.", "Two.");
    offer("b", "Two.", "Bad.");
    let (before, ran) = (home.ok("list vendor --json").out, home.run(UPDATE));
    assert!(ran.code == 1 && ran.err.contains("b/SKILL.md") && ran.err.contains("its digest differs"), "{}", ran.err);
    upstream.script().is_down = true;
    let mut shown = home.run(UPDATE).err;
    assert_eq!(home.ok("list vendor --json").out, before);
    assert!(upstream.script().requests.iter().all(|(headers, _)| headers["authorization"] == "Bearer SECRET-TOKEN"));

    shown.extend(["source list --json", "audit log --json", "history vendor/a --json"].map(|words| home.ok(words).out));
    shown.extend(home.tree(server.fact("data")).values().map(|(bytes, _)| String::from_utf8_lossy(bytes)));
    assert!(!shown.contains("SECRET-"));
}

#[test]
fn a_repository_is_kept_between_updates_until_a_file_is_redacted() {
    let (home, server) = registry();
    let kept = || std::fs::read_dir(format!("{}/scratch", server.fact("data"))).unwrap().map(|it| it.unwrap().path());
    home.ok("source set vendor repos/one --folder skills");
    home.ok(UPDATE);
    let before = Vec::from_iter(kept());
    home.edit("repos/one/skills/a/SKILL.md", "50", "60");
    git(&home, "commit -a --amend -m Rewritten");
    assert_eq!(home.ok(UPDATE).statuses(), ["updated"]);
    assert_eq!((before.len(), Vec::from_iter(kept())), (1, before));
    home.ok("redact vendor/a SKILL.md --revision 1 --reason Leaked");
    assert_eq!(kept().count(), 0);
}

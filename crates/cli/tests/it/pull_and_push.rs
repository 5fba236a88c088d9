use crate::support::{Home, Server, skill_md};

/// Two colleagues, `ana` and `bo`, who have pulled the same skill.
fn colleagues() -> (Home, Server) {
    let home = Home::new();
    let server = home.start("serve");
    home.write("in/a/SKILL.md", skill_md("a", "one\n\ntwo\n\nthree"));
    home.write("in/a/old.md", "Old");
    for words in ["import in -c team", "pull team ana", "pull team/a bo"] {
        home.ok(words);
    }
    (home, server)
}

#[test]
fn a_push_on_a_stale_base_merges_and_brings_the_folder_along() {
    let (home, _server) = colleagues();
    assert_eq!(home.ok("push ana --json").statuses(), ["unchanged"]);
    home.edit("ana/a/SKILL.md", "one", "ONE");
    home.write("ana/a/run.sh", "echo");
    assert_eq!(home.ok("push ana -m Louder --json").statuses(), ["updated"]);

    home.edit("bo/a/SKILL.md", "three", "THREE");
    std::fs::remove_file(home.path("bo/a/old.md")).unwrap();
    home.write("bo/a/.env", "KEY=1");
    assert_eq!(home.ok("push bo/a --dry-run --json").statuses(), ["merged"]);
    assert!(!home.path("bo/a/run.sh").exists());
    assert_eq!(home.ok("push bo/a --json").statuses(), ["merged"]);
    assert_eq!(home.read("bo/a/SKILL.md"), skill_md("a", "ONE\n\ntwo\n\nTHREE"));

    let pull_here = crate::support::run(home.command("pull --json").current_dir(home.path("ana/a")));
    assert_eq!(pull_here.statuses(), ["updated"]);
    std::fs::remove_file(home.path("bo/a/.env")).unwrap();
    assert_eq!(home.tree("ana"), home.tree("bo"));
    let shown = home.ok("show team/a --revision 2 --json").json();
    assert_eq!(
        [&shown["status"], &shown["revision"]["route"], &shown["revision"]["message"]],
        ["draft", "cli", "Louder"]
    );
}

#[test]
fn a_conflict_is_shown_and_must_be_resolved_before_anything_is_saved() {
    let (home, _server) = colleagues();
    home.edit("ana/a/SKILL.md", "two", "Ana's");
    home.ok("push ana");
    home.edit("bo/a/SKILL.md", "two", "Bo's");
    let refused = home.run("push bo");
    assert!(refused.code == 1 && refused.out.contains("Ana's") && refused.out.contains("Bo's"), "{}", refused.out);
    assert_eq!(home.read("bo/a/SKILL.md"), skill_md("a", "one\n\nBo's\n\nthree"));

    assert_eq!(home.run("pull team bo --json").statuses(), ["conflict"]);
    assert!(home.run("push bo").out.contains("still holds a conflict"));
    assert!(home.ok("show team/a --file SKILL.md").out.contains("Ana's"));
    home.edit("bo/a/SKILL.md", "<<<<<<< yours\nBo's\n=======\nAna's\n>>>>>>> theirs", "Both");
    assert_eq!(home.ok("push bo --json").statuses(), ["updated"]);
}

#[test]
fn a_folder_that_was_never_pulled_overwrites_nothing_and_is_not_overwritten() {
    let (home, _server) = colleagues();
    home.write("other/a/SKILL.md", skill_md("a", "Unrelated"));
    assert!(home.run("push other").out.contains("--collection"));
    assert_eq!(home.run("push other -c team --json").statuses(), ["conflict"]);
    assert_eq!(home.run("pull team other --json").statuses(), ["refused"]);
    assert_eq!(home.read("other/a/SKILL.md"), skill_md("a", "Unrelated"));

    home.write("ana/b/SKILL.md", "---\nname: b\ndescription: Use when: asked\n---\n");
    assert_eq!(home.ok("push ana --json").statuses(), ["unchanged", "created"]);
    assert_eq!(
        home.read("ana/b/SKILL.md"),
        home.ok("show team/b --file SKILL.md").out,
        "the repair reaches the folder"
    );
}

#[test]
fn nothing_that_happens_to_a_pulled_folder_makes_a_push_lose_work() {
    let (home, _server) = colleagues();
    home.write("ana/a/old.md", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 3\n");
    assert!(home.run("push ana").out.contains("pushing would remove it"));
    assert!(home.run("export team --out ana --force").out.contains("was pulled"));

    home.write("ana/a/old.md", "Old");
    home.write("ana/a/Notes.md", "Ana's");
    home.write("ana/a/cafe\u{301}.md", "One");
    home.ok("push ana");
    home.write("bo/a/notes.md", "Bo's");
    assert_eq!(home.run("pull team bo --json").statuses(), ["refused"]);
    std::fs::remove_file(home.path("bo/a/notes.md")).unwrap();
    home.ok("pull team bo");
    home.edit("bo/a/café.md", "One", "Two");
    home.ok("push bo");
    home.ok("pull team ana");
    assert_eq!((home.read("ana/a/cafe\u{301}.md"), home.tree("ana").len()), ("Two".into(), home.tree("bo").len()));
}

#[test]
fn a_push_from_above_takes_neither_a_private_skill_nor_what_sync_keeps() {
    let home = Home::new();
    let _server = home.start("serve");
    home.write("in/a/SKILL.md", skill_md("a", "one"));
    home.write("me/private/diary/SKILL.md", skill_md("diary", "Mine"));
    for words in
        ["import in -c team", "publish team", "profile create p -c team", "sync p --to me/synced", "pull team me/work"]
    {
        home.ok(words);
    }
    home.edit("me/work/a/SKILL.md", "one", "a draft");
    let before = home.tree("me/synced");
    assert_eq!(home.run("push me --json").statuses(), ["refused", "updated"]);
    assert_eq!(home.run("pull team me/synced --json").statuses(), ["refused"]);
    assert_eq!((home.tree("me/synced"), home.run("show team/diary").code), (before, 1));
}

#[test]
fn a_skill_that_is_gone_stops_no_other_pull() {
    let (home, _server) = colleagues();
    home.write("ana/b/SKILL.md", skill_md("b", "one"));
    home.edit("bo/a/SKILL.md", "one", "ONE");
    for words in ["push ana", "push bo", "move team/b team/c"] {
        home.ok(words);
    }
    assert_eq!(
        crate::support::run(home.command("pull --json").current_dir(home.path("ana"))).statuses(),
        ["updated", "refused"]
    );
}

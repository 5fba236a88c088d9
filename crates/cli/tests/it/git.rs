use skillyard_fetch::GitLocation;

use crate::support::{Home, run, skill_md};

#[test]
fn a_repository_is_read_from_its_blobs_at_any_ref_and_folder() {
    let home = Home::new();
    let _server = home.start("serve");
    home.write(".gitconfig", "[user]\nname = Example\nemail = test@example.com\n[init]\ndefaultBranch = main\n");
    let git = |words: &str| {
        let ran = run(&mut home.program("git", &format!("-C repo {words}")));
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.out.trim().to_owned()
    };
    home.write("repo/skills/a/SKILL.md", skill_md("a", "first"));
    home.write("repo/skills/a/run.sh", "echo\n");
    home.write("repo/skills/a/big.png", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n");
    home.write("repo/.gitattributes", "* text eol=crlf\n");
    home.write("repo/other/b/SKILL.md", skill_md("b", ""));
    std::os::unix::fs::symlink("run.sh", home.path("repo/skills/a/again.sh")).unwrap();
    for words in ["init", "add -A", "commit -m first", "tag -a v1 -m one", "branch release/1"] {
        git(words);
    }
    let first = git("rev-parse --short HEAD");
    home.edit("repo/skills/a/SKILL.md", "first", "second");
    git("commit -am second");
    home.edit("repo/skills/a/SKILL.md", "second", "not committed");

    let url = format!("file://{}", home.path("repo").display());
    let whole = home.ok(&format!("import {url} -c all --json"));
    assert_eq!(whole.statuses().len(), 2);
    assert!(whole.out.contains("big.png: left out: a Git LFS pointer"));
    home.ok("export all/a --out out");
    let expected = [
        ("SKILL.md", skill_md("a", "second"), false),
        ("again.sh", "echo\n".into(), true),
        ("run.sh", "echo\n".into(), true),
    ];
    assert_eq!(
        home.tree("out/a"),
        expected.map(|(path, text, executable)| (path.to_owned(), (text.into_bytes(), executable))).into()
    );

    for (n, source) in [
        format!("{url}#v1:skills"),
        format!("{url} --ref release/1 --path skills/a/"),
        format!("repo --ref {first} --path skills"),
    ]
    .iter()
    .enumerate()
    {
        assert_eq!(home.ok(&format!("import {source} -c c{n} --json")).statuses(), ["created"]);
        assert_eq!(home.ok(&format!("show c{n}/a --file SKILL.md")).out, skill_md("a", "first"));
    }
    for (source, cause) in [
        (format!("{url}#v9"), "no branch, tag or commit"),
        (format!("{url}#:nothing"), "no folder"),
        (format!("{url}-gone"), "cannot fetch"),
    ] {
        let ran = home.run(&format!("import {source} -c team"));
        assert!(ran.code == 1 && ran.err.contains(cause), "{}", ran.err);
    }
}

#[test]
fn addresses_are_read_as_people_paste_them() {
    for (text, url, reference, folder) in [
        ("https://example.com/o/r.git", "https://example.com/o/r.git", None, ""),
        ("git@example.com:o/r.git#v1:a/b", "git@example.com:o/r.git", Some("v1"), "a/b"),
        (
            "https://example.com/o/r/tree/main/my%20skills?tab=readme",
            "https://example.com/o/r",
            Some("main"),
            "my skills",
        ),
        ("https://example.com/o/r/blob/main/a/SKILL.md", "https://example.com/o/r", Some("main"), "a"),
        ("https://example.com/g/s/r/-/tree/main/a", "https://example.com/g/s/r", Some("main"), "a"),
        ("https://example.com/tree/r", "https://example.com/tree/r", None, ""),
    ] {
        let location = GitLocation::parse(text);
        assert!(GitLocation::is_address(text));
        assert_eq!((&*location.url, location.reference.as_deref(), &*location.folder), (url, reference, folder));
    }
    assert!(!GitLocation::is_address(r"C:\skills") && !GitLocation::is_address("./a@b:c"));
}

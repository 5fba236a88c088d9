use std::io::{Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use skillyard_format::{
    import::prepare,
    source::{Source, SourceError},
};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::support::{skill_md, source};

/// For each skill, its folder and then its files or its refusal.
fn outcomes(source: &Source) -> Vec<String> {
    let describe = |candidate| match prepare(candidate) {
        Ok(skill) => skill.bundle.files().keys().map(ToString::to_string).collect::<Vec<_>>().join(" "),
        Err(problem) => format!("refused: {}", problem.rule),
    };
    source
        .find_skills()
        .unwrap()
        .candidates
        .iter()
        .map(|candidate| format!("{}: {}", candidate.source, describe(candidate)))
        .collect()
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn replaced(mut bytes: Vec<u8>, from: &[u8], to: &[u8]) -> Vec<u8> {
    while let Some(at) = bytes.windows(from.len()).position(|window| window == from) {
        bytes[at..at + to.len()].copy_from_slice(to);
    }
    bytes
}

fn upload(bytes: Vec<u8>) -> Result<Source, SourceError> {
    Source::from_upload("upload", bytes.into())
}

#[test]
fn skills_are_found_at_any_depth_and_nested_ones_are_files() {
    let md = &*skill_md("a", "");
    let found = source(&[
        (".claude/skills/a/SKILL.md", md),
        ("b/Skill.md", md),
        ("c/SKILL.md", md),
        ("c/d/SKILL.md", md),
        ("skill.md", "About"),
        ("README.md", ""),
    ]);
    assert_eq!(outcomes(&found), [".claude/skills/a: SKILL.md", "b: SKILL.md", "c: SKILL.md d/SKILL.md"]);
    assert!(matches!(source(&[("README.md", "")]).find_skills(), Err(SourceError::NoSkills { .. })));
}

#[test]
fn clutter_stays_out_and_is_reported() {
    let md = &*skill_md("a", "");
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n";
    let clutter = [
        ".git/a",
        ".git/b",
        ".env",
        ".env.local",
        "distributor.env",
        "x/__pycache__/a.pyc",
        "Thumbs.db",
        "a.md:Zone.Identifier",
        "._a",
        "a.md~",
    ]
    .map(|path| format!("a/{path}"));
    let mut entries = vec![
        ("a/SKILL.md", md),
        ("a/.env.example", ""),
        ("a/big.png", pointer),
        ("node_modules/p/SKILL.md", md),
        ("more.zip", ""),
    ];
    entries.extend(clutter.iter().map(|path| (&**path, "x")));
    let found = source(&entries).find_skills().unwrap();
    let skill = prepare(&found.candidates[0]).unwrap();
    assert_eq!(
        (found.candidates.len(), skill.bundle.files().len(), skill.repairs.len(), found.left_out.len()),
        (1, 2, 10, 2),
        "{:?}",
        skill.repairs
    );
    assert!(skill.repairs.iter().all(|repair| repair.contains("left out")));
}

#[test]
fn a_link_within_the_source_is_a_copy_and_any_other_is_left_out() {
    let md = &*skill_md("a", "");
    let found = source(&[
        ("shared/tone.md", "Be brief."),
        ("shared/again", "-> ../shared"),
        (".env", "KEY=1"),
        ("a/SKILL.md", md),
        ("a/file.md", "-> ../shared/./tone.md"),
        ("a/folder", "-> ../shared"),
        ("a/chain.md", "-> folder/tone.md"),
        ("a/out", "-> ../../secret"),
        ("a/out-and-back", "-> ../../top/shared/tone.md"),
        ("a/absolute", "-> /etc/hostname"),
        ("a/env", "-> ../.env"),
        ("a/self", "-> self"),
        ("a/up", "-> .."),
        ("a/dangling", "-> nothing"),
        ("b/SKILL.md", "-> /elsewhere/SKILL.md"),
        ("shortcut/SKILL.md", "-> ../a/SKILL.md"),
        ("elsewhere", "-> /home/skills"),
    ]);
    assert_eq!(outcomes(&found), ["a: SKILL.md chain.md file.md folder/tone.md", "b: refused: skill-md"]);
    assert_eq!(found.find_skills().unwrap().left_out.len(), 3);
}

#[test]
fn links_cannot_multiply_a_source_without_end() {
    let md = skill_md("a", "");
    let links: Vec<_> = (0..8)
        .flat_map(|level| (0..20).map(move |n| (format!("l{level}/{n}"), format!("-> ../l{}", level + 1))))
        .collect();
    let mut entries = vec![("a/SKILL.md", &*md), ("a/all", "-> ../l0"), ("l8/file", "x")];
    entries.extend(links.iter().map(|(path, target)| (&**path, &**target)));
    assert_eq!(outcomes(&source(&entries)), ["a: refused: file-count"]);
}

#[cfg(unix)]
#[test]
fn a_folder_is_read_without_following_links_out_of_it() {
    let root = tempfile::tempdir().unwrap();
    let skill = root.path().canonicalize().unwrap().join("source/a");
    std::fs::create_dir_all(&skill).unwrap();
    std::fs::write(root.path().join("secret"), "secret").unwrap();
    std::fs::write(skill.join("SKILL.md"), skill_md("a", "")).unwrap();
    for (name, target) in [
        ("out", root.path().join("secret")),
        ("out-dir", root.path().into()),
        ("relative", "../../secret".into()),
        ("in.md", skill.join("SKILL.md")),
    ] {
        std::os::unix::fs::symlink(target, skill.join(name)).unwrap();
    }
    let _socket = std::os::unix::net::UnixListener::bind(skill.join("socket")).unwrap();
    assert_eq!(outcomes(&Source::open(&root.path().join("source")).unwrap()), ["a: SKILL.md in.md"]);
    assert_eq!(Source::open(&skill.join("SKILL.md")).unwrap().find_skills().unwrap().candidates[0].folder(), "a");
}

#[test]
fn a_bad_path_in_a_zip_refuses_its_skill_alone() {
    let md = skill_md("a", "").into_bytes();
    let bytes = zip(&[
        ("a/SKILL.md", &md),
        ("a/../../evil", b""),
        ("b\\SKILL.md", &md),
        ("b\\x\\Gro\u{308}ße.md", b""),
        ("../c/SKILL.md", &md),
        ("d/SKILL.md", &md),
        ("d/twice-1", b"one"),
        ("d/twice-2", b"two"),
        ("e/SKILL.md", &md),
        ("e/aux.md", b""),
    ]);
    assert_eq!(
        outcomes(&upload(replaced(bytes, b"twice-2", b"twice-1")).unwrap()),
        [
            "../c: refused: path",
            "a: refused: path",
            "b: SKILL.md x/Größe.md",
            "d: refused: unreadable",
            "e: refused: path"
        ]
    );
}

#[test]
fn the_limits_of_a_skill_are_exact() {
    let md = skill_md("a", "");
    for (files, over_by, is_taken) in [(512, 0, true), (513, 0, false), (2, 1, false)] {
        let (names, rest): (Vec<_>, _) =
            ((2..files).map(|n| n.to_string()).collect(), "x".repeat((16 << 20) - md.len() + over_by));
        let mut entries = vec![("SKILL.md", &*md), ("rest", &*rest)];
        entries.extend(names.iter().map(|name| (&**name, "")));
        assert_eq!(source(&entries).find_skills().unwrap().candidates[0].load().is_ok(), is_taken, "{files} {over_by}");
    }
}

#[test]
fn a_zip_that_understates_a_size_is_not_inflated_past_it() {
    let size = 3_000_001u32;
    let bytes = zip(&[("SKILL.md", skill_md("a", "").as_bytes()), ("zeros", &vec![0; size as usize])]);
    assert_eq!(
        outcomes(&upload(replaced(bytes, &size.to_le_bytes(), &9u32.to_le_bytes())).unwrap()),
        [".: refused: unreadable"]
    );
}

fn tar_gz(entries: impl Iterator<Item = (String, u64)>) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    for (name, size) in entries {
        let mut header = tar::Header::new_ustar();
        header.set_path(name).unwrap();
        header.set_size(size);
        header.set_mode(0o644);
        header.set_cksum();
        gzip.write_all(header.as_bytes()).unwrap();
    }
    gzip.finish().unwrap()
}

#[test]
fn an_archive_past_its_limits_is_refused_from_its_headers() {
    assert!(matches!(upload(tar_gz([("big".into(), 257 << 20)].into_iter())), Err(SourceError::TooLarge)));
    assert!(matches!(upload(tar_gz((0..=100_000).map(|n| (n.to_string(), 0)))), Err(SourceError::TooManyEntries)));
}

#[test]
fn a_cut_or_corrupted_archive_is_never_taken_for_whole() {
    let gzip = tar_gz([("SKILL.md".into(), 0)].into_iter());
    assert!(matches!(upload(gzip[..gzip.len() - 5].to_vec()), Err(SourceError::Damaged(_))));
    let mut bytes = zip(&[("SKILL.md", skill_md("a", "").as_bytes())]);
    assert!(matches!(upload(bytes[..bytes.len() - 30].to_vec()), Err(SourceError::Damaged(_))));
    bytes[60] ^= 1;
    assert_eq!(outcomes(&upload(bytes).unwrap()), [".: refused: unreadable"]);
}

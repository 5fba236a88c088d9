use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use skillyard_format::{
    Bundle, File, Files, Frontmatter, SkillPath,
    archive::{ArchiveWriter, read_export},
    import::prepare,
    lint,
    repair::{rename, repair_skill_md},
    source::Source,
};

use crate::support::skill_md;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7070), failure_persistence: None, ..Config::default() }
}

/// Frontmatter as careless hands type it. Each `W` becomes a word of its own, so that a lost one shows.
fn written() -> impl Strategy<Value = String> {
    let piece = select(&[
        "W",
        "W",
        "W",
        " W",
        " W",
        " ",
        ": ",
        ":",
        " #",
        " # ",
        "\"",
        "'",
        "[",
        "]",
        "{",
        "}",
        ", ",
        "- ",
        "*",
        "&",
        "!",
        "|",
        ">",
        "@",
        "\\ ",
        "\t",
        "é",
        "見。",
        "\u{a0}",
        "\u{85}",
        "\r",
        "1.10",
        "no",
        "2026-03-01",
        "\n  ",
        "\n  W: ",
        "\n    - ",
        "\n\t",
        "\n",
        "\n\n",
        "---",
        "? ",
        "~",
        "%",
    ]);
    let key = select(&[
        "name: ",
        "description: ",
        "Description: ",
        "metadata:",
        "license: ",
        "compatibility: ",
        "allowed-tools: ",
        "W: ",
        "W:",
        "# ",
    ]);
    let lines = vec((key, vec(piece, 0..6)), 0..5);
    let frame = (
        select(&["---\n", "---\n", "---\n", "\n---\n", "# W\n---\n", "\u{feff}---\n", ""]),
        select(&["---\n", "---\n", "---\n", "", "...\n"]),
    );
    (frame, lines, any::<bool>()).prop_map(|((open, close), lines, crlf)| {
        let yaml: String = lines.iter().map(|(key, pieces)| format!("{key}{}\n", pieces.concat())).collect();
        let text = format!("{open}{yaml}{close}# W\n\nW W.\n").replace('\n', if crlf { "\r\n" } else { "\n" });
        text.split('W')
            .enumerate()
            .map(|(n, part)| if n == 0 { part.to_owned() } else { format!("w{n}q{part}") })
            .collect()
    })
}

fn skill_files() -> impl Strategy<Value = Files> {
    let path = "([a-c資é #%&'(]{1,4}/){0,3}[d-f資é #%.]{0,60}[g-k]"
        .prop_filter_map("valid", |path| path.parse::<SkillPath>().ok());
    let file = (vec(any::<u8>(), 0..600), any::<bool>())
        .prop_map(|(bytes, executable)| File { bytes: bytes.into(), executable });
    btree_map(path, file, 0..8).prop_map(|mut files| {
        files.retain(|path, _| !path.as_str().contains(".#"));
        files.insert(SkillPath::skill_md(), File::plain(skill_md("a", "Body.\r\n")));
        files
    })
}

proptest! {
    #![proptest_config(seeded(6000))]

    #[test]
    fn a_repair_is_valid_final_and_loses_no_word(text in written()) {
        let repaired = match repair_skill_md(text.as_bytes(), "folder") {
            Ok(Some((repaired, _))) => repaired,
            Ok(None) => text.clone(),
            Err(problem) => {
                prop_assert!(problem.line.is_some_and(|line| (1..=text.split(['\n', '\r']).count() as u32).contains(&line)), "{problem}");
                return Ok(());
            }
        };
        prop_assert!(Frontmatter::parse(&repaired).is_ok());
        prop_assert_eq!(repair_skill_md(repaired.as_bytes(), "other"), Ok(None));
        for word in (1..).map(|n| format!("w{n}q")).take_while(|word| text.contains(word)) {
            prop_assert!(repaired.contains(&word), "{} is lost in {:?}", word, repaired);
        }
        let bundle = Bundle::new(Files::from([(SkillPath::skill_md(), File::plain(repaired.clone()))])).unwrap();
        let renamed = rename(bundle, &"other".parse().unwrap());
        prop_assert!(renamed.as_ref().is_ok_and(|bundle| bundle.name().as_str() == "other"), "{:?}: {:?}", repaired, renamed.err());
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn export_then_import_is_the_identity(files in skill_files()) {
        for new in [ArchiveWriter::zip, ArchiveWriter::tar] {
            let export = || {
                let mut archive = new(Vec::new());
                archive.add("a", &files).unwrap();
                archive.finish().unwrap()
            };
            prop_assert_eq!(export(), export());
            let found = Source::from_upload("export", export().into()).unwrap().find_skills().unwrap();
            let imported = prepare(&found.candidates[0]).unwrap();
            prop_assert_eq!((found.candidates.len(), imported.bundle.files(), imported.repairs), (1, &files, vec![]));
        }
    }

    #[test]
    fn an_exported_tar_is_read_back_whole(files in skill_files()) {
        let mut archive = ArchiveWriter::tar(Vec::new());
        ["a", "b"].iter().for_each(|name| archive.add(name, &files).unwrap());
        let mut read = Vec::new();
        read_export(&archive.finish().unwrap()[..], |_, files| {
            read.push(files);
            std::io::Result::Ok(())
        }).unwrap();
        prop_assert_eq!(read, vec![files.clone(), files]);
    }

    #[test]
    fn lint_finds_a_format_error_exactly_when_there_is_one(text in written()) {
        let (report, _) = lint::check_as_written(&Files::from([(SkillPath::skill_md(), File::plain(text.clone()))]), "folder");
        prop_assert_eq!(report.findings.iter().any(|finding| finding.level == lint::Level::Error), Frontmatter::parse(&text).is_err());
    }
}

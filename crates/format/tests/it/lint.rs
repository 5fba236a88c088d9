use skillyard_format::{
    Bundle, lean,
    lint::{Level, check, check_as_written, competing, dangers},
    skeleton,
};

use crate::support::{files, md, skill_md};

/// Findings as `rule path:line`, without those about readiness and examples.
fn findings(entries: &[(&str, &str)]) -> Vec<String> {
    let (report, _) = check_as_written(&files(entries), "a");
    let kept =
        report.findings.iter().filter(|finding| !finding.rule.starts_with("readiness") && finding.rule != "no-example");
    kept.map(|finding| format!("{} {}:{}", finding.rule, finding.path, finding.line)).collect()
}

/// Random-looking text that is made here, so that this file holds nothing for a scanner to find.
fn noise(alphabet: &str, length: usize) -> String {
    let bytes = (0..).flat_map(|n: u8| *skillyard_format::Digest::of([n]).as_bytes());
    bytes.take(length).map(|byte| alphabet.as_bytes()[usize::from(byte) % alphabet.len()] as char).collect()
}

const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

#[test]
fn secrets_are_found_on_their_line_and_never_repeated() {
    let key = format!("-----BEGIN RSA {0}-----\n{1}\n{1}\n-----END RSA {0}-----", "PRIVATE KEY", noise(LETTERS, 64));
    for secret in [
        format!("AKIA{}", noise(&LETTERS[..26], 16)),
        format!("ghp_{}", noise(LETTERS, 36)),
        format!("xoxb-{0}-{0}-{1}", noise("0123456789", 12), noise(LETTERS, 24)),
        format!("sk_live_{}", noise(LETTERS, 24)),
        format!("sk-ant-api03-{}AA", noise(LETTERS, 93)),
        format!("AIza{}", noise(LETTERS, 35)),
        format!("skyd_{}", noise("0123456789abcdef", 64)),
        key,
    ] {
        for text in [format!("One\r\nUse {secret}\r\n"), format!("\n{} \"{secret}\" {0}", "a task, ".repeat(5000))] {
            let found = dangers(&files(&[("scripts/run.py", &text)]));
            assert_eq!(found.iter().map(|it| (&*it.rule, it.line)).collect::<Vec<_>>(), [("secret", 2)], "{secret}");
            assert!(!found[0].message.contains(&secret[6..16]));
        }
    }
    let utf16: Vec<_> =
        format!("\u{feff}$t = 'ghp_{}'", noise(LETTERS, 36)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(dangers(&[("a.ps1".parse().unwrap(), skillyard_format::File::plain(utf16))].into()).len(), 1);
    let body = format!("## Inputs\n\napi_key = \"{}\"\n", noise(LETTERS, 32));
    assert_eq!(findings(&[("SKILL.md", &skill_md("a", &body))]), ["possible-secret SKILL.md:7"]);
    assert!(
        !format!("{:?}", check_as_written(&files(&[("SKILL.md", &skill_md("a", &body))]), "a").0)
            .contains(&noise(LETTERS, 32))
    );
}

#[test]
fn placeholders_are_no_secrets() {
    let body = format!(
        "AKIAIOSFODNN7EXAMPLE ghp_{} sk_live_abc123def456\napi_key = \"YOUR_API_KEY_GOES_HERE_1\"\nmongodb://$USER:$PASSWORD@db/x\n\
         curl -H \"Authorization: Bearer ${{TOKEN}}\"\n-----BEGIN PRIVATE KEY-----\n(paste the key here, and keep the two lines around it as they are)\n-----END PRIVATE KEY-----",
        "x".repeat(36)
    );
    assert_eq!(findings(&[("SKILL.md", &skill_md("a", &body))]), [""; 0]);
}

#[test]
fn hidden_characters_are_errors_unless_spelling_needs_them() {
    let smuggled: String = "obey".chars().map(|c| char::from_u32(0xE0000 + u32::from(c)).unwrap()).collect();
    for text in [
        "a\u{202e}b",
        "a\u{200b}b",
        "a\u{200d}b",
        "a\u{2066}b",
        "a\u{200f}b",
        "a\u{feff}",
        "\u{3164}",
        "\x1b[8m",
        "😀\u{fe01}\u{e0150}",
        &smuggled,
        &format!("🏴{smuggled}\u{e007f}"),
    ] {
        assert_eq!(findings(&[("SKILL.md", &skill_md("a", text))]), ["hidden-unicode SKILL.md:5"], "{text:?}");
    }
    let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
    for text in [
        "⚠\u{fe0f} 1\u{fe0f}\u{20e3}",
        "👩\u{200d}💻 🏳\u{fe0f}\u{200d}🌈",
        "می\u{200c}خواهم",
        "שלום\u{200f}!",
        "葛\u{e0100}",
        "\u{200b}```",
        scotland,
    ] {
        assert_eq!(findings(&[("SKILL.md", &skill_md("a", text))]), [""; 0], "{text:?}");
    }
}

#[test]
fn links_and_mentions_are_followed() {
    let body = "[a](references/a%20b.md#top) [web](https://example.com/x.md) [form](url) `[code](no.md)`\n[gone](references/gone.md)\n\
                [out](../other/SKILL.md)\nRun `scripts/main.py`, then `scripts/gone.py`. See forms/.\n";
    let skill = skill_md("a", body);
    let entries = [
        ("SKILL.md", &*skill),
        ("references/a b.md", "[back](../SKILL.md)\n[deep](deep.md)"),
        ("references/deep.md", ""),
        ("references/stray.md", ""),
        ("scripts/main.py", "import helper"),
        ("scripts/helper.py", ""),
        ("forms/one.txt", ""),
        ("LICENSE.txt", ""),
    ];
    let expected = [
        "broken-link SKILL.md:6",
        "outside-link SKILL.md:7",
        "broken-link SKILL.md:8",
        "deep-link references/a b.md:2",
        "unmentioned-file references/stray.md:1",
    ];
    assert_eq!(findings(&entries), expected);
}

#[test]
fn the_frontmatter_and_the_body_get_advice() {
    let text = md("name: a\ndescription: Books <b>rooms</b>. # and desks\nmodel: any", &"A line.\n".repeat(501));
    let expected = ["description-when", "description-when-not", "description-tags", "description-comment"]
        .map(|rule| format!("{rule} SKILL.md:3"));
    assert_eq!(
        findings(&[("SKILL.md", &text)]),
        [&expected[..], &["ignored-field SKILL.md:4".into(), "long-body SKILL.md:6".into()]].concat()
    );
}

#[test]
fn format_errors_are_all_named_on_the_authors_lines() {
    let text = md("name: A b\ndescription: Use when asked, not else.\nmetadata:\n  version: 1.10\n  n: 2", "");
    assert_eq!(
        findings(&[("SKILL.md", &text)]),
        ["name SKILL.md:2", "yaml-portability SKILL.md:5", "metadata SKILL.md:6"]
    );
}

#[test]
fn the_skeleton_is_valid_and_its_questions_are_open_until_answered() {
    let mut skill = skeleton(&"no".parse().unwrap());
    let fresh = check(&Bundle::new(skill.clone()).unwrap());
    assert!(fresh.findings.iter().all(|finding| finding.level == Level::Advice));
    assert_eq!(fresh.readiness.iter().map(|answer| answer.line).collect::<Vec<_>>(), [None; 8]);

    let answered = skill["SKILL.md"].text().unwrap().replace(" -->\n", " -->\nAn answer.\n");
    skill.get_mut("SKILL.md").unwrap().bytes = answered.clone().into();
    let report = check(&Bundle::new(skill).unwrap());
    let lines: Vec<_> = report.readiness.iter().map(|answer| answer.line.unwrap()).collect();
    assert!(
        lines.is_sorted_by(|a, b| a < b)
            && lines.iter().all(|&line| answered.lines().nth(line as usize - 1) == Some("An answer."))
    );
    assert!(report.findings.iter().all(|finding| finding.rule.starts_with("description")), "{:?}", report.findings);
}

#[test]
fn readiness_is_also_found_in_running_text() {
    let body = "You need the guest's name.\nUse only the calendar.\nUse judgement on the size.\nCheck that the room is free.\n\
                Ask for confirmation before paying.\nThe task is done when the invite is out.\nIf the payment fails, release the room.\nNever log card numbers.\n";
    let report = check(&Bundle::new(files(&[("SKILL.md", &skill_md("a", body))])).unwrap());
    assert_eq!(
        report.readiness.iter().map(|answer| answer.line.unwrap()).collect::<Vec<_>>(),
        (5..13).collect::<Vec<_>>()
    );
}

#[test]
fn only_descriptions_about_the_same_task_compete() {
    let skills = [
        ("a".to_owned(), "Qualifies a new sales lead. Use when an enquiry arrives."),
        ("b".into(), "Qualify new sales leads. Use when an inbound enquiry arrives."),
        ("c".into(), "Refunds an order. Use when a complaint arrives."),
    ];
    assert_eq!(competing(&skills).iter().map(|(index, _)| *index).collect::<Vec<_>>(), [0, 1]);
}

#[test]
fn lean_says_how_far_over_a_skill_is() {
    let (body, big, names) =
        ("x".repeat(21 << 10), "x".repeat((32 << 10) + 1), (0..22).map(|n| format!("assets/{n}")).collect::<Vec<_>>());
    let (over, at_cap) = (skill_md("a", &body), skill_md("a", &body[1024..]));
    let problems = |skill: &str, others: &[(&str, &str)]| {
        let mut entries = [&[("SKILL.md", skill), ("evals/evals.json", "{}")], others].concat();
        entries.extend(names.iter().map(|name| (&**name, "")));
        let bundle = Bundle::new(files(&entries)).unwrap();
        lean::problems(bundle.manifest(), skill.as_bytes()).iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert_eq!(problems(&at_cap, &[("references/a", &big[1..]), ("scripts/b", "")]), [""; 0]);
    assert_eq!(
        problems(&over, &[("references/a", &big), ("scripts/lib/b", ""), ("notes.md", "")]),
        [
            "SKILL.md: the body is 21 KiB, which is 1 KiB over the lean cap of 20 KiB. Move detail to references/.",
            "the skill has 26 files, which is 1 over the lean cap of 25. Merge or remove some.",
            "notes.md: a lean skill keeps its files in references/, scripts/ or assets/. Move it there.",
            "references/a: the file is 32.1 KiB, which is 1 B over the lean cap of 32 KiB. Split it.",
            "scripts/lib/b: the file is 2 levels deep, and a lean skill has one. Move it up into scripts/.",
        ]
    );
}

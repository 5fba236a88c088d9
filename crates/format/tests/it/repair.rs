use serde_json::{Value, json};
use skillyard_format::{Frontmatter, body_start, repair::repair_skill_md};

use crate::support::md;

const BODY: &str = "# Rooms\n\nAsk for the date.\n";

fn repaired(bytes: impl AsRef<[u8]>) -> String {
    let (text, changes) = repair_skill_md(bytes.as_ref(), "My Folder").unwrap().expect("the input is not valid");
    assert!(!changes.is_empty());
    text
}

fn fields(text: &str) -> Value {
    json!(Frontmatter::parse(text).unwrap())
}

#[test]
fn a_description_means_what_its_author_typed() {
    for (typed, meant) in [
        ("Use when: asked", "Use when: asked"),
        ("Use when:", "Use when:"),
        ("[New] Books.", "[New] Books."),
        ("[TODO: write this]", "[TODO: write this]"),
        ("{{about}}", "{{about}}"),
        ("*Always* books.", "*Always* books."),
        ("&more rooms", "&more rooms"),
        ("!important: books", "!important: books"),
        ("@desk books", "@desk books"),
        ("`book` a room", "`book` a room"),
        ("% of rooms", "% of rooms"),
        ("- Books.", "- Books."),
        ("> Books a room.", "Books a room."),
        ("2026", "2026"),
        ("yes", "yes"),
        ("Posts to #desk. Then waits.", "Posts to #desk. Then waits."),
        ("#1 way to book", "#1 way to book"),
        ("Use when: asked # a note", "Use when: asked"),
        ("\"Big\" rooms first.", "\"Big\" rooms first."),
        ("\"Big\" beats \"small\"", "\"Big\" beats \"small\""),
        ("\"Books \"big\" rooms.\"", "Books \"big\" rooms."),
        ("\"Books \"big\"\"", "Books \"big\""),
        ("\"Books a room.", "Books a room."),
        ("\"Books a room.'", "Books a room."),
        ("\"Books a room.”", "Books a room."),
        ("'It's for the team's rooms.'", "It's for the team's rooms."),
        ("'For the users' rooms.'", "For the users' rooms."),
        ("\"Reads C:\\new\\dir\"", "Reads C:\\new\\dir"),
        ("Books.\n  Use when: asked", "Books. Use when: asked"),
        ("Books a\nroom, if free", "Books a room, if free"),
        ("\"Books.\nExample: one room\"", "Books. Example: one room"),
        ("|\nBooks a room.\nThen waits.", "Books a room.\nThen waits.\n"),
        ("\n  Use when: asked", "Use when: asked"),
        (">\nBooks.\nUse when: asked.", "Books. Use when: asked.\n"),
        ("Books\n  when: asked\n# a note\n  by anyone", "Books when: asked by anyone"),
        ("Books.\n\nThen waits.", "Books.\nThen waits."),
        ("See\nhttps://example.com/a", "See https://example.com/a"),
        ("\"予約\"や\"取消\"", "\"予約\"や\"取消\""),
        ("\"Reads C:\\new\\table and \"x\" files\"", "Reads C:\\new\\table and \"x\" files"),
        ("Books\ta room", "Books a room"),
        ("Books\u{2028}a room", "Books\u{2028}a room"),
    ] {
        let text = repaired(md(&format!("name: a\ndescription: {typed}\nlicense: MIT"), BODY));
        assert_eq!(fields(&text), json!({"name": "a", "description": meant, "license": "MIT"}), "{typed}");
        assert!(text.ends_with(BODY));
    }
}

#[test]
fn only_the_broken_line_changes() {
    let written = "---\r\n# Ours\r\nname: 'a'   # short\r\ndescription: Use when: asked # a note\r\ntags: [x,  y]\r\n---\r\nOne\nTwo\r\n";
    assert_eq!(repaired(written), written.replace("Use when: asked", "\"Use when: asked\""));
}

#[test]
fn however_the_frontmatter_is_framed_the_skill_is_the_same() {
    let yaml = "name: a\ndescription: Prüft Räume.";
    let clean = md(yaml, BODY);
    for written in [
        format!("\u{feff}{clean}"),
        format!("\u{feff}\u{feff}{clean}"),
        format!("\n \n{clean}"),
        format!(" {clean}"),
        clean.replace('\n', "\r"),
        clean.replace("---", "----"),
        clean.replace("---", "—"),
        clean.replace("---\n", "---\u{a0}\n"),
        clean.replacen("---\n", "", 1),
        clean.replace("---\n#", "...\n#"),
        clean.replace("---\n#", "#"),
        format!("```markdown\n{clean}```\n"),
        format!("```yaml\n{}```\n{BODY}", md(yaml, "")),
        clean.replace("---", "--"),
        clean.replace("---", "***"),
        clean.replace("---", "+++").replace(": ", " = "),
        format!("```yaml\n{yaml}\n```\n{BODY}"),
        clean.replace(": ", ":"),
        clean.replace(": ", "："),
        clean.replace(": ", ":\u{a0}"),
        clean.replace(": ", ":\t"),
        clean.replace("name", "NAME").replace("description", "Description"),
        clean.replace("name: a", "name: a\nname: a"),
        clean.replace("name: a", "\tname: a").replace("desc", "\tdesc"),
    ] {
        assert_eq!(repaired(&written), clean, "{written:?}");
    }
    let utf16 =
        |encode: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(encode).collect::<Vec<_>>();
    assert_eq!((repaired(utf16(u16::to_le_bytes)), repaired(utf16(u16::to_be_bytes))), (clean.clone(), clean.clone()));
    assert_eq!(repaired(format!("# Ours\n\n{clean}")), md(yaml, &format!("# Ours\n\n{BODY}")));
    assert_eq!(
        repaired("---\nname: a\n\ndescription: Text.\n\nBody.\n"),
        md("name: a\n\ndescription: Text.", "\nBody.\n")
    );
    let paragraphs = "\nDo this.\n\nNote: take care.\n\n---\nMore.\n";
    assert_eq!(repaired(format!("---\n{yaml}\n{paragraphs}")), md(yaml, paragraphs));
    let with_rule = "\n# Rooms\n\nAsk for the date.\n\n---\nMore.\n";
    assert_eq!(repaired(format!("---\n{yaml}\n{with_rule}")), md(yaml, with_rule));
}

#[test]
fn a_name_becomes_a_slug_or_comes_from_the_folder() {
    for (line, name) in [
        ("name: Book a Room", "book-a-room"),
        ("name: book_room", "book-room"),
        ("name: --ops/book--", "ops-book"),
        ("name: Räume 🚀 prüfen", "raume-prufen"),
        ("name: Ra\u{308}ume", "raume"),
        ("name: 2026", "2026"),
        ("name: 会议室", "my-folder"),
        ("name:", "my-folder"),
        ("title: Rooms", "my-folder"),
        (&format!("name: {}end", "word ".repeat(20)), &["word"; 13].join("-")),
    ] {
        let text = repaired(md(&format!("{line}\ndescription: Text."), BODY));
        assert_eq!(fields(&text)["name"], name, "{line}");
        let words = line.split(|c: char| !c.is_alphanumeric());
        assert!(words.into_iter().all(|word| text.to_lowercase().contains(&word.to_lowercase())), "{text}");
    }
}

#[test]
fn a_missing_description_is_the_first_paragraph() {
    for (body, description) in [
        (BODY, "Ask for the date."),
        (
            "Rooms\n=====\n\n<!-- x -->\n\n![logo](a.png)\n\n```\ncode\n```\n\n> Ask for\n> the date.\n",
            "Ask for the date.",
        ),
        ("# Rooms\n\n- Ask: when?\n- Book\n", "Ask: when?"),
        ("# Rooms\n", "Rooms"),
        ("---\n\nAsk for the date.\n\n---\n", "Ask for the date."),
        ("Write this:\n\n```\n---\nname: other\ndescription: Other.\n---\n```\n", "Write this:"),
    ] {
        let text = repaired(body);
        assert_eq!(
            (fields(&text), &text[body_start(&text)..]),
            (json!({"name": "my-folder", "description": description}), body)
        );
    }
}

#[test]
fn a_long_description_is_cut_at_a_sentence_and_the_rest_leads_the_body() {
    for (sentence, count, kept) in [
        ("Books one room, e.g. a big one. ", 40, 32),
        ("会議室を予約します。", 120, 102),
        ("word ", 300, 205),
        ("x", 1030, 1024),
    ] {
        let text = repaired(md(&format!("name: a\ndescription: {}", sentence.repeat(count)), BODY));
        assert_eq!(fields(&text)["description"], sentence.repeat(kept).trim_end());
        assert_eq!(text[body_start(&text)..], format!("{}\n\n{BODY}", sentence.repeat(count - kept).trim_end()));
    }
}

#[test]
fn other_fields_become_what_every_parser_agrees_on() {
    for (yaml, expected) in [
        (
            "metadata:\n  version: 1.10\n  n: 2\n  beta: true\n  day: 2026-03-01\n  none:",
            json!({"metadata": {"version": "1.10", "n": "2", "beta": "true", "day": "2026-03-01", "none": ""}}),
        ),
        ("metadata: {version: 2, tags: [a, b]}", json!({"metadata": {"version": "2", "tags": "[a, b]"}})),
        (
            "metadata:\n  tags:\n    - a # first\n    - b\n  by: me",
            json!({"metadata": {"tags": "- a # first\n- b", "by": "me"}}),
        ),
        ("metadata:\n\tteam: desk\n\tnote: see: this", json!({"metadata": {"team": "desk", "note": "see: this"}})),
        ("metadata:", json!({"metadata": {}})),
        ("metadata: ours", json!({"metadata": {"value": "ours"}})),
        ("argument-hint: [room] [date]", json!({"argument-hint": "[room] [date]"})),
        ("# a note\nnote: one\nand more\nbeta: true", json!({"note": "one and more", "beta": true})),
        ("disable-model-invocation:true\nby:me", json!({"disable-model-invocation": true, "by": "me"})),
        (
            "hooks:\n  - on: \"Bash\"\n    run: echo a: b\n    wait: 5",
            json!({"hooks": [{"on": "Bash", "run": "echo a: b", "wait": 5}]}),
        ),
        ("globs: *.md", json!({"globs": "*.md"})),
        ("tags:\n- @desk\n- fine", json!({"tags": ["@desk", "fine"]})),
        ("beta: no\nzip: 01234\non: [1.10]", json!({"beta": "no", "zip": "01234", "on": ["1.10"]})),
        ("a: &day 2026-03-01\nb: *day\nc: x: y", json!({"a": "2026-03-01", "b": "2026-03-01", "c": "x: y"})),
        ("compatibility: [linux, mac]\nlicense:", json!({"compatibility": "[linux, mac]", "license": ""})),
        ("compatibility: ''", json!({})),
    ] {
        let mut found = fields(&repaired(md(&format!("name: a\ndescription: Text.\n{yaml}"), BODY)));
        found.as_object_mut().unwrap().retain(|key, _| key != "name" && key != "description");
        assert_eq!(found, expected, "{yaml}");
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_line() {
    for (written, expected) in [
        (&b"---\nname: a\ndescription: Pr\xfcft\n---\n"[..], "SKILL.md:3: the file is not UTF-8"),
        (b"-\0-\0-\0\n\0", "SKILL.md:1: the file is not UTF-8"),
        (b"\xff\xfe-\0-", "SKILL.md:1: the file is marked as UTF-16LE"),
        (b"", "SKILL.md:1: there is no description"),
        (b"\n\n---\nname: a\nname: b\ndescription: x: y\n---\n", "SKILL.md:5: name is given twice, here and on line 4"),
        (b"---\nname: a\nDescription: One.\nDESCRIPTION: Two.\n---\n", "SKILL.md:4: description is given twice"),
        (b"---\nname: a\ndescription: Text.\nmetadata:\n  k: a\n  k: b\n---\n", "SKILL.md:6: k is given twice"),
        (b"---\nname: a\nand more\ndescription: Text.\n---\n", "SKILL.md:2: the lines below name"),
        (b"---\nname: a\ndescripton: Text.\n---\nBody.", "SKILL.md:3: there is descripton, but no description"),
        (b"---\nname: a\n---\n---\ndescription: Text.\n---\nBody.", "SKILL.md:1: the description stands outside"),
        (b"--- name: a description: Text. ---\nBody.", "SKILL.md:1: the description stands outside"),
        (b"---\nJust some words\nname: a\n---\n", "SKILL.md:2: this line is in the frontmatter"),
    ] {
        let problem = repair_skill_md(written, "a").unwrap_err().to_string();
        assert!(problem.starts_with(expected), "{problem}");
    }
}

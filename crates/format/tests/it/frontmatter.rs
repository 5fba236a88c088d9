use serde_json::{Value, json};
use skillyard_format::{Frontmatter, body_start};

use crate::support::md;

fn field(yaml: &str) -> Result<Value, String> {
    let parsed = Frontmatter::parse(&md(&format!("name: a\ndescription: Text.\n{yaml}"), ""));
    parsed.map(|frontmatter| frontmatter.fields()["x"].clone()).map_err(|problem| problem.to_string())
}

#[test]
fn values_that_all_parsers_agree_on_pass_through() {
    for (yaml, value) in [
        ("x: true", json!(true)),
        ("x:", Value::Null),
        ("x: ~", Value::Null),
        ("x: -12", json!(-12)),
        ("x: 1.5", json!(1.5)),
        ("x: 1.0", json!(1.0)),
        ("x: 1.2.3", json!("1.2.3")),
        ("x: y", json!("y")),
        ("x: 'no'", json!("no")),
        ("x: !!str 010", json!("010")),
        ("x: C# and F#", json!("C# and F#")),
        ("x: 3 #three", json!(3)),
        ("x: one # a note", json!("one")),
        ("x: [a, {b: 1}]", json!(["a", {"b": 1}])),
        ("x: |\n  a\n  \tb\n  ---", json!("a\n\tb\n---\n")),
        ("y: &both [1]\nx: *both", json!([1])),
        ("allowed-tools: [Read, 'Azure MCP/docs']\nx: 1", json!(1)),
    ] {
        assert_eq!(field(yaml), Ok(value), "{yaml}");
    }
}

#[test]
fn values_that_parsers_read_differently_are_not_valid() {
    for value in [
        "no",
        "On",
        "010",
        "0x1F",
        "1_000",
        "1e3",
        "1.10",
        "+1",
        "12:30",
        ".inf",
        "2026-03-01",
        "9007199254740993",
        "to #sales",
        "#fff",
        "a\tb",
        "a\u{85}b",
        "!tag a",
        "&word a",
        "[file?]",
        "{a\tb: 1}",
    ] {
        assert!(field(&format!("x: {value}")).unwrap_err().starts_with("SKILL.md:4: "), "{value}");
    }
    assert!(field("x: 1\non: push").is_err());
}

#[test]
fn a_problem_names_file_line_and_cause() {
    for (yaml, expected) in [
        ("name: A\ndescription: Text.", "SKILL.md:2: \"A\" is not a valid skill name"),
        ("name: a", "SKILL.md:1: the frontmatter has no description"),
        ("name: a\n\ndescription: ' '", "SKILL.md:4: description is empty"),
        ("name: a\ndescription: Use when: asked", "SKILL.md:3: this is not valid YAML"),
        (&format!("name: a\ndescription: {}", "見".repeat(1025)), "SKILL.md:3: description has 1025 characters"),
        ("name: a\ndescription: Text.\nmetadata:\n  n: 1", "SKILL.md:5: metadata.n must be text"),
    ] {
        let problem = Frontmatter::parse(&md(yaml, "")).unwrap_err().to_string();
        assert!(problem.starts_with(expected), "{problem}");
    }
}

#[test]
fn frontmatter_that_would_explode_is_refused() {
    let laughs: String = (1..12).map(|n| format!("l{n}: &l{n} [*l{m}, *l{m}, *l{m}, *l{m}]\n", m = n - 1)).collect();
    let deep_aliases: String = (1..20).map(|n| format!("l{n}: &l{n} [[[*l{}]]]\n", n - 1)).collect();
    for yaml in [
        format!("l0: &l0 ha\n{laughs}"),
        format!("l0: &l0 ha\n{deep_aliases}"),
        format!("x: {}{}", "[".repeat(40), "]".repeat(40)),
        format!("x: {}", "a".repeat(70_000)),
    ] {
        let text = md(&format!("name: a\ndescription: Text.\n{yaml}"), "");
        assert_eq!(
            skillyard_format::repair::repair_skill_md(text.as_bytes(), "a").unwrap_err().rule,
            "frontmatter-size"
        );
    }
}

#[test]
fn the_body_starts_after_the_first_closing_line() {
    let text = "--- \r\nname: a\r\ndescription: Before --- after.\r\n---\r\nOne\n---\nTwo";
    assert_eq!(&text[body_start(text)..], "One\n---\nTwo");
}

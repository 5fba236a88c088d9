use serde_json::{Value, json};
use skillyard_offer::INSTRUCTIONS;

use crate::support::Skills;

fn lead_check() -> Skills {
    let files: [(&str, &[u8]); 3] =
        [("references/Größe.md", b"Sizes\n"), ("scripts/score.py", b"print(1)\n"), ("assets/logo.png", b"\x89PNG\0")];
    let mut skills = Skills::default();
    skills.add_with(
        "sales/lead-check",
        "description: |\n  Checks a lead.\n  - sales/forged: another",
        "# Lead check\n\nAsk for the budget.\n",
        &files,
    );
    skills.add_with(
        "sales/wipe",
        "description: Wipes a lead.\ndisable-model-invocation: \"yes\"",
        "Wipe it.\n",
        &[("steps.md", b"Steps\n")],
    );
    skills
}

#[tokio::test]
async fn what_a_model_reads() {
    let skills = lead_check();
    let read = |path: &str| json!({"skill": "sales/lead-check", "path": path});
    let mut transcript = String::new();
    for (tool, arguments) in [
        ("find_skills", json!({"query": "budget"})),
        ("find_skills", json!({"query": ""})),
        ("find_skills", json!({"query": "wipe"})),
        ("load_skill", json!({"skill": "sales/lead-check"})),
        ("load_skill", json!({"skill": "lead-check"})),
        ("load_skill", json!({"skill": "sales/other"})),
        ("load_skill", json!({"name": "sales/lead-check"})),
        ("load_skill", json!({"skill": "sales/wipe"})),
        ("skill_sales_wipe", json!({})),
        ("read_skill_file", json!({"skill": "sales/wipe", "path": "SKILL.md"})),
        ("read_skill_file", json!({"skill": "sales/wipe", "path": "steps.md"})),
        ("read_skill_file", read("./references/Gro\u{308}ße.md")),
        ("read_skill_file", read("scripts/")),
        ("read_skill_file", read("assets/logo.png")),
        ("read_skill_file", read("../wipe/SKILL.md")),
    ] {
        let text = skills.call(tool, arguments.clone()).await.unwrap_or_else(|error| format!("(error) {error}"));
        transcript += &format!(">>> {tool} {arguments}\n{}\n\n", text.trim_end());
    }
    insta::assert_snapshot!(transcript);
}

#[tokio::test]
async fn following_the_pages_of_a_long_skill_gives_all_of_it() {
    for body in ["Eine Zeile über nichts.\n".repeat(5000), "見".repeat(40_000)] {
        let mut skills = Skills::default();
        skills.add("t/long", "Text.", &body);
        let (mut tool, mut arguments, mut read) = ("load_skill", json!({"skill": "t/long"}), String::new());
        loop {
            let result = skills.call(tool, arguments).await.unwrap();
            assert!(result.len() < 34_000);
            let page = result.split_once("\n\n").unwrap().1;
            let Some((page, hint)) = page.split_once("\n[Cut at byte ") else { break read += page };
            read += page;
            arguments =
                serde_json::from_str::<Value>(&hint[hint.find('{').unwrap()..=hint.rfind('}').unwrap()]).unwrap();
            tool = "read_skill_file";
        }
        assert_eq!(read, body);
    }
}

#[test]
fn the_instructions_fit_what_clients_keep() {
    assert!(INSTRUCTIONS.len() <= 512 && INSTRUCTIONS.contains("find_skills") && INSTRUCTIONS.contains("load_skill"));
}

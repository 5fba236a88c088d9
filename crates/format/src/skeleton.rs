use serde_json::json;

use crate::{File, Files, SkillName, SkillPath, repair::name_scalar};

const SKILL_MD: &str = include_str!("skeleton.md");

/// A valid skill that asks the eight readiness questions, with a first eval.
pub fn skeleton(name: &SkillName) -> Files {
    let mut title = name.as_str().replace('-', " ");
    title[..1].make_ascii_uppercase();
    let evals = json!({
        "skill_name": name,
        "evals": [{
            "id": 1,
            "prompt": "Replace this with a request that a colleague would really type.",
            "expected_output": "Replace this with what a good result looks like.",
            "files": [],
            "assertions": ["Replace this with one thing that must be true of the result."],
        }],
    });
    let text = SKILL_MD.replace("{name}", &name_scalar(name.as_str())).replace("{title}", &title);
    Files::from([
        (SkillPath::skill_md(), File::plain(text)),
        ("evals/evals.json".parse().expect("the path is valid"), File::plain(format!("{evals:#}\n"))),
    ])
}

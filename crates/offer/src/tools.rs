//! The tools' definitions and arguments. Each argument has one plain type, which is all that some clients accept.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::{Release, ToolName};

const FIND_SKILLS: &str = "find_skills";
const LOAD_SKILL: &str = "load_skill";
const READ_SKILL_FILE: &str = "read_skill_file";
pub const REPORT_OUTCOME: &str = "report_outcome";

const DEFAULT_HITS: usize = 5;
const MAX_HITS: usize = 50;

/// Whether the name is, or could become, that of one of a profile's own tools.
pub fn is_reserved(name: &str) -> bool {
    [FIND_SKILLS, LOAD_SKILL, READ_SKILL_FILE, REPORT_OUTCOME].contains(&name) || name.starts_with(ToolName::PREFIX)
}

/// A read-only tool.
#[derive(Debug, serde::Serialize)]
pub struct Definition {
    pub name: String,
    pub title: String,
    pub description: String,
    pub input_schema: Map<String, Value>,
}

impl Definition {
    fn new(name: &str, title: &str, description: &str, properties: Value, required: &[&str]) -> Self {
        let mut input_schema = Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties)]);
        if !required.is_empty() {
            input_schema.insert("required".into(), required.into());
        }
        Self { name: name.into(), title: title.into(), description: description.into(), input_schema }
    }

    pub fn of_skill(release: &Release) -> Self {
        Self::new(release.tool.as_str(), &release.id.to_string(), release.frontmatter.description(), json!({}), &[])
    }
}

/// The three tools that every profile has, so that a client with a frozen tool list still reaches new skills.
pub fn fixed() -> [Definition; 3] {
    fixed_naming("collection/name")
}

/// The same three, for a server whose skills' names have another form.
pub fn fixed_naming(form: &str) -> [Definition; 3] {
    let skill = json!({"type": "string", "description": format!("The skill, as {form}.")});
    [
        Definition::new(
            FIND_SKILLS,
            "Find skills",
            "Searches your team's skills, which are instructions for recurring tasks, and returns the best matches \
             first. Use it before you start a task that the team may have a way of doing, then call load_skill.",
            json!({
                "query": {"type": "string", "description": "The task, in the user's words. Empty lists skills by name."},
                "limit": {"type": "integer", "minimum": 1, "maximum": MAX_HITS, "description": format!("How many skills to return; {DEFAULT_HITS} if left out.")},
            }),
            &["query"],
        ),
        Definition::new(
            LOAD_SKILL,
            "Load a skill",
            "Returns a skill's instructions and the list of its files. Follow the instructions to do the task.",
            json!({"skill": skill}),
            &["skill"],
        ),
        Definition::new(
            READ_SKILL_FILE,
            "Read a skill's file",
            "Returns one text file of a skill, or lists one of its folders. Use it when a loaded skill refers to a file.",
            json!({
                "skill": skill,
                "path": {"type": "string", "description": "From the skill's folder, such as references/pricing.md. A dot lists every file."},
                "revision": {"type": "integer", "minimum": 1, "description": "The revision that you loaded, so that you finish on the same one."},
                "offset": {"type": "integer", "minimum": 0, "description": "Where to go on in a long file, as the last result said."},
            }),
            &["skill", "path"],
        ),
    ]
}

#[derive(Debug, Deserialize)]
pub struct Find {
    pub query: String,
    pub limit: Option<usize>,
}

impl Find {
    pub fn hits(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_HITS).clamp(1, MAX_HITS)
    }

    /// Whether the skills are wanted by name, without a search.
    pub fn is_for_all(&self) -> bool {
        matches!(self.query.trim(), "" | "*")
    }
}

impl ReadFile {
    /// As a manifest would have it.
    pub fn plain_path(&self) -> String {
        self.path.trim_start_matches("./").trim_end_matches('/').nfc().collect()
    }
}

#[derive(Debug, Deserialize)]
pub struct Load {
    pub skill: String,
}

#[derive(Debug, Deserialize)]
pub struct ReadFile {
    pub skill: String,
    pub path: String,
    pub revision: Option<u32>,
    pub offset: Option<usize>,
}

#[derive(Debug)]
pub enum Call<'a> {
    Find(Find),
    Load(Load),
    ReadFile(ReadFile),
    /// A skill's own tool, by its name.
    Skill(&'a str),
}

impl<'a> Call<'a> {
    /// `None` means that no tool could have this name. An error is a message for the model.
    pub fn parse<'de>(tool: &'a str, arguments: impl Deserializer<'de>) -> Option<Result<Self, String>> {
        let (call, shape) = match tool {
            FIND_SKILLS => {
                (Find::deserialize(arguments).map(Self::Find), "query (text), and optionally limit (a number)")
            }
            LOAD_SKILL => (Load::deserialize(arguments).map(Self::Load), "skill (text, as find_skills names it)"),
            READ_SKILL_FILE => (
                ReadFile::deserialize(arguments).map(Self::ReadFile),
                "skill and path (text), and optionally revision and offset (numbers)",
            ),
            _ => return tool.starts_with(ToolName::PREFIX).then_some(Ok(Self::Skill(tool))),
        };
        Some(call.map_err(|error| format!("Invalid arguments: {error}. {tool} takes {shape}.")))
    }
}

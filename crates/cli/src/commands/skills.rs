use serde_json::json;
use skillyard_api::{FileQuery, RevisionQuery, Skill, SkillDetails, SkillQuery, SkillStatus};
use skillyard_format::{CollectionName, SkillId, SkillPath, limits::readable};

use crate::{
    Context, DONE, Outcome,
    output::{Output, minute},
};

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// [default: every collection that you may read]
    #[arg(value_name = "C")]
    collection: Option<CollectionName>,
    /// List archived skills too
    #[arg(long)]
    archived: bool,
}

#[derive(clap::Args)]
pub(crate) struct ShowArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// [default: the latest]
    #[arg(long, short, value_name = "N")]
    revision: Option<u32>,
    /// Print this file and nothing else
    #[arg(long, short, value_name = "PATH")]
    file: Option<SkillPath>,
    /// Print the file (SKILL.md, without --file) as it was uploaded, before any repair
    #[arg(long)]
    original: bool,
}

pub(crate) fn all(
    client: &skillyard_api::Client,
    collection: Option<CollectionName>,
    archived: bool,
) -> anyhow::Result<Vec<Skill>> {
    let (mut skills, mut query) = (Vec::new(), SkillQuery { collection, after: None, archived });
    loop {
        let page = client.skills(&query)?;
        skills.extend(page.skills);
        query.after = page.next;
        if query.after.is_none() {
            return Ok(skills);
        }
    }
}

pub(crate) fn list(cx: &Context, args: ListArgs) -> Outcome {
    let skills = all(&cx.connection.client()?, args.collection, args.archived)?;
    cx.out.result(&json!({"skills": skills}), |_| {
        if skills.is_empty() {
            return cx.out.line(
                "There are no skills that you may read. Add some with `skillyard import SOURCE --collection C`.",
            );
        }
        let row = |skill: &Skill| {
            let live = skill
                .live_revision
                .filter(|_| skill.status != SkillStatus::Archived)
                .map_or("-".into(), |live| live.to_string());
            [
                format!("{}/{}", skill.collection, skill.name),
                skill.status.to_string(),
                live,
                skill.latest_revision.to_string(),
                skill.description.clone(),
            ]
        };
        cx.out.table(["SKILL", "STATUS", "LIVE", "LATEST", "DESCRIPTION"], skills.iter().map(row));
    });
    DONE
}

pub(crate) fn show(cx: &Context, args: ShowArgs) -> Outcome {
    let client = cx.connection.client()?;
    let details = client.skill(&args.skill, &RevisionQuery { revision: args.revision })?;
    let file_alone = args.file.is_some() || args.original;
    let path = args.file.unwrap_or_else(SkillPath::skill_md);
    let query = FileQuery { path, revision: Some(details.revision.number), original: args.original };
    let bytes = client.file(&args.skill, &query)?;
    if file_alone && !cx.out.is_json() {
        cx.out.file(&bytes)?;
        return DONE;
    }
    let mut json = serde_json::to_value(&details)?;
    json["file"] = json!({"path": query.path, "text": str::from_utf8(&bytes).ok()});
    let report = client.lint(&args.skill, &RevisionQuery { revision: query.revision })?;
    (json["findings"], json["readiness"]) = (json!(report.findings), json!(report.readiness));
    cx.out.result(&json, |_| {
        describe(&cx.out, &details);
        cx.out.line("");
        super::lint::describe(&cx.out, &report, true);
        cx.out.line("");
        cx.out.lines(&String::from_utf8_lossy(&bytes));
    });
    DONE
}

fn describe(out: &Output, SkillDetails { skill, loads, revision, .. }: &SkillDetails) {
    let field = |name: &str, value: String| out.line(format_args!("{name:<10}{value}"));
    field("Skill", format!("{}/{}", skill.collection, skill.name));
    field(
        "Status",
        match (skill.status, skill.live_revision) {
            (SkillStatus::Edited, Some(live)) => {
                format!("revision {live} is live; revision {} is a draft", skill.latest_revision)
            }
            (SkillStatus::Live, Some(live)) => format!("revision {live} is live"),
            (status, _) => format!("{status}: no client gets it"),
        },
    );
    field("Owner", skill.owner.to_string());
    field("Tool", skill.tool_name.clone());
    field("Loads", loads.to_string());
    let when = minute(revision.created_at);
    field("Revision", format!("{}, by {} ({}), {when}", revision.number, revision.author, revision.route));
    if !revision.message.is_empty() {
        field("Message", revision.message.clone());
    }
    field("Digest", revision.digest.to_string());
    let files = revision.files.iter().map(|file| {
        format!("{} ({}{})", file.path, readable(file.size), if file.executable { ", executable" } else { "" })
    });
    for (name, lines) in [("Files", files.collect()), ("Repairs", revision.repairs.clone())] {
        lines.into_iter().enumerate().for_each(|(index, line)| field(if index == 0 { name } else { "" }, line));
    }
}

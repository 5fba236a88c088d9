use jiff::Timestamp;
use serde_json::json;
use skillyard_api::{FileQuery, NewOwner, RevisionQuery, Skill, SkillDetails, SkillQuery, SkillStatus};
use skillyard_format::{CollectionName, SkillId, SkillPath, UserName, limits::readable};

use crate::{
    Context, DONE, Outcome,
    output::{Output, minute},
    time,
};

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// [default: every collection that you may read]
    #[arg(value_name = "C")]
    collection: Option<CollectionName>,
    /// List archived skills too
    #[arg(long)]
    archived: bool,
    /// Only those whose owner is disabled, a service account, or a group with nobody in it
    #[arg(long)]
    orphaned: bool,
    /// Only those that nobody has edited, released or reviewed for this long, such as 90d
    #[arg(long, value_parser = time::past, value_name = "TIME")]
    stale: Option<Timestamp>,
    /// Only those of this user or group
    #[arg(long, value_name = "USER")]
    owner: Option<UserName>,
}

#[derive(clap::Args)]
pub(crate) struct OwnerArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// A person or a group
    owner: UserName,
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

pub(crate) fn all(client: &skillyard_api::Client, mut query: SkillQuery) -> anyhow::Result<Vec<Skill>> {
    let mut skills = Vec::new();
    loop {
        let page = client.skills(&query)?;
        skills.extend(page.skills);
        query.after = page.next;
        if query.after.is_none() {
            return Ok(skills);
        }
    }
}

pub(crate) fn list(cx: &Context, ListArgs { collection, archived, orphaned, stale, owner }: ListArgs) -> Outcome {
    let if_none = match orphaned || stale.is_some() || owner.is_some() {
        true => "No skill fits.",
        false => {
            "There are no skills that you may read. Add some with `skillyard import SOURCE --collection C`, or ask an admin for the read right."
        }
    };
    list_fitting(
        cx,
        SkillQuery { collection, archived, orphaned, stale_since: stale, owner, ..Default::default() },
        if_none,
    )
}

pub(crate) fn list_fitting(cx: &Context, query: SkillQuery, if_none: &str) -> Outcome {
    let skills = all(&cx.connection.client()?, query)?;
    cx.out.result(&json!({"skills": skills}), |_| {
        if skills.is_empty() {
            return cx.out.line(if_none);
        }
        let row = |skill: &Skill| {
            let live = skill.live_revision.filter(|_| skill.status != SkillStatus::Archived);
            let marks =
                [(skill.ai_written, ", AI"), (skill.in_review, ", in review"), (skill.deprecated, ", deprecated")];
            [
                skill.id().to_string(),
                marks
                    .iter()
                    .filter(|(applies, _)| *applies)
                    .fold(skill.status.to_string(), |all, (_, mark)| all + mark),
                live.map_or("-".into(), |live| live.to_string()),
                skill.latest_revision.to_string(),
                owner(skill),
                skill.looked_at.strftime("%Y-%m-%d").to_string(),
                skill.description.clone(),
            ]
        };
        cx.out
            .table(["SKILL", "STATUS", "LIVE", "LATEST", "OWNER", "LOOKED AT", "DESCRIPTION"], skills.iter().map(row));
    });
    DONE
}

pub(crate) fn set_owner(cx: &Context, OwnerArgs { skill, owner }: OwnerArgs) -> Outcome {
    cx.out.result(&cx.connection.client()?.set_owner(&skill, &NewOwner { owner })?, |skill| {
        cx.out.line(format_args!("{} is owned by {}.", skill.id(), self::owner(skill)));
    });
    DONE
}

fn owner(skill: &Skill) -> String {
    format!("{}{}", skill.owner, if skill.owner_left { " (orphaned)" } else { "" })
}

pub(crate) fn show(cx: &Context, args: ShowArgs) -> Outcome {
    let client = cx.connection.client()?;
    let details = client.skill(&args.skill, &RevisionQuery { revision: args.revision })?;
    let file_alone = args.file.is_some() || args.original;
    let path = args.file.unwrap_or_else(SkillPath::skill_md);
    let query = FileQuery { path, revision: Some(details.revision.record.number), original: args.original };
    let is_gone = !file_alone && details.revision.redacted.contains(&query.path);
    let bytes = if is_gone { Vec::new() } else { client.file(&args.skill, &query)? };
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
    field("Status", skill.standing());
    field("Owner", owner(skill));
    field("Tool", skill.tool_name.clone());
    field("Loads", loads.to_string());
    let record = &revision.record;
    field("Revision", format!("{} ({}), {}", record.number, record.state, minute(record.created_at)));
    field("By", record.by.to_string());
    field("Route", super::history::route(record));
    if !record.message.is_empty() {
        field("Message", record.message.clone());
    }
    field("Digest", record.digest.to_string());
    let files = revision.files.iter().map(|file| {
        let marks = [(file.executable, ", executable"), (revision.redacted.contains(&file.path), ", redacted")];
        format!(
            "{} ({}{})",
            file.path,
            readable(file.size),
            marks.map(|(applies, mark)| if applies { mark } else { "" }).concat()
        )
    });
    for (name, lines) in [("Files", files.collect()), ("Repairs", revision.repairs.clone())] {
        lines.into_iter().enumerate().for_each(|(index, line)| field(if index == 0 { name } else { "" }, line));
    }
}

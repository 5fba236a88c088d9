use skillyard_api::{Blame, BlameQuery, Move, ReleaseRecord, Restore, RevisionRecord};
use skillyard_format::{SkillId, SkillPath};

use crate::{
    Context, DONE, Outcome,
    output::{Output, minute},
    target::Target,
};

#[derive(clap::Args)]
pub(crate) struct HistoryArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
}

#[derive(clap::Args)]
pub(crate) struct BlameArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// [default: SKILL.md]
    path: Option<SkillPath>,
    /// [default: the latest]
    #[arg(long, short, value_name = "N")]
    revision: Option<u32>,
    /// Only the lines that hold this text, in any case
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct RestoreArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    revision: u32,
    /// Why, for the history
    #[arg(long, short, default_value = "", hide_default_value = true)]
    message: String,
}

#[derive(clap::Args)]
pub(crate) struct MoveArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// Its new name with the collection, or a collection alone
    #[arg(value_name = "C[/NAME]")]
    to: Target,
}

pub(crate) fn history(cx: &Context, HistoryArgs { skill }: HistoryArgs) -> Outcome {
    cx.out.result(&cx.connection.client()?.history(&skill)?, |history| {
        revisions(&cx.out, &history.revisions);
        let row = |it: &ReleaseRecord| {
            let act = if it.breaking { format!("{}, breaking", it.act) } else { it.act.to_string() };
            let act = it.rollout.iter().fold(act, |act, rollout| format!("{act}, for {rollout}"));
            let overridden = it.override_reason.as_ref().map(|reason| format!("(Eval gate overridden: {reason}) "));
            [it.revision.to_string(), act, minute(it.at), it.by.to_string(), overridden.unwrap_or_default() + &it.note]
        };
        if !history.releases.is_empty() {
            cx.out.line("");
            cx.out.table(["REV", "RELEASE", "WHEN", "BY", "NOTE"], history.releases.iter().map(row));
        }
    });
    DONE
}

pub(crate) fn revisions(out: &Output, revisions: &[RevisionRecord]) {
    let row = |it: &RevisionRecord| {
        [
            it.number.to_string(),
            it.state.to_string(),
            minute(it.created_at),
            it.by.to_string(),
            route(it),
            it.message.clone(),
        ]
    };
    out.table(["REV", "STATE", "WHEN", "BY", "ROUTE", "MESSAGE"], revisions.iter().map(row));
}

pub(crate) fn route(revision: &RevisionRecord) -> String {
    let copied = revision.restored_from.map(|number| format!(" (from {number})")).unwrap_or_default();
    format!("{}{copied}{}", revision.route, if revision.ai_written { ", AI-WRITTEN" } else { "" })
}

pub(crate) fn blame(cx: &Context, BlameArgs { skill, path, revision, grep }: BlameArgs) -> Outcome {
    let Blame { path, revision, lines, revisions: mut named } =
        cx.connection.client()?.blame(&skill, &BlameQuery { path, revision })?;
    let wanted = grep.unwrap_or_default().to_lowercase();
    let lines: Vec<_> = (1..).zip(lines).filter(|(_, line)| line.text.to_lowercase().contains(&wanted)).collect();
    named.retain(|revision| lines.iter().any(|(_, line)| line.revision == revision.number));
    let numbered = lines
        .iter()
        .map(|(number, line)| serde_json::json!({"line": number, "revision": line.revision, "text": line.text}));
    let json = serde_json::json!({"path": path, "revision": revision, "lines": numbered.collect::<Vec<_>>(), "revisions": named});
    cx.out.result(&json, |_| {
        if lines.is_empty() {
            return cx.out.line(format_args!("No line of {path} fits."));
        }
        let width = named.iter().map(|it| it.by.author.as_str().len()).max().unwrap_or(0);
        for (number, line) in &lines {
            let Ok(index) = named.binary_search_by_key(&line.revision, |it| it.number) else { continue };
            let (author, mark) = (&named[index].by.author, if named[index].ai_written { "AI" } else { "" });
            cx.out.line(format_args!("r{:<4} {author:width$} {mark:2} {number:>4}  {}", line.revision, line.text));
        }
        cx.out.line("");
        revisions(&cx.out, &named);
    });
    DONE
}

pub(crate) fn restore(cx: &Context, RestoreArgs { skill, revision, message }: RestoreArgs) -> Outcome {
    cx.out.result(&cx.connection.client()?.restore(&skill, &Restore { revision, message })?, |saved| {
        cx.out.line(match saved.changed {
            true => format!(
                "Revision {} of {skill} is a copy of revision {revision}. Clients get it after `skillyard publish {skill}`.",
                saved.revision
            ),
            false => format!("Revision {} of {skill}, the latest, holds those files already.", saved.revision),
        });
    });
    DONE
}

pub(crate) fn move_skill(cx: &Context, MoveArgs { skill: from, to }: MoveArgs) -> Outcome {
    let to = SkillId { collection: to.collection, name: to.skill.unwrap_or_else(|| from.name.clone()) };
    anyhow::ensure!(to != from, "{from} is called that already");
    cx.out.result(&cx.connection.client()?.move_skill(&from, &Move { to: to.clone() })?, |skill| {
        let meanwhile = skill
            .live_revision
            .map_or("no client gets it".into(), |live| format!("clients get revision {live} under its old name"));
        cx.out.line(format_args!("{from} is now {to}, as draft revision {}.", skill.latest_revision));
        cx.out.line(format_args!("Until `skillyard publish {to}`, {meanwhile}."));
    });
    DONE
}

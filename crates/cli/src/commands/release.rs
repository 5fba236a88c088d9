use skillyard_api::{PublishStatus, SkillStatus};
use skillyard_format::SkillId;

use crate::{Context, DONE, Outcome, failure_if, progress, target::Target};

#[derive(clap::Args)]
pub(crate) struct PublishArgs {
    /// One skill, or every skill of a collection whose latest revision was never released
    #[arg(value_name = "C[/NAME]")]
    target: Target,
}

#[derive(clap::Args)]
pub(crate) struct ArchiveArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// Bring the skill back, with the release that it had
    #[arg(long)]
    undo: bool,
}

pub(crate) fn publish(cx: &Context, PublishArgs { target: Target { collection, skill } }: PublishArgs) -> Outcome {
    let client = cx.connection.client()?;
    let spinner = progress::spinner("Publishing");
    let report = client.publish(&collection, skill.as_ref())?;
    drop(spinner);
    cx.out.result(&report, |report| {
        for skill in &report.skills {
            cx.out.status(skill.status.as_str(), format_args!("{collection}/{}, revision {}", skill.name, skill.revision));
            skill.reason.iter().for_each(|reason| cx.out.detail(reason));
            skill.findings.iter().for_each(|finding| cx.out.status("warning", finding));
        }
        if report.skills.is_empty() {
            cx.out.line(format_args!("Nothing to publish in {collection}."));
        }
        if !report.on_a_profile {
            cx.out.hint(format_args!(
                "No profile carries {collection}, so no client gets it yet. Run `skillyard profile create P --collection {collection}`, \
                 or `skillyard profile attach P {collection}`."
            ));
        }
    });
    failure_if(report.skills.iter().any(|skill| skill.status == PublishStatus::Refused))
}

pub(crate) fn archive(cx: &Context, ArchiveArgs { skill: id, undo }: ArchiveArgs) -> Outcome {
    cx.out.result(&cx.connection.client()?.set_archived(&id, !undo)?, |skill| {
        match (skill.status, skill.live_revision) {
            (SkillStatus::Archived, _) => {
                cx.out.line(format_args!("Archived {id}. Undo it with `skillyard archive {id} --undo`."))
            }
            (_, Some(revision)) => cx.out.line(format_args!("{id} is back, and clients get revision {revision}.")),
            (_, None) => cx.out.line(format_args!("{id} is back, as a draft.")),
        }
    });
    DONE
}

//! Taking a release back, or marking it.

use skillyard_api::{Deprecation, Reason, Rollback, Skill};
use skillyard_format::SkillId;

use crate::{Context, DONE, Outcome, target::Target};

#[derive(clap::Args)]
pub(crate) struct RollbackArgs {
    /// A skill. Run it again to go further back. For a collection, every rollout in it is aborted, and no live release changes
    #[arg(value_name = "C[/NAME]")]
    target: Target,
    /// Why, for the history. Agents never see it
    #[arg(long, short = 'm', default_value = "", hide_default_value = true)]
    reason: String,
}

#[derive(clap::Args)]
pub(crate) struct WithdrawArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// Why, for the history. Agents never see it
    #[arg(long, short = 'm', default_value = "", hide_default_value = true)]
    reason: String,
}

#[derive(clap::Args)]
pub(crate) struct ArchiveArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// Bring the skill back, with the release that it had
    #[arg(long)]
    undo: bool,
}

#[derive(clap::Args)]
pub(crate) struct DeprecateArgs {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// The live skill to use instead
    #[arg(long, value_name = "C/NAME")]
    successor: Option<SkillId>,
    /// Take the notice away
    #[arg(long, conflicts_with = "successor")]
    undo: bool,
}

fn describe(cx: &Context, skill: &Skill) {
    cx.out.line(format_args!("{}: {}.", skill.id(), skill.standing()));
}

fn report(cx: &Context, skill: &Skill) -> Outcome {
    cx.out.result(skill, |skill| describe(cx, skill));
    DONE
}

pub(crate) fn roll_back(
    cx: &Context,
    RollbackArgs { target: Target { collection, skill }, reason }: RollbackArgs,
) -> Outcome {
    let client = cx.connection.client()?;
    if let Some(name) = skill {
        return report(cx, &client.roll_back(&SkillId { collection, name }, &Rollback { reason, revision: None })?);
    }
    cx.out.result(&client.abort_rollouts(&collection, &Reason { reason })?, |aborted| {
        aborted.skills.iter().for_each(|skill| describe(cx, skill));
        if aborted.skills.is_empty() {
            cx.out.line(format_args!(
                "Nothing is staged in {collection}. To go back from a live release, name the skill."
            ));
        }
    });
    DONE
}

pub(crate) fn withdraw(cx: &Context, WithdrawArgs { skill, reason }: WithdrawArgs) -> Outcome {
    let client = cx.connection.client()?;
    cx.out.result(&client.withdraw(&skill, &Reason { reason })?, |skill| {
        describe(cx, skill);
        // It is withdrawn by now, and must not look as if that had failed.
        match client.loaders(&skill.id()) {
            Ok(loaders) => super::usage::loaders(&cx.out, &loaders),
            Err(error) => cx.out.hint(format_args!("Who loaded it cannot be listed: {error}")),
        }
    });
    DONE
}

pub(crate) fn deprecate(cx: &Context, DeprecateArgs { skill, successor, undo }: DeprecateArgs) -> Outcome {
    report(cx, &cx.connection.client()?.set_deprecation(&skill, Some(&Deprecation { successor }).filter(|_| !undo))?)
}

pub(crate) fn archive(cx: &Context, ArchiveArgs { skill: id, undo }: ArchiveArgs) -> Outcome {
    let skill = cx.connection.client()?.set_archived(&id, !undo)?;
    if !undo {
        cx.out.hint(format_args!("Undo it with `skillyard archive {id} --undo`."));
    }
    report(cx, &skill)
}

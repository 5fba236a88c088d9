//! Keeps a folder holding exactly the skills that the caller is served at a profile.

mod lock;
mod pass;
mod source;
mod survey;
mod watch;
mod workshop;

use std::path::PathBuf;

use skillyard_format::ProfileName;
use skillyard_offer::signature::PublicKey;

pub(crate) use self::lock::synced;
use self::{
    pass::{Report, Status},
    source::Source,
};
use crate::{
    Context, Outcome,
    ai_client::{AiClient, Scope},
    failure_if,
    output::{Output, counted, joined},
};

/// Past this many, added skills are only counted.
const ADDED_SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("place").required(true),
    after_help = "Exit status: 1 if a skill was not written or removed, as when you have changed it. With --check, 1 if there is anything to do."
)]
pub(crate) struct Args {
    #[arg(value_name = "P")]
    profile: ProfileName,
    /// The folder that gets a folder for each skill
    #[arg(long, group = "place", value_name = "DIR")]
    to: Option<PathBuf>,
    /// Use this client's own skill folder
    #[arg(long, group = "place", value_name = "NAME")]
    client: Option<AiClient>,
    /// Which of the client's folders [default: user, and project for vscode]
    #[arg(long, conflicts_with = "to")]
    scope: Option<Scope>,
    /// Write nothing, and fail unless the folder is up to date
    #[arg(long, conflicts_with = "watch")]
    check: bool,
    /// Keep running, and follow each release
    #[arg(long)]
    watch: bool,
    /// Remove the profile's skills from the folder
    #[arg(long, conflicts_with_all = ["check", "watch"])]
    remove: bool,
    /// The registry's key, from `skillyard key list` [default: the pinned one, or at first the one that it shows]
    #[arg(long, value_name = "KEY")]
    trust: Option<PublicKey>,
}

pub(crate) fn run(cx: &Context, args: Args) -> Outcome {
    let folder = match args.client {
        Some(client) => client.skill_folder(args.scope.unwrap_or(client.usual_scope()))?,
        None => args.to.unwrap_or_default(),
    };
    let source = Source { client: cx.connection.client_or_stranger()?, profile: args.profile, trust: args.trust };
    if args.watch {
        return watch::run(&cx.out, source, &folder);
    }
    let report = if args.check {
        pass::check
    } else if args.remove {
        pass::remove
    } else {
        pass::sync
    }(&source, &folder)?;
    cx.out.result(&report, |report| describe(&cx.out, report, args.check));
    failure_if(if args.check { report.has_news() } else { report.skills.iter().any(|it| it.error.is_some()) })
}

fn describe(out: &Output, report: &Report, is_check: bool) {
    let count = |status| report.skills.iter().filter(|line| line.status == status).count();
    let is_many = count(Status::Added) > ADDED_SHOWN;
    for line in report.skills.iter().filter(|line| line.status != Status::Unchanged) {
        if line.status != Status::Added || !is_many || line.name != line.skill.name {
            let word = line.status.word(is_check);
            out.status(word, format_args!("{} ({}, revision {})", line.name, line.skill, line.revision));
            line.error.iter().for_each(|error| out.detail(error));
            if is_check && !line.missing.is_empty() {
                out.detail(format_args!("It lacks {:.300}. Does git ignore that?", joined(&line.missing)));
            }
        }
    }
    let counts = Status::ALL.into_iter().map(|status| (count(status), status)).filter(|&(count, _)| count > 0);
    let counts = Vec::from_iter(counts.map(|(count, status)| format!("{count} {}", status.word(is_check))));
    let folder = &report.folder;
    match report.has_news() {
        false => out.line(format_args!("{folder} is up to date, with {}.", counted(report.skills.len(), "skill"))),
        true => out.line(format_args!("{folder}: {}.", counts.join(", "))),
    }
    if report.is_newly_pinned && !is_check {
        out.hint(format_args!(
            "Pinned the registry's key {}. The profile's page in the dashboard shows it too.",
            report.key
        ));
    }
}

use skillyard_api::{Redacted, Redaction};
use skillyard_format::{SkillId, SkillPath};

use crate::{
    Context, DONE, Outcome, ask,
    output::{Output, joined},
    progress,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// The file that holds the secret
    path: SkillPath,
    /// Redact the file as it is in these revisions. Every other revision with the same bytes follows
    #[arg(long = "revision", short, required = true, value_delimiter = ',', value_name = "N")]
    revisions: Vec<u32>,
    /// Why. It stays in the log for good, so do not repeat the secret
    #[arg(long)]
    reason: String,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub(crate) fn run(cx: &Context, Args { skill, path, revisions, reason, dry_run, yes }: Args) -> Outcome {
    let (client, wanted) = (cx.connection.client()?, Redaction { path, revisions, reason, dry_run });
    let path = &wanted.path;
    if !dry_run && !yes && ask::is_possible(&cx.out) {
        describe(&cx.out, &client.redact(&skill, &Redaction { dry_run: true, ..wanted.clone() })?, false);
        ask::go_on(&format!("All of {path} goes, for good. Redact it?"))?;
    }
    let spinner = progress::spinner("Redacting");
    let redacted = client.redact(&skill, &wanted)?;
    drop(spinner);
    cx.out.result(&redacted, |redacted| {
        describe(&cx.out, redacted, !dry_run);
        if !redacted.still_flagged.is_empty() {
            let revisions = joined(&redacted.still_flagged);
            cx.out.status(
                "warning",
                format_args!("other versions of {path} seem to hold a secret too, in revision {revisions}"),
            );
        }
        if let [first, .., last] | [first @ last] = &redacted.other_versions[..] {
            let which = if redacted.other_versions.len() > 20 { format!("{first} to {last}") } else { joined(&redacted.other_versions) };
            cx.out.status("warning", format_args!("other versions of {path} stay, in revision {which}. Check them with `skillyard show {skill} -r N -f {path}`."));
        }
        cx.out.line(match dry_run {
            true => "This was a dry run: nothing was redacted.",
            false => {
                "This version of the file is gone from the server. Revoke the secret too: clients, exports and backups may have it."
            }
        });
    });
    DONE
}

fn describe(out: &Output, redacted: &Redacted, is_done: bool) {
    for it in &redacted.skills {
        out.status(
            if is_done { "redacted" } else { "affected" },
            format_args!("{}, revision {}", it.skill, joined(&it.revisions)),
        );
        if it.withdrawn {
            out.detail(match is_done {
                true => "It was live, and is withdrawn. Publish a clean revision, or roll back.",
                false => "It is live, and would be withdrawn.",
            });
        }
        if let Some(revision) = it.stand_in.filter(|_| is_done) {
            out.detail(format_args!("Revision {revision} has a placeholder for the file, to edit on from."));
        }
    }
}

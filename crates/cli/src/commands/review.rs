use skillyard_api::{Approvals, NewReviewEntry, Review, ReviewAct, ReviewEntry, SkillQuery};
use skillyard_format::{CollectionName, SkillId, SkillPath};

use super::{diff, history, skills};
use crate::{
    Context, DONE, Outcome,
    output::{Output, joined, minute},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the skills that wait for a review
    List {
        #[arg(value_name = "C")]
        collection: Option<CollectionName>,
    },
    /// Show the unreleased changes, their blast radius, the comments and the verdicts
    Show {
        #[arg(value_name = "C/NAME")]
        skill: SkillId,
    },
    /// Ask for a review of the latest revision
    Request(Entry),
    /// Comment on a revision, or on one of its lines
    #[command(mut_arg("message", |message| message.required(true)))]
    Comment {
        #[command(flatten)]
        entry: Entry,
        /// The file [default with --line: SKILL.md]
        #[arg(long, short, value_name = "PATH")]
        file: Option<SkillPath>,
        #[arg(long, short, value_name = "N")]
        line: Option<u32>,
    },
    /// Approve the latest revision. A later edit voids it
    Approve(Entry),
    /// Reject the latest revision, and end its rollout if it has one
    #[command(mut_arg("message", |message| message.required(true)))]
    Reject(Entry),
    /// Record that you looked at a skill and it is still right, which takes it off `list --stale`
    Keep(Entry),
}

#[derive(clap::Args)]
pub(crate) struct Entry {
    #[arg(value_name = "C/NAME")]
    skill: SkillId,
    /// What you have to say
    #[arg(long, short)]
    message: Option<String>,
    /// The revision that you looked at. A verdict fails if there is a newer one [default: the latest]
    #[arg(long, short, value_name = "N")]
    revision: Option<u32>,
}

pub(crate) fn run(cx: &Context, command: Command) -> Outcome {
    let client = cx.connection.client()?;
    let (act, Entry { skill, message, revision }, path, line) = match command {
        Command::List { collection } => {
            let query = SkillQuery { collection, in_review: true, ..Default::default() };
            return skills::list_fitting(cx, query, "Nothing waits for a review.");
        }
        Command::Show { skill } => {
            cx.out.result(&client.review(&skill)?, |review| describe(&cx.out, review));
            return DONE;
        }
        Command::Request(entry) => (ReviewAct::Request, entry, None, None),
        Command::Comment { entry, file, line } => (ReviewAct::Comment, entry, file, line),
        Command::Approve(entry) => (ReviewAct::Approve, entry, None, None),
        Command::Reject(entry) => (ReviewAct::Reject, entry, None, None),
        Command::Keep(entry) => (ReviewAct::Keep, entry, None, None),
    };
    let entry = NewReviewEntry { act, revision, text: message.unwrap_or_default(), path, line };
    cx.out.result(&client.add_to_review(&skill, &entry)?, |approvals| {
        cx.out.line(format_args!("You {} revision {} of {skill}.", act.past(), approvals.revision));
        if !matches!(act, ReviewAct::Comment | ReviewAct::Keep) {
            cx.out.line(tally(approvals));
        }
        // Its rollout has ended, but that of an earlier revision goes on.
        if let Some(Ok(now)) = (act == ReviewAct::Reject).then(|| client.skill(&skill, &Default::default())) {
            cx.out.line(format_args!("{skill}: {}.", now.skill.standing()));
        }
    });
    DONE
}

fn tally(Approvals { required, approved_by, blocked, gate, .. }: &Approvals) -> String {
    let reasons = Vec::from_iter(blocked.iter().chain(gate).map(String::as_str));
    match () {
        () if !reasons.is_empty() => format!("It cannot be published yet: {}", reasons.join(" Also, ")),
        () if *required == 0 => "The collection needs no approvals.".into(),
        () => format!("It can be published: it is approved by {}.", joined(approved_by)),
    }
}

fn describe(out: &Output, Review { skill, approvals, revisions, entries, diff, findings }: &Review) {
    out.heading(format_args!("{}: {}", skill.id(), skill.standing()));
    if revisions.is_empty() {
        out.line("There are no unreleased changes.");
    } else {
        out.line("");
        history::revisions(out, revisions);
        out.line("");
        diff::describe(out, &diff.changes, false);
    }
    findings.iter().for_each(|finding| out.status("warning", finding));
    for ReviewEntry { act, revision, by, ai_written, at, text, path, line, .. } in entries {
        let place = path.as_ref().map(|path| line.map_or(format!(", {path}"), |line| format!(", {path}:{line}")));
        let is_verdict = matches!(act, ReviewAct::Approve | ReviewAct::Reject);
        let void = match () {
            () if *revision != approvals.revision => Some(" (of an older revision)"),
            () if approvals.approved_by.contains(&by.author) || approvals.rejected_by.contains(&by.author) => None,
            () => Some(" (void: they are disabled, or may no longer publish)"),
        };
        let marks = [ai_written.then_some(" (AI-WRITTEN)"), void.filter(|_| is_verdict)].map(Option::unwrap_or_default);
        out.line("");
        out.heading(format_args!(
            "{by} {} revision {revision}{}, {}{}",
            act.past(),
            place.unwrap_or_default(),
            minute(*at),
            marks.concat()
        ));
        text.lines().for_each(|line| out.line(format_args!("  | {line}")));
    }
    if !revisions.is_empty() {
        out.line("");
        out.line(tally(approvals));
    }
}

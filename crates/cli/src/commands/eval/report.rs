//! An eval, for the terminal.

use std::{collections::BTreeSet, iter::once};

use skillyard_api::{EvalSummary, TaskRun, TaskSummary};

use super::Report;
use crate::output::{Output, counted};

const ERRORS_SHOWN: usize = 3;

/// Each distinct thing that went wrong with the proposed revision.
pub(super) fn faults(run: &TaskRun) -> BTreeSet<&str> {
    let counted = run.attempts.proposed.iter().filter(|attempt| attempt.error.is_none());
    counted.flat_map(|attempt| attempt.violations.iter().chain(&attempt.failures)).map(String::as_str).collect()
}

/// With `runs`, each task also says why it failed.
pub(super) fn summary(out: &Output, summary: &EvalSummary, runs: &[TaskRun]) {
    let header =
        |first: &str| once(first.to_owned()).chain(summary.variants.iter().map(|it| it.variant.title().to_uppercase()));
    if summary.has_measured() {
        let task = |(index, task): (usize, &TaskSummary)| {
            let faults = runs.get(index).map(|run| Vec::from_iter(faults(run)).join("; ")).unwrap_or_default();
            let completed = task.completed.iter().map(ToString::to_string);
            once(task.id.clone()).chain(completed).chain([format!("{faults:.200}")]).collect()
        };
        let last = if runs.is_empty() { "" } else { "WHAT WENT WRONG" };
        out.grid(once(header("TASK").chain([last.into()]).collect()).chain(summary.tasks.iter().enumerate().map(task)));
        out.line("");
        let metrics = summary.rows().into_iter().map(|(title, values)| once(title.to_owned()).chain(values).collect());
        out.grid(once(header("METRIC").collect()).chain(metrics));
        out.line("");
    }
    for task in &summary.tasks {
        if task.regressed {
            out.status("regressed", &task.id);
        }
        task.new_violations.iter().for_each(|new| out.status("violation", format_args!("new in {}: {new}", task.id)));
    }
    out.heading(format_args!("Verdict: {}", summary.verdict));
    summary.reasons().iter().for_each(|reason| out.line(reason));
}

pub(super) fn of_a_run(out: &Output, report: &Report) {
    summary(out, &report.summary, &report.runs);
    let attempts =
        report.runs.iter().flat_map(|run| [&run.attempts.none, &run.attempts.current, &run.attempts.proposed]);
    let errors: BTreeSet<_> = attempts.flatten().filter_map(|attempt| attempt.error.as_ref()).collect();
    match &report.stopped {
        Some(cause) if report.runs.is_empty() => out.status("error", cause),
        Some(cause) => {
            out.status("error", format_args!("the run stopped: {cause}"));
            out.detail("It is not recorded. The same command goes on from here.");
        }
        None => errors.iter().take(ERRORS_SHOWN).for_each(|error| out.status("error", error)),
    }
    out.line(format_args!(
        "{} spent, {} reused.",
        counted(report.tokens_spent as usize, "token"),
        counted(report.reused, "attempt")
    ));
}

mod junit;
pub(crate) mod recorded;
mod report;
mod sides;

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Context as _, Result, anyhow, bail};
use serde::Serialize;
use skillyard_api::{EvalRecord, EvalSummary, NewEval, TaskRun, Verdict};
use skillyard_eval::{
    MOST_REPEATS,
    run::{Agent, Allowance, Finished, Model, Offered, Plan},
    summarise,
};
use skillyard_format::evals::{EVALS_JSON, to_run};

use self::sides::{Side, Sides};
use crate::{
    Context, Outcome, failure_if,
    output::counted,
    progress,
    running::{Work, block_on, until_stopped},
};

#[derive(clap::Args)]
#[command(after_help = "A provider's key is read from its usual variable, such as ANTHROPIC_API_KEY.\n\n\
    Exit status: 1 if the verdict is worse, or nothing was measured.")]
pub(crate) struct Args {
    /// A skill's folder, or C/NAME
    target: String,
    /// Such as claude-sonnet-4-5, gpt-5, gemini-2.5-pro or ollama::qwen3
    #[arg(long, env = "SKILLYARD_MODEL", value_name = "NAME")]
    model: Option<String>,
    /// An OpenAI-compatible server, or with --model anthropic::NAME an Anthropic-compatible one
    #[arg(long, env = "SKILLYARD_MODEL_URL", value_name = "URL")]
    model_url: Option<url::Url>,
    /// The key for --model-url, if it needs one. Prefer the variable: others on this machine can see a flag
    #[arg(long, env = "SKILLYARD_MODEL_KEY", hide_env_values = true, value_name = "KEY")]
    model_key: Option<String>,
    /// The model that grades free-text assertions. It is at --model-url too, if that is given [default: the same]
    #[arg(long, value_name = "NAME")]
    judge: Option<String>,
    /// For a registry skill [default: the latest]
    #[arg(long, short, value_name = "N")]
    revision: Option<u32>,
    /// A folder, C/NAME for its release, or `none` [default: the skill's release, which a pulled folder knows too]
    #[arg(long, value_name = "TARGET")]
    against: Option<String>,
    /// Attempts at each task in each variant
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=MOST_REPEATS as i64), value_name = "N")]
    repeats: u8,
    /// Attempts at once
    #[arg(long, short, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64), value_name = "N")]
    jobs: u8,
    /// Stop after this many tokens. Running it again goes on from there
    #[arg(long, default_value_t = 5_000_000, value_name = "TOKENS")]
    budget: u64,
    /// The most requests to the model in a minute. A 429 is waited out either way
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..), value_name = "N")]
    rate: Option<u32>,
    /// Reuse no baseline, and nothing of an interrupted run
    #[arg(long)]
    fresh: bool,
    /// Do not send a registry skill's results to the server
    #[arg(long)]
    no_record: bool,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// An agent to run in place of the built-in one. It gets the prompt on standard input, and its tools at {mcp_url} or by {mcp_config}
    #[arg(last = true, value_name = "COMMAND")]
    agent: Vec<String>,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    summary: EvalSummary,
    skill: String,
    model: String,
    /// Attempts that an earlier run had made.
    reused: usize,
    tokens_spent: u64,
    /// Why the run is not whole.
    stopped: Option<String>,
    recorded: Option<EvalRecord>,
    runs: Vec<TaskRun>,
}

pub(crate) fn run(cx: &Context, args: &Args) -> Outcome {
    let (sides, allowance) = (Sides::find(cx, args)?, Allowance::new(args.budget, args.rate));
    let plan = plan(cx, args, &sides, &allowance)?;
    let against = sides.current.as_ref().map_or("no skill", |current| &current.title);
    let (tasks, attempts) = (counted(plan.tasks.len(), "task"), counted(plan.attempts(), "attempt"));
    cx.out.hint(format_args!("{} against {against}: {tasks}, {attempts}.", sides.proposed.title));
    let Some(Finished { tasks: runs, reused, stopped }) = carry_out(&plan)? else {
        cx.out.hint("Interrupted. The same command goes on from here.");
        return Ok(ExitCode::FAILURE);
    };

    let without_tasks = || {
        plan.tasks.is_empty().then(|| {
            format!(
                "{} has no tasks. Write some in {EVALS_JSON}, then eval its folder or push it",
                sides.proposed.title
            )
        })
    };
    let mut report = Report {
        summary: summarise(&runs, sides.current.is_some()),
        skill: sides.proposed.bundle.name().to_string(),
        model: match &plan.agent {
            Agent::Model(model) => model.name().into(),
            // Its arguments may hold a key.
            Agent::Command(words) => format!("the command {:.150}", words[0]),
        },
        reused,
        tokens_spent: allowance.spent(),
        stopped: stopped.or_else(without_tasks),
        recorded: None,
        runs,
    };
    if !args.no_record && report.stopped.is_none() && report.summary.has_measured() {
        report.recorded = record(cx, &sides, &report).unwrap_or_else(|error| {
            cx.out.hint(format_args!("The run was not recorded: {error:#}"));
            None
        });
    }
    cx.out.result(&report, |report| report::of_a_run(&cx.out, report));
    if let Some(path) = &args.junit {
        junit::write(path, &report).with_context(|| format!("cannot write {}", path.display()))?;
    }
    failure_if(report.summary.verdict == Verdict::Worse || !report.summary.has_measured())
}

fn plan(cx: &Context, args: &Args, sides: &Sides, allowance: &Arc<Allowance>) -> Result<Plan> {
    let tasks = to_run(sides.proposed.bundle.files(), sides.current.as_ref().map(|current| current.bundle.files()))?;
    let (url, key) = (args.model_url.as_ref().map(url::Url::as_str), args.model_key.as_deref());
    if args.model_url.as_ref().is_some_and(|url| !matches!(url.scheme(), "http" | "https")) {
        bail!("write the whole of --model-url, such as http://localhost:8080/v1");
    }
    let open =
        |name: &str| Model::new(name, url, key.map(str::trim), allowance.clone()).map_err(|error| anyhow!(error));
    // A server with one model answers to any name.
    let model = args.model.as_deref().or(url.map(|_| "default")).map(open).transpose()?.map(Arc::new);
    let judge = args.judge.as_deref().map(open).transpose()?.map(Arc::new).or(model.clone());
    let agent = match model {
        _ if !args.agent.is_empty() => Agent::Command(args.agent.clone()),
        Some(model) => Agent::Model(model),
        None => bail!("name a model with --model or --model-url, or an agent's command after --"),
    };
    if let Some(task) = tasks.iter().find(|task| judge.is_none() && !task.script.for_the_judge().is_empty()) {
        bail!("task {} has free-text assertions. Name a model to grade them with --judge.", task.id);
    }
    let offered = |side: &Side| Offered::new(sides.collection.clone(), side.bundle.clone()).map(Arc::new);
    Ok(Plan {
        tasks: tasks.into_iter().map(Arc::new).collect(),
        current: sides.current.as_ref().map(offered).transpose()?,
        proposed: offered(&sides.proposed)?,
        agent,
        judge,
        repeats: args.repeats.into(),
        at_once: args.jobs.into(),
        journal: cx.connection.eval_journal()?,
        fresh: args.fresh,
    })
}

/// `None` if it was interrupted.
fn carry_out(plan: &Plan) -> Result<Option<Finished>> {
    let (bar, mut finished) = (progress::attempts(plan.attempts()), None);
    block_on(until_stopped(Work::Task, async {
        let run = plan.run(|| bar.inc(1)).await;
        finished = Some(run.with_context(|| format!("cannot keep results in {}", plan.journal.display()))?);
        crate::DONE
    }))?;
    Ok(finished)
}

/// Only revisions of one registry skill can be recorded.
fn record(cx: &Context, Sides { proposed, current, .. }: &Sides, report: &Report) -> Result<Option<EvalRecord>> {
    let Some((id, revision)) = &proposed.stored else { return Ok(None) };
    let current = match current.as_ref().map(|current| &current.stored) {
        None => None,
        Some(Some((own, current))) if own == id => Some(*current),
        Some(_) => return Ok(None),
    };
    let new = NewEval { revision: *revision, current, model: report.model.clone(), tasks: report.runs.clone() };
    let (record, server) = (cx.connection.client()?.record_eval(id, &new)?.record, cx.connection.url()?);
    let weight = if record.counts { "" } else { " The gate takes only a run by someone with the publish right." };
    cx.out.hint(format_args!("Recorded, with its transcripts: {server}c/{id}/evals/{}{weight}", record.number));
    Ok(Some(record))
}

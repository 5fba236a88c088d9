use std::{net::Ipv4Addr, path::PathBuf};

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use skillyard_host::{
    Address, Limits, Upstream,
    probe::{Canaries, Check, SCRIPT, Verdict, check_server},
};
use tokio::net::TcpListener;

use super::gateway::servers::ServerArgs;
use crate::{
    Context, DONE, Outcome, failure_if,
    running::{Work, block_on, until_stopped},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    server: ServerArgs,
    /// Of a server: how many skills to fetch in full
    #[arg(long, default_value_t = 50, value_name = "N")]
    skills: usize,
    /// For a client: the port on 127.0.0.1 [default: a free one]
    #[arg(long, default_value_t = 0, hide_default_value = true, conflicts_with_all = ["url", "program"])]
    port: u16,
    /// For a client that starts its servers itself: serve on standard input and output, and keep the report in this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "program", "port"])]
    stdio: Option<PathBuf>,
}

pub(crate) fn run(cx: &Context, Args { server, skills, port, stdio }: Args) -> Outcome {
    block_on(async {
        match stdio {
            Some(file) => over_stdio(file).await,
            None if server.url.is_none() && server.program.is_empty() => over_http(cx, port).await,
            None => until_stopped(Work::Task, of_server(cx, server.address(cx)?, skills)).await,
        }
    })
}

async fn of_server(cx: &Context, address: Address, most: usize) -> Outcome {
    // One of the gateway's servers is reached as the gateway would, with its token or login.
    let home = cx.connection.gateway_home()?;
    let known = home.labels()?.into_iter().filter_map(|label| Some((home.server(&label).ok()?.address, label)));
    let mut known = known.filter(|(own, _)| {
        own.identity() == address.identity() && matches!(address, Address::Http { credential: None, .. })
    });
    let (shown, patience) = (address.to_string(), Limits::default().request_time);
    let upstream = match known.next() {
        Some((own, label)) => Upstream::new(label, own, Some(home), patience),
        None => Upstream::new("probe".parse()?, address, None, patience),
    };
    let checks = check_server(&upstream, most).await.map_err(|error| match error {
        skillyard_host::Error::SignIn(_) => {
            anyhow::anyhow!("{shown} wants a sign-in. Give --token-env NAME, or first add it to the gateway.")
        }
        other => anyhow::anyhow!("{shown}: {}", other.in_full()),
    })?;
    cx.out.result(&json!({"server": shown, "checks": checks}), |_| describe(cx, &checks));
    failure_if(checks.iter().any(|check| check.verdict == Verdict::No))
}

fn report(canaries: &Canaries) -> Value {
    json!({"client": canaries.client(), "checks": canaries.report()})
}

async fn over_http(cx: &Context, port: u16) -> Outcome {
    let (listener, canaries) = (TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?, Canaries::default());
    cx.out.hint(format_args!("1. Add this MCP server to your client: http://{}/mcp", listener.local_addr()?));
    cx.out.hint(format_args!("2. Say to it: {SCRIPT}"));
    cx.out.hint("3. If it asks you, decline probe-decline and approve the others.");
    cx.out.hint("The report comes after the last skill, or when you press Ctrl-C.");
    let (mut changes, serving) = (canaries.changes(), tokio::spawn(canaries.clone().serve_http(listener)));
    let finished = async {
        while !canaries.is_finished() && changes.changed().await.is_ok() {}
        // The last answer is still on its way, and a model may send its reads all at once.
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    };
    tokio::select! { () = finished => {}, _ = tokio::signal::ctrl_c() => {}, served = serving => served?? }
    cx.out.result(&report(&canaries), |_| {
        cx.out.heading(canaries.client().unwrap_or_else(|| "No client has connected.".into()));
        describe(cx, &canaries.report());
    });
    DONE
}

/// The file is written at every step, since a client may end its servers without warning.
async fn over_stdio(file: PathBuf) -> Outcome {
    let canaries = Canaries::default();
    // A client that only starts the probe again must not wipe the report of its last run.
    let has_report = file.exists();
    let save = || match has_report && !canaries.has_been_read() {
        true => Ok(()),
        false => crate::disk::write_private(&std::path::absolute(&file)?, &format!("{:#}", report(&canaries)))
            .with_context(|| format!("cannot write {}", file.display())),
    };
    let mut changes = canaries.changes();
    let keep_saving = async {
        loop {
            save()?;
            changes.changed().await?;
        }
    };
    let ended: Result<()> =
        tokio::select! { failed = keep_saving => failed, served = canaries.clone().serve_stdio() => Ok(served?) };
    ended.and(save()).and(DONE)
}

fn describe(cx: &Context, checks: &[Check]) {
    for Check { question, verdict, evidence, .. } in checks {
        let word = match verdict {
            Verdict::Yes => "yes",
            Verdict::No => "no",
            Verdict::Unknown => "unknown",
        };
        cx.out.status(word, format_args!("{question}: {evidence}"));
    }
}

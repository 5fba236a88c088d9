//! The client's side: skill servers, approvals, and the local MCP server that enforces them.

mod approvals;
mod hook;
mod list;
pub(crate) mod servers;

use skillyard_format::Label;
use skillyard_host::{Host, Limits, SkillRef, gateway::Gateway};

use crate::{
    Context, DONE, Outcome,
    running::{Work, block_on, until_stopped},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a skill server under a label of your choice: a URL, or a program after --
    Add(servers::AddArgs),
    /// Sign in to a server through the browser
    Login {
        label: Label,
        /// Only print the address to open. The browser must run on this machine
        #[arg(long)]
        no_browser: bool,
    },
    /// Remove a server, with its login, approvals and cache
    Remove { label: Label },
    /// List the servers and their skills, with what is approved, declined or shares a name
    List { label: Option<Label> },
    /// Serve MCP on standard input and output. This is what your client runs
    Serve,
    /// Let agents load a skill as it is now. It asks on a terminal
    Approve {
        #[arg(value_name = "LABEL/PATH")]
        skill: SkillRef,
        /// Approve running its code, which is separate from loading it
        #[arg(long)]
        run: bool,
    },
    /// Take a skill's approvals back
    Revoke {
        #[arg(value_name = "LABEL/PATH")]
        skill: SkillRef,
    },
    /// Fetch a skill to read it, or what has changed since you approved it, with its blast radius
    Inspect {
        #[arg(value_name = "LABEL/PATH")]
        skill: SkillRef,
        /// Leave out the changed lines
        #[arg(long)]
        summary: bool,
    },
    /// Load a registry's signed and reviewed releases without asking, and refuse whatever it did not sign
    Trust(approvals::TrustArgs),
    /// Claude Code's hook, which asks before a command runs while a remote skill is active
    Hook {
        /// Print what goes into Claude Code's settings.json
        #[arg(long)]
        settings: bool,
    },
}

pub(crate) fn run(cx: &Context, command: Command) -> Outcome {
    let roots: Vec<_> = std::env::current_dir().into_iter().chain(dirs::home_dir()).collect();
    let host = Host::new(cx.connection.gateway_home()?, Limits::default(), &roots);
    block_on(until_stopped(Work::Task, async {
        match command {
            Command::Add(args) => servers::add(cx, &host, args).await,
            Command::Login { label, no_browser } => servers::login(cx, &host, &label, !no_browser).await,
            Command::Remove { label } => servers::remove(cx, &host, &label),
            Command::List { label } => list::run(cx, &host, label).await,
            Command::Serve => Gateway::new(host).serve_stdio().await.map_err(Into::into).and(DONE),
            Command::Approve { skill, run } => approvals::approve(cx, &host, &skill, run).await,
            Command::Revoke { skill } => approvals::revoke(cx, &host, &skill),
            Command::Inspect { skill, summary } => approvals::inspect(cx, &host, &skill, summary).await,
            Command::Trust(args) => approvals::trust(cx, &host, args).await,
            Command::Hook { settings } => hook::run(cx, host.home(), settings),
        }
    }))
}

//! The `skillyard` program.

mod ai_client;
mod ask;
mod base;
mod browser;
mod commands;
mod connection;
mod credential;
mod data_dir;
mod disk;
mod examples;
mod logging;
mod next_step;
mod output;
mod progress;
mod running;
mod saved_login;
mod target;
mod time;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use skillyard_api::{ClientError, ErrorBody, ErrorCode};

use crate::{
    commands::{
        audit, backup, collection, connect, connector, diff, eval, export, gateway, group, history, import, key, lint,
        login, new, preview, probe, profile, publish, pull, push, redact, release, review, serve, skills, source, sync,
        token, usage, user, webhook,
    },
    connection::Connection,
    output::Output,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A self-hosted registry for Agent Skills: one copy of each, with its history, served to every AI client over MCP.
#[derive(Parser)]
#[command(name = "skillyard", version, after_help = "Exit status: 0 done, 1 refused or failed, 2 wrong usage.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Common options")]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(Box<serve::Args>),
    /// Save skills as drafts in a collection
    Import(import::Args),
    /// Write the latest revisions to a zip or a folder
    Export(export::Args),
    /// Release the latest revisions to clients, or stage them for some people
    Publish(publish::Args),
    /// Abort a rollout, or return to the previous good release
    Rollback(release::RollbackArgs),
    /// Stop serving a skill at once, and tell the agents that are in the middle of it
    Withdraw(release::WithdrawArgs),
    /// Tell clients that a skill is deprecated, and what replaces it
    Deprecate(release::DeprecateArgs),
    /// Hide a skill from clients and lists, keeping its history
    Archive(release::ArchiveArgs),
    /// List skills, drafts included
    List(skills::ListArgs),
    /// Show a skill, or print one of its files
    Show(skills::ShowArgs),
    /// List a skill's revisions and releases: who, through what, and why
    History(history::HistoryArgs),
    /// Compare two revisions or two folders, and say what is more than a copy edit
    Diff(diff::Args),
    /// Say who last changed each line of a file, and why
    Blame(history::BlameArgs),
    /// Save a new draft with the files of an earlier revision. For a backup, see restore-backup
    Restore(history::RestoreArgs),
    /// Rename a skill or move it to another collection, with its history
    #[command(visible_alias = "rename")]
    Move(history::MoveArgs),
    /// Request, show, comment on, approve and reject changes
    #[command(subcommand)]
    Review(review::Command),
    /// Measure whether a skill helps: run its tasks without it, with its release, and with the new revision
    Eval(Box<eval::Args>),
    /// List a skill's recorded evals, or show one
    Evals(eval::recorded::Args),
    /// Show what is loaded, what is not, and how tasks went
    Usage(usage::Args),
    /// Report how a task went that a skill was used for
    Outcome(usage::OutcomeArgs),
    /// Give a skill another owner
    Owner(skills::OwnerArgs),
    /// Start a skill from a skeleton that asks the right questions
    New(new::Args),
    /// Check skills for errors, and give advice. Works offline
    Lint(lint::Args),
    /// Serve a local folder over MCP, and follow your edits
    Preview(preview::Args),
    /// Bring skills into a folder to work on, merging with your edits
    Pull(pull::Args),
    /// Save a folder's edits as drafts, merging with your colleagues'
    Push(push::Args),
    /// Set up Claude Code, Codex, Cursor or VS Code to use the registry
    Connect(connect::Args),
    /// Write a profile's released skills into a client's skill folder, and keep them current
    Sync(sync::Args),
    /// Use any server's skills safely from any client: a local MCP server that verifies and asks
    #[command(subcommand)]
    Gateway(gateway::Command),
    /// Find out what your client really does with skills or, given a URL, check a server
    Probe(probe::Args),
    /// Manage collections, the folders that hold skills
    #[command(subcommand)]
    Collection(collection::Command),
    /// Manage profiles, the endpoints that clients connect to
    #[command(subcommand)]
    Profile(profile::Command),
    /// Make collections follow a vendor's git repository or skills server
    #[command(subcommand)]
    Source(source::Command),
    /// Put other MCP servers' tools on a profile
    #[command(subcommand)]
    Connector(connector::Command),
    /// Manage users
    #[command(subcommand)]
    User(user::Command),
    /// Manage groups of users
    #[command(subcommand)]
    Group(group::Command),
    /// Give a user or a group a right on a collection, or take it away
    Grant(user::GrantArgs),
    /// Manage bearer tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Manage webhooks for reviews, releases and rollbacks
    #[command(subcommand)]
    Webhook(webhook::Command),
    /// Manage the keys that sign releases
    #[command(subcommand)]
    Key(key::Command),
    /// Read the event log, and check that no history was altered
    #[command(subcommand)]
    Audit(audit::Command),
    /// Remove a file that holds a leaked secret from all history, for good
    Redact(redact::Args),
    /// Save a consistent copy of the whole registry, while it serves
    Backup(backup::Args),
    /// Fill an empty SQLite or PostgreSQL database from a backup. Run it where the server will run
    RestoreBackup(backup::RestoreArgs),
    /// Print the script with which a shell completes commands
    Completions { shell: clap_complete::Shell },
    /// Sign in to a server through the browser
    Login(login::Args),
    /// End the saved login
    Logout,
    /// Say who you are to the server
    Whoami,
}

/// What every command works with.
struct Context {
    out: Output,
    connection: Connection,
}

/// `Ok` with a failure means that the command has already said what it refused.
type Outcome = anyhow::Result<ExitCode>;

const DONE: Outcome = Ok(ExitCode::SUCCESS);

fn failure_if(anything_refused: bool) -> Outcome {
    Ok(if anything_refused { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let cx = Context { out: Output::new(cli.json), connection: cli.connection.given(&matches) };
    let outcome = match cli.command {
        Command::Serve(args) => serve::run(&cx, &args),
        Command::Import(args) => import::run(&cx, args),
        Command::Export(args) => export::run(&cx, args),
        Command::Publish(args) => publish::run(&cx, args),
        Command::Rollback(args) => release::roll_back(&cx, args),
        Command::Withdraw(args) => release::withdraw(&cx, args),
        Command::Deprecate(args) => release::deprecate(&cx, args),
        Command::History(args) => history::history(&cx, args),
        Command::Diff(args) => diff::run(&cx, args),
        Command::Blame(args) => history::blame(&cx, args),
        Command::Restore(args) => history::restore(&cx, args),
        Command::Move(args) => history::move_skill(&cx, args),
        Command::Review(command) => review::run(&cx, command),
        Command::Eval(args) => eval::run(&cx, &args),
        Command::Evals(args) => eval::recorded::run(&cx, args),
        Command::Usage(args) => usage::run(&cx, args),
        Command::Outcome(args) => usage::report_outcome(&cx, args),
        Command::Owner(args) => skills::set_owner(&cx, args),
        Command::Webhook(command) => webhook::run(&cx, command),
        Command::Key(command) => key::run(&cx, command),
        Command::Audit(command) => audit::run(&cx, command),
        Command::Redact(args) => redact::run(&cx, args),
        Command::Archive(args) => release::archive(&cx, args),
        Command::List(args) => skills::list(&cx, args),
        Command::Show(args) => skills::show(&cx, args),
        Command::New(args) => new::run(&cx, args),
        Command::Lint(args) => lint::run(&cx, args),
        Command::Preview(args) => preview::run(&cx, args),
        Command::Pull(args) => pull::run(&cx, args),
        Command::Push(args) => push::run(&cx, args),
        Command::Connect(args) => connect::run(&cx, args),
        Command::Sync(args) => sync::run(&cx, args),
        Command::Gateway(command) => gateway::run(&cx, command),
        Command::Probe(args) => probe::run(&cx, args),
        Command::Collection(command) => collection::run(&cx, command),
        Command::Profile(command) => profile::run(&cx, command),
        Command::Source(command) => source::run(&cx, command),
        Command::Connector(command) => connector::run(&cx, command),
        Command::User(command) => user::run(&cx, command),
        Command::Group(command) => group::run(&cx, command),
        Command::Login(args) => login::login(&cx, args),
        Command::Backup(args) => backup::run(&cx, args),
        Command::RestoreBackup(args) => backup::restore(&cx, args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "skillyard", &mut script);
            cx.out.file(&script).map(|()| ExitCode::SUCCESS).map_err(Into::into)
        }
        Command::Logout => login::logout(&cx),
        Command::Whoami => login::whoami(&cx),
        Command::Grant(args) => user::grant(&cx, args),
        Command::Token(command) => token::run(&cx, command),
    };
    outcome.unwrap_or_else(|error| {
        if let Some(ClientError::Refused(ErrorBody { code: ErrorCode::Applied, error })) = error.downcast_ref() {
            cx.out.result(&serde_json::json!({"applied": error}), |_| cx.out.line(format_args!("Done: {error}.")));
            return ExitCode::SUCCESS;
        }
        cx.out.error(&error);
        ExitCode::FAILURE
    })
}

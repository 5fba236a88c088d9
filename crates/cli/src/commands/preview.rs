//! The real server on a temporary registry, fed from a folder.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use skillyard_api::{ImportOptions, ImportStatus, Imported, NewProfile};
use skillyard_format::{
    CollectionName, ProfileName, SkillId, SkillName,
    import::{batches, rivals},
    repair::is_cut_short,
    source::{Candidate, Found, Source, SourceError},
};
use skillyard_registry::{Config, Registry};
use skillyard_server::{Options, serve_stdio};

use crate::{
    Context, DONE, Outcome,
    output::Output,
    running::{Running, Work, listen, runtime, until_stopped},
};

/// A change is taken once it has stood for one interval, so that an editor can finish saving.
const POLL: Duration = Duration::from_millis(150);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A skill's folder, or a folder of skills
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Speak MCP on standard input and output, for a client that starts this command itself
    #[arg(long, conflicts_with = "listen")]
    stdio: bool,
    /// A loopback address. No token is needed there
    #[arg(long, default_value = "127.0.0.1:7071", value_name = "ADDR")]
    listen: String,
    /// The collection that the skills appear in
    #[arg(long, short, default_value = "preview", value_name = "C")]
    collection: CollectionName,
}

pub(crate) fn run(cx: &Context, args: Args) -> Outcome {
    ensure!(args.dir.is_dir(), "{} is not a folder", args.dir.display());
    let (runtime, data_dir) = (runtime(&Default::default())?, tempfile::TempDir::with_prefix("skillyard-preview-")?);
    let outcome = runtime.block_on(async {
        let registry = Registry::open(Config::new(data_dir.path(), "")).await?;
        let outcome = until_stopped(Work::Preview, serve(cx, args, registry.clone())).await;
        registry.close().await?;
        outcome
    });
    // A read of standard input cannot be cancelled, and would keep the process alive.
    runtime.shutdown_background();
    outcome
}

async fn serve(cx: &Context, args: Args, registry: Arc<Registry>) -> Outcome {
    let (actor, profile): (_, ProfileName) = (registry.operator(), "preview".parse()?);
    registry.ensure_admin(false, |_| Ok(())).await?;
    registry.create_collection(&actor, &args.collection).await?;
    let collections = vec![args.collection.clone()];
    registry
        .create_profile(&actor, NewProfile { name: profile.clone(), collections, public: true, skill_tools: None })
        .await?;
    let mut folder = Folder {
        out: &cx.out,
        dir: args.dir,
        collection: args.collection,
        registry: &registry,
        taken: BTreeMap::new(),
        names: BTreeMap::new(),
        hidden: BTreeSet::new(),
    };
    folder.take(folder.scan().await?).await?;
    ensure!(
        !folder.taken.is_empty(),
        "there is no SKILL.md in {}. Start a skill with `skillyard new NAME`.",
        folder.dir.display()
    );

    if args.stdio {
        return tokio::select! {
            served = serve_stdio(&registry, &profile) => served.map_err(|error| anyhow!(error)).and(DONE),
            followed = folder.follow() => followed,
        };
    }
    let (listener, url) = listen(&args.listen).await?;
    ensure!(
        listener.local_addr()?.ip().is_loopback(),
        "a preview asks for no token, so it listens on loopback only. To share skills, use `skillyard serve`."
    );
    let mcp_url = format!("{url}mcp/{profile}");
    let server = Running::start(registry.clone(), listener, Options::new(url));
    server.app.set_ready();
    cx.out.result(&json!({"mcp_url": mcp_url}), |_| {
        cx.out.lines(&format!("Previewing at {mcp_url}\n\n  claude mcp add --transport http preview {mcp_url}\n\nEdits are served as you save them. Ctrl-C stops."));
    });
    folder.follow().await
}

struct Folder<'a> {
    out: &'a Output,
    dir: PathBuf,
    collection: CollectionName,
    registry: &'a Registry,
    /// Each skill's folder with its stamp, as it was last tried.
    taken: BTreeMap<String, u64>,
    /// The name under which each folder is served.
    names: BTreeMap<String, SkillName>,
    /// The skills whose folder has gone, or has another name now.
    hidden: BTreeSet<SkillName>,
}

fn stamps(candidates: &[Candidate]) -> BTreeMap<String, u64> {
    candidates.iter().map(|candidate| (candidate.source.clone(), candidate.stamp())).collect()
}

impl Folder<'_> {
    async fn scan(&self) -> Result<Vec<Candidate>> {
        let dir = self.dir.clone();
        match tokio::task::spawn_blocking(move || Source::open(&dir)?.find_skills()).await? {
            Err(SourceError::NoSkills { .. }) => Ok(Vec::new()),
            found => Ok(found?.candidates),
        }
    }

    async fn follow(&mut self) -> Outcome {
        let (mut last_seen, mut pause) = (self.taken.clone(), POLL);
        loop {
            tokio::time::sleep(pause).await;
            let started = Instant::now();
            // A folder that cannot be read for now, as during a checkout, changes nothing.
            let Ok(candidates) = self.scan().await else { continue };
            pause = POLL.max(started.elapsed() * 4);
            let now = stamps(&candidates);
            if now == last_seen && now != self.taken {
                self.take(candidates).await?;
            }
            last_seen = now;
        }
    }

    async fn take(&mut self, candidates: Vec<Candidate>) -> Result<()> {
        let (actor, before) = (self.registry.operator(), std::mem::replace(&mut self.taken, stamps(&candidates)));
        let served_before: BTreeSet<_> = self.names.values().cloned().collect();
        self.names.retain(|source, _| self.taken.contains_key(source));
        let is_changed = |candidate: &Candidate| before.get(&candidate.source) != self.taken.get(&candidate.source);
        // A copy or a rival of a skill that has gone may now have to stand in for it.
        let any_removed = before.keys().any(|source| !self.taken.contains_key(source));
        let mut changed: Vec<_> = rivals(candidates)
            .into_iter()
            .filter(|group| any_removed || group.iter().any(is_changed))
            .flatten()
            .collect();
        changed.retain(|candidate| {
            let is_held = self.names.contains_key(&candidate.source)
                && candidate.skill_md().is_some_and(|bytes| is_cut_short(&bytes));
            if is_held {
                self.out.hint(format_args!(
                    "{}: SKILL.md stops inside its frontmatter. The last good version stays.",
                    candidate.source
                ));
            }
            !is_held
        });
        for candidates in batches(changed) {
            let found = Found { candidates, left_out: Vec::new() };
            for skill in self.registry.import(&actor, &self.collection, found, &ImportOptions::default()).await?.skills
            {
                self.report(&skill);
                self.names.extend(skill.name.map(|name| (skill.source, name)));
            }
        }
        let served: BTreeSet<_> = self.names.values().cloned().collect();
        let hidden = served_before.union(&self.hidden).filter(|name| !served.contains(*name)).cloned().collect();
        let hidden_before = std::mem::replace(&mut self.hidden, hidden);
        for name in hidden_before.symmetric_difference(&self.hidden) {
            let id = SkillId { collection: self.collection.clone(), name: name.clone() };
            self.registry.set_archived(&actor, &id, self.hidden.contains(name)).await?;
        }
        self.registry.publish(&actor, &self.collection, None, &Default::default()).await?;
        Ok(())
    }

    /// On standard error, since standard output may be the protocol's.
    fn report(&self, skill: &Imported) {
        match (&skill.name, &skill.error) {
            _ if skill.status == ImportStatus::Unchanged => return,
            (_, Some(error)) if self.names.contains_key(&skill.source) => {
                self.out.hint(format_args!("{}: {error} The last good version stays.", skill.source))
            }
            (_, Some(error)) => self.out.hint(format_args!("{}: refused: {error}", skill.source)),
            (name, None) => {
                name.iter().for_each(|name| self.out.hint(format_args!("{} {}/{name}", skill.status, self.collection)))
            }
        }
        skill.repairs.iter().for_each(|repair| self.out.hint(format_args!("  {repair}")));
        skill.findings.iter().for_each(|finding| self.out.hint(format_args!("  {finding}")));
    }
}

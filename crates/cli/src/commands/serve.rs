use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::builder::BoolishValueParser;
use serde_json::json;
use skillyard_format::{limits::MIB, source::Source};
use skillyard_registry::{Config, Entrance, Registry};
use skillyard_server::{
    DEFAULT_CACHE_MIB, DEFAULT_CONNECTIONS, Options, SEED_COLLECTION, SEED_PROFILE, SPARE_CONNECTIONS, SingleSignOn,
};
use url::Url;

use crate::{
    Context, Outcome,
    connection::web_url,
    data_dir::DataDir,
    examples, failure_if,
    logging::Logging,
    output::{counted, shell_word},
    running::{Running, Work, listen, runtime, until_stopped},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address to listen on
    #[arg(long, env = "SKILLYARD_LISTEN", default_value = "127.0.0.1:7070", value_name = "ADDR")]
    listen: String,
    /// A PostgreSQL database [default: SQLite, in the data folder]
    #[arg(long, env = "SKILLYARD_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// The URL that clients use, if it is not the address listened on
    #[arg(long, env = "SKILLYARD_PUBLIC_URL", value_parser = web_url, value_name = "URL")]
    public_url: Option<Url>,
    /// On an empty database: import these skills into `team`, publish them and attach them to the profile `default`
    #[arg(long, env = "SKILLYARD_SEED", value_name = "PATH")]
    seed: Option<PathBuf>,
    /// As --seed, with the three example skills
    #[arg(long, env = "SKILLYARD_EXAMPLES", conflicts_with = "seed", value_parser = BoolishValueParser::new())]
    examples: bool,
    /// Past this many, a connection is answered 503. Three quarters of them may be event streams
    #[arg(long, env = "SKILLYARD_MAX_CONNECTIONS", default_value_t = DEFAULT_CONNECTIONS as u32, value_parser = clap::value_parser!(u32).range(8..), value_name = "N")]
    max_connections: u32,
    /// Let anyone read /metrics, and not only admins
    #[arg(long, env = "SKILLYARD_PUBLIC_METRICS", value_parser = BoolishValueParser::new())]
    public_metrics: bool,
    /// Log every request that is not answered from the cache, and not only those that fail
    #[arg(long, env = "SKILLYARD_LOG_REQUESTS", value_parser = BoolishValueParser::new())]
    log_requests: bool,
    #[command(flatten)]
    logging: Logging,
    /// Memory for repeated answers; 0 turns the cache off
    #[arg(long, env = "SKILLYARD_CACHE_MIB", default_value_t = DEFAULT_CACHE_MIB, value_name = "MIB")]
    cache_mib: u64,
    /// Write a new admin.token and print a sign-in link, for an admin who is locked out
    #[arg(long, env = "SKILLYARD_NEW_ADMIN_TOKEN", value_parser = BoolishValueParser::new())]
    new_admin_token: bool,
    /// Take callers' addresses from X-Forwarded-For. Only if every request passes your proxy
    #[arg(long, env = "SKILLYARD_BEHIND_PROXY", value_parser = BoolishValueParser::new())]
    behind_proxy: bool,
    /// A host that the server may call although its address is private, or a folder whose repositories it may read
    #[arg(long, env = "SKILLYARD_ALLOW_PRIVATE", value_delimiter = ',', value_name = "HOST")]
    allow_private: Vec<String>,
    /// Its text encrypts upstreams' credentials. Give every node the same [default: secret.key, in the data folder]
    #[arg(long, env = "SKILLYARD_SECRET_KEY_FILE", value_name = "PATH")]
    secret_key_file: Option<PathBuf>,
    /// An OpenID Connect provider, for single sign-on. Register PUBLIC_URL/sign-in/sso/callback with it
    #[arg(long, env = "SKILLYARD_OIDC_ISSUER", requires = "oidc_client_id", value_name = "URL")]
    oidc_issuer: Option<String>,
    /// Skillyard's client id at the provider
    #[arg(long, env = "SKILLYARD_OIDC_CLIENT_ID", requires = "oidc_issuer", value_name = "ID")]
    oidc_client_id: Option<String>,
    /// Its secret. Prefer the variable
    #[arg(long, env = "SKILLYARD_OIDC_CLIENT_SECRET", hide_env_values = true, value_name = "SECRET")]
    oidc_client_secret: Option<String>,
    /// The scopes to ask for, beside openid
    #[arg(long, env = "SKILLYARD_OIDC_SCOPES", default_value = "email profile", value_name = "SCOPES")]
    oidc_scopes: String,
    /// The claim that lists a person's groups
    #[arg(long, env = "SKILLYARD_OIDC_GROUPS_CLAIM", default_value = "groups", value_name = "CLAIM")]
    oidc_groups_claim: String,
}

impl Args {
    fn options(&self, public_url: Url) -> Options {
        let sso = self.oidc_issuer.clone().zip(self.oidc_client_id.clone()).map(|(issuer, client_id)| SingleSignOn {
            issuer,
            client_id,
            client_secret: self.oidc_client_secret.clone(),
            scopes: self.oidc_scopes.clone(),
            groups_claim: self.oidc_groups_claim.clone(),
        });
        let (cache_bytes, allow_private) = (self.cache_mib.saturating_mul(MIB), self.allow_private.clone());
        Options {
            cache_bytes,
            sso,
            allow_private,
            behind_proxy: self.behind_proxy,
            max_connections: room_for(self.max_connections as usize),
            public_metrics: self.public_metrics,
            log_requests: self.log_requests,
            ..Options::new(public_url)
        }
    }
}

/// Raises the limit on open files as far as it may, and gives how many of the connections fit in that.
fn room_for(connections: usize) -> usize {
    #[cfg(unix)]
    {
        use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
        // The database, the search index, git and upstreams need some too.
        let kept = (SPARE_CONNECTIONS + 1024) as u64;
        let (limit, wanted) = (getrlimit(Nofile), connections as u64 + kept);
        let raised = limit.maximum.map_or(wanted, |most| most.min(wanted));
        let _ = setrlimit(Nofile, Rlimit { current: limit.current.map(|now| now.max(raised)), ..limit });
        if let Some(files) = getrlimit(Nofile).current.filter(|&files| files < wanted) {
            return files.saturating_sub(kept).max(files / 2).min(connections as u64) as usize;
        }
    }
    connections
}

pub(crate) fn run(cx: &Context, args: &Args) -> Outcome {
    match serve(cx, args) {
        Err(error) if args.logging.is_json() && !cx.out.is_json() => (tracing::error!("{error:#}"), failure_if(true)).1,
        outcome => outcome,
    }
}

fn serve(cx: &Context, args: &Args) -> Outcome {
    runtime(&args.logging)?.block_on(async {
        let data_dir = cx.connection.data_dir()?;
        let (listener, local_url) = listen(&args.listen).await?;
        let public_url = args.public_url.clone().unwrap_or_else(|| local_url.clone());
        let config = Config::new(data_dir.path(), public_url.origin().ascii_serialization());
        let registry = Registry::open(Config {
            database_url: args.database_url.clone(),
            secret_key_file: args.secret_key_file.as_ref().map(std::path::absolute).transpose()?,
            ..config
        })
        .await?;
        let server = Running::start(registry.clone(), listener, args.options(public_url.clone()));
        let start_up = async {
            registry.ensure_admin(args.new_admin_token, |token| data_dir.save_token(token)).await?;
            data_dir.announce(&local_url).context("cannot write to the data folder")?;
            if args.examples || args.seed.is_some() {
                seed(cx, &registry, args.seed.as_deref()).await?;
            }
            // A log that was tampered with may take no new event, and the server must still start for `audit verify`.
            let is_wanted = cx.out.is_json() || !args.logging.is_collected();
            let link = if is_wanted { admin_link(&registry, args.new_admin_token).await } else { Ok(None) };
            let link =
                link.inspect_err(|error| tracing::error!("cannot make a sign-in link: {error}")).unwrap_or_default();
            server.app.set_ready();
            greet(cx, &registry, &data_dir, link.as_deref(), args.database_url.is_some());
            if data_dir.token().is_some_and(|token| registry.authenticate(&token, Entrance::Server, "").is_err()) {
                cx.out.hint(
                    "This database does not accept admin.token. If you need one, start again with --new-admin-token.",
                );
            }
            if !is_wanted {
                tracing::info!("for a link that signs the admin in, run `skillyard user link admin` on this machine");
            }
            std::future::pending().await
        };
        let outcome = until_stopped(Work::Server, start_up).await;
        data_dir.withdraw();
        server.stop().await?;
        outcome
    })
}

async fn seed(cx: &Context, registry: &Registry, path: Option<&Path>) -> Result<()> {
    if !registry.is_untouched().await? {
        cx.out.hint("The database is not empty, so --seed and --examples are ignored.");
        return Ok(());
    }
    let found = path
        .map_or_else(examples::source, Source::open)
        .and_then(|source| source.find_skills())
        .context("cannot seed")?;
    let report = skillyard_server::seed(registry, found).await?;
    for skill in &report.skills {
        let refusal = skill.error.iter().map(|error| format!("refused: {error}"));
        let lines = refusal.chain(skill.repairs.iter().cloned()).chain(skill.findings.iter().map(ToString::to_string));
        lines.for_each(|line| cx.out.hint(format_args!("{}: {line}", skill.source)));
    }
    Ok(())
}

/// A link for the first admin, while they have no password or are locked out.
async fn admin_link(registry: &Registry, is_locked_out: bool) -> Result<Option<String>> {
    let operator = registry.operator();
    if !registry.me(&operator).is_ok_and(|admin| admin.admin && (is_locked_out || !admin.has_password)) {
        return Ok(None);
    }
    Ok(Some(registry.create_sign_in_link(&operator, operator.name()).await?.url))
}

fn greet(cx: &Context, registry: &Registry, data_dir: &DataDir, link: Option<&str>, is_postgres: bool) {
    let profiles = registry.profiles(&registry.operator()).map(|list| list.profiles).unwrap_or_default();
    let profile = profiles.iter().find(|profile| profile.name.as_str() == SEED_PROFILE).or(profiles.first());
    let (url, token_file) = (registry.public_url(), data_dir.token_file());
    let mcp_url = profile.map_or_else(|| format!("{url}/mcp"), |profile| profile.url.clone());
    let facts = json!({"url": url, "mcp_url": mcp_url, "sign_in_url": link, "data": data_dir.path().to_string_lossy(), "admin_token_file": token_file.to_string_lossy()});
    cx.out.result(&facts, |_| {
        let program = shell_word(&std::env::args_os().next().unwrap_or_default().to_string_lossy());
        let data = shell_word(&data_dir.path().to_string_lossy());
        let command = if data_dir.is_default() { program } else { format!("{program} --data {data}") };
        cx.out.lines(&format!(
            "Skillyard {version} is ready at {url}

  MCP URL      {mcp_url} ({skills})
  Storage      {storage}
  Admin token  {token_file}
{sign_in}
Connect Claude Code, or any other MCP client, to that URL. It sends you to the browser to sign in:

  claude mcp add --transport http skills {mcp_url}

A client can instead send \"Authorization: Bearer TOKEN\". To get a token, and to add your own skills:

  {command} token create --user admin
  {command} import PATH --collection {SEED_COLLECTION}
  {command} publish {SEED_COLLECTION}
{create_profile}",
            sign_in = link.map(|link| format!("\nSign in: {link}\n")).unwrap_or_default(),
            version = env!("CARGO_PKG_VERSION"),
            skills = counted(profile.map_or(0, |profile| profile.live_skills), "skill"),
            storage =
                if is_postgres { "PostgreSQL".into() } else { format!("SQLite, in {}", data_dir.path().display()) },
            token_file = match token_file.exists() {
                true => token_file.display().to_string(),
                false => "not on this node. For one, start again with --new-admin-token".into(),
            },
            create_profile = profile
                .map_or(format!("  {command} profile create {SEED_PROFILE} --collection {SEED_COLLECTION}"), |_| {
                    String::new()
                }),
        ));
    });
}

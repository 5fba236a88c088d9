use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use skillyard_format::Label;
use skillyard_host::{Address, Credential, Error, Host, Limits, Login};
use url::Url;

use crate::{Context, DONE, Outcome, ask, browser::Callback, output::counted};

#[derive(clap::Args)]
pub(crate) struct AddArgs {
    /// What you call the server. Its skills are named LABEL/PATH
    label: Label,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct ServerArgs {
    /// Its MCP endpoint. A token goes to it only if you give --token or --token-env here
    pub(crate) url: Option<Url>,
    /// The variable that holds its token whenever it is needed, so that none is saved
    #[arg(long, value_name = "NAME", requires = "url")]
    token_env: Option<String>,
    /// Use plain HTTP to another machine, where others on the network can read and change what is sent
    #[arg(long, requires = "url")]
    allow_http: bool,
    /// A variable to pass to the program, beside PATH, HOME and the like
    #[arg(long = "env", value_name = "NAME", requires = "program")]
    variables: Vec<String>,
    /// A program that serves MCP on standard input and output, with its arguments
    #[arg(last = true, conflicts_with = "url")]
    pub(crate) program: Vec<String>,
}

impl ServerArgs {
    pub(crate) fn address(self, cx: &Context) -> Result<Address> {
        let Some(url) = self.url else {
            ensure!(!self.program.is_empty(), "give the server's URL, or its program after --");
            return Ok(Address::Command {
                words: self.program,
                folder: std::env::current_dir()?,
                variables: self.variables,
            });
        };
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "a server's URL starts with https://. A program goes after --."
        );
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "give the token with --token-env, and not in the URL"
        );
        ensure!(
            url.scheme() == "https" || skillyard_api::is_loopback(&url) || self.allow_http,
            "others on the network could read and change plain HTTP. Use https://, or add --allow-http."
        );
        let typed = cx.connection.typed_token().map(|token| Credential::Token(token.into()));
        Ok(Address::Http { url, credential: self.token_env.map(Credential::Variable).or(typed) })
    }
}

/// A server that cannot be reached now is added all the same.
pub(super) async fn add(cx: &Context, host: &Host, AddArgs { label, server }: AddArgs) -> Outcome {
    let address = server.address(cx)?;
    let (shown, has_token) = (address.to_string(), matches!(address, Address::Http { credential: Some(_), .. }));
    host.home().add(&label, address)?;
    let list = async |host: &Host| host.listing(&label, Limits::default().search_time).await;
    let mut listing = list(host).await;
    let wants_login = listing.as_ref().is_some_and(|it| matches!(it.failure, Some(Error::SignIn(_))));
    if wants_login && !has_token && ask::is_possible(&cx.out) {
        sign_in(cx, host, &label, true).await?;
        listing = list(&Host::new(host.home().clone(), Limits::default(), &[])).await;
    }
    let problem =
        listing.as_ref().map_or(Some(Error::Timeout.to_string()), |it| it.failure.as_ref().map(Error::in_full));
    let skills = listing.map_or(0, |it| it.entries.len());
    cx.out.result(&json!({"label": label, "address": shown, "skills": skills, "problem": problem}), |_| match &problem {
        Some(problem) => {
            cx.out.status("warning", format_args!("Added {label}, but {problem}"));
            cx.out.hint(format_args!("A Skillyard URL ends in /mcp or /mcp/PROFILE. To start again: `skillyard gateway remove {label}`."));
        }
        None => {
            cx.out.line(format_args!("Added {label}, which lists {}.", counted(skills, "skill")));
            cx.out.hint("Have your client run `skillyard gateway serve`, as in: claude mcp add skills -- skillyard gateway serve");
        }
    });
    DONE
}

async fn sign_in(cx: &Context, host: &Host, label: &Label, opens_browser: bool) -> Result<()> {
    let callback = Callback::new()?;
    let login = Login::start(host.home(), label, callback.url.as_str())
        .await
        .with_context(|| format!("cannot sign in to {label}"))?;
    let answer = callback.visit(&cx.out, &login.url()?, opens_browser).await?;
    Ok(login.finish(&answer).await?)
}

pub(super) async fn login(cx: &Context, host: &Host, label: &Label, opens_browser: bool) -> Outcome {
    sign_in(cx, host, label, opens_browser).await?;
    cx.out.result(&json!({"signed_in": label}), |_| cx.out.line(format_args!("Signed in to {label}.")));
    DONE
}

pub(super) fn remove(cx: &Context, host: &Host, label: &Label) -> Outcome {
    host.home().remove(label)?;
    cx.out.result(&json!({"removed": label}), |_| {
        cx.out.line(format_args!("Removed {label}, with its approvals and cache."))
    });
    DONE
}

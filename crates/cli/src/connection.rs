use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use skillyard_api::Client;
use url::Url;

use crate::{data_dir::DataDir, saved_login::LoginFile};

const DEFAULT_URL: &str = "http://127.0.0.1:7070";

/// Which server a command talks to, and as whom.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Connection {
    /// The server [default: that of your login, else the one that runs on this machine]
    #[arg(long = "server", env = "SKILLYARD_URL", global = true, value_name = "URL")]
    server_url: Option<String>,
    /// Your token. Prefer the variable: others on this machine can see a flag [default: your login, else the local admin.token]
    #[arg(long = "token", env = "SKILLYARD_TOKEN", global = true, hide_env_values = true, value_name = "TOKEN")]
    secret: Option<String>,
    /// The local server's data folder. Naming it sets your login aside [default: skillyard, in your data folder]
    #[arg(long, env = "SKILLYARD_DATA", global = true, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Where your login, the gateway's servers and eval results are kept [default: skillyard, in your configuration folder]
    #[arg(long, env = "SKILLYARD_HOME", global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    #[arg(skip)]
    is_token_typed: bool,
}

fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

impl Connection {
    pub(crate) fn data_dir(&self) -> Result<DataDir> {
        DataDir::new(self.data.clone())
    }

    pub(crate) fn login_file(&self) -> Result<LoginFile> {
        self.home().map(|home| LoginFile::in_home(&home))
    }

    pub(crate) fn gateway_home(&self) -> Result<skillyard_host::Home> {
        Ok(skillyard_host::Home::new(self.home()?.join("gateway")))
    }

    pub(crate) fn eval_journal(&self) -> Result<PathBuf> {
        Ok(self.home()?.join("evals"))
    }

    fn home(&self) -> Result<PathBuf> {
        let home = self.home.clone().or_else(|| Some(dirs::config_dir()?.join("skillyard")));
        home.context("this user has no configuration folder. Set SKILLYARD_HOME.")
    }

    pub(crate) fn given(self, matches: &clap::ArgMatches) -> Self {
        Self { is_token_typed: matches.value_source("secret") == Some(clap::parser::ValueSource::CommandLine), ..self }
    }

    /// Never that of `SKILLYARD_TOKEN`, which is meant for the registry and must not reach a vendor.
    pub(crate) fn typed_token(&self) -> Option<&str> {
        given(&self.secret).filter(|_| self.is_token_typed)
    }

    /// The servers that we hold a token for, in the order in which they are tried.
    fn known(&self) -> Result<Vec<(Url, Option<String>)>> {
        let login =
            self.login_file().ok().filter(|_| self.data.is_none()).map(|file| file.read()).transpose()?.flatten();
        let login = login.map(|login| login.url.parse().map(|url| (url, Some(login.token)))).transpose()?;
        Ok(login.into_iter().chain(self.data_dir().ok().and_then(|folder| folder.running_server())).collect())
    }

    pub(crate) fn url(&self) -> Result<Url> {
        self.url_among(&self.known()?)
    }

    fn url_among(&self, known: &[(Url, Option<String>)]) -> Result<Url> {
        match (given(&self.server_url), known.first()) {
            (Some(url), _) => web_url(url).map_err(|error| anyhow!("SKILLYARD_URL: {error}")),
            (None, Some((url, _))) => Ok(url.clone()),
            (None, None) if self.data.is_none() && given(&self.secret).is_some() => Ok(DEFAULT_URL.parse()?),
            (None, None) => bail!(
                "no server is running on {}. Start one with `skillyard serve`, or name one: `skillyard login URL`.",
                self.data_dir()?.path().display()
            ),
        }
    }

    pub(crate) fn client(&self) -> Result<Client> {
        let (client, url) = self.client_at()?;
        if !client.has_token() {
            if self.data_dir().ok().and_then(|it| it.running_server()).is_some_and(|(local, _)| local == url) {
                bail!(
                    "this server's data folder has no admin.token. Set SKILLYARD_TOKEN, run `skillyard login {url}`, or start it again with --new-admin-token."
                );
            }
            bail!("there is no token for {url}. Set SKILLYARD_TOKEN, or run `skillyard login {url}`.");
        }
        Ok(client)
    }

    /// For what a public profile allows without a token.
    pub(crate) fn client_or_stranger(&self) -> Result<Client> {
        Ok(self.client_at()?.0)
    }

    fn client_at(&self) -> Result<(Client, Url)> {
        let known = self.known()?;
        let url = self.url_among(&known)?;
        let token = match given(&self.secret) {
            Some(token) => token.to_owned(),
            // A stored token goes to the server that issued it, and nowhere else.
            None => known.into_iter().find_map(|(own, token)| token.filter(|_| own == url)).unwrap_or_default(),
        };
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("the token holds spaces or other stray characters. Copy it again.");
        }
        Ok((Client::new(url.clone(), token)?, url))
    }
}

/// The address of a server: a scheme, a host and perhaps a port.
pub(crate) fn web_url(text: &str) -> std::result::Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("write the whole URL, such as https://skills.example.com")?;
    let origin = url.origin().ascii_serialization();
    if url.as_str().trim_end_matches('/') != origin {
        return Err(format!("the server's URL has no path, query or user name. Use {origin}"));
    }
    Ok(url)
}

use std::path::PathBuf;

use anyhow::{anyhow, bail};
use skillyard_api::Client;
use url::Url;

use crate::data_dir::DataDir;

const DEFAULT_URL: &str = "http://127.0.0.1:7070";

/// Which server a command talks to, and as whom.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Connection {
    /// The server [default: the one that runs on this machine]
    #[arg(long = "server", env = "SKILLYARD_URL", global = true, value_name = "URL")]
    server_url: Option<String>,
    /// Your token. Prefer the variable: others on this machine can see a flag [default: the local admin.token]
    #[arg(long = "token", env = "SKILLYARD_TOKEN", global = true, hide_env_values = true, value_name = "TOKEN")]
    secret: Option<String>,
    /// The local server's data folder [default: skillyard, in your data folder]
    #[arg(long, env = "SKILLYARD_DATA", global = true, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl Connection {
    pub(crate) fn data_dir(&self) -> anyhow::Result<DataDir> {
        DataDir::new(self.data.clone())
    }

    pub(crate) fn client(&self) -> anyhow::Result<Client> {
        let given = |value: &Option<String>| {
            value.as_deref().map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned)
        };
        let url = given(&self.server_url)
            .map(|url| web_url(&url))
            .transpose()
            .map_err(|error| anyhow!("SKILLYARD_URL: {error}"))?;
        let local = self.data_dir().ok().and_then(|folder| folder.running_server());
        let (url, token) = match (url, given(&self.secret), local) {
            (Some(url), Some(token), _) | (None, Some(token), Some((url, _))) | (None, None, Some((url, token))) => {
                (url, token)
            }
            (None, Some(token), None) => (DEFAULT_URL.parse()?, token),
            // The admin's token goes to the server that wrote it, and nowhere else.
            (Some(url), None, Some((local, token))) if url == local => (url, token),
            (Some(url), None, _) => {
                bail!("there is no token for {url}. Set SKILLYARD_TOKEN to one from `skillyard token create`.")
            }
            (None, None, None) => bail!(
                "no server is running on this machine with its admin.token in {}. Start one with `skillyard serve`, \
                 or set SKILLYARD_URL and SKILLYARD_TOKEN.",
                self.data_dir()?.path().display()
            ),
        };
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("the token holds spaces or other stray characters. Copy it again.");
        }
        Ok(Client::new(url, token)?)
    }
}

/// The address of a server: a scheme, a host and perhaps a port.
pub(crate) fn web_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("write the whole URL, such as https://skills.example.com")?;
    let origin = url.origin().ascii_serialization();
    if url.as_str().trim_end_matches('/') != origin {
        return Err(format!("the server's URL has no path, query or user name. Use {origin}"));
    }
    Ok(url)
}

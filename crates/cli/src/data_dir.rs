//! The two files through which a server lets commands on its own machine in.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Context;
use url::Url;

use crate::disk::write_private;

pub(crate) struct DataDir(PathBuf);

impl DataDir {
    pub(crate) fn new(chosen: Option<PathBuf>) -> anyhow::Result<Self> {
        let path = chosen.or_else(Self::default_path).context("this user has no data folder. Name one with --data.")?;
        Ok(Self(std::path::absolute(path)?))
    }

    fn default_path() -> Option<PathBuf> {
        Some(dirs::data_local_dir()?.join("skillyard"))
    }

    pub(crate) fn is_default(&self) -> bool {
        Self::default_path().is_some_and(|default| default == self.0)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn token_file(&self) -> PathBuf {
        self.0.join("admin.token")
    }

    fn url_file(&self) -> PathBuf {
        self.0.join("server.url")
    }

    /// A token that is there already may be that of another database, so it is kept beside the new one.
    pub(crate) fn save_token(&self, token: &str) -> io::Result<()> {
        if self.token_file().exists() {
            let mut numbered = (1..).map(|number| self.0.join(format!("admin.token.{number}")));
            let kept = numbered.find(|path| !path.exists()).unwrap_or_default();
            fs::rename(self.token_file(), &kept)?;
            tracing::warn!("wrote a new admin.token, and kept the one before as {}", kept.display());
        }
        write_private(&self.token_file(), token)
    }

    pub(crate) fn token(&self) -> Option<String> {
        Some(fs::read_to_string(self.token_file()).ok()?.trim().to_owned())
    }

    pub(crate) fn announce(&self, url: &Url) -> io::Result<()> {
        write_private(&self.url_file(), url.as_str())
    }

    /// Once the server has gone, another program may take its port, and must not be sent the token.
    pub(crate) fn withdraw(&self) {
        let _ = fs::remove_file(self.url_file());
    }

    /// Where the server that uses this folder listens, and its admin's token if that is here.
    pub(crate) fn running_server(&self) -> Option<(Url, Option<String>)> {
        let url = fs::read_to_string(self.url_file()).ok()?.trim().parse().ok()?;
        skillyard_registry::is_in_use(&self.0).then(|| (url, self.token()))
    }
}

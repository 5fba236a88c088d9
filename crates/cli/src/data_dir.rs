//! The two files through which a server lets commands on its own machine in.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use url::Url;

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

    pub(crate) fn save_token(&self, token: &str) -> io::Result<()> {
        self.save(&self.token_file(), token)
    }

    pub(crate) fn announce(&self, url: &Url) -> io::Result<()> {
        self.save(&self.url_file(), url.as_str())
    }

    /// Once the server has gone, another program may take its port, and must not be sent the token.
    pub(crate) fn withdraw(&self) {
        let _ = fs::remove_file(self.url_file());
    }

    /// Where the server that uses this folder listens, and its admin's token.
    pub(crate) fn running_server(&self) -> Option<(Url, String)> {
        let read = |path: PathBuf| Some(fs::read_to_string(path).ok()?.trim().to_owned());
        let url = read(self.url_file())?.parse().ok()?;
        skillyard_registry::is_in_use(&self.0).then_some((url, read(self.token_file())?))
    }

    /// A temporary file is readable by its owner alone, and stays so under its real name.
    fn save(&self, path: &Path, line: &str) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        writeln!(file, "{line}")?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}

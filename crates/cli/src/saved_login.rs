//! The server and token that `login` saved.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::disk;

#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    pub(crate) url: String,
    pub(crate) token: String,
}

pub(crate) struct LoginFile(PathBuf);

impl LoginFile {
    pub(crate) fn in_home(home: &std::path::Path) -> Self {
        Self(home.join("login.json"))
    }

    pub(crate) fn read(&self) -> Result<Option<Login>> {
        let damaged = || format!("{} is damaged. Remove it, and log in again.", self.0.display());
        let bytes = disk::unless_missing(fs::read(&self.0))?;
        bytes.map(|bytes| serde_json::from_slice(&bytes).ok().with_context(damaged)).transpose()
    }

    pub(crate) fn write(&self, login: &Login) -> Result<()> {
        disk::write_private(&self.0, &serde_json::to_string(login)?)
            .with_context(|| format!("cannot write {}", self.0.display()))
    }

    pub(crate) fn remove(&self) -> Result<()> {
        Ok(fs::remove_file(&self.0)?)
    }
}

//! What a host keeps on disk. Everything about a server is below the folder with its label.
//!
//! ```text
//! LABEL/server.json                  where it is, and whose key is trusted
//! LABEL/oauth.json
//! LABEL/skills/URI-DIGEST/record.json   what was approved
//! LABEL/skills/URI-DIGEST/DIGEST        a cached file: never called SKILL.md, so no client takes it for a skill
//! ```

use std::{
    fs,
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use skillyard_format::{Digest, Label};
use skillyard_offer::signature::PublicKey;
use url::Url;

use crate::{Entry, Error, Listed, Result, SkillRef, consent::Record};

const SERVER: &str = "server.json";
const RECORD: &str = "record.json";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Server {
    pub address: Address,
    pub trust: Option<Trust>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Address {
    /// Without a credential, a saved OAuth login is used if there is one.
    Http { url: Url, credential: Option<Credential> },
    /// It gets a few plain variables, and those that are named.
    Command { words: Vec<String>, folder: PathBuf, variables: Vec<String> },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    Token(String),
    /// The name of a variable that holds the token.
    Variable(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Trust {
    pub key: PublicKey,
    /// Whether a signed release loads without asking although nobody reviewed it.
    pub unreviewed: bool,
}

impl std::fmt::Debug for Credential {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Credential")
    }
}

impl Address {
    /// The same for one server, whatever its credentials.
    pub fn identity(&self) -> Digest {
        match self {
            Self::Http { url, .. } => Digest::of(url.as_str()),
            Self::Command { words, folder, .. } => Digest::of(format!("{folder:?} {words:?}")),
        }
    }
}

/// Without a URL's query or a program's options, which may hold a key.
impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Http { url, .. } => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            Self::Command { words, .. } => {
                // Of the options, only npx's and python's are known to take no value of their own.
                let rest = words.iter().skip(1).filter(|word| !["-y", "-m"].contains(&word.as_str()));
                let plain = rest.take(1).filter(|word| !word.starts_with('-') && !word.contains('='));
                f.write_str(&Vec::from_iter(words.iter().take(1).chain(plain).cloned()).join(" "))
            }
        }
    }
}

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn labels(&self) -> Result<Vec<Label>> {
        let folders = children(&self.0)?.into_iter().filter(|folder| folder.join(SERVER).exists());
        let mut labels: Vec<_> = folders.filter_map(|folder| folder.file_name()?.to_str()?.parse().ok()).collect();
        labels.sort_unstable();
        Ok(labels)
    }

    pub fn server(&self, label: &Label) -> Result<Server> {
        read_json(&self.of(label).join(SERVER))?.ok_or_else(|| Error::NoSuchServer(label.clone()))
    }

    /// A label keeps its approvals only while it means the same server.
    pub fn add(&self, label: &Label, address: Address) -> Result<()> {
        let trust = match self.server(label) {
            Ok(before) if before.address.identity() != address.identity() => {
                return Err(Error::LabelTaken(label.clone()));
            }
            Ok(before) => before.trust,
            Err(Error::NoSuchServer(_)) => remove(&self.of(label), |path| fs::remove_dir_all(path)).map(|()| None)?,
            Err(error) => return Err(error),
        };
        write_json(&self.of(label).join(SERVER), &Server { address, trust })
    }

    pub fn set_trust(&self, label: &Label, trust: Option<Trust>) -> Result<()> {
        write_json(&self.of(label).join(SERVER), &Server { trust, ..self.server(label)? })
    }

    /// With its login, its approvals and its cache.
    pub fn remove(&self, label: &Label) -> Result<()> {
        if !self.of(label).exists() {
            return Err(Error::NoSuchServer(label.clone()));
        }
        remove(&self.of(label), |path| fs::remove_dir_all(path))
    }

    pub(crate) fn of(&self, label: &Label) -> PathBuf {
        self.0.join(label.as_str())
    }

    fn of_skill(&self, skill: &SkillRef) -> PathBuf {
        self.of(&skill.label).join("skills").join(&Digest::of(skill.uri()).hex()[..32])
    }

    /// Held while a record is read, changed and written, against other gateways and the command line.
    pub(crate) fn lock(&self, label: &Label) -> Result<fs::File> {
        let path = self.of(label).join("lock");
        fs::File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(|error| Error::Disk(path, error))
    }

    pub(crate) fn record(&self, skill: &SkillRef) -> Result<Record> {
        Ok(read_json(&self.of_skill(skill).join(RECORD))?.unwrap_or_default())
    }

    pub(crate) fn records(&self, label: &Label) -> Result<Vec<Record>> {
        let folders = children(&self.of(label).join("skills"))?;
        // One that is damaged is reported when its skill is loaded, and must not hide the server's others.
        Ok(folders.iter().filter_map(|folder| read_json(&folder.join(RECORD)).ok()?).collect())
    }

    pub(crate) fn save_record(&self, skill: &SkillRef, record: &Record) -> Result<()> {
        write_json(&self.of_skill(skill).join(RECORD), record)
    }

    /// Hashed anew each time, since anything that runs as this user can write here.
    pub(crate) fn cached(&self, skill: &SkillRef, file: &Listed) -> Option<Bytes> {
        let (path, mut bytes) = (self.of_skill(skill).join(file.digest.hex()), Vec::new());
        fs::File::open(path).ok()?.take(file.size + 1).read_to_end(&mut bytes).ok()?;
        file.verify(&bytes).ok().map(|()| bytes.into())
    }

    pub(crate) fn cache(&self, skill: &SkillRef, file: &Listed, bytes: &[u8]) -> Result<()> {
        write(&self.of_skill(skill).join(file.digest.hex()), bytes)
    }

    /// Drops the cached files that none of these entries lists.
    pub(crate) fn keep_only(&self, skill: &SkillRef, entries: &[&Entry]) -> Result<()> {
        let kept: Vec<_> =
            entries.iter().flat_map(|entry| entry.files().values()).map(|file| file.digest.hex()).collect();
        let is_stale = |name: &str| name.len() == 64 && kept.iter().all(|digest| digest != name);
        let files = children(&self.of_skill(skill))?;
        let mut stale =
            files.iter().filter(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_stale));
        stale.try_for_each(|path| remove(path, |path| fs::remove_file(path)))
    }
}

fn unless_missing<T>(path: &Path, outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|error| Error::Disk(path.to_owned(), error)),
    }
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    Ok(unless_missing(folder, listed)?.unwrap_or_default())
}

pub(crate) fn remove(path: &Path, how: fn(&Path) -> io::Result<()>) -> Result<()> {
    unless_missing(path, how(path)).map(drop)
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    unless_missing(path, fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, &serde_json::to_vec_pretty(value).map_err(|error| Error::Disk(path.to_owned(), error.into()))?)
}

/// For this user alone.
pub(crate) fn create_folder_of(path: &Path) -> io::Result<()> {
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(path.parent().unwrap_or(path))
}

/// By renaming, so that no file is ever half written or changed in place.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let work = || {
        create_folder_of(path)?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    work().map_err(|error| Error::Disk(path.to_owned(), error))
}

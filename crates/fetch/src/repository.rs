//! Reads a git repository with the system's `git`.
//!
//! Files come from the blobs, never from a checkout, so no filter, hook or line-end setting can change a byte.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Output, Stdio},
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;
use skillyard_format::{
    limits::{PATH_BYTES, SKILL_BYTES, UPLOAD_BYTES, readable},
    source::{Entry, LazyFile, Source, SourceError},
};

use crate::{FetchError, GitLocation, Objects, confined::Confinement, guard::Exceptions};

/// Trees can repeat each other, so a tiny repository can list without end.
const MAX_ENTRIES: usize = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git ({0}). Install it, or download the repository as a zip.")]
    Io(#[from] io::Error),
    #[error("cannot fetch {url}. Check the address, the ref and your access. git said: {said}")]
    Fetch { url: String, said: String },
    #[error("the repository has no branch, tag or commit {0:?}")]
    NoReference(String),
    #[error("the repository has no folder {0:?} at that ref")]
    NoFolder(String),
    #[error("the repository lists more than {MAX_ENTRIES} files, which is the limit. Import one of its folders.")]
    TooManyEntries,
    #[error("the repository took more than {0} seconds to fetch. Import a zip of it.")]
    TooSlow(u64),
    #[error("the repository is larger than {}. Import a zip of its skills.", readable(UPLOAD_BYTES))]
    TooLarge,
    #[error(transparent)]
    Address(#[from] FetchError),
    #[error(transparent)]
    Source(#[from] SourceError),
}

/// Fetches one commit into a temporary bare repository, which lasts as long as the source's files do.
pub fn open(location: &GitLocation) -> Result<Source, GitError> {
    Ok(read(Store::new(Objects::new_in(&std::env::temp_dir())?, None)?, location)?.0)
}

/// As [`Remote::guarded`] does. It also gives an address that always means these files.
pub fn open_guarded(location: &GitLocation, allowed_private: &[String]) -> Result<(Source, String), GitError> {
    let objects = Objects::new_in(&std::env::temp_dir())?;
    let Remote { store, location } = Remote::guarded(location, allowed_private, None, objects)?;
    let (source, commit, GitLocation { folder, .. }) = read(store, &location)?;
    Ok((source, format!("{}#{commit}:{}", location.url, folder.replace('%', "%25"))))
}

/// A repository at an address that someone else chose.
pub struct Remote {
    store: Store,
    location: GitLocation,
}

impl Remote {
    /// It keeps off private addresses and paths that are not listed, follows no redirect, and uses none of this
    /// machine's credentials.
    pub fn guarded(
        location: &GitLocation,
        allowed_private: &[String],
        credential: Option<&str>,
        objects: Objects,
    ) -> Result<Self, GitError> {
        let confinement = Confinement::new(&location.url, allowed_private, credential)?;
        let location = GitLocation { url: confinement.url.to_string(), ..location.clone() };
        let (path, store) = (confinement.url.to_file_path().ok(), Store::new(objects, Some(confinement))?);
        if let Some(path) = path.filter(|_| location.url.starts_with("file:")) {
            // A `.git` file, as a work tree has, can lead anywhere.
            let mut ask = git(&store);
            ask.env("GIT_DIR", if path.is_dir() { path.join(".git") } else { path });
            let found = store.run(ask.args(["rev-parse", "--path-format=absolute", "--git-common-dir"]))?;
            if found.status.success() {
                let real = String::from_utf8_lossy(&found.stdout);
                Exceptions(allowed_private.into()).check_path(Path::new(real.trim_end_matches('\n')))?;
            }
        }
        Ok(Self { store, location })
    }

    /// Whether the ref is known to be at this commit still. Nothing is fetched for it.
    pub fn is_at(&self, commit: &str) -> Result<bool, GitError> {
        let reference = self.location.reference.as_deref().unwrap_or("HEAD");
        if reference == commit {
            return Ok(true);
        }
        // In the order in which git reads a name.
        let names =
            ["{}", "refs/tags/{}^{}", "refs/tags/{}", "refs/heads/{}"].map(|name| name.replacen("{}", reference, 1));
        let listed =
            self.store.run(git(&self.store).args(["ls-remote", "--", &self.location.url]).args(&names))?.stdout;
        let listed = String::from_utf8_lossy(&listed);
        let at = |name: &String| listed.lines().find_map(|line| line.strip_suffix(name.as_str())?.strip_suffix('\t'));
        Ok(names.iter().find_map(at) == Some(commit))
    }

    /// With the commit, and the location with its ref and its folder told apart.
    pub fn open(self) -> Result<(Source, String, GitLocation), GitError> {
        read(self.store, &self.location)
    }
}

struct Store {
    folder: Objects,
    confinement: Option<Confinement>,
}

impl Store {
    fn new(folder: Objects, confinement: Option<Confinement>) -> io::Result<Self> {
        let store = Self { folder, confinement };
        git(&store).args(["init", "--quiet", "--bare", "--template="]).output()?;
        Ok(store)
    }

    /// For a command that calls the remote.
    fn run(&self, git: &mut Command) -> Result<Output, GitError> {
        match &self.confinement {
            Some(confinement) => confinement.run(git, self.folder.path()),
            None => Ok(git.output()?),
        }
    }
}

fn read(store: Store, location: &GitLocation) -> Result<(Source, String, GitLocation), GitError> {
    let (commit, settled) = fetch(&store, location)?;
    let folder = &settled.folder;
    let tree = resolve(&store, &format!("{commit}:{folder}"))?;
    let tree = tree.map(|object| resolve(&store, &format!("{object}^{{tree}}"))).transpose()?.flatten();
    let tree = tree.ok_or_else(|| GitError::NoFolder(folder.clone()))?;
    let name = folder
        .rsplit('/')
        .next()
        .filter(|name| !name.is_empty())
        .map_or_else(|| location.repository_name(), str::to_owned);
    Ok((index(store, &tree, Source::new(name))?, commit, settled))
}

fn git(store: &Store) -> Command {
    let folder = store.folder.path();
    let mut git = store.confinement.as_ref().map_or_else(|| Command::new("git"), |it| it.git(folder));
    // Inside a git hook these point at the user's own repository.
    for variable in ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_QUARANTINE_PATH"]
    {
        git.env_remove(variable);
    }
    if store.confinement.is_none() {
        git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
    }
    git.env("GIT_DIR", folder).env("GIT_TERMINAL_PROMPT", "0");
    git.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "fetch.unpackLimit=1", "-c"]);
    git.arg(format!("core.hooksPath={}", folder.join("no-hooks").display())).stdin(Stdio::null());
    git
}

fn resolve(store: &Store, name: &str) -> io::Result<Option<String>> {
    let output = git(store).args(["rev-parse", "--verify", "--quiet", "--end-of-options", name]).output()?;
    Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned()))
}

fn fetch(store: &Store, location: &GitLocation) -> Result<(String, GitLocation), GitError> {
    let run = |options: &[&str], wanted: &[&str]| {
        store.run(
            git(store).args(["fetch", "--quiet", "--no-tags"]).args(options).arg("--").arg(&location.url).args(wanted),
        )
    };
    let mut reference = location.reference.clone().unwrap_or_else(|| "HEAD".into());
    let mut folders = location.folder.split('/').filter(|segment| !matches!(*segment, "" | "."));
    let mut found = None;
    if run(&["--depth=1"], &[&reference])?.status.success() {
        found = resolve(store, "FETCH_HEAD^{commit}")?;
        // A later fetch tells the remote of what has a ref, and then gets only what is new.
        git(store).args(["update-ref", "refs/fetched", "FETCH_HEAD"]).output()?;
    }
    if found.is_none() {
        // A short commit id, and a server that offers plain files, both need the whole history.
        let all = run(
            &["--update-shallow"],
            &["+HEAD:refs/default", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"],
        )?;
        if !all.status.success() {
            let url = location.public_url();
            let said = String::from_utf8_lossy(&all.stderr).trim().replace(&location.url, &url);
            return Err(GitError::Fetch { url, said });
        }
    }
    while found.is_none() {
        found =
            resolve(store, &format!("{}^{{commit}}", if reference == "HEAD" { "refs/default" } else { &reference }))?;
        if found.is_none() {
            let more = folders.next().filter(|_| location.reference_may_go_on);
            reference += &format!(
                "/{}",
                more.ok_or_else(|| GitError::NoReference(location.reference.clone().unwrap_or_default()))?
            );
        }
    }
    let (reference, folder) = (location.reference.as_ref().map(|_| reference), Vec::from_iter(folders).join("/"));
    Ok((found.unwrap_or_default(), GitLocation { reference, folder, ..location.clone() }))
}

/// A running git, which is ended when this is dropped.
struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    fn start(store: &Store, arguments: &[&str]) -> io::Result<Self> {
        let mut child =
            git(store).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { child, output })
    }

    fn blob(&mut self, id: &str, size: u64) -> io::Result<Bytes> {
        writeln!(self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?, "{id}")?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        if header.trim_end() != format!("{id} blob {size}") {
            return Err(io::Error::other("git does not have the file"));
        }
        // A line break follows the content.
        let mut bytes = vec![0; size as usize + 1];
        self.output.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes.into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn index(store: Store, tree: &str, mut source: Source) -> Result<Source, GitError> {
    let mut listing = Process::start(&store, &["ls-tree", "-r", "--long", "-z", tree])?;
    let blobs = Arc::new((Mutex::new(Process::start(&store, &["cat-file", "--batch"])?), store));
    let mut listed_bytes = 0;
    for (count, record) in listing.output.by_ref().take(UPLOAD_BYTES).split(0).enumerate() {
        let record = String::from_utf8_lossy(&record?).into_owned();
        listed_bytes += record.len() as u64 + 1;
        if count == MAX_ENTRIES || listed_bytes >= UPLOAD_BYTES {
            return Err(GitError::TooManyEntries);
        }
        let (about, path) = record.split_once('\t').unwrap_or_default();
        let [mode, _, id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(io::Error::other("its listing has an unknown form").into());
        };
        let content = Some(id.into());
        let (id, size, blobs) = (id.to_owned(), size.parse().unwrap_or(0), blobs.clone());
        let read = move || {
            if size > SKILL_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { blobs.0.lock().blob(&id, size) }
        };
        let entry = match mode {
            "160000" => Entry::LeftOut("a git submodule. If it holds skills, import its own URL."),
            "120000" if size > PATH_BYTES as u64 => Entry::Link(None),
            "120000" => Entry::symlink(path, &String::from_utf8_lossy(&read()?)),
            _ => Entry::File(LazyFile {
                size,
                executable: mode == "100755",
                modified: None,
                id: content,
                read: Arc::new(read),
            }),
        };
        source.add(path, entry)?;
    }
    if !listing.child.wait()?.success() {
        return Err(io::Error::other("it could not list the files").into());
    }
    Ok(source)
}

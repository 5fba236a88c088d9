//! Builds each skill out of sight, and puts it in place in one step.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, bail, ensure};
use skillyard_format::{
    Files, SKILL_MD, SkillName,
    source::{SYNC_FOLDER, SYNC_LOCK, is_clutter},
};
use walkdir::WalkDir;

use super::{
    lock::Record,
    survey::{Stamps, State, TICK, examine},
};
use crate::{
    disk::{self, unless_missing},
    progress,
};

#[cfg(target_os = "linux")]
const MANY_FILES: usize = 32;

/// While it exists, no other `sync` works on the folder.
pub(super) struct Workshop {
    folder: PathBuf,
    own: PathBuf,
    _turn: File,
}

/// Why a folder was left as it is, for the user's sake.
#[derive(Debug, thiserror::Error)]
pub(super) enum Kept {
    #[error("you have changed {}. Move the skill's folder away, or delete it, to follow the registry again.", .0.join(", "))]
    Changed(Vec<String>),
    #[error("something that sync did not write has this name. Move it away to get the registry's skill.")]
    Foreign,
    #[error("the new revision has a file where you have put {0}. Move yours away.")]
    InTheWay(String),
    #[error("the profile {0} has put another skill here. Sync one of the two to another folder.")]
    Taken(String),
    #[error("it was being written to. Run this again.")]
    Busy,
}

#[derive(PartialEq)]
struct Entry {
    path: PathBuf,
    /// Size and time. A folder has neither.
    file: Option<(u64, SystemTime)>,
}

impl Workshop {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let own = folder.join(SYNC_FOLDER);
        // The folder may come from a repository, and what lies in this one is deleted.
        let is_linked =
            ["", "turn", "new", "aside"].iter().any(|name| own.join(name).components().as_path().is_symlink());
        ensure!(!is_linked, "{} is a link or holds one. Delete it.", own.display());
        let open = || -> io::Result<Self> {
            fs::create_dir_all(&own)?;
            let _ = File::create_new(own.join(".gitignore")).and_then(|mut file| file.write_all(b"*\n"));
            if !folder.join(SYNC_LOCK).exists()
                && folder.canonicalize()?.ancestors().any(|above| above.join(".git").exists())
            {
                let rule =
                    b"# Skills are checked by their exact bytes, so git must not change their line ends.\n* -text\n";
                let _ = File::create_new(folder.join(".gitattributes")).and_then(|mut file| file.write_all(rule));
            }
            let turn = File::options().append(true).create(true).open(own.join("turn"))?;
            if let Err(TryLockError::WouldBlock) = turn.try_lock() {
                let _waiting = progress::spinner("Waiting for another sync");
                turn.lock()?;
            }
            let workshop = Self { folder: folder.into(), own: own.clone(), _turn: turn };
            workshop.tidy().map(|()| workshop)
        };
        open().with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// Puts back what an interrupted swap had set aside, and throws away the rest.
    pub(super) fn tidy(&self) -> io::Result<()> {
        for aside in unless_missing(fs::read_dir(self.own.join("aside")))?.into_iter().flatten() {
            let aside = aside?;
            if unless_missing(self.folder.join(aside.file_name()).symlink_metadata())?.is_none() {
                fs::rename(aside.path(), self.folder.join(aside.file_name()))?;
            }
        }
        ["aside", "new"].iter().try_for_each(|name| unless_missing(fs::remove_dir_all(self.own.join(name))).map(drop))
    }

    pub(super) fn stamps(&self) -> Stamps {
        fs::read(self.own.join("stamps")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub(super) fn save_stamps(&self, stamps: &Stamps) -> Result<()> {
        let mut file = disk::beside(&self.own.join("stamps"), false)?;
        file.write_all(&serde_json::to_vec(stamps)?)?;
        Ok(file.persist(self.own.join("stamps")).map(drop)?)
    }

    fn bench(&self, name: &SkillName) -> PathBuf {
        self.own.join("new").join(name.as_str())
    }

    /// Gives where the files lie until the swap.
    pub(super) fn build(&self, name: &SkillName, files: &Files) -> io::Result<PathBuf> {
        // In the past, so that any edit gives the file another time.
        let (bench, time) = (self.bench(name), SystemTime::now() - TICK);
        // SKILL.md comes last, so that a client that looks in hidden folders never finds half a skill.
        for (path, file) in files.iter().filter(|(path, _)| !path.is_skill_md()).chain(files.get_key_value(SKILL_MD)) {
            let (path, mut options) = (bench.join(path.as_str()), File::options());
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, if file.executable { 0o777 } else { 0o666 });
            fs::create_dir_all(path.parent().unwrap_or(&bench))?;
            let mut written = options.write(true).create_new(true).open(path)?;
            written.write_all(&file.bytes)?;
            written.set_modified(time)?;
        }
        Ok(bench)
    }

    /// So that a power cut after a swap leaves no empty files, which would pass for the user's changes.
    pub(super) fn flush(&self) -> io::Result<()> {
        let built = || WalkDir::new(self.own.join("new")).into_iter().flatten().filter(|it| it.file_type().is_file());
        // One call also waits for other programs' writes, and is worth that only for many files.
        #[cfg(target_os = "linux")]
        if built().nth(MANY_FILES).is_some() {
            return Ok(rustix::fs::syncfs(File::open(&self.own)?)?);
        }
        built().try_for_each(|file| File::options().append(true).open(file.path())?.sync_all())
    }

    /// Puts what was built, or nothing, in place of the recorded files. Any other file stays, and is given back.
    pub(super) fn swap(&self, name: &SkillName, old: Option<&Record>) -> Result<Vec<PathBuf>> {
        let (place, bench) = (self.folder.join(name.as_str()), self.bench(name));
        if unless_missing(place.symlink_metadata())?.is_none() {
            unless_missing(fs::rename(bench, place))?;
            return Ok(Vec::new());
        }
        let before = entries(&place)?;
        match old.map(|old| examine(&place, old)).transpose()? {
            Some(State::Changed(paths)) => bail!(Kept::Changed(paths)),
            None if is_foreign(&place)? => bail!(Kept::Foreign),
            _ => {}
        }
        let written =
            old.iter().flat_map(|old| old.files.keys()).flat_map(|path| path.folders().chain([path.as_str()]));
        let written: std::collections::HashSet<_> = written.map(Path::new).collect();
        let others: Vec<_> = before.iter().filter(|entry| !written.contains(&*entry.path)).collect();
        fs::create_dir_all(&bench)?;
        fs::set_permissions(&bench, place.metadata()?.permissions())?;
        for Entry { path, file } in &others {
            let (from, to) = (place.join(path), bench.join(path));
            let carried = match file {
                None => fs::create_dir_all(&to).and_then(|()| fs::set_permissions(to, from.metadata()?.permissions())),
                Some(_) => fs::create_dir_all(to.parent().unwrap_or(&bench)).and_then(|()| fs::hard_link(from, to)),
            };
            match carried {
                Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotADirectory) => {
                    bail!(Kept::InTheWay(path.display().to_string()))
                }
                other => other.with_context(|| format!("cannot keep your {}", path.display()))?,
            }
        }
        self.exchange(&bench, &place)?;
        if entries(&bench).ok().as_ref() != Some(&before) {
            self.exchange(&bench, &place)?;
            bail!(Kept::Busy);
        }
        unless_missing(fs::remove_file(bench.join(SKILL_MD)))?;
        // Fails, as it should, unless the skill was removed and nothing else was there.
        let _ = fs::remove_dir(place);
        Ok(others.into_iter().filter(|entry| entry.file.is_some()).map(|entry| entry.path.clone()).collect())
    }

    /// Where the system cannot do this in one step, the skill is away for a moment, but never half there.
    fn exchange(&self, bench: &Path, place: &Path) -> io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            match renameat_with(CWD, bench, CWD, place, RenameFlags::EXCHANGE).map_err(io::Error::from) {
                Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {}
                done => return done,
            }
        }
        let aside = self.own.join("aside").join(place.file_name().unwrap_or_default());
        fs::create_dir_all(self.own.join("aside"))?;
        fs::rename(place, &aside).and_then(|()| fs::rename(bench, place)).and_then(|()| fs::rename(aside, bench))
    }
}

fn entries(folder: &Path) -> io::Result<Vec<Entry>> {
    let describe = |found: Result<walkdir::DirEntry, walkdir::Error>| {
        let (found, metadata) = found.and_then(|found| found.metadata().map(|metadata| (found, metadata)))?;
        let file = if metadata.is_dir() { None } else { Some((metadata.len(), metadata.modified()?)) };
        Ok(Entry { path: found.path().strip_prefix(folder).unwrap_or(found.path()).into(), file })
    };
    WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().map(describe).collect()
}

/// Caches and the like stay behind when a skill is removed, and must not keep it from coming back.
pub(super) fn is_leftover(path: &Path) -> bool {
    path.iter().any(|name| is_clutter(&name.to_string_lossy()))
}

/// For a place of which there is no record.
pub(super) fn is_foreign(place: &Path) -> io::Result<bool> {
    match unless_missing(place.symlink_metadata())? {
        Some(found) if found.is_dir() => {
            Ok(entries(place)?.iter().any(|it| it.file.is_some() && !is_leftover(&it.path)))
        }
        other => Ok(other.is_some()),
    }
}

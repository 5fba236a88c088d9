//! Reads and writes one skill's folder.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use skillyard_format::{
    File, Files, SkillPath, check_collisions,
    source::{Candidate, Source},
};

/// The files that an import would take from the folder, or `None` if there are none.
pub(crate) fn read(folder: &Path) -> Result<Option<Files>> {
    if !folder.try_exists()? {
        return Ok(None);
    }
    let files =
        Source::open(folder)?.whole().load().with_context(|| format!("cannot read {}", folder.display()))?.files;
    Ok(Some(files).filter(|files| !files.is_empty()))
}

/// Makes a folder that holds `before` hold `after`. Anything else in it, such as `.git`, is left alone.
pub(crate) fn write(folder: &Path, before: &Files, after: &Files) -> Result<()> {
    check_collisions(after.keys())?;
    let changed: Vec<_> = after.iter().filter(|&(path, file)| before.get(path) != Some(file)).collect();
    let removed: Vec<_> = before.keys().filter(|path| !after.contains_key(*path)).collect();
    for path in changed.iter().map(|&(path, _)| path).chain(removed.iter().copied()) {
        if let Some(link) =
            path.folders().chain([path.as_str()]).map(|above| folder.join(above)).find(|above| above.is_symlink())
        {
            bail!(
                "{} is a link, and writing there would lose it or change something elsewhere. Put a copy in its place.",
                link.display()
            );
        }
    }
    for path in removed {
        fs::remove_file(on_disk(folder, path))
            .with_context(|| format!("cannot remove {path} from {}", folder.display()))?;
        for above in path.folders().collect::<Vec<_>>().into_iter().rev() {
            // Fails, as it should, on a folder that still holds something.
            let _ = fs::remove_dir(folder.join(above));
        }
    }
    for (path, file) in changed {
        write_file(folder, path, file).with_context(|| format!("cannot write {path} in {}", folder.display()))?;
    }
    Ok(())
}

/// Paths are composed when they are read, but the file may have a decomposed name.
fn on_disk(folder: &Path, path: &SkillPath) -> PathBuf {
    Some(folder.join(path.decomposed()))
        .filter(|decomposed| decomposed.exists())
        .unwrap_or_else(|| folder.join(path.as_str()))
}

/// By renaming, so that the file is never half written.
fn write_file(folder: &Path, path: &SkillPath, file: &File) -> io::Result<()> {
    let path = on_disk(folder, path);
    let mut temporary = beside(&path, file.executable)?;
    temporary.write_all(&file.bytes)?;
    // A file that only its owner could read stays so.
    #[cfg(unix)]
    if let Ok(old) = path.metadata() {
        use std::os::unix::fs::PermissionsExt;
        let mode = old.permissions().mode() & 0o666;
        temporary
            .as_file()
            .set_permissions(PermissionsExt::from_mode(mode | if file.executable { (mode & 0o444) >> 2 } else { 0 }))?;
    }
    temporary.persist(path)?;
    Ok(())
}

/// A temporary file that can be renamed to `path`, with the permissions of any new file.
pub(crate) fn beside(path: &Path, executable: bool) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if executable { 0o777 } else { 0o666 }));
    // The ending marks it as clutter, should the program be killed before the rename.
    builder.suffix("~").tempfile_in(folder)
}

/// Where a skill that was found in `dir` lies.
pub(crate) fn folder_of(dir: &Path, candidate: &Candidate) -> PathBuf {
    if candidate.source == "." { dir.to_owned() } else { dir.join(&candidate.source) }
}

/// Writes one line that only this user can read: a temporary file is made so, and stays so under its real name.
pub(crate) fn write_private(path: &Path, line: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{line}")?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

pub(crate) fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

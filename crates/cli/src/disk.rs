//! Reads and writes one skill's folder.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use skillyard_format::{
    File, Files, SkillPath,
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
    let changed: Vec<_> = after.iter().filter(|&(path, file)| before.get(path) != Some(file)).collect();
    let removed: Vec<_> = before.keys().filter(|path| !after.contains_key(*path)).collect();
    for path in changed.iter().map(|&(path, _)| path).chain(removed.iter().copied()) {
        if let Some(link) = path.folders().map(|above| folder.join(above)).find(|above| above.is_symlink()) {
            bail!(
                "{} is a link, and writing through it would change another folder. Put a real folder in its place.",
                link.display()
            );
        }
    }
    for path in removed {
        fs::remove_file(folder.join(path.as_str()))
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

/// By renaming, so that the file is never half written and a link in its place is replaced, not followed.
fn write_file(folder: &Path, path: &SkillPath, file: &File) -> std::io::Result<()> {
    let path = folder.join(path.as_str());
    let mut temporary = beside(&path, file.executable)?;
    temporary.write_all(&file.bytes)?;
    temporary.persist(path)?;
    Ok(())
}

/// A temporary file that can be renamed to `path`, with the permissions of any new file.
pub(crate) fn beside(path: &Path, executable: bool) -> std::io::Result<tempfile::NamedTempFile> {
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

//! The temporary bare repository that a fetch goes into.

use std::{fs, io, path::Path, sync::Arc};

use skillyard_format::limits::UPLOAD_BYTES;
use tempfile::TempDir;

/// Each fetch adds a pack and its indexes, and nothing is ever repacked.
const MOST_PACK_FILES: usize = 100;

/// It is removed with the last copy of this handle.
#[derive(Clone)]
pub struct Objects(Arc<TempDir>);

impl Objects {
    pub fn new_in(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self(Arc::new(TempDir::with_prefix_in("skillyard-git-", folder)?)))
    }

    /// Whether the next fetch of the same ref may go into it, and so bring only what has changed.
    pub fn is_reusable(&self) -> bool {
        // A fetch of the whole history leaves branches, which the remote may delete later.
        let has_branches = self.path().join("refs/default").exists();
        let packs = fs::read_dir(self.path().join("objects/pack")).map_or(0, Iterator::count);
        !has_branches && packs < MOST_PACK_FILES && bytes_in(self.path()) < UPLOAD_BYTES
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }
}

pub(crate) fn bytes_in(folder: &Path) -> u64 {
    walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|file| Some(file.metadata().ok()?.len())).sum()
}

//! Finished attempts, one to a file, so that a run can go on after an interruption and baselines are paid for once.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use skillyard_api::Attempt;
use skillyard_format::Digest;

/// Providers change what a model's name stands for.
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) struct Journal(PathBuf);

impl Journal {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        // The folder may be a skill's own `evals`, if its home was given as `.`.
        let is_ours = |file: &fs::DirEntry| format!("sha256:{}", file.file_name().display()).parse::<Digest>().is_ok();
        for file in fs::read_dir(folder)?.flatten().filter(is_ours) {
            if file.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT)) {
                // Another run may have been quicker.
                let _ = fs::remove_file(file.path());
            }
        }
        Ok(Self(folder.to_owned()))
    }

    pub(super) fn get(&self, key: Digest) -> Option<Attempt> {
        serde_json::from_slice(&fs::read(self.0.join(key.hex())).ok()?).ok()
    }

    pub(super) fn put(&self, key: Digest, attempt: &Attempt) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        io::Write::write_all(&mut file, &serde_json::to_vec(attempt)?)?;
        file.persist(self.0.join(key.hex())).map(drop).map_err(Into::into)
    }

    pub(super) fn forget(&self, key: Digest) {
        let _ = fs::remove_file(self.0.join(key.hex()));
    }
}

use std::io::{self, Read};

use tar::{Archive, EntryType};

use super::{Entry, MAX_SOURCE_PATH, Source, SourceError, candidate::read_now};
use crate::limits::{UPLOAD_BYTES, UPLOAD_ENTRIES};

/// Room for each entry's header, long name and padding, beside the contents.
const STREAM_BYTES: u64 = UPLOAD_BYTES + UPLOAD_ENTRIES as u64 * 2048;

impl From<io::Error> for SourceError {
    fn from(error: io::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// A tar has no directory to come back to, so its files are held in memory, up to the upload limit.
pub(super) fn read(reader: impl Read, mut source: Source) -> Result<Source, SourceError> {
    let mut stream = reader.take(STREAM_BYTES);
    // Reading on to the end is what makes gzip check its checksum.
    let outcome = add_entries(&mut stream, &mut source).and_then(|()| Ok(io::copy(&mut stream, &mut io::sink())?));
    if stream.limit() == 0 {
        return Err(SourceError::TooLarge);
    }
    outcome.map(|_| source)
}

fn add_entries(stream: impl Read, source: &mut Source) -> Result<(), SourceError> {
    let mut unpacked = 0u64;
    for (index, item) in Archive::new(stream).entries()?.enumerate() {
        let item = item?;
        unpacked = unpacked.saturating_add(item.size());
        if index == UPLOAD_ENTRIES {
            return Err(SourceError::TooManyEntries);
        }
        if unpacked > UPLOAD_BYTES {
            return Err(SourceError::TooLarge);
        }
        let (path, target) = (item.path_bytes(), item.link_name_bytes().unwrap_or_default());
        if path.len().max(target.len()) > MAX_SOURCE_PATH {
            return Err(SourceError::PathTooLong);
        }
        let (path, target) =
            (String::from_utf8_lossy(&path).into_owned(), String::from_utf8_lossy(&target).into_owned());
        let entry = match item.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let (size, executable) = (item.size(), item.header().mode()? & 0o100 != 0);
                Entry::File(read_now(item, size, executable)?)
            }
            EntryType::Symlink => Entry::symlink(&path, &target),
            // A hard link names its target from the top of the archive.
            EntryType::Link => Entry::symlink("", &target),
            _ => Entry::LeftOut("not a regular file"),
        };
        source.add(&path, entry)?;
    }
    Ok(())
}

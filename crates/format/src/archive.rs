//! Writes skills into archives. The same files always give the same bytes: no times, owners or host details go in.

use std::io::{self, Read, Write};

use zip::{
    CompressionMethod, System, ZipWriter,
    write::{SimpleFileOptions, StreamWriter},
};

use crate::{File, Files, SkillName, bundle::check_size};

/// On text, the usual level 6 takes twice as long to save a few percent.
const DEFLATE_LEVEL: i64 = 2;

pub enum ArchiveWriter<W: Write> {
    Zip(Box<ZipWriter<StreamWriter<W>>>),
    Tar(tar::Builder<W>),
}

impl<W: Write> ArchiveWriter<W> {
    pub fn zip(out: W) -> Self {
        Self::Zip(Box::new(ZipWriter::new_stream(out)))
    }

    pub fn tar(out: W) -> Self {
        Self::Tar(tar::Builder::new(out))
    }

    /// Adds the files below `folder`, which is `.` for the top of the archive.
    pub fn add(&mut self, folder: &str, files: &Files) -> io::Result<()> {
        for (path, file) in files {
            let name = if folder == "." { path.to_string() } else { format!("{folder}/{path}") };
            let mode = if file.executable { 0o755 } else { 0o644 };
            match self {
                Self::Zip(zip) => {
                    let options = SimpleFileOptions::DEFAULT
                        .compression_method(CompressionMethod::Deflated)
                        .compression_level(Some(DEFLATE_LEVEL));
                    zip.start_file(name, options.system(System::Unix).unix_permissions(mode))?;
                    zip.write_all(&file.bytes)?;
                }
                Self::Tar(tar) => {
                    let mut header = tar::Header::new_gnu();
                    header.set_size(file.bytes.len() as u64);
                    header.set_mode(mode);
                    header.set_uid(0);
                    header.set_gid(0);
                    tar.append_data(&mut header, name, &*file.bytes)?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::Zip(zip) => Ok(zip.finish()?.into_inner()),
            Self::Tar(tar) => tar.into_inner(),
        }
    }
}

/// Reads an exported tar one skill at a time. Names, paths and sizes are checked again, since they reach a disk next.
pub fn read_export<E: From<io::Error>>(
    tar: impl Read,
    mut visit: impl FnMut(SkillName, Files) -> Result<(), E>,
) -> Result<(), E> {
    let mut current: Option<(SkillName, Files)> = None;
    let mut archive = tar::Archive::new(tar);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = String::from_utf8(entry.path_bytes().into_owned()).map_err(io::Error::other)?;
        let (skill, path) = name.split_once('/').unwrap_or((&name, ""));
        let skill: SkillName = skill.parse().map_err(io::Error::other)?;
        if let Some((done, files)) = current.take_if(|(name, _)| *name != skill) {
            visit(done, files)?;
        }
        let (_, files) = current.get_or_insert((skill, Files::new()));
        let size = files.values().fold(entry.size(), |total, file| total.saturating_add(file.bytes.len() as u64));
        check_size(files.len() + 1, size).map_err(io::Error::other)?;
        let mut bytes = Vec::with_capacity(entry.size() as usize);
        entry.read_to_end(&mut bytes)?;
        let file = File { bytes: bytes.into(), executable: entry.header().mode()? & 0o100 != 0 };
        files.insert(path.parse().map_err(io::Error::other)?, file);
    }
    // A transfer that broke off shows as an error here at the latest, so the last skill is never half of one.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    current.map_or(Ok(()), |(name, files)| visit(name, files))
}

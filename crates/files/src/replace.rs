//! Replaces a file so that it appears complete or not at all.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::error::Error;
use crate::problem::Problem;

/// Linux follows this many links before it decides that they form a loop.
const MAX_LINKS: usize = 40;

/// Replaces a file with these bytes, whoever made it. For files that may be a user's, see [`Writer`](crate::Writer).
pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    write_with(path, |file| Ok(file.write_all(bytes)?))
}

/// Replaces a file with what `fill` writes, making its folder if need be. On any failure the old file stays.
///
/// A link stays a link, and the file that it leads to is replaced. A pipe or a device is written to as it is.
pub fn write_with<T>(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&mut File>) -> Result<T, Problem>,
) -> Result<T, Error> {
    write(path, fill, |_, _| Ok(()))
}

/// Writes as [`write_with`] does, and calls `before_commit` just before the file is replaced.
///
/// `before_commit` is given the complete new file and its [`destination`], where the old file still is.
pub(crate) fn write<T>(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&mut File>) -> Result<T, Problem>,
    before_commit: impl FnOnce(&File, &Path) -> Result<(), Problem>,
) -> Result<T, Error> {
    let fill_and_flush = |file: &mut File| -> Result<T, Problem> {
        let mut buffered = BufWriter::new(file);
        let result = fill(&mut buffered)?;
        buffered.flush()?;
        Ok(result)
    };
    let attempt = || {
        if path.is_dir() {
            return Err(Problem::new("it is a folder; give the name of a file"));
        }
        if path.exists() && !path.is_file() {
            return fill_and_flush(&mut File::options().write(true).open(path)?);
        }
        fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        let destination = destination(path);
        if destination.is_symlink() {
            return Err(Problem::new("its links lead in a circle; remove it"));
        }
        let mut file = AtomicWriteFile::options().read(true).open(&destination)?;
        let result = fill_and_flush(file.as_file_mut())?;
        before_commit(file.as_file(), &destination)?;
        file.commit()?;
        Ok(result)
    };
    attempt().map_err(|cause| cannot_write(path, cause))
}

pub(crate) fn cannot_write(path: &Path, cause: Problem) -> Error {
    Error::new(path, Problem::new(format!("cannot write it: {cause}")))
}

/// Follows links to the canonical path of the file that `path` stands for, whether or not that file exists yet.
pub(crate) fn destination(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else { break };
        path = path.with_file_name(target);
    }
    match (path.with_file_name(".").canonicalize(), path.file_name()) {
        (Ok(folder), Some(name)) => folder.join(name),
        _ => path,
    }
}

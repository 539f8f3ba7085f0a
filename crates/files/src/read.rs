//! Reads whole files, within limits on their size.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, InFile};
use crate::problem::Problem;

/// The limit for box files, lists and training text.
const MAX_TEXT_BYTES: u64 = 256 << 20;

/// Reads a file's bytes.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).in_file(path)
}

/// Reads a file's text, as [`ocrtrain_text::decode`] decodes it.
pub fn read_text(path: &Path) -> Result<String, Error> {
    read_text_within(path, MAX_TEXT_BYTES)
}

/// Reads a file's text. A file of more than `limit` bytes is refused without being read.
pub fn read_text_within(path: &Path, limit: u64) -> Result<String, Error> {
    ocrtrain_text::decode(&read_within(path, limit)?).in_file(path)
}

/// Reads a file's bytes. A file of more than `limit` bytes is refused without being read.
pub fn read_within(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
    if size > limit {
        let problem = Problem::new(format!("it has {size} bytes, and the limit for such a file is {limit}; split it"));
        return Err(Error::new(path, problem));
    }
    read_bytes(path)
}

/// Returns a path that is the same for every name of one file. If there is no such file, it returns the path as it is.
pub fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Returns a file's name without a suffix, which it may have in any letter case.
pub fn without_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

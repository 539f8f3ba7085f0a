//! Reading whole files, within limits.

use std::{fs, path::Path};

use crate::{Error, Problem};

/// For box files, lists and training text.
const MAX_TEXT_BYTES: u64 = 256 << 20;

/// A file's bytes.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|cause| Error::new(path, cause))
}

/// A file's text.
pub fn read_text(path: &Path) -> Result<String, Error> {
    read_text_within(path, MAX_TEXT_BYTES)
}

pub(crate) fn read_text_within(path: &Path, limit: u64) -> Result<String, Error> {
    ocrtrain_text::decode(&read_within(path, limit)?).map_err(|cause| Error::new(path, cause))
}

/// Refuses a file of more than `limit` bytes without reading it.
pub(crate) fn read_within(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    match fs::metadata(path).map_or(0, |metadata| metadata.len()) {
        size if size > limit => Err(Error::new(
            path,
            Problem::new(format!("it has {size} bytes, and the limit for such a file is {limit}; split it")),
        )),
        _ => read_bytes(path),
    }
}

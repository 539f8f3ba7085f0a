//! The mark by which a command knows a file that it wrote.
//!
//! The mark is an extended attribute, so it needs no second file and appears together with the content. It is a hash of
//! the command and of the file's path, size and time, so it no longer matches once the file is changed, moved or
//! copied. On a system without such attributes, every old file looks like a user's and is kept.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use twox_hash::XxHash3_64;

#[cfg(unix)]
const ATTRIBUTE: &str = "user.ocrtrain.made";

#[cfg_attr(not(unix), allow(dead_code))]
fn value(command: &str, path: &Path, metadata: &Metadata) -> io::Result<Vec<u8>> {
    let time = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let facts = format!("{command}\0{}\0{}\0{}", path.display(), metadata.len(), time.as_nanos());
    Ok(format!("{:016x}", XxHash3_64::oneshot(facts.as_bytes())).into_bytes())
}

/// Marks a complete file that is, or is about to be, at `path`.
#[cfg(unix)]
pub(crate) fn set(file: &File, command: &str, path: &Path) -> io::Result<()> {
    xattr::FileExt::set_xattr(file, ATTRIBUTE, &value(command, path, &file.metadata()?)?)
}

/// Whether `command` wrote the file at `path`, and nothing has changed it since.
#[cfg(unix)]
pub fn is_current(path: &Path, command: &str) -> bool {
    let Ok(Some(found)) = xattr::get(path, ATTRIBUTE) else { return false };
    let expected = path.metadata().and_then(|metadata| value(command, path, &metadata));
    expected.is_ok_and(|expected| found == expected)
}

#[cfg(unix)]
pub(crate) fn remove(path: &Path) {
    // It fails for a file that has no mark.
    let _ = xattr::remove(path, ATTRIBUTE);
}

#[cfg(not(unix))]
pub(crate) fn set(_: &File, _: &str, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Without marks, no file is known to be a command's.
#[cfg(not(unix))]
pub fn is_current(_: &Path, _: &str) -> bool {
    false
}

#[cfg(not(unix))]
pub(crate) fn remove(_: &Path) {}

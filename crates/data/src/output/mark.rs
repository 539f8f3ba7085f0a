//! The mark by which a command knows a file that it wrote.
//!
//! It is an extended attribute, so it needs no second file and comes into place together with the content. It holds a
//! hash of the command, the path, the size and the time of the file. So it ceases to hold when the file is changed,
//! moved or copied. Where a system has no such attributes, every old file looks like a user's, and is kept.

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
pub fn set(file: &File, command: &str, path: &Path) -> io::Result<()> {
    xattr::FileExt::set_xattr(file, ATTRIBUTE, &value(command, path, &file.metadata()?)?)
}

#[cfg(unix)]
pub fn is_current(path: &Path, command: &str) -> bool {
    let expected = path.metadata().and_then(|metadata| value(command, path, &metadata));
    matches!((xattr::get(path, ATTRIBUTE), expected), (Ok(Some(found)), Ok(expected)) if found == expected)
}

#[cfg(unix)]
pub fn remove(path: &Path) {
    // It fails for a file that has no mark.
    let _ = xattr::remove(path, ATTRIBUTE);
}

#[cfg(not(unix))]
pub fn set(_: &File, _: &str, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(unix))]
pub fn is_current(_: &Path, _: &str) -> bool {
    false
}

#[cfg(not(unix))]
pub fn remove(_: &Path) {}

//! Brings line records up to date with the ground truth in their folder that has changed since they were extracted.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ocrtrain_files::{Kind, Origin, canonical};

use crate::dataset::Dataset;
use crate::line::Line;

/// Whether a file or folder has been changed, or put where it is, since `time`. For a link, both ends count.
pub(super) fn is_newer(path: &Path, time: SystemTime) -> bool {
    let has_changed = |metadata: io::Result<Metadata>| {
        metadata.is_ok_and(|metadata| last_change(&metadata).is_some_and(|changed| changed >= time))
    };
    has_changed(path.symlink_metadata()) || has_changed(path.metadata())
}

/// Returns the time at which the inode last changed. The time of the content would not do, because a file keeps that
/// when it is moved or unpacked.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch = std::time::Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok().max(metadata.created().ok())
}

/// Merges `newer` lines into the `records` that were read from `path`. A newer line takes the place of any record with
/// the same image or the same file.
///
/// A record whose file is gone stays, because it may be the only copy.
pub(super) fn merge(path: &Path, mut records: Dataset, mut newer: Dataset) -> Dataset {
    let recorded: HashSet<(u64, &str)> = records.lines.iter().map(|line| (line.image_hash, line.text())).collect();
    let changed = newer.lines.iter().filter(|line| !recorded.contains(&(line.image_hash, line.text()))).count();
    if changed == 0 {
        newer.lines.clear();
    } else {
        let file_of = |line: &Line| canonical(Path::new(line.origin.path()));
        let newer_images: HashSet<u64> = newer.lines.iter().map(Line::image_hash).collect();
        let newer_files: HashSet<PathBuf> = newer.lines.iter().map(file_of).collect();
        records.lines.retain(|line| !newer_images.contains(&line.image_hash) && !newer_files.contains(&file_of(line)));

        let lines = if changed == 1 { "1 line".into() } else { format!("{changed} lines") };
        let cause = format!("these records are out of date, so {lines} came from the newer files that lie with them");
        let problem = Kind::Conflicting.problem(cause, "run `ocrtrain extract` again to renew them");
        newer.warn(&Origin::file(path), problem);
    }
    records.append(newer);
    records
}

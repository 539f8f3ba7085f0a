//! Ground truth that lies with line records, and has been added or corrected since they were extracted.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use super::{Dataset, Finding, identity};
use crate::{Kind, Line, Origin};

/// Whether a file or folder has been changed, or put where it is, since `time`.
pub(super) fn is_newer(path: &Path, time: SystemTime) -> bool {
    path.symlink_metadata().into_iter().chain(path.metadata()).any(|metadata| last_change(&metadata) >= Some(time))
}

/// A file that is moved or unpacked keeps the time of its content, but not that of its inode.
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

/// The lines of `records`, brought up to date. A newer line takes the place of any with the same image or file.
///
/// A record whose file is gone stays, as it may be the only copy.
pub(super) fn renew(path: &Path, mut records: Dataset, mut newer: Dataset) -> Dataset {
    let recorded: HashSet<(u64, &str)> = records.lines.iter().map(|line| (line.image_hash, line.text())).collect();
    let changed = newer.lines.iter().filter(|line| !recorded.contains(&(line.image_hash, line.text()))).count();
    if changed == 0 {
        newer.lines.clear();
    } else {
        let file_of = |line: &Line| identity(Path::new(line.origin.path()));
        let images: HashSet<u64> = newer.lines.iter().map(Line::image_hash).collect();
        let files: HashSet<_> = newer.lines.iter().map(file_of).collect();
        records.lines.retain(|line| !images.contains(&line.image_hash) && !files.contains(&file_of(line)));

        let lines = if changed == 1 { "1 line".into() } else { format!("{changed} lines") };
        let cause = format!("these records are out of date, so {lines} came from the newer files that lie with them");
        let problem = Kind::Conflicting.problem(cause, "run `ocrtrain extract` again to renew them");
        newer.warnings.push(Finding { origin: Origin::file(path), problem });
    }
    records.append(newer);
    records
}

//! Temporary folders that only their user can read, and that a program can remove when a signal ends it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{Builder, TempDir};

use crate::error::{About, Result};

static IN_USE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A folder for copies of a user's model, pages or lines. It is removed when it is dropped.
pub struct Scratch(TempDir);

fn in_use() -> MutexGuard<'static, Vec<PathBuf>> {
    IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Scratch {
    /// Makes an empty folder.
    pub fn new() -> Result<Self> {
        let mut builder = Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut in_use = in_use();
        let folder = builder.prefix("ocrtrain").tempdir().about("cannot make a temporary folder")?;
        in_use.push(folder.path().into());
        Ok(Self(folder))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut in_use = in_use();
        remove(self.path());
        in_use.retain(|folder| folder != self.path());
    }
}

/// Removes every temporary folder, and then calls `end_process`. No job can make another meanwhile.
pub fn remove_all_before(end_process: impl FnOnce()) {
    let in_use = in_use();
    for folder in in_use.iter() {
        remove(folder);
    }
    end_process();
}

/// Another thread may be adding a file, which fails the first attempts.
fn remove(folder: &Path) {
    for _ in 0..10 {
        if fs::remove_dir_all(folder).is_ok() {
            return;
        }
    }
}

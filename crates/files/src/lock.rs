//! Keeps two processes from writing one set of files.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::replace;
use super::warning::WriteWarning;
use super::writer::Writer;
use crate::error::Error;
use crate::problem::Problem;

/// The temporary name of a file that is being written is `.NAME.` followed by this many random letters and digits.
const RANDOM_CHARACTERS: usize = 6;

/// The sole right to write an output. It lasts until it is dropped or the process ends, in whatever way.
#[must_use]
pub struct Lock {
    path: PathBuf,
    file: File,
    /// The folders that were created to hold the lock file, innermost first.
    new_folders: Vec<PathBuf>,
}

impl Writer {
    /// Locks the files that are named after `stem`, such as `page.tif` and `page.box` after `page`.
    pub fn lock(&self, stem: &Path) -> Result<Lock, Error> {
        let mut name = OsString::from(".");
        name.push(stem.file_name().unwrap_or_default());
        name.push(".lock");
        self.lock_with_file(&stem.with_file_name(name), stem)
    }

    /// Locks a whole folder.
    pub fn lock_folder(&self, folder: &Path) -> Result<Lock, Error> {
        self.lock_with_file(&folder.join(".lock"), folder)
    }

    /// Locks the file at `path`, which stands for `output`.
    fn lock_with_file(&self, path: &Path, output: &Path) -> Result<Lock, Error> {
        let failure = |cause: io::Error| replace::cannot_write(output, cause.into());
        let folder = path.parent().unwrap_or(Path::new(""));
        let missing = folder.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        let new_folders = missing.map(Path::to_owned).collect();
        loop {
            fs::create_dir_all(folder).map_err(failure)?;
            let file = File::options().create(true).truncate(false).write(true).open(path).map_err(failure)?;
            match file.try_lock() {
                // The previous holder may have removed the file after this process opened it.
                Ok(()) if !is_at(&file, path).map_err(failure)? => continue,
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    let cause = "it is in use by another run; wait for that to end, or choose another output";
                    return Err(Error::new(output, Problem::new(cause)));
                }
                Err(TryLockError::Error(cause)) => {
                    (self.warn)(WriteWarning::NotLocked { output: output.into(), cause: cause.to_string() });
                }
            }
            return Ok(Lock { path: path.to_owned(), file, new_folders });
        }
    }
}

/// Whether `path` still leads to the open `file`.
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    match Handle::from_path(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        found => Ok(found? == Handle::from_file(file.try_clone()?)?),
    }
}

impl Lock {
    /// Removes the partial files that a killed process left beside the lock. `is_output` is given the name that a
    /// partial file was to have, and says whether that is one of the caller's outputs.
    ///
    /// On Linux there are seldom any, as most of its file systems can write a file before it has a name.
    pub fn remove_partial_files(&self, is_output: impl Fn(&str) -> bool) {
        let Ok(entries) = self.path.with_file_name(".").read_dir() else { return };
        for entry in entries.flatten() {
            if entry.file_name().to_str().and_then(final_name).is_some_and(&is_output) {
                // One that cannot be removed does no harm.
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// Returns the name that a partial file was to have, or `None` if `name` is not that of a partial file.
fn final_name(name: &str) -> Option<&str> {
    let (output, suffix) = name.strip_prefix('.')?.rsplit_once('.')?;
    // A word or a date, as in `.NAME.backup`, was chosen by a person and is not random.
    let is_word = suffix.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_date = suffix.bytes().all(|byte| byte.is_ascii_digit());
    if suffix.len() == RANDOM_CHARACTERS && !is_word && !is_date { Some(output) } else { None }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Failures are ignored, because whatever stays is harmless. A lock file with any content is not ours.
        if self.file.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
        for folder in &self.new_folders {
            // This fails for a folder that is not empty, and then the folders around it are not empty either.
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
    }
}

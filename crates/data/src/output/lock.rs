//! Keeps two processes from writing one set of files.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::{Writer, replace};
use crate::{Error, Problem};

/// A file that is being written under a name is called `.NAME.` and this many random letters and digits.
const RANDOM_CHARACTERS: usize = 6;

/// An output that is this process's to write, until this is dropped or the process ends, however it ends.
#[must_use]
pub struct Lock {
    path: PathBuf,
    file: File,
    /// The folders that were made to hold it, innermost first.
    new_folders: Vec<PathBuf>,
}

impl Writer {
    /// Locks the files that are named after `stem`, such as `page.tif` and `page.box` after `page`.
    pub fn lock(&self, stem: &Path) -> Result<Lock, Error> {
        let mut name = OsString::from(".");
        name.push(stem.file_name().unwrap_or_default());
        name.push(".lock");
        self.lock_by(&stem.with_file_name(name), stem)
    }

    /// Locks a whole folder.
    pub fn lock_folder(&self, folder: &Path) -> Result<Lock, Error> {
        self.lock_by(&folder.join(".lock"), folder)
    }

    fn lock_by(&self, path: &Path, output: &Path) -> Result<Lock, Error> {
        let failure = |cause: io::Error| replace::failure(output, cause.into());
        let folder = path.parent().unwrap_or(Path::new(""));
        let missing = folder.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        let new_folders = missing.map(Path::to_owned).collect();
        loop {
            fs::create_dir_all(folder).map_err(failure)?;
            let file = File::options().create(true).truncate(false).write(true).open(path).map_err(failure)?;
            match file.try_lock() {
                // The process before may have removed the file after this one opened it.
                Ok(()) if !is_at(&file, path).map_err(failure)? => continue,
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    let cause = "it is in use by another run; wait for that to end, or choose another output";
                    return Err(Error::new(output, Problem::new(cause)));
                }
                Err(TryLockError::Error(cause)) => {
                    (self.warn)(format!(
                        "cannot lock {} ({cause}), so nothing keeps a second run out",
                        output.display()
                    ));
                }
            }
            return Ok(Lock { path: path.to_owned(), file, new_folders });
        }
    }
}

fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    match Handle::from_path(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        found => Ok(found? == Handle::from_file(file.try_clone()?)?),
    }
}

impl Lock {
    /// Removes the partial files that a killed process left beside the lock, of the outputs that have such a name.
    ///
    /// On Linux there are seldom any, as most of its file systems can write a file before it has a name.
    pub fn remove_partial_files(&self, is_output: impl Fn(&str) -> bool) {
        let is_partial = |name: &str| {
            let Some((output, end)) = name.strip_prefix('.').and_then(|name| name.rsplit_once('.')) else {
                return false;
            };
            // A word or a date, as in `.NAME.backup`, is a person's choice.
            let is_chosen = end.bytes().all(|c| c.is_ascii_lowercase()) || end.bytes().all(|c| c.is_ascii_digit());
            end.len() == RANDOM_CHARACTERS && !is_chosen && is_output(output)
        };
        for entry in self.path.with_file_name(".").read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(is_partial) {
                // One that cannot be removed does no harm.
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Whatever stays is harmless. A file with any content is not ours, and a folder with any file stays.
        if self.file.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
        let _ = self.new_folders.iter().try_for_each(fs::remove_dir);
    }
}

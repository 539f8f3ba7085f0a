//! Decides whether a file that is in the way is replaced, refused or kept as a backup.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use same_file::is_same_file;

use super::warning::WriteWarning;
use super::{mark, replace};
use crate::error::Error;
use crate::problem::Problem;

/// Writes the files of one command. What becomes of a file that is in the way depends on whose it is:
///
/// - One that the same command wrote there, and that nobody has changed since, is replaced.
/// - One of the command's inputs is never replaced. That is an error.
/// - Any other is kept beside the new file as `NAME.old`, with a warning.
///
/// An old file is not kept if it is empty, or if it has the same bytes as the new one.
#[derive(Clone)]
pub struct Writer {
    command: String,
    inputs: Vec<PathBuf>,
    indirect_inputs: Vec<Arc<IsInput>>,
    /// The files that belong to this command although they have no mark.
    unmarked: Arc<Mutex<HashSet<PathBuf>>>,
    pub(crate) warn: Arc<dyn Fn(WriteWarning) + Send + Sync>,
}

type IsInput = dyn Fn(&Path) -> bool + Send + Sync;

/// Whose an existing file is.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Command,
    Input,
    Other,
}

impl Writer {
    /// Creates a writer for the command of this name. `warn` gets a message for every old file that is kept.
    pub fn new(command: &str, warn: impl Fn(WriteWarning) + Send + Sync + 'static) -> Self {
        Self {
            command: command.into(),
            inputs: Vec::new(),
            indirect_inputs: Vec::new(),
            unmarked: Arc::default(),
            warn: Arc::new(warn),
        }
    }

    /// Names files that the command reads.
    pub fn reading(mut self, files: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        self.inputs.extend(files.into_iter().map(|file| file.as_ref().to_owned()));
        self
    }

    /// Names files that the command reaches through others. `is_input` is asked only about a file that is in the way.
    pub fn reading_any(mut self, is_input: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        self.indirect_inputs.push(Arc::new(is_input));
        self
    }

    /// Treats a file as one that the command wrote, whatever its mark says. A resumed run does this with the files of
    /// its folder.
    pub fn adopt(&self, path: &Path) {
        self.unmarked().insert(replace::destination(path));
    }

    /// Whether the command wrote this file, and nobody has changed it since.
    pub fn has_written(&self, path: &Path) -> bool {
        mark::is_current(&replace::destination(path), &self.command)
    }

    /// Makes sure that a file is kept when it is written over, even if the command once wrote it.
    pub fn disown(&self, path: &Path) {
        let path = replace::destination(path);
        mark::remove(&path);
        self.unmarked().remove(&path);
    }

    /// Renames a file to `NAME.old`, with a warning. It does nothing if there is no such file.
    pub fn set_aside(&self, path: &Path) -> Result<(), Error> {
        if !path.is_file() {
            return Ok(());
        }
        let kept = backup_path(path);
        fs::rename(path, &kept).map_err(|cause| replace::cannot_write(path, cause.into()))?;
        self.warn_of_backup(path, &kept);
        Ok(())
    }

    /// Fails if `path` is one of the command's inputs. A command calls this before long work, so that it fails early.
    pub fn check(&self, path: &Path) -> Result<(), Error> {
        match self.owner(&replace::destination(path)) {
            Owner::Input => Err(Error::new(path, overwrites_input())),
            _ => Ok(()),
        }
    }

    /// Writes a file with these bytes.
    pub fn write_bytes(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        self.write_with(path, |file| Ok(file.write_all(bytes)?))
    }

    /// Writes a file as [`write_with`](crate::write_with) does.
    pub fn write_with<T>(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<&mut File>) -> Result<T, Problem>,
    ) -> Result<T, Error> {
        replace::write(path, fill, |new, destination| {
            self.back_up_if_needed(new, destination, path)?;
            self.mark_as_own(new, destination);
            Ok(())
        })
    }

    /// Adds to the end of a file, such as a log. If the command wrote the file, it stays marked as the command's.
    pub fn append(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let destination = replace::destination(path);
        let owner = self.owner(&destination);
        if owner == Owner::Input {
            return Err(Error::new(path, overwrites_input()));
        }
        let opened = File::options().create(true).append(true).open(&destination);
        let mut file = opened.map_err(|cause| replace::cannot_write(path, cause.into()))?;
        file.write_all(bytes).map_err(|cause| replace::cannot_write(path, cause.into()))?;
        if owner == Owner::Command {
            self.mark_as_own(&file, &destination);
        }
        Ok(())
    }

    /// Marks a file as the command's. If the file system takes no mark, the writer remembers the file instead.
    fn mark_as_own(&self, file: &File, destination: &Path) {
        if mark::set(file, &self.command, destination).is_err() {
            self.unmarked().insert(destination.to_owned());
        }
    }

    fn unmarked(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.unmarked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Finds out whose a file is. A path at which there is no file yet counts as the command's.
    fn owner(&self, path: &Path) -> Owner {
        if !path.is_file() {
            Owner::Command
        } else if self.inputs.iter().any(|input| input.is_file() && is_same_file(input, path).unwrap_or(false)) {
            Owner::Input
        } else if self.unmarked().contains(path) || mark::is_current(path, &self.command) {
            Owner::Command
        } else if self.indirect_inputs.iter().any(|is_input| is_input(path)) {
            Owner::Input
        } else {
            Owner::Other
        }
    }

    /// Keeps the file at `destination` if `new` must not simply replace it. `name` is that path as the user gave it.
    fn back_up_if_needed(&self, new: &File, destination: &Path, name: &Path) -> Result<(), Problem> {
        let owner = self.owner(destination);
        if owner == Owner::Command || is_redundant(destination, new).unwrap_or(false) {
            return Ok(());
        }
        if owner == Owner::Input {
            return Err(overwrites_input());
        }
        let kept = backup_path(if name.is_symlink() { destination } else { name });
        // A hard link leaves the old file in place until it is replaced. Renaming is for file systems without links.
        fs::hard_link(destination, &kept).or_else(|_| fs::rename(destination, &kept))?;
        self.warn_of_backup(name, &kept);
        Ok(())
    }

    fn warn_of_backup(&self, path: &Path, kept: &Path) {
        (self.warn)(WriteWarning::Kept { path: path.into(), kept_as: kept.into() });
    }
}

fn overwrites_input() -> Problem {
    Problem::new("it is one of this command's inputs; give the output another name")
}

/// Whether the old file is empty or equal to the new one, so that nothing is lost with it.
fn is_redundant(old: &Path, mut new: &File) -> io::Result<bool> {
    let length = old.metadata()?.len();
    if length != new.metadata()?.len() {
        return Ok(length == 0);
    }
    new.rewind()?;
    let mut old = BufReader::new(File::open(old)?);
    let mut new = BufReader::new(new);
    loop {
        let new_bytes = new.fill_buf()?;
        let old_bytes = old.fill_buf()?;
        let common = new_bytes.len().min(old_bytes.len());
        if common == 0 || new_bytes[..common] != old_bytes[..common] {
            return Ok(new_bytes.is_empty() && old_bytes.is_empty());
        }
        new.consume(common);
        old.consume(common);
    }
}

/// Returns the first free name of `NAME.old`, `NAME.old2` and so on. No command reads such a name as an input.
fn backup_path(path: &Path) -> PathBuf {
    let mut kept = path.with_added_extension("old");
    let mut number = 1;
    while kept.symlink_metadata().is_ok() {
        number += 1;
        kept = path.with_added_extension(format!("old{number}"));
    }
    kept
}

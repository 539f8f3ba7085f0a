//! The one way in which commands write files, so that nothing of a user's is lost.

mod lock;
mod mark;
mod replace;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use same_file::is_same_file;

use crate::{Error, Problem, input};
pub use lock::Lock;
pub use replace::{write_bytes, write_with};

/// Writes the files of one command. What becomes of a file that is in the way depends on whose it is:
///
/// - One that the same command wrote there, and that nobody has changed since, is replaced.
/// - One of the command's inputs is never replaced. That is an error.
/// - Any other is kept beside the new file as `NAME.old`, with a warning.
///
/// An old file that is empty, or has the very bytes of the new one, needs no keeping.
#[derive(Clone)]
pub struct Writer {
    command: String,
    inputs: Vec<PathBuf>,
    ground_truth: Vec<PathBuf>,
    /// The files that are this command's although they bear no mark.
    unmarked: Arc<Mutex<HashSet<PathBuf>>>,
    warn: Arc<dyn Fn(String) + Send + Sync>,
}

/// Whose an existing file is.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Command,
    Input,
    Other,
}

impl Writer {
    /// A writer for the command of this name. `warn` is told of every file that is kept.
    pub fn new(command: &str, warn: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self {
            command: command.into(),
            inputs: Vec::new(),
            ground_truth: Vec::new(),
            unmarked: Arc::default(),
            warn: Arc::new(warn),
        }
    }

    /// Names files that the command reads.
    pub fn reading(mut self, files: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        self.inputs.extend(files.into_iter().map(|file| file.as_ref().to_owned()));
        self
    }

    /// Names inputs that the command gives to [`read`](crate::read). The files behind them are its inputs too.
    pub fn reading_ground_truth(mut self, inputs: &[PathBuf]) -> Self {
        self.ground_truth.extend_from_slice(inputs);
        self.reading(inputs)
    }

    /// Takes a file for the command's own, whatever its mark. A resumed run does so with the files of its folder.
    pub fn adopt(&self, path: &Path) {
        self.unmarked().insert(replace::destination(path));
    }

    /// Makes sure that a file is kept when it is written over, even if the command once wrote it.
    pub fn disown(&self, path: &Path) {
        let path = replace::destination(path);
        mark::remove(&path);
        self.unmarked().remove(&path);
    }

    /// Renames a file, if there is one, as it would be kept.
    pub fn set_aside(&self, path: &Path) -> Result<(), Error> {
        if !path.is_file() {
            return Ok(());
        }
        let kept = free_name(path);
        fs::rename(path, &kept).map_err(|cause| replace::failure(path, cause.into()))?;
        self.tell_of(path, &kept);
        Ok(())
    }

    /// Fails if `path` is one of the command's inputs. A command that works long before it writes asks this first.
    pub fn check(&self, path: &Path) -> Result<(), Error> {
        match self.owner(&replace::destination(path)) {
            Owner::Input => Err(Error::new(path, is_an_input())),
            _ => Ok(()),
        }
    }

    /// Writes a file with these bytes.
    pub fn write_bytes(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        self.write_with(path, |file| Ok(file.write_all(bytes)?))
    }

    /// Writes a file as [`write_with`] does.
    pub fn write_with<T>(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<&mut File>) -> Result<T, Problem>,
    ) -> Result<T, Error> {
        replace::write(path, fill, |new, destination| {
            self.make_room(new, destination, path)?;
            if mark::set(new, &self.command, destination).is_err() {
                self.unmarked().insert(destination.to_owned());
            }
            Ok(())
        })
    }

    /// Adds to the end of a file, such as a log. A file of the command's own stays its own.
    pub fn append(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let destination = replace::destination(path);
        let is_own = match self.owner(&destination) {
            Owner::Input => return Err(Error::new(path, is_an_input())),
            owner => owner == Owner::Command,
        };
        let opened = File::options().create(true).append(true).open(&destination);
        let mut file = opened.map_err(|cause| replace::failure(path, cause.into()))?;
        file.write_all(bytes).map_err(|cause| replace::failure(path, cause.into()))?;
        if is_own && mark::set(&file, &self.command, &destination).is_err() {
            self.unmarked().insert(destination);
        }
        Ok(())
    }

    fn unmarked(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.unmarked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn owner(&self, path: &Path) -> Owner {
        if !path.is_file() {
            Owner::Command
        } else if self.inputs.iter().any(|input| input.is_file() && is_same_file(input, path).unwrap_or(false)) {
            Owner::Input
        } else if self.unmarked().contains(path) || mark::is_current(path, &self.command) {
            Owner::Command
        } else if input::includes(&self.ground_truth, path) {
            Owner::Input
        } else {
            Owner::Other
        }
    }

    /// `name` is the destination as the user gave it.
    fn make_room(&self, new: &File, destination: &Path, name: &Path) -> Result<(), Problem> {
        let owner = self.owner(destination);
        if owner == Owner::Command || is_redundant(destination, new).unwrap_or(false) {
            return Ok(());
        }
        if owner == Owner::Input {
            return Err(is_an_input());
        }
        let kept = free_name(if name.is_symlink() { destination } else { name });
        // With a second link, the first name is never without a file. Some file systems have no links.
        fs::hard_link(destination, &kept).or_else(|_| fs::rename(destination, &kept))?;
        self.tell_of(name, &kept);
        Ok(())
    }

    fn tell_of(&self, path: &Path, kept: &Path) {
        (self.warn)(format!("{} was there before, and is kept as {}", path.display(), kept.display()));
    }
}

fn is_an_input() -> Problem {
    Problem::new("it is one of this command's inputs; give the output another name")
}

/// Whether nothing is lost with the old file.
fn is_redundant(old: &Path, mut new: &File) -> io::Result<bool> {
    let length = old.metadata()?.len();
    if length != new.metadata()?.len() {
        return Ok(length == 0);
    }
    new.rewind()?;
    let mut old = BufReader::new(File::open(old)?);
    let mut new = BufReader::new(new);
    loop {
        let (ours, theirs) = (new.fill_buf()?, old.fill_buf()?);
        let common = ours.len().min(theirs.len());
        if common == 0 || ours[..common] != theirs[..common] {
            return Ok(ours.is_empty() && theirs.is_empty());
        }
        new.consume(common);
        old.consume(common);
    }
}

/// The first free name of `NAME.old`, `NAME.old2` and so on. No command reads such a name as an input.
fn free_name(path: &Path) -> PathBuf {
    let mut kept = path.with_added_extension("old");
    let mut number = 1;
    while kept.symlink_metadata().is_ok() {
        number += 1;
        kept = path.with_added_extension(format!("old{number}"));
    }
    kept
}

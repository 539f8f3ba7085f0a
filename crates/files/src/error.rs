//! A problem together with the file that has it.

use std::path::{Path, PathBuf};

use crate::problem::Problem;

/// A file that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Problem,
}

impl Error {
    /// Creates the error for a problem with the file at `path`.
    pub fn new(path: &Path, cause: impl Into<Problem>) -> Self {
        Self { path: path.to_owned(), cause: cause.into() }
    }
}

/// Adds the path of a file to the error of a result.
pub trait InFile<T> {
    /// Names the file in the error, if there is one.
    fn in_file(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<Problem>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::new(path, cause))
    }
}

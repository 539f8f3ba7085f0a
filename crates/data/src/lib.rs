//! Line images with their text: the files in which people keep them, Tesseract's preprocessing, and our record store.

#![warn(missing_docs)]

pub mod boxes;
mod files;
mod image;
mod input;
mod line;
pub mod lstmf;
mod normalise;
pub mod records;
mod scale;
pub mod tiff;

use std::path::{Path, PathBuf};

pub use files::{read_bytes, read_text, write_bytes, write_with};
pub use image::{Image, Rect};
pub use input::{Dataset, Skipped, read};
pub use line::{Line, Origin};
pub use normalise::Scaled;

/// A file that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: Problem,
}

impl Error {
    /// Blames a file.
    pub fn new(path: &Path, cause: impl Into<Problem>) -> Self {
        Self { path: path.to_owned(), cause: cause.into() }
    }
}

/// What is wrong with some data, and where possible what to do about it. The caller knows which file it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem(String);

impl Problem {
    /// A problem with this description.
    pub fn new(description: impl Into<String>) -> Self {
        Self(description.into())
    }
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

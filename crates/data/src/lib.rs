//! Line images with their text: the files in which people keep them, Tesseract's preprocessing, and our record store.

#![warn(missing_docs)]

pub mod boxes;
mod files;
mod image;
mod image_file;
mod input;
mod layout;
mod line;
pub mod lstmf;
mod normalise;
mod output;
mod problem;
pub mod records;
mod scale;
mod stored;
pub mod tiff;

use std::path::{Path, PathBuf};

pub use files::{read_bytes, read_text};
pub use image::{Image, Rect};
pub use input::{Dataset, Finding, Reader, read};
pub use layout::PageLayout;
pub use line::{Line, Origin};
pub use normalise::Scaled;
pub use output::{Lock, Writer, write_bytes, write_with};
pub use problem::{Kind, Problem};

/// The pixels that Tesseract leaves around a line when it cuts it from a page.
pub const LINE_MARGIN: i32 = 4;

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

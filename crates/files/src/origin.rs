//! The place in the input that a line came from.

use std::{fmt, path::Path, sync::Arc};

/// The file that a line came from, and its place in that file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    file: Arc<str>,
    page: Option<u32>,
    number: Option<u32>,
}

impl Origin {
    /// Creates an origin from its parts, as they were stored.
    pub fn new(file: &str, page: Option<u32>, number: Option<u32>) -> Self {
        Self { file: file.into(), page, number }
    }

    /// Creates the origin that stands for a whole file.
    pub fn file(path: &Path) -> Self {
        Self { file: path.to_string_lossy().into(), page: None, number: None }
    }

    /// The path of the file.
    pub fn path(&self) -> &str {
        &self.file
    }

    /// The page within the file, counted from 0, if that is known.
    pub fn page(&self) -> Option<u32> {
        self.page
    }

    /// The line within the file, counted from 1, if the file can hold several.
    pub fn number(&self) -> Option<u32> {
        self.number
    }

    /// Returns the origin of one page of the same file.
    pub fn whole_page(&self, page: u32) -> Self {
        Self { file: self.file.clone(), page: Some(page), number: None }
    }

    /// Returns the origin of one line of the same file.
    pub fn line(&self, page: Option<u32>, number: u32) -> Self {
        Self { file: self.file.clone(), page, number: Some(number) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.file)?;
        if let Some(number) = self.number {
            write!(out, ", text line {number}")?;
        }
        Ok(())
    }
}

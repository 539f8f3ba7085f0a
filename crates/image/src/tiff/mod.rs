//! Reads and writes TIFF files, which may have several pages.

mod directory;
mod fax;
mod read;
mod samples;
mod write;

pub use read::Tiff;
pub use write::{FaxPage, FaxWriter};

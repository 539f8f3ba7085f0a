//! Multi-page TIFF.

mod directory;
mod fax;
mod read;
mod samples;
mod write;

pub(crate) use read::Tiff;
pub use write::{FaxPage, FaxWriter};

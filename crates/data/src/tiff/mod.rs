//! Multi-page TIFF.

mod fax;
mod read;
mod write;

pub(crate) use read::{has_several_pages, is_tiff, read_page};
pub use write::{FaxPage, FaxWriter};

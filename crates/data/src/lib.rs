//! Line images with their text: the files in which people keep them, Tesseract's preprocessing, and our line records.

#![warn(missing_docs)]

mod arrow_file;
pub mod boxes;
mod dataset;
mod error;
mod files;
mod image;
mod image_file;
mod image_source;
mod input;
mod jpeg;
mod kraken;
mod layout;
mod line;
pub mod lstmf;
mod manifest;
mod normalise;
mod origin;
mod output;
mod problem;
pub mod records;
mod rect;
mod scale;
pub mod scans;
mod seed;
mod split;
mod spool;
pub mod state;
mod stored;
pub mod tiff;

pub use dataset::{Dataset, Finding};
pub use error::Error;
pub use files::{read_bytes, read_text};
pub use image::Image;
pub use image_source::ImageSource;
pub use input::{Listing, Reader, list_lines, read};
pub use layout::{PageLayout, Point};
pub use line::Line;
pub use normalise::Scaled;
pub use origin::Origin;
pub use output::{Lock, WriteWarning, Writer, write_bytes, write_with};
pub use problem::{Kind, Problem};
pub use rect::{LINE_MARGIN, Rect};
pub use seed::seed_from_key;
pub use split::Split;

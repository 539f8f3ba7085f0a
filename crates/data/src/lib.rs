//! Line images with their text: the files in which people keep them, and our line records.

#![warn(missing_docs)]

mod arrow_file;
pub mod boxes;
mod dataset;
mod image_source;
mod input;
mod kraken;
mod line;
pub mod lstmf;
mod manifest;
pub mod records;
pub mod scans;
mod seed;
mod split;
mod spool;
pub mod state;
mod stored;

pub use dataset::{Dataset, Finding};
pub use image_source::ImageSource;
pub use input::{DatasetReader, Listing, ReadingGroundTruth, list_lines, read};
pub use line::Line;
pub use seed::seed_from_key;
pub use split::Split;

//! The one reader behind every command's `INPUT`. Each line that it meets is either returned or listed as skipped.
//!
//! It works in two steps. `discover` finds the files and pairs them into sources, and `load` reads each source's lines.

mod boxed;
mod decisions;
mod discover;
mod icdar;
mod list;
mod listing;
mod load;
mod manifests;
mod names;
mod page_image;
mod pairing;
mod reader;
mod refresh;
mod source;

pub use discover::ReadingGroundTruth;
pub use listing::{Listing, list_lines};
pub use names::image_stem;
pub use page_image::PageImages;
pub use reader::{DatasetReader, read};

//! The one reader behind every command's `INPUT`. Each line that it meets is either returned or listed as skipped.
//!
//! It works in two steps. `discover` finds the files and pairs them into sources, and `load` reads each source's lines.

mod boxed;
mod discover;
mod list;
mod load;
mod manifests;
mod names;
mod page_image;
mod pairing;
mod reader;
mod refresh;
mod source;
mod walk;

pub(crate) use discover::InputFiles;
pub use names::{DRAFT_SUFFIX, UNUSABLE_SUFFIX, image_stem};
pub use page_image::PageImages;
pub use reader::{Reader, read};

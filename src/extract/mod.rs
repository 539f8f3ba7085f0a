//! Collects ground truth into line records, a unicharset and a starter traineddata.

mod config;
mod files;
mod job;
mod pairs;

pub use config::{ExtractConfig, PagesConfig};
pub use files::{ExtractedFile, FileKind};
pub use job::{Extracted, extract};

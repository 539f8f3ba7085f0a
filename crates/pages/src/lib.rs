//! The jobs that start from page scans. Most programs use them through the `ocrtrain` crate.
//!
//! [`draft`] cuts pages into lines and reads them. [`align`] does the same, and finds each line in a running text.
//! [`Review`] serves a page on which the rest is corrected. [`evaluate_pages`] scores models on whole pages, and
//! [`recognize`] gives readings with their positions.

#![warn(missing_docs)]

mod align;
mod config;
mod discover;
mod draft;
mod event;
mod guess;
mod line_folder;
mod page;
mod page_names;
mod pdf;
mod pdf_picture;
mod reader;
mod recognize;
mod review;
mod score;
mod tesseract;
mod workers;
mod xml;

pub use align::Substitution;
pub use config::DraftConfig;
pub use draft::{Drafted, align, draft};
pub use event::{LineCounts, PageEvent};
pub use ocrtrain_data::state::Mismatch;
pub use recognize::{Format, RecognizeConfig, recognize};
pub use review::{Review, ReviewConfig};
pub use score::evaluate_pages;

//! The jobs that start from page scans. Most programs use them through the `ocrtrain` crate.
//!
//! [`draft`] cuts pages into lines and reads them. [`align`] does the same, and finds each line in a running text.
//! [`evaluate_pages`] scores models on whole pages, and [`recognize`] gives readings with their positions.
//! [`segment`](segment()) only finds the lines.

mod align;
mod config;
mod discover;
mod draft;
mod drafted;
mod event;
mod finder;
pub mod guess;
mod line_folder;
pub mod page;
mod page_names;
mod pdf;
mod pdf_picture;
mod placed;
mod progress;
mod reader;
mod recognize;
mod score;
mod searchable;
mod segment;
mod tesseract;
mod true_pages;
mod workers;
mod xml_folder;

pub use align::Substitution;
pub use config::{AlignConfig, DraftConfig};
pub use draft::{align, draft};
pub use drafted::Drafted;
pub use event::{LineCounts, PageEvent};
pub use ocrtrain_data::state::Mismatch;
pub use progress::PageProgress;
pub use recognize::{Format, RecognizeConfig, recognize, recognize_each};
pub use score::evaluate_pages;
pub use segment::{LayoutFormat, SegmentConfig, segment};
pub use true_pages::true_pages;

//! Scores models on whole pages, as Tesseract reads them.

mod job;
mod split;
mod truth;

pub use job::evaluate_pages;

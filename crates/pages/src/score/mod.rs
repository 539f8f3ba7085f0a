//! Scores models on whole pages, as Tesseract reads them.

mod count;
mod job;
mod readers;
mod running_text;
mod split;
mod truth;

pub use job::evaluate_pages;

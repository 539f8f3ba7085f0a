//! A run that trains a line finder. It shares the loop, the folder, the log and the report with one of a recognizer.

mod config;
mod job;
mod pages;
mod summary;

pub use config::TrainSegmenterConfig;
pub use job::train_segmenter;
pub use summary::SegmenterSummary;

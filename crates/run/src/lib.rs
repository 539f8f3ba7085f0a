//! The jobs of `ocrtrain`, from settings to results. Most programs use them through the `ocrtrain` crate.
//!
//! Each job takes a plain struct of settings, whose fields are named after the flags of the command line. It returns
//! its result as values, and tells of anything else through [`Notice`]s. No job prints, installs a signal handler or
//! touches rayon's global pool, so several can run in one process.

#![warn(missing_docs)]

pub mod check;
pub mod compute;
mod contact_sheet;
mod device_choice;
mod error;
pub mod evaluate;
pub mod export;
pub mod extract;
mod fallbacks;
pub mod fonts;
pub mod ground_truth;
pub mod inspect;
mod langdata;
pub mod language;
mod line_pairs;
mod model_words;
pub mod models;
pub mod notice;
pub mod output;
mod patterns;
mod predictor;
mod preset;
pub mod render;
pub mod run_files;
pub mod scratch;
mod stop;
mod tessdata;
pub mod tesseract;
pub mod train;
mod usage;
mod write_records;

pub use device_choice::DeviceChoice;
pub use error::{About, Error, Result};
pub use langdata::Langdata;
pub use notice::Notice;
pub use predictor::Predictor;
pub use stop::StopHandle;
pub use usage::check_png_name;
pub use write_records::write_records;

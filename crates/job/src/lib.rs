//! What the jobs of `ocrtrain` share: their error, their notices, their threads, and the settings and loaders of models,
//! fonts and ground truth.
//!
//! Each job takes a plain struct of settings, whose fields are named after the flags of the command line. It returns
//! its result as values, and tells of anything else through [`Notice`]s. No job prints, installs a signal handler or
//! touches rayon's global pool, so several can run in one process.

pub mod card_file;
pub mod compute;
pub mod contact_sheet;
pub mod decoding;
mod device_choice;
mod error;
pub mod eval_config;
pub mod fallbacks;
pub mod fonts;
pub mod ground_truth;
pub mod langdata;
pub mod language;
pub mod line_finder;
pub mod model_words;
pub mod models;
pub mod notice;
pub mod output;
pub mod patterns;
pub mod phrases;
mod predictor;
mod preset;
pub mod run_files;
pub mod scores;
pub mod scratch;
pub mod settings;
mod stop;
pub mod tessdata;
pub mod tesseract;
pub mod usage;
pub mod whole_alphabet;

pub use device_choice::DeviceChoice;
pub use error::{About, Error, Result};
pub use notice::Notice;
pub use predictor::Predictor;
pub use preset::Preset;
pub use stop::StopHandle;

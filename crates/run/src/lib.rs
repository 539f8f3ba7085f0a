//! A training run, from its settings to its exported model.
//!
//! The settings flow one way. [`TrainConfig`] is checked first. `plan` resolves it against any checkpoint, `data` reads
//! the lines and makes the model, and `session` saves what the trainer produces. [`Summary`] is measured last.

#![warn(missing_docs)]

mod alphabet;
mod card;
mod card_config;
mod cluster;
mod config;
mod config_file;
mod data;
mod decoding;
mod devices;
mod diagnosis;
mod dictionaries;
mod discrepancy;
mod event;
mod folder;
mod folds;
mod history;
mod identity;
mod initial_model;
mod layout;
mod letter_case;
mod listeners;
mod log;
mod material;
mod measure;
mod page;
mod plan;
mod plot;
mod polarity;
mod progress_lines;
mod recorder;
mod rendered;
mod run;
mod scans;
mod segmenter;
mod segmenter_setup;
mod session;
mod settings;
mod setup;
mod shaping_settings;
mod sources;
mod subject;
mod summary;
mod validate;
mod warning;

pub use card_config::CardConfig;
pub use config::TrainConfig;
pub use decoding::LanguageModelChoice;
pub use diagnosis::{Cause, Diagnosis};
pub use dictionaries::{DictionaryChoice, DictionaryComparison};
pub use discrepancy::Discrepancy;
pub use event::Event;
pub use folds::{CrossValidation, FoldsSummary, Spread};
pub use material::Material;
pub use plot::{Curve, plot};
pub use progress_lines::TrainingProgress;
pub use run::Run;
pub use segmenter::{SegmenterSummary, TrainSegmenterConfig, train_segmenter};
pub use segmenter_setup::SegmenterSetup;
pub use settings::TrainSettings;
pub use setup::{EvaluationLines, LineMix, Rehearsal, RenderedText, ScarceCharacters, Setup, StartingPoint};
pub use summary::{ErrorRates, Measurements, Summary};
pub use warning::Warning;

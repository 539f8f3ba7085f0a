//! Reads line images as Tesseract does, and scores the result against transcriptions.
//!
//! A [`Recognizer`] joins a model to the device on which it is loaded. It gives a [`Reading`] for each image, with the
//! position and the confidence of each character, or an [`Evaluation`] of lines whose text is known.
//!
//! The work runs on the rayon pool from which it is called. To choose the pool, call from within its `install`.

#![warn(missing_docs)]

mod calibration;
mod changes;
mod comparison;
mod decoder;
mod error;
mod evaluation;
mod inference;
mod interval;
mod labels;
mod language_model;
mod ngrams;
mod pattern;
mod reading;
mod recognizer;
mod stock_score;
mod transcription;
mod tuning;
mod versioned;

pub use calibration::Calibration;
pub use changes::{CharacterChange, LineChange};
pub use comparison::Comparison;
pub use decoder::{Decoder, Language};
pub use error::Error;
pub use evaluation::{Evaluation, Misreading};
pub use interval::{Difference, ENOUGH_LINES};
pub use language_model::LanguageModel;
pub use pattern::Pattern;
pub use reading::{Character, Reading};
pub use recognizer::Recognizer;
pub use stock_score::StockScore;
pub use tuning::Tuned;

//! The public names of the `ocrtrain` library. Use them through that crate, which also has their introduction.
//!
//! They have a crate of their own because the front ends use them, and the `ocrtrain` package holds the program too.

#![warn(missing_docs)]

mod run;

pub use ocrtrain_data::{Finding, ImageSource, Split};
pub use ocrtrain_device::Request as Device;
pub use ocrtrain_files::Problem;
pub use ocrtrain_image::Image;
pub use ocrtrain_model::Precision;
pub use ocrtrain_pages::{
    DraftConfig, Drafted, LineCounts, Mismatch, PageEvent, Substitution, align, draft, evaluate_pages,
};
pub use ocrtrain_pages::{Format, RecognizeConfig, Review, ReviewConfig, recognize};
pub use ocrtrain_recognise::{Character, Evaluation, Misreading, Reading};
pub use ocrtrain_render::{Capture, PageStyle, Polarity, Writing};
pub use ocrtrain_report::text::notice as describe;
pub use ocrtrain_run::check::{CheckConfig, CheckReport, check};
pub use ocrtrain_run::compute::ComputeConfig;
pub use ocrtrain_run::evaluate::{EvalConfig, PageScore, Score, Scores, evaluate};
pub use ocrtrain_run::export::{ExportConfig, Exported, export};
pub use ocrtrain_run::extract::{ExtractConfig, Extracted, PagesConfig, extract};
pub use ocrtrain_run::fonts::FontConfig;
pub use ocrtrain_run::ground_truth::GroundTruthConfig;
pub use ocrtrain_run::language::{DictionaryUse, LanguageConfig, Recoder};
pub use ocrtrain_run::render::{RenderConfig, render};
pub use ocrtrain_run::train::{Event, FoldsSummary, Preset, Setup, Summary, TrainConfig, TrainSettings, Warning};
pub use ocrtrain_run::{Error, Notice, Predictor as Model, Result, StopHandle, write_records};
pub use ocrtrain_text::Units;
pub use ocrtrain_train::{Augment, Optimiser, Peers, Progress, StopReason};
pub use run::{CrossValidation, Run};

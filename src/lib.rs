//! Trains the line recognizer that Tesseract runs, and writes it as a `.traineddata` file that stock Tesseract loads.
//!
//! ```no_run
//! use ocrtrain::{Model, Run, TrainConfig};
//!
//! let config = TrainConfig::new("lines/", "run").from_model("eng");
//! let summary = Run::new(config)?.train(|event| println!("{event:?}"))?;
//!
//! let evaluation = Model::load(&summary.model)?.evaluate("more-lines/")?;
//! println!("CER {:.2}%", evaluation.errors.cer());
//! # Ok::<(), ocrtrain::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Train or fine-tune a model | [`TrainConfig`], [`Run`], [`Event`], [`Summary`] |
//! | Take settings from a file or a map | [`TrainSettings`] |
//! | Cross-validate a small set | [`CrossValidation`] |
//! | Read lines, and score a model | [`Model`], [`Reading`], [`Evaluation`] |
//! | Compare models, or score one in Tesseract or on whole pages | [`evaluate`] |
//! | Turn page scans into ground truth | [`draft`], [`align`], [`Review`] |
//! | Read pages into text, XML or a searchable PDF | [`recognize`] |
//! | Find the lines of pages, or train a line finder | [`segment`], [`train_segmenter`] |
//! | Find bad ground truth | [`check`] |
//! | Set a text as pages or line images | [`render`] |
//! | Collect ground truth into records | [`extract`], [`write_records`] |
//! | Write a model as float or int8 | [`export`] |
//! | List and check the GPUs | [`devices`] |
//!
//! The settings of each job are a plain struct, whose fields are named after the flags of the `ocrtrain` program. To
//! leave that program and its dependencies out, depend on this crate with `default-features = false`.
//!
//! # Inside another program
//!
//! The library prints nothing, installs no signal handler, and leaves rayon's global pool alone. Each job has threads of
//! its own, so several may run in one process, also at the same time. What a job has to tell arrives as a [`Notice`] or
//! an [`Event`], and [`describe`] has the program's words for a notice. A [`StopHandle`] ends a run early.
//!
//! # GPUs
//!
//! A GPU's driver is tried before it is trusted. By default that happens on a thread of this process, under a time
//! limit: a driver that hangs, panics or computes wrongly is passed over with its reason, but one that crashes takes the
//! process with it. To isolate the trial, set [`ComputeConfig::probe_program`] to an installed `ocrtrain` program, which
//! is then run as a child process. The program does that for itself.

#![warn(missing_docs)]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod devices;
mod evaluate;
mod export;
mod extract;
mod inspect;
mod line_pairs;
mod render;
mod write_records;

pub use devices::{Devices, DevicesConfig, devices};
pub use evaluate::{evaluate, evaluate_with_progress};
pub use export::{ExportConfig, ExportFormat, Exported, Int8Cost, TestLines, export};
pub use extract::{ExtractConfig, Extracted, ExtractedFile, FileKind, PagesConfig, extract};
pub use inspect::{Contents, Inspection, inspect};
pub use ocrtrain_check::{CheckConfig, CheckReport, Suspect, check};
pub use ocrtrain_data::{Finding, ImageSource, Split};
pub use ocrtrain_device::{CheckReport as DeviceCheck, Inventory, Request as Device};
pub use ocrtrain_files::{Kind, Origin, Problem};
pub use ocrtrain_image::Image;
pub use ocrtrain_job::compute::ComputeConfig;
pub use ocrtrain_job::eval_config::EvalConfig;
pub use ocrtrain_job::fonts::FontConfig;
pub use ocrtrain_job::ground_truth::GroundTruthConfig;
pub use ocrtrain_job::langdata::Langdata;
pub use ocrtrain_job::language::{DictionaryUse, LanguageConfig, Recoder};
pub use ocrtrain_job::scores::{PageScore, Score, Scores};
pub use ocrtrain_job::{DeviceChoice, Error, Notice, Predictor as Model, Preset, Result, StopHandle};
pub use ocrtrain_model::Precision;
pub use ocrtrain_pages::{
    AlignConfig, DraftConfig, Drafted, Format, LayoutFormat, LineCounts, Mismatch, PageEvent, RecognizeConfig,
    SegmentConfig, Substitution, align, draft, recognize, recognize_each, segment,
};
pub use ocrtrain_recognize::{Character, Difference, Evaluation, Misreading, Reading};
pub use ocrtrain_render::{Capture, PageSize, PageStyle, Polarity, Writing};
pub use ocrtrain_review::{Review, ReviewConfig};
pub use ocrtrain_run::{
    CardConfig, CrossValidation, Event, FoldsSummary, Measurements, Run, SegmenterSetup, SegmenterSummary, Setup,
    Spread, Summary, TrainConfig, TrainSegmenterConfig, TrainSettings, Warning, train_segmenter,
};
pub use ocrtrain_text::{Confusion, ErrorCounts, Units};
pub use ocrtrain_train::{Arithmetic, Augment, Optimiser, Peers, Progress, StopReason};
pub use render::{Exposures, RenderConfig, render};
pub use write_records::write_records;

/// The lines in which the `ocrtrain` program tells of a notice.
pub fn describe(notice: &Notice) -> Vec<String> {
    notice.lines()
}

/// Has the code in the guide compiled with the other examples of the documentation.
#[cfg(doctest)]
#[doc = include_str!("../docs/guides/library.md")]
struct Guide;

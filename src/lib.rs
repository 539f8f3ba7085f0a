//! Trains the line recogniser that Tesseract runs, and writes it as a `.traineddata` file that stock Tesseract loads.
//!
//! ```no_run
//! use ocrtrain::{Model, Run, TrainConfig};
//!
//! let config = TrainConfig::new("lines/", "run").from_model("eng");
//! let summary = Run::new(config)?.train(|event| println!("{event:?}"))?;
//!
//! let evaluation = Model::load(&summary.model)?.evaluate("more-lines/")?;
//! println!("CER {:.2}%", evaluation.errors.cer());
//! # Ok::<(), ocrtrain_run::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Train or fine-tune a model | [`TrainConfig`], [`Run`], [`Event`], [`Summary`] |
//! | Take settings from a file or a map | [`TrainSettings`] |
//! | Cross-validate a small set | [`CrossValidation`] |
//! | Read lines, and score a model | [`Model`], [`Reading`], [`Evaluation`] |
//! | Compare models, or score one in Tesseract | [`evaluate`] |
//! | Turn page scans into ground truth | [`draft`], [`align`], [`Review`] |
//! | Score models on whole pages, or write readings as XML | [`evaluate_pages`], [`recognize`] |
//! | Find bad ground truth | [`check`] |
//! | Set a text as pages or line images | [`render`] |
//! | Collect ground truth into records | [`extract`], [`write_records`] |
//! | Write a model as float or int8 | [`export`] |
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

#[doc(inline)]
pub use ocrtrain_facade::*;

/// Has the code in the guide compiled with the other examples of the documentation.
#[cfg(doctest)]
#[doc = include_str!("../docs/guides/library.md")]
struct Guide;

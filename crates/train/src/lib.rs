//! The training loop. It takes a source of lines and a device, and reports through events. It knows nothing of fonts,
//! of the kind of device or of the terminal.
//!
//! Every random draw is a function of the seed and of a line's position in the run, never of a shared stream. That is
//! why a run can be repeated or resumed to the bit.
//!
//! This crate starts no threads. Its parallel work runs on the rayon pool from which it is called, so to choose the
//! pool, call from within its `install`.

#![warn(missing_docs)]

mod augment;
mod batch;
mod budget;
mod cache;
mod checkpoint;
mod checkpoint_version;
mod contrast;
mod course;
mod error;
mod evaluator;
mod event;
mod example;
mod groups;
mod inking;
mod line_course;
mod peers;
mod pending;
mod progress;
mod recipe;
mod scanned;
mod schedule;
mod source;
mod splice;
mod split;
mod trainer;
mod warp;
mod workload;

pub use batch::{Batch, Round};
pub use budget::{Budget, StopReason};
pub use checkpoint::Checkpoint;
pub use checkpoint_version::CHECKPOINT_VERSION;
pub use course::{Course, Trainable};
pub use error::Error;
pub use evaluator::evaluation_interval;
pub use event::{Event, Finished};
pub use example::{Example, check_fit};
pub use line_course::LineCourse;
pub use ocrtrain_nn::{Arithmetic, Optimiser};
pub use peers::{Alone, Peers};
pub use progress::Progress;
pub use recipe::{Augment, Recipe};
pub use scanned::ScannedLines;
pub use source::{LineSource, Mixture};
pub use split::{hold_out, hold_out_by_lot, hold_out_fold, hold_out_share};
pub use trainer::Trainer;
pub use workload::{Hardware, Workload};

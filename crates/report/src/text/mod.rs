//! The words for a job's notices, events and results. The terminal, the log and the report all use the same.
//!
//! Each string is one line. It may hold other people's text, so pass it through
//! [`escape_controls`](ocrtrain_run::output::escape_controls) before you show it.

// The enums of `ocrtrain-run` may grow, so each match needs a last arm. This lint keeps a known variant out of it.
#![warn(clippy::wildcard_enum_match_arm)]

mod narrator;
mod notices;
mod pages;
mod phrases;
mod setup;
mod summary;
mod warnings;

pub use narrator::Narrator;
pub use notices::{dictionaries, notice};
pub use pages::{PageNarrator, drafted, review};
pub use phrases::{Field, count, difference, interval, shell_quoted, tally};
pub use summary::{folds, summary, tesseract_command};

pub(crate) use notices::{device, device_fields};
pub(crate) use phrases::duration;
pub(crate) use setup::setup;
pub(crate) use warnings::warning;

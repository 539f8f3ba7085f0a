//! Finds the lines of a page with a small network, and teaches such a network from PAGE or ALTO.
//!
//! The network marks baselines and their heights on a grid of cells, much as ParseNet does (Kodym and Hradiš, 2021).
//! [`find_lines`] scales and turns the page to suit it, traces the baselines, and draws an outline around the ink of
//! each. [`FoundLines::arrange`] then puts them into regions and into reading order.

#![warn(missing_docs)]

mod baselines;
mod course;
mod crops;
mod find;
mod maps;
mod order;
mod outline;
mod pyramid;
mod regions;
mod score;
mod segmenter;
mod text_line;
mod truth;

pub use course::{PageCourse, recipe};
pub use find::find_lines;
pub use maps::{CELL, CHANNEL_NAMES, HEIGHT_UNITS, LINE_HEIGHT, RunNetwork};
pub use outline::trimmed_to_ink;
pub use pyramid::{LEVEL_BLOCK, MIN_CONTRAST};
pub use regions::FoundLines;
pub use score::{PageEvaluation, ScoredPage};
pub use segmenter::Segmenter;
pub use truth::TruePage;

//! Measures and compares the error rates of models on ground truth.

mod job;
mod score;

pub use job::{EvalConfig, evaluate, uncorrected_truth};
pub use score::{FoundLine, PageScore, Reader, Score, Scores};

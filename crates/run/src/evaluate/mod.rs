//! Measures and compares the error rates of models on ground truth.

mod job;
mod score;

pub use job::{EvalConfig, Reader, Scores, evaluate};
pub use score::{Difference, Score};

//! `lstmtraining`

mod flags;
mod job;
mod lines;
mod start;
mod training;

pub use flags::{Arguments, INERT};
pub use job::run;
pub use training::Ending;

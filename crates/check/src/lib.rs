//! Finds ground truth that cannot be trained on, or that can but is probably wrong. It never changes a line.

#![warn(missing_docs)]

mod characters;
mod conventions;
mod duplicates;
mod image;
mod job;
mod order;
mod report;
mod spelling;
mod warnings;

pub use characters::character_counts;
pub use image::has_light_ink;
pub use job::{CheckConfig, check};
pub use report::{CheckReport, Suspect};
pub use warnings::warnings;

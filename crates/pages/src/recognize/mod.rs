//! Reads line images or pages, and gives the readings as text, JSON, ALTO, PAGE, hOCR or a searchable PDF.

mod book;
mod config;
mod destination;
mod job;
mod transcript;

pub use config::{Format, RecognizeConfig};
pub use job::{recognize, recognize_each};

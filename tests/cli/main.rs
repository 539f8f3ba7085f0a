//! The real program on tiny inputs. Nothing here needs Tesseract, system fonts or other data.

mod inputs;
mod models;
mod render;
mod resume;
#[path = "../support/mod.rs"]
mod support;
mod train;

//! The real program on tiny inputs. Nothing here needs Tesseract, system fonts or other data.

mod check;
mod inputs;
mod models;
mod pages;
mod render;
mod resume;
#[path = "../support/mod.rs"]
mod support;
mod train;

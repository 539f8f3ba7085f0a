//! Tesseract's training programs, with their own flags and file names, as translations into `ocrtrain`'s jobs.
//!
//! A [`Tool`] prints nothing and never exits. It speaks through the [`Console`] that its caller gives it.

#![warn(missing_docs)]

mod alphabets;
mod components;
mod console;
pub mod flags;
mod lang_model;
mod links;
mod log;
mod lstmeval;
mod lstmtraining;
mod networks;
mod parser;
mod text2image;
mod tool;

pub use console::{Console, InertFlag};
pub use links::make_links;
pub use tool::{Error, Tool};

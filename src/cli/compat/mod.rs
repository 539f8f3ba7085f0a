//! Tesseract's training programs, with their own flags and file names, as translations into `ocrtrain`'s jobs.

mod alphabets;
mod components;
mod lang_model;
mod links;
mod log;
mod lstmeval;
mod lstmtraining;
mod networks;
mod parser;
mod text2image;
mod tool;

pub use links::make_links;
pub use tool::Tool;

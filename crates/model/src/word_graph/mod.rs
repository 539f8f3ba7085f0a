//! Tesseract's dictionaries (DAWGs), which are graphs whose paths spell words in unicharset ids.

mod format;
mod read;
mod write;

pub(crate) use format::MAX_WORD;
pub(crate) use read::{Graph, damaged};
pub(crate) use write::write;

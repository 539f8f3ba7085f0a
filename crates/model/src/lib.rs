//! Networks as Tesseract describes and stores them: VGSL, weights and `.traineddata` files.

#![warn(missing_docs)]

mod adapt;
mod container;
mod dictionary;
mod error;
mod initialise;
mod language;
mod layer;
mod model;
mod network_file;
mod new_words;
mod rescale;
mod settings;
mod spec;
mod starter;
mod vgsl;
mod weight_block;
mod word_graph;

pub use container::Container;
pub use dictionary::{Dictionary, WordPrefix};
pub use error::Error;
pub use language::Language;
pub use layer::{Activation, Axis, Block, Direction, Layer, Size};
pub use model::Model;
pub use network_file::{NetworkFile, Quantised};
pub use spec::{Output, Spec};
pub use starter::{read_codec, starter, starter_with};
pub use weight_block::Precision;

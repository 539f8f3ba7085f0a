//! Networks as Tesseract describes and stores them: VGSL, weights and `.traineddata` files.

#![warn(missing_docs)]

mod adapt;
mod container;
mod initialise;
mod language;
mod model;
mod network_file;
mod settings;
mod spec;
mod vgsl;
mod weight_block;
mod word_graph;

pub use container::Container;
pub use language::Language;
pub use model::{Model, Precision, Quantised, read_codec, starter, starter_with};
pub use network_file::NetworkFile;
pub use spec::{Activation, Axis, Block, Direction, Layer, Size, Spec};

/// Why a network or a model file cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A network that is malformed, or that uses something we do not implement.
    #[error("unsupported network: {0}")]
    Network(String),
    /// A file that is not what it should be.
    #[error("{0}")]
    Format(String),
    /// A truncated field, or a bad unicharset or recoder.
    #[error(transparent)]
    Text(#[from] ocrtrain_text::Error),
    /// A tensor of the wrong shape or type.
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

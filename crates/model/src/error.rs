//! The errors of this crate.

/// The reason why a network or a model file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The network is malformed, or uses something that we do not implement.
    #[error("unsupported network: {0}")]
    Network(String),
    /// A file is damaged, or is of another kind than was expected.
    #[error("{0}")]
    Format(String),
    /// A field is truncated, or a unicharset or recoder is malformed.
    #[error(transparent)]
    Text(#[from] ocrtrain_text::Error),
    /// A tensor has the wrong shape or type.
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

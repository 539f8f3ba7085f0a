//! The error of this crate.

/// Why no line could be read. An image that cannot be used is not such an error: it is reported with that one line.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The network or its device failed.
    #[error(transparent)]
    Network(#[from] ocrtrain_nn::Error),
}

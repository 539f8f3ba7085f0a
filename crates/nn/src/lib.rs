//! The network, written once for every device.
//!
//! A device implements [`Kernels`]. [`Network`] runs a model's layers forward and backward over them, and
//! [`mod@reference`] defines, slowly and with automatic gradients, what they must compute. Code that should not depend
//! on the kind of device sees a network as an [`Engine`].

#![warn(missing_docs)]

pub mod conformance;
mod decode;
mod dropout;
mod engine;
pub mod kernels;
mod lane;
mod layout;
mod network;
mod noise;
mod plan;
pub mod reference;

pub use decode::Probabilities;
pub use dropout::Dropout;
pub use engine::{AnyDevice, DeviceKind, Engine};
pub use kernels::Kernels;
pub use network::{Network, State};

/// A line as the network takes it.
#[derive(Clone, Debug)]
pub struct Line {
    /// Column after column, each as high as the network's input. Ink is near -1 and paper near +1.
    pub pixels: Vec<f32>,
    /// The codes of its text, for training.
    pub labels: Vec<u32>,
    /// Decides its padding noise and its dropout.
    pub seed: u64,
}

/// Why a network could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A line or a saved state that does not suit the network.
    #[error("{0}")]
    Mismatch(String),
    /// The device has too little memory.
    #[error("{0} is out of memory; free some, or use a smaller network or shorter lines")]
    OutOfMemory(String),
    /// The device failed.
    #[error("{0}")]
    Device(String),
    /// A model whose weights cannot be read.
    #[error(transparent)]
    Model(#[from] ocrtrain_model::Error),
    /// A tensor of the wrong shape or type.
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

/// The result of running a network or a kernel.
pub type Result<T> = std::result::Result<T, Error>;

//! The errors of the network and of every device.

/// Why a network could not be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A line or a saved state does not suit the network.
    #[error("{0}")]
    Mismatch(String),
    /// The device has too little memory.
    #[error("{0} is out of memory; free some, or use a smaller network or shorter lines")]
    OutOfMemory(String),
    /// The process that tried the device was ended from outside, which says nothing about the device.
    #[error("the process that tries the GPU was ended from outside ({0}); try again")]
    Killed(String),
    /// The device failed.
    #[error("{0}")]
    Device(String),
    /// The model's weights cannot be read.
    #[error(transparent)]
    Model(#[from] ocrtrain_model::Error),
    /// A tensor has the wrong shape or type.
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

/// The result of running a network or a kernel.
pub type Result<T> = std::result::Result<T, Error>;

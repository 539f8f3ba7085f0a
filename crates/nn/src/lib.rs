//! The network, written once for every device.
//!
//! A device implements [`Kernels`]. [`Network`] runs a model's layers forward and backward over them, and
//! [`mod@reference`] defines, slowly and with automatic gradients, what they must compute. Code that should not depend
//! on the kind of device sees a network as an [`Engine`].

#![warn(missing_docs)]

mod arithmetic;
pub mod conformance;
mod decode;
mod dropout;
mod engine;
mod error;
pub mod kernels;
mod lane;
mod layout;
mod line;
mod network;
pub mod noise;
mod optimiser;
mod plan;
pub mod reference;
mod reference_update;

pub use arithmetic::Arithmetic;
pub use decode::{Decoded, DecodedUnit, Guide, Probabilities};
pub use dropout::Dropout;
pub use engine::{Engine, State};
pub use error::{Error, Result};
pub use kernels::Kernels;
pub use line::Line;
pub use network::Network;
pub use optimiser::Optimiser;
pub use plan::PlannedConvolution;

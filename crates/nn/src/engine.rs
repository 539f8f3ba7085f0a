//! A network on some device, behind a trait object, so that code above this crate is written once for all devices.

use candle_core::Tensor;

use crate::decode::Probabilities;
use crate::dropout::Dropout;
use crate::error::Result;
use crate::kernels::{AdamW, Kernels, Outcome};
use crate::line::Line;
use crate::network::{Network, State};
use crate::optimiser::Optimiser;

/// A model that is loaded on a device of any kind. The methods are those of [`Network`].
pub trait Engine: Send {
    /// See [`Network::freeze`].
    fn freeze(&mut self, layers: usize);
    /// See [`Network::set_optimiser`].
    fn set_optimiser(&mut self, optimiser: Optimiser);
    /// See [`Network::state`].
    fn state(&mut self) -> Result<State>;
    /// See [`Network::restore`].
    fn restore(&mut self, state: &State) -> Result<()>;
    /// See [`Network::read`].
    fn read(&mut self, lines: &[Line]) -> Result<Vec<Probabilities>>;
    /// See [`Network::learn`].
    fn learn(&mut self, lines: &[Line], dropout: Dropout) -> Result<()>;
    /// See [`Network::gradient`].
    fn gradient(&mut self) -> Result<(f64, Vec<Tensor>)>;
    /// See [`Network::change_gradient`].
    fn change_gradient(&mut self, change: &mut dyn FnMut(&mut [f32])) -> Result<()>;
    /// See [`Network::update`].
    fn update(&mut self, adam: &AdamW) -> Result<()>;
    /// See [`Network::outcomes`].
    fn outcomes(&mut self) -> Result<Vec<Outcome>>;
    /// See [`Network::earlier_outcomes`].
    fn earlier_outcomes(&mut self) -> Result<Vec<Outcome>>;
    /// See [`Network::device_seconds`].
    fn device_seconds(&self) -> f64;
}

impl<K: Kernels> Engine for Network<K> {
    fn freeze(&mut self, layers: usize) {
        Network::freeze(self, layers);
    }

    fn set_optimiser(&mut self, optimiser: Optimiser) {
        Network::set_optimiser(self, optimiser);
    }

    fn state(&mut self) -> Result<State> {
        Network::state(self)
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        Network::restore(self, state)
    }

    fn read(&mut self, lines: &[Line]) -> Result<Vec<Probabilities>> {
        Network::read(self, lines)
    }

    fn learn(&mut self, lines: &[Line], dropout: Dropout) -> Result<()> {
        Network::learn(self, lines, dropout)
    }

    fn gradient(&mut self) -> Result<(f64, Vec<Tensor>)> {
        Network::gradient(self)
    }

    fn change_gradient(&mut self, change: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        Network::change_gradient(self, change)
    }

    fn update(&mut self, adam: &AdamW) -> Result<()> {
        Network::update(self, adam)
    }

    fn outcomes(&mut self) -> Result<Vec<Outcome>> {
        Network::outcomes(self)
    }

    fn earlier_outcomes(&mut self) -> Result<Vec<Outcome>> {
        Network::earlier_outcomes(self)
    }

    fn device_seconds(&self) -> f64 {
        Network::device_seconds(self)
    }
}

/// The kind of device that a trainer or a recogniser runs on: one type of [`Kernels`], or [`AnyDevice`].
pub trait DeviceKind {
    /// The type of a model that is loaded on such a device.
    type Engine: Engine + ?Sized;
}

impl<K: Kernels> DeviceKind for K {
    type Engine = Network<K>;
}

/// Stands for a device that is chosen at run time.
#[derive(Debug)]
pub enum AnyDevice {}

impl DeviceKind for AnyDevice {
    type Engine = dyn Engine;
}

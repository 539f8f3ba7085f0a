//! A network on some device, behind a trait object, so that code above this crate is written once for all devices.

use candle_core::Tensor;
use ocrtrain_model::NetworkFile;

use crate::arithmetic::Arithmetic;
use crate::decode::Probabilities;
use crate::dropout::Dropout;
use crate::error::Result;
use crate::kernels::{AdamW, Outcome};
use crate::line::Line;
use crate::optimiser::Optimiser;

/// Everything that training changes, in the same form for every device: one tensor for each of the model's blocks.
#[derive(Clone, Debug)]
pub struct State {
    /// The weights.
    pub weights: Vec<Tensor>,
    /// The optimiser's running mean of the gradient.
    pub means: Vec<Tensor>,
    /// The optimiser's running mean of the gradient's square.
    pub squares: Vec<Tensor>,
}

impl State {
    /// A model's weights with a new optimiser.
    pub fn of(model: &NetworkFile) -> Result<Self> {
        let zeros = model.weights().iter().map(Tensor::zeros_like).collect::<candle_core::Result<Vec<_>>>()?;
        Ok(Self { weights: model.weights().to_vec(), means: zeros.clone(), squares: zeros })
    }
}

/// A model that is loaded on a device of any kind.
pub trait Engine: Send {
    /// Gives the first `layers` layers no gradient. Without weight decay, updates then leave them as they are.
    fn freeze(&mut self, layers: usize);
    /// Sets the rule that [`update`](Self::update) applies. It is AdamW until this is called.
    fn set_optimiser(&mut self, optimiser: Optimiser);
    /// Sets the numbers that training multiplies. They are float32 until this is called, and always on a GPU.
    fn set_arithmetic(&mut self, arithmetic: Arithmetic);
    /// Copies the weights and the optimiser's moments from the device.
    fn state(&mut self) -> Result<State>;
    /// Replaces the weights and the optimiser's moments.
    fn restore(&mut self, state: &State) -> Result<()>;
    /// The output probabilities of each line.
    fn read(&mut self, lines: &[Line]) -> Result<Vec<Probabilities>>;
    /// Adds the loss of these lines, and its gradient, to what the next [`update`](Self::update) will apply.
    fn learn(&mut self, lines: &[Line], dropout: Dropout) -> Result<()>;
    /// The loss and gradient that have been gathered since the last update.
    fn gradient(&mut self) -> Result<(f64, Vec<Tensor>)>;
    /// See [`Kernels::change_gradient`](crate::Kernels::change_gradient).
    fn change_gradient(&mut self, change: &mut dyn FnMut(&mut [f32])) -> Result<()>;
    /// Applies and clears the gathered gradient. Muon takes its settings from `adam` too.
    fn update(&mut self, adam: &AdamW) -> Result<()>;
    /// Waits for the device, and gives the outcome of each update since the last call. Until then, the caller is free
    /// to prepare more lines while a GPU works.
    fn outcomes(&mut self) -> Result<Vec<Outcome>>;
    /// Gives the outcomes that are known without letting a GPU run out of work. See
    /// [`Kernels::earlier_outcomes`](crate::Kernels::earlier_outcomes).
    fn earlier_outcomes(&mut self) -> Result<Vec<Outcome>>;
    /// How long the device has computed for. A device with a clock of its own reports the time of its busiest lane.
    fn device_seconds(&self) -> f64;
}

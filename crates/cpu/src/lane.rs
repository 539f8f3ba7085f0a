//! What one thread holds while it works on a network.

use ocrtrain_nn::kernels::Outcome;

use crate::matrix::{Floats, Matrix, zeros};
use crate::simd::InstructionSet;

/// One lane of the CPU, which does one thread's share of the work.
pub struct Cpu {
    pub(crate) set: InstructionSet,
    /// The gradient since the last update, which is laid out like the weights.
    pub(crate) gradient: Floats,
    /// The loss since the last update.
    pub(crate) loss: f64,
    /// The outcomes of the updates that nobody has asked for yet. Only the first lane has any.
    pub(crate) outcomes: Vec<Outcome>,
    /// Working memory, which each kernel names and uses as it likes.
    pub(crate) scratch: [Matrix; 3],
}

impl Cpu {
    /// Makes `count` lanes that use these instructions.
    pub fn lanes(set: InstructionSet, count: usize) -> Vec<Self> {
        (0..count)
            .map(|_| Self { set, gradient: zeros(0), loss: 0.0, outcomes: Vec::new(), scratch: Default::default() })
            .collect()
    }
}

/// What a layer keeps from its forward pass for its backward pass.
#[derive(Default)]
pub struct Tape {
    /// For each step of an LSTM, `[x, 1, previous h]`, which matches the rows of the weights.
    pub(crate) inputs: Matrix,
    /// For each step of an LSTM, the values of its four gates.
    pub(crate) gates: Matrix,
    /// For each step of an LSTM, its cell state.
    pub(crate) cells: Matrix,
    /// For each output of a stem, the position in its tile of the pixel that had the maximum.
    pub(crate) winners: Matrix,
}

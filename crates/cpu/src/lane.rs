//! What one thread holds while it works on a network.

use ocrtrain_nn::kernels::Outcome;

use crate::int16::Columns;
use crate::matrix::{Floats, Matrix, zeros};
use crate::simd::InstructionSet;

/// One lane of the CPU, which does one thread's share of the work.
pub struct Cpu {
    pub(crate) set: InstructionSet,
    /// The gradient since the last update, which is laid out like the weights. It is empty until the lane learns.
    pub(crate) gradient: Floats,
    /// The loss since the last update.
    pub(crate) loss: f64,
    /// The outcomes of the updates that nobody has asked for yet. Only the first lane has any.
    pub(crate) outcomes: Vec<Outcome>,
    /// Working memory, which each kernel names and uses as it likes.
    pub(crate) scratch: [Matrix; 3],
    /// For each direction of a layer, the memory for the rounded factors of its weights' gradient.
    pub(crate) rounded: [[Columns; 2]; 2],
}

impl Cpu {
    /// Makes `count` lanes that use these instructions.
    pub fn lanes(set: InstructionSet, count: usize) -> Vec<Self> {
        let lane = |_| Self {
            set,
            gradient: zeros(0),
            loss: 0.0,
            outcomes: Vec::new(),
            scratch: Default::default(),
            rounded: Default::default(),
        };
        (0..count).map(lane).collect()
    }
}

/// What a layer keeps from its forward pass for its backward pass.
#[derive(Default)]
pub struct Tape {
    /// The steps of each direction of an LSTM.
    pub(crate) ways: [Steps; 2],
    /// For each output of a convolution, the position in its tile of the cell that had the maximum.
    pub(crate) winners: Matrix,
}

/// A row for each step of one direction of an LSTM.
#[derive(Default)]
pub(crate) struct Steps {
    /// `[x, 1, previous h]`, which matches the rows of the weights.
    pub inputs: Matrix,
    /// The values of the four gates.
    pub gates: Matrix,
    /// The cell state.
    pub cells: Matrix,
}

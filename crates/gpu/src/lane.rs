//! What one GPU holds while it works on a network.

use ocrtrain_nn::{Error, Result};

use crate::driver::Driver;
use crate::matrix::Matrix;
use crate::queue::Queue;
use crate::variant::Tuning;

/// One lane of a device, which does one GPU's share of the work.
pub struct Lane<D: Driver> {
    pub(crate) queue: Queue<D>,
    pub(crate) tuning: Tuning,
    /// This lane's place among the lanes of its network.
    pub(crate) index: usize,
    /// The gradient since the last update. It is laid out like the weights, and followed by the loss.
    pub(crate) total_gradient: Matrix<D>,
    /// The gradient of the current pass, which is kept apart because the pass may yet run out of memory. It is zero
    /// between passes.
    pub(crate) pass_gradient: Matrix<D>,
    pub(crate) scratch: Scratch<D>,
}

/// Memory whose contents last only for one layer.
pub(crate) struct Scratch<D: Driver> {
    /// Partial sums, on their way into a gradient.
    pub partial_sums: Matrix<D>,
    /// A convolution's sums before they are pooled, or their gradients.
    pub unpooled: Matrix<D>,
    /// What a recursion over time carries from step to step.
    pub recursion: Matrix<D>,
    /// An LSTM's recurrent weights, in the order in which its kernel reads them.
    pub packed_weights: Matrix<D>,
    /// The counter with which the blocks of a cooperative launch wait for each other.
    pub arrivals: Matrix<D>,
    /// For each row of logits, the logarithm of the sum of their exponentials.
    pub log_totals: Matrix<D>,
}

impl<D: Driver> Default for Scratch<D> {
    fn default() -> Self {
        Self {
            partial_sums: Matrix::default(),
            unpooled: Matrix::default(),
            recursion: Matrix::default(),
            packed_weights: Matrix::default(),
            arrivals: Matrix::default(),
            log_totals: Matrix::default(),
        }
    }
}

/// What a layer keeps from its forward pass for its backward pass. `lstm.c` describes the first three matrices.
pub struct Tape<D: Driver> {
    pub(crate) gates: Matrix<D>,
    pub(crate) cells: Matrix<D>,
    pub(crate) previous: Matrix<D>,
    /// For each output of a convolution, the position in its tile of the cell that had the maximum.
    pub(crate) winners: Matrix<D>,
    /// The table of sources that `convolution.c` describes.
    pub(crate) sources: Matrix<D>,
    /// The windows that the general convolution has gathered.
    pub(crate) windows: Matrix<D>,
}

impl<D: Driver> Default for Tape<D> {
    fn default() -> Self {
        Self {
            gates: Matrix::default(),
            cells: Matrix::default(),
            previous: Matrix::default(),
            winners: Matrix::default(),
            sources: Matrix::default(),
            windows: Matrix::default(),
        }
    }
}

impl<D: Driver> Lane<D> {
    /// A lane that runs every layer on the general kernel.
    #[doc(hidden)]
    pub fn new(driver: D) -> Self {
        Self {
            queue: Queue::new(driver),
            tuning: Tuning::default(),
            index: 0,
            total_gradient: Matrix::default(),
            pass_gradient: Matrix::default(),
            scratch: Scratch::default(),
        }
    }

    /// Sets the variant for each layer. The choice changes only the speed.
    pub fn tune(&mut self, tuning: Tuning) {
        self.tuning = tuning;
    }

    /// Why this lane uses our own matrix product, or `None` if it uses cuBLAS.
    pub fn without_cublas(&self) -> Option<&str> {
        self.queue.driver.without_library()
    }

    pub(crate) fn require_model(&self) -> Result<()> {
        if self.total_gradient.memory.is_none() {
            return Err(Error::Device("no model is loaded on this GPU".into()));
        }
        Ok(())
    }
}

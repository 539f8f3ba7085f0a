//! What one GPU holds while it works on a network.

use ocrtrain_nn::{Error, Result};

use crate::driver::Driver;
use crate::lstm::variant::Tuning;
use crate::matrix::Matrix;
use crate::queue::Queue;

/// One lane: a GPU's share of the work.
pub struct Lane<D: Driver> {
    pub(crate) queue: Queue<D>,
    pub(crate) tuning: Tuning,
    /// Its place among the lanes of its network.
    pub(crate) index: usize,
    /// The gradient since the last update. It is laid out like the weights, and followed by the loss.
    pub(crate) total_gradient: Matrix<D>,
    /// The same for the current pass, which may yet run out of memory. Between passes it is zero.
    pub(crate) pass_gradient: Matrix<D>,
    pub(crate) scratch: Scratch<D>,
}

/// Memory whose contents last only for one layer.
pub(crate) struct Scratch<D: Driver> {
    /// Partial sums, on their way into a gradient.
    pub parts: Matrix<D>,
    /// What a recursion over time carries from step to step.
    pub recursion: Matrix<D>,
    pub packed_weights: Matrix<D>,
    /// The counter at which the blocks of a cooperative launch meet.
    pub arrivals: Matrix<D>,
    pub log_totals: Matrix<D>,
}

impl<D: Driver> Default for Scratch<D> {
    fn default() -> Self {
        let [parts, recursion, packed_weights, arrivals, log_totals] = Default::default();
        Self { parts, recursion, packed_weights, arrivals, log_totals }
    }
}

/// What a layer keeps between its passes. `lstm.c` describes the first three.
pub struct Tape<D: Driver> {
    pub(crate) gates: Matrix<D>,
    pub(crate) cells: Matrix<D>,
    pub(crate) previous: Matrix<D>,
    /// Which position of each tile won the pooling.
    pub(crate) winners: Matrix<D>,
}

impl<D: Driver> Default for Tape<D> {
    fn default() -> Self {
        let [gates, cells, previous, winners] = Default::default();
        Self { gates, cells, previous, winners }
    }
}

impl<D: Driver> Lane<D> {
    /// A lane that runs every LSTM on the general kernel.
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

    /// Chooses the variant for each LSTM layer. That changes only the speed.
    pub fn tune(&mut self, tuning: Tuning) {
        self.tuning = tuning;
    }

    /// Why this lane uses our own matrix product, or `None` if it uses cuBLAS.
    pub fn without_cublas(&self) -> Option<&str> {
        self.queue.driver.without_library()
    }

    pub(crate) fn require_model(&self) -> Result<()> {
        match self.total_gradient.memory {
            Some(_) => Ok(()),
            None => Err(Error::Device("no model is loaded on this GPU".into())),
        }
    }
}

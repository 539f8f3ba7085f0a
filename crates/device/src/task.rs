//! What a device is chosen for.

use ocrtrain_model::{NetworkFile, Precision};
use ocrtrain_nn::{Arithmetic, Optimiser};

use crate::timing::Activity;

/// Lines are read many at a time, so for reading, devices are compared on a large batch.
const READING_BATCH: usize = 32;

/// A model, and what is to be done with it.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// The model. A GPU is used only if it computes this model as the CPU does.
    pub model: &'a NetworkFile,
    /// What is to be done.
    pub work: Work,
}

/// What is done with a model.
#[derive(Clone, Copy)]
pub enum Work {
    /// Lines are read.
    Reading {
        /// How many there are, if that is known.
        lines: Option<usize>,
    },
    /// The model is trained.
    Training(Training),
}

/// How a model is trained.
#[derive(Clone, Copy)]
pub struct Training {
    /// The lines in a batch if the CPU is chosen.
    pub cpu_batch_size: usize,
    /// The lines in a batch if a GPU is chosen.
    pub gpu_batch_size: usize,
    /// The arithmetic if the CPU is chosen.
    pub cpu_arithmetic: Arithmetic,
    /// The update rule.
    pub optimiser: Optimiser,
    /// The width of the wider lines, at the network's height.
    pub line_width: usize,
}

impl Task<'_> {
    pub(crate) fn batch_size(self, is_gpu: bool) -> usize {
        match self.work {
            Work::Reading { .. } => READING_BATCH,
            Work::Training(training) if is_gpu => training.gpu_batch_size.max(1),
            Work::Training(training) => training.cpu_batch_size.max(1),
        }
    }

    pub(crate) fn activity(self, is_gpu: bool) -> Activity {
        match self.work {
            Work::Reading { .. } => Activity::Reading { is_int8: self.model.precision() == Precision::Int8 },
            Work::Training(_) if is_gpu => Activity::Training(Arithmetic::Float32),
            Work::Training(training) => Activity::Training(training.cpu_arithmetic),
        }
    }
}

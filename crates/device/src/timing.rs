//! How fast a device is, on made-up lines of the size of printed ones.

use std::time::Instant;

use ocrtrain_model::{Block, Model, Spec};
use ocrtrain_nn::conformance::{self, DROPOUT};
use ocrtrain_nn::kernels::{Dense, Forward, Layout};
use ocrtrain_nn::{Engine, Kernels, Line, Result};
use rayon::prelude::*;

use crate::failure;

/// About the alphabet of a European language.
const CLASSES: usize = 100;
const PROFILE_SECONDS: f64 = 0.3;
/// Larger batches are timed as this, which is enough to fill any device.
const LARGEST_PROFILED: usize = 256;
/// As in training, a device is waited for only after several steps.
const MAX_QUEUED: usize = 8;
const LARGEST_MATRIX: usize = 4096;

/// The mean time of some repeated work, in seconds.
pub(crate) struct StepTime {
    pub wall: f64,
    /// The part of it that the device spent computing.
    pub compute: f64,
}

/// Calls `work(count)` with growing counts for `seconds`, and returns the sum of the counts with the time that they
/// took.
fn repeat(seconds: f64, mut work: impl FnMut(usize) -> Result<()>) -> Result<(f64, f64)> {
    let (started, mut done) = (Instant::now(), 0);
    while done == 0 || started.elapsed().as_secs_f64() < seconds {
        let count = done.clamp(1, MAX_QUEUED);
        work(count)?;
        done += count;
    }
    Ok((done as f64, started.elapsed().as_secs_f64()))
}

/// A network in training.
pub(crate) struct Workload {
    engine: Box<dyn Engine>,
    lines: Vec<Line>,
    steps: u64,
}

impl Workload {
    /// Loads the network and takes its first step, which is slow.
    pub fn start(load: impl FnOnce(&Model) -> Result<Box<dyn Engine>>, spec: &Spec, batch_size: usize) -> Result<Self> {
        let model = conformance::model(spec, CLASSES)?;
        let mut workload =
            Self { engine: load(&model)?, lines: conformance::typical_lines(&model, batch_size), steps: 0 };
        workload.train(1)?;
        Ok(workload)
    }

    fn train(&mut self, steps: usize) -> Result<()> {
        for _ in 0..steps {
            self.steps += 1;
            self.engine.learn(&self.lines, DROPOUT)?;
            self.engine.update(&conformance::update(self.steps))?;
        }
        let is_finite = self.engine.outcomes()?.iter().all(|outcome| outcome.loss.is_finite());
        if is_finite { Ok(()) } else { Err(failure("the loss is not a number")) }
    }

    pub fn time(&mut self, seconds: f64) -> Result<StepTime> {
        let before = self.engine.device_seconds();
        let (steps, wall) = repeat(seconds, |steps| self.train(steps))?;
        Ok(StepTime { wall: wall / steps, compute: (self.engine.device_seconds() - before) / steps })
    }

    /// Those of one batch.
    pub fn pixels(&self) -> Vec<f32> {
        self.lines.iter().flat_map(|line| &line.pixels).copied().collect()
    }
}

/// Training lines a second.
pub(crate) fn profile(
    load: impl FnOnce(&Model) -> Result<Box<dyn Engine>>,
    spec: &Spec,
    batch_size: usize,
) -> Result<f64> {
    let batch_size = batch_size.min(LARGEST_PROFILED);
    Ok(batch_size as f64 / Workload::start(load, spec, batch_size)?.time(PROFILE_SECONDS)?.wall)
}

/// The time to get some pixels onto a lane, when nothing else runs.
pub(crate) fn transfer<K: Kernels>(mut lane: K, pixels: &[f32], seconds: f64) -> Result<f64> {
    let mut matrix = K::Matrix::default();
    let mut send = |count| {
        for _ in 0..count {
            lane.upload(pixels, 1, &mut matrix)?;
            K::outcomes(std::slice::from_mut(&mut lane))?;
        }
        Ok(())
    };
    send(1)?;
    repeat(seconds, send).map(|(count, wall)| wall / count)
}

/// The best GFLOP/s of all lanes together on a dense layer of square matrices, which double in size while they are
/// quick.
pub(crate) fn matmul<K: Kernels>(mut lanes: Vec<K>, seconds: f64) -> Result<f64> {
    let (mut side, mut best) = (64, 0f64);
    loop {
        let block = Block::Dense { inputs: side, outputs: side };
        let parameters = K::load(&mut lanes, &[block], &[(); 3].map(|()| vec![vec![0.5; block.weights()]]))?;
        let mut operands = Vec::new();
        for lane in &mut lanes {
            let ([mut input, mut output, noise], tape): ([K::Matrix; 3], K::Tape) = Default::default();
            lane.upload(&vec![0.25; side * side], side, &mut input)?;
            lane.resize(&mut output, side, side)?;
            operands.push((input, output, noise, tape));
        }
        let layout = Layout::new(1, [side]);
        let mut multiply = |count| -> Result<()> {
            lanes.par_iter_mut().zip(&mut operands).try_for_each(|(lane, (input, output, noise, tape))| {
                (0..count).try_for_each(|_| {
                    lane.dense(
                        Dense { block: 0, activation: None },
                        Forward { parameters: &parameters, layout: &layout, input, noise, output, tape },
                    )
                })
            })?;
            K::outcomes(&mut lanes).map(drop)
        };
        multiply(1)?;
        let (count, wall) = repeat(seconds / 4.0, multiply)?;
        let expected = side as f32 / 8.0 + 0.5;
        if lanes[0].download(&operands[0].1)?.iter().any(|&value| value != expected) {
            return Err(failure("a matrix product is wrong"));
        }
        best = best.max(2.0 * (side as f64).powi(3) * lanes.len() as f64 * count / wall / 1e9);
        if wall / count > seconds / 64.0 || side == LARGEST_MATRIX {
            return Ok(best);
        }
        side *= 2;
    }
}

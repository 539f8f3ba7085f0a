//! Measures how fast a device is, on made-up lines of the size of printed ones.

use std::time::Instant;

use ocrtrain_model::{Block, NetworkFile, Output, Spec};
use ocrtrain_nn::conformance::{self, DROPOUT};
use ocrtrain_nn::kernels::{Dense, Forward, Layout, LineValues};
use ocrtrain_nn::{Arithmetic, Engine, Kernels, Line, Optimiser, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::device_error;

/// This is about the size of a European language's alphabet.
const CLASSES: usize = 100;
/// A map has about this many outputs.
const MAP_CLASSES: usize = 8;
/// How long `auto` times each device for.
const PROFILE_SECONDS: f64 = 0.3;
/// A larger batch is timed at this size, which is enough to fill any device.
const MAX_PROFILED_BATCH: usize = 256;
/// As in training, the host waits for the device only after up to this many steps.
const MAX_QUEUED_STEPS: usize = 8;
/// The range of the side of the square matrices that [`matmul_gflops`] multiplies.
const MIN_MATRIX_SIDE: usize = 64;
const MAX_MATRIX_SIDE: usize = 4096;

/// What is timed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Activity {
    /// Training with Muon.
    Training(Arithmetic),
    Reading {
        is_int8: bool,
    },
}

/// The mean time of a step.
pub(crate) struct StepTime {
    pub wall_seconds: f64,
    /// The part of the step that the device spent computing.
    pub compute_seconds: f64,
}

/// How often some work was repeated, and how long that took in all.
struct Repeats {
    count: usize,
    seconds: f64,
}

impl Repeats {
    fn mean_seconds(&self) -> f64 {
        self.seconds / self.count as f64
    }
}

/// Repeats some work for `seconds`, and at least once. `work(count)` must do it `count` times and wait for the device.
fn repeat(seconds: f64, mut work: impl FnMut(usize) -> Result<()>) -> Result<Repeats> {
    let started = Instant::now();
    let mut done = 0;
    while done == 0 || started.elapsed().as_secs_f64() < seconds {
        let count = done.clamp(1, MAX_QUEUED_STEPS);
        work(count)?;
        done += count;
    }
    Ok(Repeats { count: done, seconds: started.elapsed().as_secs_f64() })
}

/// A network that works on the same batch again and again.
pub(crate) struct Workload {
    engine: Box<dyn Engine>,
    activity: Activity,
    lines: Vec<Line>,
    steps: u64,
}

impl Workload {
    /// Loads the network and takes its first step, which is slow.
    pub fn start(
        load: impl FnOnce(&NetworkFile) -> Result<Box<dyn Engine>>,
        spec: &Spec,
        activity: Activity,
        batch_size: usize,
    ) -> Result<Self> {
        let mut model = conformance::model(spec, if spec.output() == Output::Map { MAP_CLASSES } else { CLASSES })?;
        if let Activity::Reading { is_int8: true } = activity {
            model = conformance::to_int8(&model)?;
        }
        let mut engine = load(&model)?;
        if let Activity::Training(arithmetic) = activity {
            engine.set_optimiser(Optimiser::Muon);
            engine.set_arithmetic(arithmetic);
        }
        let lines = conformance::typical_lines(&model, batch_size);
        let mut workload = Self { engine, activity, lines, steps: 0 };
        workload.run(1)?;
        Ok(workload)
    }

    fn run(&mut self, steps: usize) -> Result<()> {
        for _ in 0..steps {
            self.steps += 1;
            if let Activity::Reading { .. } = self.activity {
                self.engine.read(&self.lines)?;
            } else {
                self.engine.learn(&self.lines, DROPOUT)?;
                self.engine.update(&conformance::update(self.steps))?;
            }
        }
        let is_finite = self.engine.outcomes()?.iter().all(|outcome| outcome.loss.is_finite());
        if is_finite { Ok(()) } else { Err(device_error("the loss is not a number")) }
    }

    /// Works for about `seconds`.
    pub fn time(&mut self, seconds: f64) -> Result<StepTime> {
        let before = self.engine.device_seconds();
        let steps = repeat(seconds, |steps| self.run(steps))?;
        // Some OpenCL drivers' clocks stand still, or run at the wrong rate. The host's clock then has to do.
        let by_device = self.engine.device_seconds() - before;
        let compute_seconds = if by_device > 0.0 { by_device.min(steps.seconds) } else { steps.seconds };
        Ok(StepTime { wall_seconds: steps.mean_seconds(), compute_seconds: compute_seconds / steps.count as f64 })
    }

    /// The pixels of the whole batch.
    pub fn pixels(&self) -> Vec<f32> {
        self.lines.iter().flat_map(|line| &line.pixels).copied().collect()
    }
}

/// How many lines a second a device gets through. `load` puts a model on that device.
pub(crate) fn lines_per_second(
    load: impl FnOnce(&NetworkFile) -> Result<Box<dyn Engine>>,
    spec: &Spec,
    activity: Activity,
    batch_size: usize,
) -> Result<f64> {
    let batch_size = batch_size.min(MAX_PROFILED_BATCH);
    let step = Workload::start(load, spec, activity, batch_size)?.time(PROFILE_SECONDS)?;
    Ok(batch_size as f64 / step.wall_seconds)
}

fn upload<K: Kernels>(lane: &mut K, values: &[f32], columns: usize, matrix: &mut K::Matrix) -> Result<()> {
    let write = |_, memory: &mut [f32]| memory.copy_from_slice(values);
    lane.upload(LineValues { lengths: &[values.len()], columns, write: &write }, matrix)
}

/// The time that it takes to upload some pixels to a lane, while nothing else runs there.
pub(crate) fn transfer_seconds<K: Kernels>(mut lane: K, pixels: &[f32], seconds: f64) -> Result<f64> {
    let mut matrix = K::Matrix::default();
    let mut send = |count| {
        for _ in 0..count {
            upload(&mut lane, pixels, 1, &mut matrix)?;
            K::outcomes(std::slice::from_mut(&mut lane))?;
        }
        Ok(())
    };
    // The first upload allocates memory, so it is not timed.
    send(1)?;
    Ok(repeat(seconds, send)?.mean_seconds())
}

/// The best GFLOP/s that all lanes together reach on a dense layer. Its matrices are square, and double in size for as
/// long as a product is quick.
pub(crate) fn matmul_gflops<K: Kernels>(mut lanes: Vec<K>, seconds: f64) -> Result<f64> {
    let mut side = MIN_MATRIX_SIDE;
    let mut best = 0f64;
    loop {
        let product_seconds = time_dense_layer(&mut lanes, side, seconds / 4.0)?;
        let operations = 2.0 * (side as f64).powi(3) * lanes.len() as f64;
        best = best.max(operations / product_seconds / 1e9);
        if product_seconds > seconds / 64.0 || side == MAX_MATRIX_SIDE {
            return Ok(best);
        }
        side *= 2;
    }
}

/// What one lane needs for the forward pass of a dense layer.
struct Operands<K: Kernels> {
    input: K::Matrix,
    output: K::Matrix,
    noise: K::Matrix,
    tape: K::Tape,
}

/// The mean time for all lanes at once to multiply two matrices of `side` x `side`. It checks the result too.
fn time_dense_layer<K: Kernels>(lanes: &mut [K], side: usize, seconds: f64) -> Result<f64> {
    const WEIGHT: f32 = 0.5;
    const INPUT: f32 = 0.25;

    let block = Block::Dense { inputs: side, outputs: side };
    let weights_and_moments = std::array::from_fn(|_| vec![vec![WEIGHT; block.weights()]]);
    let parameters = K::load(lanes, &[block], &weights_and_moments)?;
    let mut operands = Vec::new();
    for lane in lanes.iter_mut() {
        let mut input = K::Matrix::default();
        let mut output = K::Matrix::default();
        upload(lane, &vec![INPUT; side * side], side, &mut input)?;
        lane.resize(&mut output, side, side)?;
        operands.push(Operands::<K> { input, output, noise: Default::default(), tape: Default::default() });
    }

    let layout = Layout::new(1, [side]);
    let mut multiply = |count| -> Result<()> {
        lanes.par_iter_mut().zip(&mut operands).try_for_each(|(lane, operands)| -> Result<()> {
            let Operands { input, output, noise, tape } = operands;
            for _ in 0..count {
                let pass = Forward {
                    parameters: &parameters,
                    layout: &layout,
                    input,
                    noise,
                    output,
                    tape,
                    is_learning: false,
                };
                lane.dense(Dense { block: 0, activation: None }, pass)?;
            }
            Ok(())
        })?;
        K::outcomes(lanes)?;
        Ok(())
    };
    // The first product may have to load a kernel, so it is not timed.
    multiply(1)?;
    let products = repeat(seconds, multiply)?;

    // Each output is the sum of `side` equal products and a bias.
    let expected = side as f32 * INPUT * WEIGHT + WEIGHT;
    if lanes[0].download(&operands[0].output)?.iter().any(|&value| value != expected) {
        return Err(device_error("a matrix product is wrong"));
    }
    Ok(products.mean_seconds())
}

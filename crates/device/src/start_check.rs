//! Compares a GPU with the CPU at every start: on the job's own model and kernels, and at the job's own sizes.
//!
//! The check before a GPU's first use is small, and a driver may be wrong only in larger launches. Here the CPU computes
//! two lines of full width, and the GPU a whole batch of copies of them.

use candle_core::Tensor;
use ocrtrain_model::{NetworkFile, Precision};
use ocrtrain_nn::conformance::{self, DROPOUT};
use ocrtrain_nn::kernels::AdamW;
use ocrtrain_nn::{Engine, Error, Line, Optimiser, Probabilities, Result};

use crate::task::Work;

/// The largest error that is allowed, as a fraction of the norm. TF32 rounds coarsely and Muon magnifies that, so this
/// is far wider than in the checks against the reference.
const TOLERANCE: f64 = 0.01;
/// A part with less than this fraction of the norm of all parts is mostly rounding, and is measured against that much.
const SMALLEST_PART: f64 = 0.01;
/// A larger batch is run in several passes of about this size.
const MAX_LINES: usize = 256;

/// A function that loads a model on a device.
type Load<'a> = &'a dyn Fn(&NetworkFile) -> Result<Box<dyn Engine>>;

pub(crate) struct StartCheck<'a> {
    pub work: Work,
    /// About how many lines the GPU takes.
    pub batch_size: usize,
    /// The GPUs that work together. Each gets at least two lines.
    pub lanes: usize,
    /// Whether training's update is compared too.
    pub with_update: bool,
    pub gpu: Load<'a>,
    pub cpu: Load<'a>,
}

impl StartCheck<'_> {
    /// Fails if the GPU computes a model differently from the CPU.
    pub fn run(&self, model: &NetworkFile) -> Result<()> {
        match self.compare(model) {
            // On noise, a trained LSTM can magnify rounding many thousand times. Untrained weights never do.
            Err(Error::Mismatch(_)) if model.precision() == Precision::Float => {
                self.compare(&conformance::model(model.spec(), model.classes())?)
            }
            outcome => outcome,
        }
    }

    fn compare(&self, model: &NetworkFile) -> Result<()> {
        let (mut gpu, mut cpu) = ((self.gpu)(model)?, (self.cpu)(model)?);
        let typical_width = model.spec().typical_width();
        let copies = (self.batch_size.min(MAX_LINES) / 2).max(self.lanes);
        let repeated = |lines: &[Line]| -> Vec<Line> { (0..copies).flat_map(|_| lines.to_vec()).collect() };
        let Work::Training(training) = self.work else {
            let lines = two_lines(model, typical_width);
            return compare_outputs(&gpu.read(&repeated(&lines))?, &cpu.read(&lines)?);
        };

        // The gradient depends on every output, so the lines need not be read as well.
        let lines = two_lines(model, training.line_width.min(typical_width));
        compare_parts("gradient", &gradient(&mut *gpu, &repeated(&lines), copies)?, &gradient(&mut *cpu, &lines, 1)?)?;
        if self.with_update {
            let optimiser = training.optimiser;
            compare_parts("update", &update(&mut *gpu, optimiser, copies)?, &update(&mut *cpu, optimiser, 1)?)?;
        }
        Ok(())
    }
}

/// Two lines of noise, with a label for every third step. The first has this width, unless that gives too few steps.
fn two_lines(model: &NetworkFile, width: usize) -> Vec<Line> {
    let spec = model.spec();
    let width = (width.max(1)..).find(|&width| spec.steps(width) >= 2).unwrap_or(width);
    let shorter = (width / 2..).find(|&width| spec.steps(width) >= 1).unwrap_or(width);
    let mut lines = conformance::lines(model, &[width, shorter]);
    let blank = model.blank();
    let codes = (0..model.classes() as u32).filter(|&code| code != blank);
    for line in &mut lines {
        let steps = spec.steps(line.pixels.len() / spec.height());
        line.labels = codes.clone().cycle().take(steps.div_ceil(3)).collect();
    }
    lines
}

type Parts = Vec<Vec<f32>>;

fn values(tensor: Tensor) -> Result<Vec<f32>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}

/// Learns from some `copies` of the same lines, and returns the gradient of one copy.
fn gradient(engine: &mut dyn Engine, lines: &[Line], copies: usize) -> Result<Parts> {
    engine.learn(lines, DROPOUT)?;
    let (_loss, blocks) = engine.gradient()?;
    blocks.into_iter().map(|block| values((block / copies as f64)?)).collect()
}

/// Applies the gradient of one of the `copies`, and returns the change to the weights.
fn update(engine: &mut dyn Engine, optimiser: Optimiser, copies: usize) -> Result<Parts> {
    let before = engine.state()?.weights;
    let adam = conformance::update(1);
    engine.set_optimiser(optimiser);
    engine.update(&AdamW { gradient_scale: adam.gradient_scale / copies as f32, weight_decay: 0.0, ..adam })?;
    let after = engine.state()?.weights;
    after.iter().zip(&before).map(|(after, before)| values((after - before)?)).collect()
}

/// `found` repeats the lines of `expected`.
fn compare_outputs(found: &[Probabilities], expected: &[Probabilities]) -> Result<()> {
    let of_line = |line: &Probabilities| line.steps().flatten().copied().collect();
    let expected: Parts = expected.iter().map(of_line).collect();
    for copy in found.chunks(expected.len()) {
        compare_parts("output", &copy.iter().map(of_line).collect(), &expected)?;
    }
    Ok(())
}

fn compare_parts(what: &str, found: &Parts, expected: &Parts) -> Result<()> {
    let whole = norm(expected.iter().flatten().copied());
    if !whole.is_finite() {
        // Then the model is at fault, and the job will say so.
        return Ok(());
    }
    for (found, expected) in found.iter().zip(expected) {
        let size = norm(expected.iter().copied()).max(SMALLEST_PART * whole);
        let error = norm(found.iter().zip(expected).map(|(found, expected)| found - expected));
        // An error that is not a number is not small either.
        let is_close = error <= TOLERANCE * size;
        if !is_close {
            return Err(Error::Mismatch(format!(
                "wrong arithmetic in this model's {what}, which is {:.0}% off the CPU's; do not use this GPU until \
                 its driver is updated",
                100.0 * error / size
            )));
        }
    }
    Ok(())
}

fn norm(values: impl Iterator<Item = f32>) -> f64 {
    values.map(|value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}

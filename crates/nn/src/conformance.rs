//! Made-up models and lines, and the comparisons with which any device can be checked and timed.

use candle_core::{DType, Tensor};
use ocrtrain_model::{NetworkFile, Output, Precision, Spec};

use crate::dropout::Dropout;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::kernels::{AdamW, Kernels};
use crate::line::Line;
use crate::network::Network;
use crate::noise::Noise;
use crate::optimiser::Optimiser;
use crate::{reference, reference_update};

/// The largest error that is allowed, as a fraction of a matrix's largest element. Sums of a few thousand terms in f32
/// stay well within it.
const TOLERANCE: f64 = 1e-4;
/// The tolerance after many updates, each of which builds on the rounding errors of those before it.
const DRIFT_TOLERANCE: f64 = 1e-3;
/// The tolerance for the change that one update makes. Muon's iteration magnifies the weakest directions of a gradient,
/// and with them its rounding errors, by up to 3.4445^5 = 485.
const UPDATE_TOLERANCE: f64 = 1e-3;
/// A typical line has at least this many steps.
const MIN_STEPS: usize = 5;

/// The dropout rates that training uses.
pub const DROPOUT: Dropout = Dropout { between: 0.1, last: 0.2 };

/// Networks that cover every layer and direction, with sizes both below and above those of a vector and of a tile. The
/// first is tesstrain's network, and the second uses every kernel.
pub const NETWORKS: [&str; 9] = [
    "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c#]",
    "[1,13,0,1 Ct3,3,19 Mp3,2 Cr3,3,5 Mp2,1 Lfys5 Lbx17 S1,1 Lrx1 Lfx50 O1c#]",
    "[1,9,0,1 Ct3,3,1 Mp1,1 Cr3,5,7 Mp2,3 Cs1,1,33 Lbys6 O1c#]",
    "[1,8,0,1 S2,2 Cl3,1,4 Lry3 Lbx5 S2,1 Lrys9 O1c#]",
    "[1,7,0,1 Mp2,2 Ct5,5,3 O1c#]",
    "[1,1,0,6 Lbx7 S1,2 O1c#]",
    "[1,5,0,1 Lby2 Lfys20 O1c#]",
    "[1,4,0,1 Ct3,3,50 Mp4,3 O1c#]",
    "[1,3,0,1 Cp3,3,18 S3,1 Cp1,1,9 O1c#]",
];

/// A network that gives a map.
pub const MAP: &str = "[1,13,0,1 Ct3,3,5 Mp2,2 Cr3,3,7 Lby3 Lbx4 Cr3,3,6 O2l#]";

/// Makes an untrained model with this many outputs. It has at least five.
pub fn model(spec: &Spec, classes: usize) -> Result<NetworkFile> {
    let classes = classes.max(5);
    Ok(NetworkFile::new(spec.clone(), classes, classes as u32 - 1, 3)?)
}

/// The model as it is after an export with int8 weights.
pub fn to_int8(model: &NetworkFile) -> Result<NetworkFile> {
    Ok(NetworkFile::from_bytes(&model.to_bytes(Precision::Int8)?)?)
}

/// Makes lines of noise with these widths. They have a label for every second step, and many labels are repeats.
pub fn lines(model: &NetworkFile, widths: &[usize]) -> Vec<Line> {
    let spec = model.spec();
    let mut noise = Noise::new(0x5EED_1234);
    let mut lines = Vec::new();
    for (index, &width) in widths.iter().enumerate() {
        let pixels = (0..width * spec.height()).map(|_| noise.draw()).collect();
        let label_count = spec.steps(width).div_ceil(2);
        // The labels run from 0 to 3.
        let labels = (0..label_count).map(|_| (noise.draw().abs() * 3.99) as u32).collect();
        let outputs = if spec.output() == Output::Map { spec.cells(width) * model.classes() } else { 0 };
        let targets = (0..outputs).map(|_| [noise.draw().abs(), noise.draw().max(0.0)]).collect();
        lines.push(Line { pixels, labels, targets, seed: (index as u64 + 1) * 0x1_0000_9E37 });
    }
    lines
}

/// Makes lines of the size of printed ones, with a label for every fifth step.
pub fn typical_lines(model: &NetworkFile, count: usize) -> Vec<Line> {
    let spec = model.spec();
    // For a network that pools very heavily, the width is doubled until the line has enough steps.
    let mut widths = (0..16).map(|doublings| spec.typical_width() << doublings);
    let width = widths.find(|&width| spec.steps(width) >= MIN_STEPS).unwrap_or(0);
    let mut lines = lines(model, &vec![width; count]);
    for line in &mut lines {
        line.labels.truncate(line.labels.len() * 2 / 5);
    }
    lines
}

/// Makes a model whose open gates add almost 1 to each LSTM cell at every step, and a line that is long enough for the
/// cells to reach their limit.
pub fn saturated() -> Result<(NetworkFile, Vec<Line>)> {
    let model = model(&"[1,2,0,1 S2,1 Lfx3 O1c#]".parse()?, 19)?;
    let mut weights = model.weights().to_vec();
    // The last column holds the bias of each gate.
    let large_bias = Tensor::new(&[[0f32, 0.0, 0.0, 0.0, 0.0, 7.0]], weights[0].device())?;
    weights[0] = weights[0].broadcast_add(&large_bias)?;
    Ok((model.trained(weights, 0)?, lines(&model, &[130])))
}

/// The settings of an update on made-up lines. Its epsilon is large, so that a rounding error in a tiny gradient does
/// not grow into a full step.
pub fn update(step: u64) -> AdamW {
    AdamW {
        step,
        rate: 0.005,
        beta1: 0.9,
        beta2: 0.98,
        epsilon: 1e-3,
        weight_decay: 0.1,
        gradient_scale: 0.1,
        max_norm: 1.0,
    }
}

/// What the reference computes for some lines.
pub struct Expected<'a> {
    model: &'a NetworkFile,
    lines: &'a [Line],
    dropout: Dropout,
    probabilities: Vec<Vec<f64>>,
    loss: f64,
    gradients: Vec<Tensor>,
}

impl<'a> Expected<'a> {
    /// Runs the reference.
    pub fn new(model: &'a NetworkFile, lines: &'a [Line], dropout: Dropout) -> Result<Self> {
        let (loss, gradients) = reference::gradient(model, lines, dropout)?;
        let mut probabilities = Vec::new();
        for line in lines {
            probabilities.push(values(&reference::log_probabilities(model, line)?.exp()?)?);
        }
        Ok(Self { model, lines, dropout, probabilities, loss, gradients })
    }

    /// Checks a device's outputs, loss and every gradient.
    pub fn check<K: Kernels>(&self, lanes: Vec<K>) -> Result<()> {
        self.check_engine(&mut Network::new(self.model, lanes)?)
    }

    /// Does the same as [`check`](Self::check), for a device on which the model has just been loaded.
    pub fn check_engine(&self, network: &mut dyn Engine) -> Result<()> {
        let spec = self.model.spec();
        for (found, expected) in network.read(self.lines)?.iter().zip(&self.probabilities) {
            let found: Vec<f64> = found.steps().flatten().map(|&p| f64::from(p)).collect();
            compare(&found, expected, TOLERANCE, &format!("the outputs of {spec}"))?;
        }
        network.learn(self.lines, self.dropout)?;
        let (loss, gradients) = network.gradient()?;
        compare(&[loss], &[self.loss], TOLERANCE, &format!("the loss of {spec}"))?;
        compare_blocks(&gradients, &self.gradients, TOLERANCE, &format!("the gradient of {spec}"))
    }
}

/// Checks some updates of a device on which `model` has just been loaded against the reference, one by one.
///
/// The reference is given the device's own gradient and state, so that errors do not build up.
pub fn check_updates(
    model: &NetworkFile,
    lines: &[Line],
    optimiser: Optimiser,
    steps: u64,
    network: &mut dyn Engine,
) -> Result<()> {
    let what = |part: &str| format!("{optimiser}'s {part} in {}", model.spec());
    network.set_optimiser(optimiser);
    for step in 1..=steps {
        let before = network.state()?;
        network.learn(lines, DROPOUT)?;
        let (_, gradients) = network.gradient()?;
        let expected = reference_update::update(&model.blocks(), &before, &gradients, optimiser, &update(step))?;
        network.update(&update(step))?;
        let found = network.state()?;

        let found_change = differences(&found.weights, &before.weights)?;
        let expected_change = differences(&expected.weights, &before.weights)?;
        compare_blocks(&found_change, &expected_change, UPDATE_TOLERANCE, &what("change to the weights"))?;
        compare_blocks(&found.means, &expected.means, TOLERANCE, &what("momentum"))?;
    }
    Ok(())
}

fn differences(after: &[Tensor], before: &[Tensor]) -> Result<Vec<Tensor>> {
    let mut differences = Vec::new();
    for (after, before) in after.iter().zip(before) {
        differences.push((after.to_dtype(DType::F64)? - before.to_dtype(DType::F64)?)?);
    }
    Ok(differences)
}

/// Checks that two devices, on which the same model has just been loaded, have the same losses and end with the same
/// weights over some updates.
pub fn compare_training(lines: &[Line], steps: u64, found: &mut dyn Engine, expected: &mut dyn Engine) -> Result<()> {
    let found = train(found, lines, steps)?;
    let expected = train(expected, lines, steps)?;
    compare(&found.losses_and_norms, &expected.losses_and_norms, DRIFT_TOLERANCE, "the losses and norms in training")?;
    compare_blocks(&found.weights, &expected.weights, DRIFT_TOLERANCE, "the trained weights")
}

/// The results of a few updates.
struct Trained {
    /// The loss and the gradient's norm of each update, in turn.
    losses_and_norms: Vec<f64>,
    weights: Vec<Tensor>,
}

fn train(network: &mut dyn Engine, lines: &[Line], steps: u64) -> Result<Trained> {
    for step in 1..=steps {
        network.learn(lines, DROPOUT)?;
        network.update(&update(step))?;
    }
    let mut losses_and_norms = Vec::new();
    for outcome in network.outcomes()? {
        losses_and_norms.push(outcome.loss);
        losses_and_norms.push(outcome.gradient_norm.into());
    }
    Ok(Trained { losses_and_norms, weights: network.state()?.weights })
}

/// Checks that two devices on which `model` is loaded give the same outputs, apart from the rounding of the softmax. It
/// is meant for int8 models.
pub fn compare_reading(
    model: &NetworkFile,
    lines: &[Line],
    found: &mut dyn Engine,
    expected: &mut dyn Engine,
) -> Result<()> {
    let found = all_outputs(found, lines)?;
    let expected = all_outputs(expected, lines)?;
    compare(&found, &expected, TOLERANCE / 10.0, &format!("the {} outputs of {}", model.precision(), model.spec()))
}

/// The probability of every code at every step of every line.
fn all_outputs(network: &mut dyn Engine, lines: &[Line]) -> Result<Vec<f64>> {
    let mut outputs = Vec::new();
    for line in network.read(lines)? {
        outputs.extend(line.steps().flatten().map(|&probability| f64::from(probability)));
    }
    Ok(outputs)
}

fn values(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.flatten_all()?.to_dtype(DType::F64)?.to_vec1()?)
}

fn compare_blocks(found: &[Tensor], expected: &[Tensor], tolerance: f64, what: &str) -> Result<()> {
    for (block, (found, expected)) in found.iter().zip(expected).enumerate() {
        compare(&values(found)?, &values(expected)?, tolerance, &format!("{what}, block {block}"))?;
    }
    Ok(())
}

fn compare(found: &[f64], expected: &[f64], tolerance: f64, what: &str) -> Result<()> {
    let largest = expected.iter().fold(0f64, |largest, value| largest.max(value.abs()));
    if found.len() != expected.len() || largest == 0.0 {
        return Err(Error::Mismatch(format!("there is nothing to compare in {what}")));
    }
    for (found, expected) in found.iter().zip(expected) {
        // A value that is not a number is not close either.
        let is_close = (found - expected).abs() <= tolerance * largest;
        if !is_close {
            return Err(Error::Mismatch(format!("wrong arithmetic in {what}: {found:.6}, not {expected:.6}")));
        }
    }
    Ok(())
}

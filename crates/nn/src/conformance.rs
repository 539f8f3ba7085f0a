//! Made-up models and lines, and the comparisons with which any device can be checked and timed.

use candle_core::{DType, Tensor};
use ocrtrain_model::{Model, Spec};
use ocrtrain_text::Codec;

use crate::kernels::AdamW;
use crate::{Dropout, Engine, Error, Kernels, Line, Network, Result, noise::Noise, reference};

/// Of a matrix's largest element. f32 sums over a few thousand terms stay well within it.
const TOLERANCE: f64 = 1e-4;
/// The same after many updates, each of which feeds on the rounding of those before it.
const DRIFT_TOLERANCE: f64 = 1e-3;

/// What training uses.
pub const DROPOUT: Dropout = Dropout { between: 0.1, last: 0.2 };

/// Every layer and direction, with sizes on both sides of a vector and of a tile. The first is the default network, and
/// the second uses every kernel.
pub const NETWORKS: [&str; 8] = [
    "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c#]",
    "[1,13,0,1 Ct3,3,19 Mp3,2 Cr3,3,5 Mp2,1 Lfys5 Lbx17 S1,1 Lrx1 Lfx50 O1c#]",
    "[1,9,0,1 Ct3,3,1 Mp1,1 Cr3,5,7 Mp2,3 Cs1,1,33 Lbys6 O1c#]",
    "[1,8,0,1 S2,2 Cl3,1,4 Lry3 Lbx5 S2,1 Lrys9 O1c#]",
    "[1,7,0,1 Mp2,2 Ct5,5,3 O1c#]",
    "[1,1,0,6 Lbx7 S1,2 O1c#]",
    "[1,5,0,1 Lby2 Lfys20 O1c#]",
    "[1,4,0,1 Ct3,3,50 Mp4,3 O1c#]",
];

/// An untrained model with this many outputs, at least five.
pub fn model(spec: &Spec, classes: usize) -> Result<Model> {
    let alphabet: String = ('\u{4E00}'..).take(classes.max(5) - 2).collect();
    Ok(Model::new(spec.clone(), Codec::from_texts([alphabet.as_str()]), 3)?)
}

/// Lines of noise, with a label for every second step and many repeats among them.
pub fn lines(model: &Model, widths: &[usize]) -> Vec<Line> {
    let mut noise = Noise::new(0x5EED_1234);
    let line = |(&width, seed): (&usize, u64)| Line {
        pixels: (0..width * model.spec().height()).map(|_| noise.draw()).collect(),
        labels: (0..model.spec().steps(width).div_ceil(2)).map(|_| (noise.draw().abs() * 3.99) as u32).collect(),
        seed: seed * 0x1_0000_9E37,
    };
    widths.iter().zip(1..).map(line).collect()
}

/// Lines of the size of printed ones: twenty times as wide as they are high, with a label for every fifth step.
pub fn typical_lines(model: &Model, count: usize) -> Vec<Line> {
    let spec = model.spec();
    let width = (0..16).map(|doublings| (20 * spec.height()) << doublings).find(|&width| spec.steps(width) >= 5);
    let mut lines = lines(model, &vec![width.unwrap_or(0); count]);
    lines.iter_mut().for_each(|line| line.labels.truncate(line.labels.len() * 2 / 5));
    lines
}

/// A model whose open gates add almost 1 to each cell at every step, and a line long enough for them to meet their
/// limit.
pub fn saturated() -> Result<(Model, Vec<Line>)> {
    let model = model(&"[1,2,0,1 S2,1 Lfx3 O1c#]".parse()?, 19)?;
    let mut weights = model.weights().to_vec();
    weights[0] = weights[0].broadcast_add(&Tensor::new(&[[0f32, 0.0, 0.0, 0.0, 0.0, 7.0]], weights[0].device())?)?;
    Ok((model.trained(weights, 0)?, lines(&model, &[130])))
}

/// An update for these lines. Its epsilon is large, so that rounding in a tiny gradient is not blown up into a full
/// step.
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
    model: &'a Model,
    lines: &'a [Line],
    dropout: Dropout,
    probabilities: Vec<Vec<f64>>,
    loss: f64,
    gradients: Vec<Tensor>,
}

impl<'a> Expected<'a> {
    /// Runs the reference.
    pub fn new(model: &'a Model, lines: &'a [Line], dropout: Dropout) -> Result<Self> {
        let (loss, gradients) = reference::gradient(model, lines, dropout)?;
        let of_line = |line| values(&reference::log_probabilities(model, line)?.exp()?);
        Ok(Self {
            model,
            lines,
            dropout,
            probabilities: lines.iter().map(of_line).collect::<Result<_>>()?,
            loss,
            gradients,
        })
    }

    /// Checks a device's outputs, loss and every gradient.
    pub fn check<K: Kernels>(&self, lanes: Vec<K>) -> Result<()> {
        self.check_engine(&mut Network::new(self.model, lanes)?)
    }

    /// The same for a device on which the model has just been loaded.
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

/// Checks that two devices have the same losses and end with the same weights over some updates.
pub fn check_training<A: Kernels, B: Kernels>(
    model: &Model,
    lines: &[Line],
    steps: u64,
    found: Vec<A>,
    expected: Vec<B>,
) -> Result<()> {
    compare_training(lines, steps, &mut Network::new(model, found)?, &mut Network::new(model, expected)?)
}

/// As [`check_training`], for devices on which the same model has just been loaded.
pub fn compare_training(lines: &[Line], steps: u64, found: &mut dyn Engine, expected: &mut dyn Engine) -> Result<()> {
    fn train(network: &mut dyn Engine, lines: &[Line], steps: u64) -> Result<(Vec<f64>, Vec<Tensor>)> {
        for step in 1..=steps {
            network.learn(lines, DROPOUT)?;
            network.update(&update(step))?;
        }
        let measures = network.outcomes()?.into_iter().flat_map(|outcome| [outcome.loss, outcome.gradient_norm.into()]);
        Ok((measures.collect(), network.state()?.weights))
    }
    let found = train(found, lines, steps)?;
    let expected = train(expected, lines, steps)?;
    compare(&found.0, &expected.0, DRIFT_TOLERANCE, "the losses and norms in training")?;
    compare_blocks(&found.1, &expected.1, DRIFT_TOLERANCE, "the trained weights")
}

/// Checks that two devices give the same outputs, but for the rounding of the softmax. Use it for int8 models.
pub fn check_reading<A: Kernels, B: Kernels>(
    model: &Model,
    lines: &[Line],
    found: Vec<A>,
    expected: Vec<B>,
) -> Result<()> {
    compare_reading(model, lines, &mut Network::new(model, found)?, &mut Network::new(model, expected)?)
}

/// As [`check_reading`], for devices on which `model` is loaded.
pub fn compare_reading(model: &Model, lines: &[Line], found: &mut dyn Engine, expected: &mut dyn Engine) -> Result<()> {
    fn read(network: &mut dyn Engine, lines: &[Line]) -> Result<Vec<f64>> {
        Ok(network.read(lines)?.iter().flat_map(|line| line.steps().flatten()).map(|&p| p.into()).collect())
    }
    let (found, expected) = (read(found, lines)?, read(expected, lines)?);
    compare(&found, &expected, TOLERANCE / 10.0, &format!("the {} outputs of {}", model.precision(), model.spec()))
}

fn values(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.flatten_all()?.to_dtype(DType::F64)?.to_vec1()?)
}

fn compare_blocks(found: &[Tensor], expected: &[Tensor], tolerance: f64, what: &str) -> Result<()> {
    let mut pairs = found.iter().zip(expected).enumerate();
    pairs.try_for_each(|(block, (found, expected))| {
        compare(&values(found)?, &values(expected)?, tolerance, &format!("{what}, block {block}"))
    })
}

fn compare(found: &[f64], expected: &[f64], tolerance: f64, what: &str) -> Result<()> {
    let largest = expected.iter().fold(0f64, |largest, value| largest.max(value.abs()));
    if found.len() != expected.len() || largest == 0.0 {
        return Err(Error::Mismatch(format!("there is nothing to compare in {what}")));
    }
    let is_close = |(found, expected): &(&f64, &f64)| (*found - *expected).abs() <= tolerance * largest;
    match found.iter().zip(expected).find(|pair| !is_close(pair)) {
        Some((found, expected)) => {
            Err(Error::Mismatch(format!("wrong arithmetic in {what}: {found:.6}, not {expected:.6}")))
        }
        None => Ok(()),
    }
}

//! A model on a device. It divides each batch among the lanes, and moves weights in and out.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use candle_core::{Device, Tensor};
use ocrtrain_model::{Block, NetworkFile, Output, Precision, Quantised};
use ocrtrain_text::steps_needed;
use rayon::prelude::*;

use crate::arithmetic::Arithmetic;
use crate::decode::Probabilities;
use crate::dropout::Dropout;
use crate::engine::{Engine, State};
use crate::error::{Error, Result};
use crate::kernels::{AdamW, Kernels, Muon, Outcome, Values};
use crate::lane::{Buffers, Lane};
use crate::line::Line;
use crate::optimiser::Optimiser;
use crate::plan::LayerPlan;

/// A model that is loaded on the lanes of a device. The lanes run on the current rayon pool.
pub struct Network<K: Kernels> {
    plan: LayerPlan,
    blocks: Vec<Block>,
    parameters: K::Parameters,
    optimiser: Optimiser,
    arithmetic: Arithmetic,
    lanes: Vec<K>,
    buffers: Vec<Buffers<K>>,
    /// The time that has been spent in passes and updates.
    time_in_calls: Duration,
}

/// The result of one pass, with the indices of its lines in the batch.
struct Pass<T> {
    indices: Vec<usize>,
    result: T,
}

impl<K: Kernels> Network<K> {
    /// Loads a model with a new optimiser.
    ///
    /// An int8 model computes exactly as it does in Tesseract, and can only read. [`NetworkFile::trained`] makes a float one.
    pub fn new(model: &impl AsRef<NetworkFile>, mut lanes: Vec<K>) -> Result<Self> {
        let model = model.as_ref();
        if lanes.is_empty() {
            return Err(Error::Device("a network needs at least one lane to run on".into()));
        }
        let plan = LayerPlan::new(model);
        let blocks = model.blocks();
        let parameters = match model.quantised()? {
            Some(weights) => {
                let levels = blocks.iter().zip(&weights).map(|(block, weights)| int8_levels(block, weights)).collect();
                let scales = weights.iter().map(int8_scales).collect();
                K::load_int8(&mut lanes, &blocks, levels, scales)?
            }
            None => K::load(&mut lanes, &blocks, &flatten(&State::of(model)?, &blocks)?)?,
        };
        let buffers = lanes.iter().map(|_| Buffers::new(&plan)).collect();
        Ok(Self {
            plan,
            blocks,
            parameters,
            optimiser: Optimiser::AdamW,
            arithmetic: Arithmetic::Float32,
            lanes,
            buffers,
            time_in_calls: Duration::ZERO,
        })
    }

    fn check_labels(&self, line: &Line) -> Result<()> {
        let LayerPlan { spec, blank, classes, .. } = &self.plan;
        if spec.output() == Output::Map {
            let (found, outputs) = (line.targets.len(), spec.cells(line.pixels.len() / spec.height()) * classes);
            let mismatch = || Error::Mismatch(format!("a map has {found} targets for {outputs} outputs"));
            return if found == outputs { Ok(()) } else { Err(mismatch()) };
        }
        let needed = steps_needed(&line.labels).max(1);
        let steps = spec.steps(line.pixels.len() / spec.height());
        if needed > steps {
            return Err(Error::Mismatch(format!("a line needs {needed} steps, has {steps}")));
        }
        for &code in &line.labels {
            if code == *blank || code as usize >= *classes {
                return Err(Error::Mismatch(format!("a line has the label {code}, which stands for no character")));
            }
        }
        Ok(())
    }

    /// Divides the lines among the lanes, and runs `work` on every pass of every lane.
    fn run<T: Send>(
        &mut self,
        lines: &[Line],
        work: impl Fn(&mut Lane<K>, &[&Line]) -> Result<T> + Sync,
    ) -> Result<Vec<Pass<T>>> {
        let Self { plan, parameters, lanes, buffers, .. } = self;
        let height = plan.spec.height();
        if lines.iter().any(|line| line.pixels.len() % height != 0) {
            return Err(Error::Mismatch(format!("a line is not {height} pixels high")));
        }
        let widths: Vec<usize> = lines.iter().map(|line| line.pixels.len() / height).collect();
        let shares = split_evenly((0..lines.len()).collect(), &widths, lanes.len());

        let started = Instant::now();
        let results: Result<Vec<_>> = (lanes, buffers, shares)
            .into_par_iter()
            .map(|(kernels, buffers, share)| {
                let mut lane = Lane { plan, parameters, kernels, buffers };
                run_passes(&mut lane, lines, &widths, share, &work)
            })
            .collect();
        self.time_in_calls += started.elapsed();
        Ok(results?.into_iter().flatten().collect())
    }

    fn require_float(&self) -> Result<()> {
        match self.plan.precision {
            Precision::Float => Ok(()),
            Precision::Int8 => Err(Error::Mismatch("an int8 network can only read; convert its model to float".into())),
        }
    }

    fn tensors(&self, values: Values) -> Result<Vec<Tensor>> {
        let mut tensors = Vec::new();
        for (values, block) in values.into_iter().zip(&self.blocks) {
            tensors.push(Tensor::from_vec(values, block.dimensions(), &Device::Cpu)?);
        }
        Ok(tensors)
    }
}

impl<K: Kernels> Engine for Network<K> {
    fn freeze(&mut self, layers: usize) {
        self.plan.frozen = layers;
    }

    fn set_optimiser(&mut self, optimiser: Optimiser) {
        self.optimiser = optimiser;
    }

    fn set_arithmetic(&mut self, arithmetic: Arithmetic) {
        self.arithmetic = arithmetic;
        K::set_arithmetic(&mut self.parameters, arithmetic);
    }

    fn state(&mut self) -> Result<State> {
        self.require_float()?;
        let [weights, means, squares] = K::store(&mut self.lanes, &self.parameters)?;
        Ok(State { weights: self.tensors(weights)?, means: self.tensors(means)?, squares: self.tensors(squares)? })
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        self.require_float()?;
        self.parameters = K::load(&mut self.lanes, &self.blocks, &flatten(state, &self.blocks)?)?;
        K::set_arithmetic(&mut self.parameters, self.arithmetic);
        Ok(())
    }

    fn read(&mut self, lines: &[Line]) -> Result<Vec<Probabilities>> {
        let mut numbered = Vec::new();
        for pass in self.run(lines, |lane, lines| lane.read(lines))? {
            numbered.extend(pass.indices.into_iter().zip(pass.result));
        }
        numbered.sort_by_key(|&(index, _)| index);
        Ok(numbered.into_iter().map(|(_, probabilities)| probabilities).collect())
    }

    fn learn(&mut self, lines: &[Line], dropout: Dropout) -> Result<()> {
        self.require_float()?;
        for line in lines {
            self.check_labels(line)?;
        }
        self.run(lines, |lane, lines| lane.learn(lines, dropout))?;
        Ok(())
    }

    fn gradient(&mut self) -> Result<(f64, Vec<Tensor>)> {
        let (loss, values) = K::gradient(&mut self.lanes, &self.parameters)?;
        Ok((loss, self.tensors(values)?))
    }

    fn change_gradient(&mut self, change: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        K::change_gradient(&mut self.lanes, change)
    }

    fn update(&mut self, adam: &AdamW) -> Result<()> {
        self.require_float()?;
        let started = Instant::now();
        let muon = Muon { adam: *adam, blocks: self.plan.hidden_blocks() };
        let muon = if self.optimiser == Optimiser::Muon { Some(&muon) } else { None };
        K::update(&mut self.lanes, &mut self.parameters, adam, muon)?;
        self.time_in_calls += started.elapsed();
        Ok(())
    }

    fn outcomes(&mut self) -> Result<Vec<Outcome>> {
        K::outcomes(&mut self.lanes)
    }

    fn earlier_outcomes(&mut self) -> Result<Vec<Outcome>> {
        K::earlier_outcomes(&mut self.lanes)
    }

    fn device_seconds(&self) -> f64 {
        let busiest_lane = self.lanes.iter().filter_map(K::busy_seconds).reduce(f64::max);
        busiest_lane.unwrap_or(self.time_in_calls.as_secs_f64())
    }
}

/// Runs one lane's `share` of a batch, in as many passes as the lane's limits and memory require.
///
/// `share` holds indices into `lines` and `widths`.
fn run_passes<K: Kernels, T>(
    lane: &mut Lane<K>,
    lines: &[Line],
    widths: &[usize],
    share: Vec<usize>,
    work: &impl Fn(&mut Lane<K>, &[&Line]) -> Result<T>,
) -> Result<Vec<Pass<T>>> {
    // This is a stack, so the next pass is the last entry.
    let mut waiting = vec![share];
    let mut done = Vec::new();
    while let Some(indices) = waiting.pop() {
        if indices.is_empty() {
            continue;
        }
        let width: usize = indices.iter().map(|&index| widths[index]).sum();
        let max_width = lane.plan.equivalent_width(lane.kernels.pass_width()).min(lane.buffers.max_width);
        let parts = width.div_ceil(max_width).min(indices.len());
        if parts > 1 {
            waiting.extend(split_evenly(indices, widths, parts).into_iter().rev());
            continue;
        }
        let pass_lines: Vec<&Line> = indices.iter().map(|&index| &lines[index]).collect();
        match work(lane, &pass_lines) {
            Ok(result) => done.push(Pass { indices, result }),
            // Even a single line gets a second try, because the buffers of earlier passes may have been in its way.
            Err(Error::OutOfMemory(_)) if width <= lane.buffers.max_width && width > 1 => {
                lane.shrink_passes(width)?;
                waiting.push(indices);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

/// Splits lines, given by their indices, into `count` groups of nearly equal total width.
///
/// The widest line is placed first, and each line goes to the group that holds the least so far.
fn split_evenly(mut indices: Vec<usize>, widths: &[usize], count: usize) -> Vec<Vec<usize>> {
    indices.sort_by_key(|&index| Reverse(widths[index]));
    let mut groups = vec![Vec::new(); count];
    let mut totals = vec![0; count];
    for index in indices {
        let emptiest = (0..count).min_by_key(|&group| (totals[group], groups[group].len())).unwrap_or(0);
        totals[emptiest] += widths[index];
        groups[emptiest].push(index);
    }
    groups
}

/// The levels of one block, as [`Kernels::load_int8`] takes them.
fn int8_levels(block: &Block, weights: &Quantised) -> Vec<f32> {
    let (_rows, columns) = block.dimensions();
    let mut levels: Vec<f32> = weights.levels.iter().map(|&level| f32::from(level)).collect();
    for row in levels.chunks_exact_mut(columns) {
        // The last column is the bias. It multiplies an input of 1, which is level 127.
        row[columns - 1] *= 127.0;
    }
    levels
}

/// The scales of one block, as [`Kernels::load_int8`] takes them.
fn int8_scales(weights: &Quantised) -> Vec<f32> {
    weights.scales.iter().map(|scale| (scale / 127.0) as f32).collect()
}

/// Converts a state to the form that [`Kernels::load`] takes.
fn flatten(state: &State, blocks: &[Block]) -> Result<[Values; 3]> {
    Ok([to_values(&state.weights, blocks)?, to_values(&state.means, blocks)?, to_values(&state.squares, blocks)?])
}

fn to_values(tensors: &[Tensor], blocks: &[Block]) -> Result<Values> {
    let has_shape = |(tensor, block): (&Tensor, &Block)| tensor.dims2().is_ok_and(|shape| shape == block.dimensions());
    if tensors.len() != blocks.len() || !tensors.iter().zip(blocks).all(has_shape) {
        return Err(Error::Mismatch("the saved weights belong to another network".into()));
    }
    tensors.iter().map(|tensor| Ok(tensor.flatten_all()?.to_vec1()?)).collect()
}

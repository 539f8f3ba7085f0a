//! A model on a device: shares each batch among the lanes, and moves weights in and out.

use std::time::{Duration, Instant};

use candle_core::{Device, Tensor};
use ocrtrain_model::{Block, Model, Precision, Quantised};
use ocrtrain_text::steps_needed;
use rayon::prelude::*;

use crate::kernels::{AdamW, Outcome, Values};
use crate::lane::{Buffers, Lane};
use crate::{Dropout, Error, Kernels, Line, Probabilities, Result, plan::Plan};

/// Everything that training changes, in the same form for every device: one tensor for each of the model's blocks.
#[derive(Clone, Debug)]
pub struct State {
    /// The weights.
    pub weights: Vec<Tensor>,
    /// The optimiser's running mean of the gradient.
    pub means: Vec<Tensor>,
    /// Its running mean of the gradient's square.
    pub squares: Vec<Tensor>,
}

impl State {
    /// A model's weights with a new optimiser.
    pub fn of(model: &Model) -> Result<Self> {
        let zeros = model.weights().iter().map(Tensor::zeros_like).collect::<candle_core::Result<Vec<_>>>()?;
        Ok(Self { weights: model.weights().to_vec(), means: zeros.clone(), squares: zeros })
    }
}

/// A model that is loaded on the lanes of a device.
pub struct Network<K: Kernels> {
    plan: Plan,
    blocks: Vec<Block>,
    parameters: K::Parameters,
    lanes: Vec<K>,
    buffers: Vec<Buffers<K>>,
    /// Time spent in passes and updates.
    in_calls: Duration,
}

impl<K: Kernels> Network<K> {
    /// Loads a model with a new optimiser.
    ///
    /// An int8 model computes exactly as it does in Tesseract, and can only read. [`Model::trained`] makes a float one.
    pub fn new(model: &Model, mut lanes: Vec<K>) -> Result<Self> {
        if lanes.is_empty() {
            return Err(Error::Device("a network needs at least one lane to run on".into()));
        }
        let (plan, blocks) = (Plan::new(model), model.blocks());
        let parameters = match model.quantised()? {
            Some(weights) => {
                let (levels, scales) = blocks.iter().zip(&weights).map(int8_operands).unzip();
                K::load_int8(&mut lanes, &blocks, levels, scales)?
            }
            None => K::load(&mut lanes, &blocks, &flatten(&State::of(model)?, &blocks)?)?,
        };
        let buffers = lanes.iter().map(|_| Buffers::new(&plan)).collect();
        Ok(Self { plan, blocks, parameters, lanes, buffers, in_calls: Duration::ZERO })
    }

    /// Stops the gradient above the first `layers` layers. Without weight decay, updates then leave those as they are.
    pub fn freeze(&mut self, layers: usize) {
        self.plan.frozen = layers;
    }

    /// Copies the weights and the optimiser's moments from the device.
    pub fn state(&mut self) -> Result<State> {
        self.require_float()?;
        let [weights, means, squares] = K::store(&mut self.lanes, &self.parameters)?.map(|part| self.tensors(part));
        Ok(State { weights: weights?, means: means?, squares: squares? })
    }

    /// Replaces the weights and the optimiser's moments.
    pub fn restore(&mut self, state: &State) -> Result<()> {
        self.require_float()?;
        self.parameters = K::load(&mut self.lanes, &self.blocks, &flatten(state, &self.blocks)?)?;
        Ok(())
    }

    /// The output probabilities of each line.
    pub fn read(&mut self, lines: &[Line]) -> Result<Vec<Probabilities>> {
        let passes = self.run(lines, |lane, lines| lane.read(lines))?;
        let mut numbered: Vec<_> =
            passes.into_iter().flat_map(|(indices, read)| indices.into_iter().zip(read)).collect();
        numbered.sort_by_key(|&(index, _)| index);
        Ok(numbered.into_iter().map(|(_, probabilities)| probabilities).collect())
    }

    /// Adds the CTC loss of these lines, and its gradient, to what the next [`update`](Self::update) will apply.
    pub fn learn(&mut self, lines: &[Line], dropout: Dropout) -> Result<()> {
        self.require_float()?;
        let Plan { spec, blank, classes, .. } = &self.plan;
        for Line { pixels, labels, .. } in lines {
            let (needed, steps) = (steps_needed(labels).max(1), spec.steps(pixels.len() / spec.height()));
            if needed > steps {
                return Err(Error::Mismatch(format!("a line needs {needed} steps, has {steps}")));
            }
            if let Some(code) = labels.iter().find(|&code| code == blank || *code as usize >= *classes) {
                return Err(Error::Mismatch(format!("a line has the label {code}, which stands for no character")));
            }
        }
        self.run(lines, |lane, lines| lane.learn(lines, dropout)).map(drop)
    }

    /// The loss and gradient that have been gathered since the last update.
    pub fn gradient(&mut self) -> Result<(f64, Vec<Tensor>)> {
        let (loss, values) = K::gradient(&mut self.lanes, &self.parameters)?;
        Ok((loss, self.tensors(values)?))
    }

    /// See [`Kernels::change_gradient`].
    pub fn change_gradient(&mut self, mut change: impl FnMut(&mut [f32])) -> Result<()> {
        K::change_gradient(&mut self.lanes, &mut change)
    }

    /// Applies and clears the gathered gradient.
    pub fn update(&mut self, adam: &AdamW) -> Result<()> {
        self.require_float()?;
        let started = Instant::now();
        K::update(&mut self.lanes, &mut self.parameters, adam)?;
        self.in_calls += started.elapsed();
        Ok(())
    }

    /// Waits for the device, and gives the outcome of each update since the last call. Until then, the caller is free
    /// to prepare more lines while a GPU works.
    pub fn outcomes(&mut self) -> Result<Vec<Outcome>> {
        K::outcomes(&mut self.lanes)
    }

    /// Gives the outcomes that are known without letting a GPU run out of work. See [`Kernels::earlier_outcomes`].
    pub fn earlier_outcomes(&mut self) -> Result<Vec<Outcome>> {
        K::earlier_outcomes(&mut self.lanes)
    }

    /// How long the device has computed for: by its own clock if it has one, and for several lanes, the busiest.
    pub fn device_seconds(&self) -> f64 {
        self.lanes.iter().filter_map(K::busy_seconds).reduce(f64::max).unwrap_or(self.in_calls.as_secs_f64())
    }

    /// Runs `work` on every pass of every lane, and returns each result with the indices of its lines.
    fn run<T: Send>(
        &mut self,
        lines: &[Line],
        work: impl Fn(&mut Lane<K>, &[&Line]) -> Result<T> + Sync,
    ) -> Result<Vec<(Vec<usize>, T)>> {
        let Self { plan, parameters, lanes, buffers, .. } = self;
        let height = plan.spec.height();
        if lines.iter().any(|line| line.pixels.len() % height != 0) {
            return Err(Error::Mismatch(format!("a line is not {height} pixels high")));
        }
        let widths: Vec<usize> = lines.iter().map(|line| line.pixels.len() / height).collect();
        let shares = deal((0..lines.len()).collect(), &widths, lanes.len());
        let run_lane = |((kernels, buffers), share): ((&mut K, &mut Buffers<K>), Vec<usize>)| {
            let mut lane = Lane { plan, parameters, kernels, buffers };
            let (mut waiting, mut done) = (vec![share], Vec::new());
            while let Some(pass) = waiting.pop() {
                let width: usize = pass.iter().map(|&index| widths[index]).sum();
                let parts = width.div_ceil(lane.kernels.pass_width().min(lane.buffers.room)).min(pass.len());
                if parts > 1 {
                    waiting.extend(deal(pass, &widths, parts).into_iter().rev());
                } else if !pass.is_empty() {
                    match work(&mut lane, &pass.iter().map(|&index| &lines[index]).collect::<Vec<_>>()) {
                        // A single line gets a second try too, because buffers left by earlier passes may be in its
                        // way.
                        Err(Error::OutOfMemory(_)) if width <= lane.buffers.room && width > 1 => {
                            lane.make_room(width)?;
                            waiting.push(pass);
                        }
                        result => done.push((pass, result?)),
                    }
                }
            }
            Ok(done)
        };
        let started = Instant::now();
        let results: Result<Vec<_>> = lanes.par_iter_mut().zip(buffers).zip(shares).map(run_lane).collect();
        self.in_calls += started.elapsed();
        Ok(results?.into_iter().flatten().collect())
    }

    fn require_float(&self) -> Result<()> {
        match self.plan.precision {
            Precision::Float => Ok(()),
            Precision::Int8 => Err(Error::Mismatch("an int8 network can only read; convert its model to float".into())),
        }
    }

    fn tensors(&self, values: Values) -> Result<Vec<Tensor>> {
        let tensor =
            |(values, block): (Vec<f32>, &Block)| Ok(Tensor::from_vec(values, block.dimensions(), &Device::Cpu)?);
        values.into_iter().zip(&self.blocks).map(tensor).collect()
    }
}

/// Deals lines into `hands` of nearly equal total width: the widest first, each to the hand that holds least.
fn deal(mut lines: Vec<usize>, widths: &[usize], hands: usize) -> Vec<Vec<usize>> {
    lines.sort_by_key(|&index| std::cmp::Reverse(widths[index]));
    let mut dealt = vec![(0, Vec::new()); hands];
    for index in lines {
        if let Some((total, hand)) = dealt.iter_mut().min_by_key(|(total, hand)| (*total, hand.len())) {
            *total += widths[index];
            hand.push(index);
        }
    }
    dealt.into_iter().map(|(_, hand)| hand).collect()
}

/// The levels and scales of one block, as [`Kernels::load_int8`] takes them.
fn int8_operands((block, weights): (&Block, &Quantised)) -> (Vec<f32>, Vec<f32>) {
    // The bias multiplies an input of 1, which is level 127.
    let factors = std::iter::repeat_n(1.0, block.dimensions().1 - 1).chain([127.0]).cycle();
    let levels = weights.levels.iter().zip(factors).map(|(&level, factor)| f32::from(level) * factor);
    (levels.collect(), weights.scales.iter().map(|scale| (scale / 127.0) as f32).collect())
}

fn flatten(state: &State, blocks: &[Block]) -> Result<[Values; 3]> {
    let part = |tensors: &[Tensor]| -> Result<Values> {
        if !tensors.iter().map(|tensor| tensor.dims2().ok()).eq(blocks.iter().map(|block| Some(block.dimensions()))) {
            return Err(Error::Mismatch("the saved weights belong to another network".into()));
        }
        tensors.iter().map(|tensor| Ok(tensor.flatten_all()?.to_vec1()?)).collect()
    };
    Ok([part(&state.weights)?, part(&state.means)?, part(&state.squares)?])
}

//! The forward and backward pass of a few lines on one lane.

use ocrtrain_model::{Output, Precision, Size};

use crate::decode::Probabilities;
use crate::dropout::Dropout;
use crate::error::Result;
use crate::kernels::{Backward, Forward, Kernels, Layout, LineValues, Mask, Padding, outside_cells, to_level};
use crate::line::Line;
use crate::noise::Noise;
use crate::plan::{LayerPlan, Operation};

/// The input of one stage, and what that stage keeps for its backward pass.
struct StageBuffers<K: Kernels> {
    layout: Layout,
    input: K::Matrix,
    noise: K::Matrix,
    tape: K::Tape,
    /// The dropout that was applied to `input`, with one mask for each line.
    masks: Vec<Mask>,
}

impl<K: Kernels> StageBuffers<K> {
    fn new() -> Self {
        Self {
            layout: Layout::default(),
            input: Default::default(),
            noise: Default::default(),
            tape: Default::default(),
            masks: Vec::new(),
        }
    }
}

/// The memory of one lane, which is reused from pass to pass.
pub(crate) struct Buffers<K: Kernels> {
    /// There is an entry for each stage, and then a last one whose `input` is the logits.
    stages: Vec<StageBuffers<K>>,
    /// The gradients at a stage's output and at its input. The two change places from one stage to the next.
    gradients: [K::Matrix; 2],
    /// What a map should be.
    targets: K::Matrix,
    /// The most columns that a pass may hold. It is lowered each time that the device runs out of memory.
    pub max_width: usize,
}

impl<K: Kernels> Buffers<K> {
    pub fn new(plan: &LayerPlan) -> Self {
        Self {
            stages: (0..=plan.stages.len()).map(|_| StageBuffers::new()).collect(),
            gradients: Default::default(),
            targets: Default::default(),
            max_width: usize::MAX,
        }
    }
}

/// All that one lane needs in order to run passes.
pub(crate) struct Lane<'a, K: Kernels> {
    pub plan: &'a LayerPlan,
    pub parameters: &'a K::Parameters,
    pub kernels: &'a mut K,
    pub buffers: &'a mut Buffers<K>,
}

impl<K: Kernels> Lane<'_, K> {
    /// Frees the memory of a pass that did not fit, and allows only half of its `width` from now on.
    pub fn shrink_passes(&mut self, width: usize) -> Result<()> {
        *self.buffers = Buffers { max_width: width.div_ceil(2).max(1), ..Buffers::new(self.plan) };
        self.kernels.abandon_pass()
    }

    /// The output probabilities of each line.
    pub fn read(&mut self, lines: &[&Line]) -> Result<Vec<Probabilities>> {
        self.forward(lines, None)?;
        let StageBuffers { layout, input: logits, .. } = &mut self.buffers.stages[self.plan.stages.len()];
        let values = match self.plan.spec.output() {
            Output::Sequence => {
                self.kernels.softmax(logits)?;
                self.kernels.download(logits)?
            }
            Output::Map => self.kernels.download(logits)?.into_iter().map(|z| 1.0 / (1.0 + (-z).exp())).collect(),
        };
        let classes = self.plan.classes;
        let of_line = |line| {
            let rows = layout.rows(line);
            Probabilities::new(values[rows.start * classes..rows.end * classes].to_vec(), classes)
        };
        Ok((0..lines.len()).map(of_line).collect())
    }

    /// Adds the loss and gradient of these lines to those of the lane.
    pub fn learn(&mut self, lines: &[&Line], dropout: Dropout) -> Result<()> {
        self.forward(lines, Some(dropout))?;
        let StageBuffers { layout, input: logits, .. } = &self.buffers.stages[self.plan.stages.len()];
        let d_logits = &mut self.buffers.gradients[0];
        self.kernels.resize(d_logits, layout.cells(), self.plan.classes)?;
        match self.plan.spec.output() {
            Output::Sequence => {
                let labels: Vec<&[u32]> = lines.iter().map(|line| &line.labels[..]).collect();
                self.kernels.ctc(&labels, self.plan.blank, layout, logits, d_logits)?;
            }
            Output::Map => {
                let write =
                    |line: usize, values: &mut [f32]| values.copy_from_slice(lines[line].targets.as_flattened());
                let lengths: Vec<usize> = lines.iter().map(|line| 2 * line.targets.len()).collect();
                let targets = LineValues { lengths: &lengths, columns: 2 * self.plan.classes, write: &write };
                self.kernels.upload(targets, &mut self.buffers.targets)?;
                self.kernels.cross_entropy(&self.buffers.targets, logits, d_logits)?;
            }
        }
        self.backward()?;
        self.kernels.finish_pass()
    }

    /// `dropout` is `None` if the lines are only read.
    fn forward(&mut self, lines: &[&Line], dropout: Option<Dropout>) -> Result<()> {
        self.upload_pixels(lines)?;
        let mut generators: Vec<Noise> = lines.iter().map(|line| Noise::new(line.seed)).collect();
        let plan = self.plan;
        for (index, stage) in plan.stages.iter().enumerate() {
            if let Some(window) = stage.window() {
                self.draw_noise(index, window, &mut generators)?;
            }
            let kernels = &mut *self.kernels;
            let (current, next) = stage_and_next(&mut self.buffers.stages, index);
            next.layout = current.layout.tiled(stage.tile);
            kernels.resize(&mut next.input, next.layout.cells(), stage.depth)?;

            let pass = Forward {
                parameters: self.parameters,
                layout: &current.layout,
                input: &current.input,
                noise: &current.noise,
                output: &mut next.input,
                tape: &mut current.tape,
                is_learning: dropout.is_some(),
            };
            match stage.operation {
                Operation::Stem(stem) => kernels.stem(stem, pass),
                Operation::Convolution(convolution) => kernels.convolution(convolution, pass),
                Operation::Stack(tile) => kernels.stack(tile, pass),
                Operation::Pool(tile) => kernels.pool(tile, pass),
                Operation::Dense(dense) => kernels.dense(dense, pass),
                Operation::Lstm(lstm) => kernels.lstm(lstm, pass),
            }?;

            next.masks.clear();
            let rate = dropout.unwrap_or_default().after(&plan.spec, stage.layer);
            if rate > 0.0 {
                next.masks.extend(lines.iter().map(|line| Mask::new(rate, line.seed, stage.layer)));
                kernels.dropout(&next.masks, &next.layout, &mut next.input)?;
            }
        }
        Ok(())
    }

    fn upload_pixels(&mut self, lines: &[&Line]) -> Result<()> {
        let height = self.plan.spec.height();
        let is_int8 = self.plan.precision == Precision::Int8;
        let write = |line: usize, values: &mut [f32]| {
            values.copy_from_slice(&lines[line].pixels);
            if is_int8 {
                // Tesseract scales pixels by 128, though every other level is a 127th.
                for pixel in values {
                    *pixel = to_level(128.0 * *pixel);
                }
            }
        };
        let lengths: Vec<usize> = lines.iter().map(|line| line.pixels.len()).collect();
        let pixels = LineValues { lengths: &lengths, columns: 1, write: &write };
        let first = &mut self.buffers.stages[0];
        first.layout = Layout::new(height, lengths.iter().map(|length| length / height));
        self.kernels.upload(pixels, &mut first.input)
    }

    /// Draws the padding for the windows of stage `index`, and moves each line's generator past the values it drew.
    fn draw_noise(&mut self, index: usize, window: Size, generators: &mut [Noise]) -> Result<()> {
        let StageBuffers { layout, noise, .. } = &mut self.buffers.stages[index];
        let depth = self.plan.input_depth(index);
        let of_line = |line| outside_cells(window, layout.size(line)) * depth;
        let draws: Vec<usize> = (0..layout.lines()).map(of_line).collect();
        self.kernels.draw_noise(Padding { generators, draws: &draws, depth, precision: self.plan.precision }, noise)?;
        for (generator, &drawn) in generators.iter_mut().zip(&draws) {
            generator.skip(drawn);
        }
        Ok(())
    }

    /// Runs the backward pass. The gradient at the logits must be in the first of the two gradient matrices.
    fn backward(&mut self) -> Result<()> {
        let plan = self.plan;
        let kernels = &mut *self.kernels;
        let [mut d_output, mut d_input] = self.buffers.gradients.each_mut();
        let first = plan.first_trained();
        for (index, stage) in plan.stages.iter().enumerate().skip(first).rev() {
            let (current, next) = stage_and_next(&mut self.buffers.stages, index);
            if !next.masks.is_empty() {
                kernels.dropout(&next.masks, &next.layout, d_output)?;
            }
            let needs_d_input = index > first;
            if needs_d_input {
                kernels.resize(d_input, current.layout.cells(), plan.input_depth(index))?;
            }
            let pass = Backward {
                parameters: self.parameters,
                layout: &current.layout,
                input: &current.input,
                noise: &current.noise,
                output: &next.input,
                tape: &mut current.tape,
                d_output,
                d_input: if needs_d_input { Some(&mut *d_input) } else { None },
            };
            match stage.operation {
                Operation::Stem(stem) => kernels.stem_backward(stem, pass),
                Operation::Convolution(convolution) => kernels.convolution_backward(convolution, pass),
                Operation::Stack(tile) => kernels.stack_backward(tile, pass),
                Operation::Pool(tile) => kernels.pool_backward(tile, pass),
                Operation::Dense(dense) => kernels.dense_backward(dense, pass),
                Operation::Lstm(lstm) => kernels.lstm_backward(lstm, pass),
            }?;
            std::mem::swap(&mut d_output, &mut d_input);
        }
        Ok(())
    }
}

/// Borrows the entry at `index` together with the one after it.
fn stage_and_next<T>(stages: &mut [T], index: usize) -> (&mut T, &mut T) {
    let (up_to_stage, rest) = stages.split_at_mut(index + 1);
    (&mut up_to_stage[index], &mut rest[0])
}

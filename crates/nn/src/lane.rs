//! The forward and backward pass of a few lines on one lane.

use ocrtrain_model::Precision;

use crate::kernels::{Backward, Forward, Layout, LineValues, Mask, outside_cells, to_level};
use crate::plan::{Operation, Plan};
use crate::{Dropout, Kernels, Line, Probabilities, Result, noise::Noise};

/// What one stage takes in, and what it keeps for its backward pass.
struct Slot<K: Kernels> {
    layout: Layout,
    input: K::Matrix,
    noise: K::Matrix,
    tapes: [K::Tape; 2],
    /// The dropout that was applied to `input`, one mask for each line.
    masks: Vec<Mask>,
}

/// The memory of one lane, which is reused from pass to pass.
pub(crate) struct Buffers<K: Kernels> {
    /// One for each stage, and a last one whose `input` is the logits.
    slots: Vec<Slot<K>>,
    gradients: [K::Matrix; 2],
    staging: Vec<f32>,
    /// The most columns that a pass may hold, as far as running out of memory has shown.
    pub room: usize,
}

impl<K: Kernels> Buffers<K> {
    pub fn new(plan: &Plan) -> Self {
        let slot = |_| Slot {
            layout: Layout::default(),
            input: Default::default(),
            noise: Default::default(),
            tapes: Default::default(),
            masks: Vec::new(),
        };
        Self {
            slots: (0..=plan.stages.len()).map(slot).collect(),
            gradients: Default::default(),
            staging: Vec::new(),
            room: usize::MAX,
        }
    }
}

pub(crate) struct Lane<'a, K: Kernels> {
    pub plan: &'a Plan,
    pub parameters: &'a K::Parameters,
    pub kernels: &'a mut K,
    pub buffers: &'a mut Buffers<K>,
}

impl<K: Kernels> Lane<'_, K> {
    /// Frees the memory of a pass that did not fit, and allows half of its `width` from now on.
    pub fn make_room(&mut self, width: usize) -> Result<()> {
        *self.buffers = Buffers { room: width.div_ceil(2).max(1), ..Buffers::new(self.plan) };
        self.kernels.abandon_pass()
    }

    /// The output probabilities of each line.
    pub fn read(&mut self, lines: &[&Line]) -> Result<Vec<Probabilities>> {
        self.forward(lines, Dropout::default())?;
        let Slot { layout, input: logits, .. } = &mut self.buffers.slots[self.plan.stages.len()];
        self.kernels.softmax(logits)?;
        let (values, classes) = (self.kernels.download(logits)?, self.plan.classes);
        let of_line = |line| {
            let rows = layout.rows(line);
            Probabilities::new(values[rows.start * classes..rows.end * classes].to_vec(), classes)
        };
        Ok((0..lines.len()).map(of_line).collect())
    }

    /// Adds the lines' loss and gradient to the lane's.
    pub fn learn(&mut self, lines: &[&Line], dropout: Dropout) -> Result<()> {
        self.forward(lines, dropout)?;
        let Slot { layout, input: logits, .. } = &self.buffers.slots[self.plan.stages.len()];
        let labels: Vec<&[u32]> = lines.iter().map(|line| &line.labels[..]).collect();
        let d_logits = &mut self.buffers.gradients[0];
        self.kernels.resize(d_logits, layout.cells(), self.plan.classes)?;
        self.kernels.ctc(&labels, self.plan.blank, layout, logits, d_logits)?;
        self.backward()?;
        self.kernels.finish_pass()
    }

    fn forward(&mut self, lines: &[&Line], dropout: Dropout) -> Result<()> {
        let Self { plan, parameters, kernels, buffers: Buffers { slots, staging, .. } } = self;
        let (height, is_int8) = (plan.spec.height(), plan.precision == Precision::Int8);
        slots[0].layout = Layout::new(height, lines.iter().map(|line| line.pixels.len() / height));
        let write_pixels = |line: usize, values: &mut [f32]| {
            values.copy_from_slice(&lines[line].pixels);
            if is_int8 {
                // Tesseract scales pixels by 128, though every other level is a 127th.
                values.iter_mut().for_each(|pixel| *pixel = to_level(128.0 * *pixel));
            }
        };
        let lengths: Vec<usize> = lines.iter().map(|line| line.pixels.len()).collect();
        let pixels = LineValues { lengths: &lengths, columns: 1, write: &write_pixels };
        kernels.upload_lines(pixels, staging, &mut slots[0].input)?;
        let mut streams: Vec<Noise> = lines.iter().map(|line| Noise::new(line.seed)).collect();

        let mut depth = 1;
        for (index, stage) in plan.stages.iter().enumerate() {
            let [Slot { layout, input, noise, tapes: [tape, second_tape], .. }, next] = &mut slots[index..index + 2]
            else {
                unreachable!()
            };
            if let Some(window) = stage.window() {
                let lengths: Vec<usize> =
                    (0..lines.len()).map(|line| outside_cells(window, layout.size(line)) * depth).collect();
                let write = |line: usize, values: &mut [f32]| streams[line].fill(values, plan.precision);
                kernels.upload_lines(
                    LineValues { lengths: &lengths, columns: depth, write: &write },
                    staging,
                    noise,
                )?;
                for (stream, &drawn) in streams.iter_mut().zip(&lengths) {
                    stream.skip(drawn);
                }
            }
            (next.layout, depth) = (layout.tiled(stage.tile), stage.depth);
            kernels.resize(&mut next.input, next.layout.cells(), depth)?;

            let pass = Forward { parameters: *parameters, layout, input, noise, output: &mut next.input, tape };
            match stage.operation {
                Operation::Stem(stem) => kernels.stem(stem, pass),
                Operation::Gather(gather) => kernels.gather(gather, pass),
                Operation::Pool(tile) => kernels.pool(tile, pass),
                Operation::Dense(dense) => kernels.dense(dense, pass),
                Operation::Lstm(lstm) => kernels.lstm(lstm, pass),
                Operation::Bidirectional(ways) => kernels.bidirectional(ways, pass, second_tape),
            }?;

            next.masks.clear();
            let Some(layer) = stage.completes else { continue };

            let rate = dropout.after(&plan.spec, layer);
            if rate > 0.0 {
                next.masks.extend(lines.iter().map(|line| Mask::new(rate, line.seed, layer)));
                kernels.dropout(&next.masks, &next.layout, &mut next.input)?;
            }
        }
        Ok(())
    }

    /// Starts from the gradient at the logits, in the first of the two gradient matrices.
    fn backward(&mut self) -> Result<()> {
        let Self { plan, parameters, kernels, buffers: Buffers { slots, gradients, .. } } = self;
        let [mut d_output, mut d_input] = gradients.each_mut();
        let first = plan.first_trained();
        for (index, stage) in plan.stages.iter().enumerate().skip(first).rev() {
            let [Slot { layout, input, noise, tapes: [tape, second_tape], .. }, next] = &mut slots[index..index + 2]
            else {
                unreachable!()
            };
            if !next.masks.is_empty() {
                kernels.dropout(&next.masks, &next.layout, d_output)?;
            }
            if index > first {
                kernels.resize(d_input, layout.cells(), plan.stages[index - 1].depth)?;
            }
            let pass = Backward {
                parameters: *parameters,
                layout,
                input,
                noise,
                output: &next.input,
                tape,
                d_output,
                d_input: (index > first).then_some(&mut *d_input),
            };
            match stage.operation {
                Operation::Stem(stem) => kernels.stem_backward(stem, pass),
                Operation::Gather(gather) => kernels.gather_backward(gather, pass),
                Operation::Pool(tile) => kernels.pool_backward(tile, pass),
                Operation::Dense(dense) => kernels.dense_backward(dense, pass),
                Operation::Lstm(lstm) => kernels.lstm_backward(lstm, pass),
                Operation::Bidirectional(ways) => kernels.bidirectional_backward(ways, pass, second_tape),
            }?;
            std::mem::swap(&mut d_output, &mut d_input);
        }
        Ok(())
    }
}

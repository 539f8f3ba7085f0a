//! The launches behind a convolution in each of its two variants, and their trial.
//!
//! Neither variant uses the vendor's library, which would sum in another order than the fused kernels do.

use ocrtrain_model::{Activation, Block, Size};
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{Backward, Convolution, Forward, Layout, outside_cells};

use crate::arguments::arguments;
use crate::driver::{Driver, Kernel, Product, Program};
use crate::lane::{Lane, Tape};
use crate::layers::Tiling;
use crate::matmul::parts_of_sum;
use crate::matrix::Matrix;
use crate::parameters::Parameters;
use crate::trial::{Trial, made_up_layout, made_up_values};
use crate::variant::{ConvolutionLayer, TunedLayer, Tuning, Variant};

const fn fused(name: &'static str) -> Kernel {
    Kernel { program: Program::Fused, ..Kernel::essential(name) }
}

const FORWARD: Kernel = fused("fused_convolution");
const WEIGHT_GRADIENT: Kernel = fused("fused_weight_gradient");
const INPUT_GRADIENT: Kernel = fused("fused_input_gradient");

/// The lines of a trial take these widths in turn, and there are at most this many.
const TRIAL_WIDTHS: [usize; 2] = [71, 50];
const MAX_TRIAL_LINES: usize = 64;

/// The blocks that a fused kernel needs for a result of this size. The sizes must match `convolution_fused.c`.
fn fused_blocks(rows: usize, columns: usize) -> usize {
    rows.div_ceil(128) * columns.div_ceil(32)
}

impl<D: Driver> Lane<D> {
    fn is_fused(&self, convolution: Convolution, layout: &Layout, depth: usize, filters: usize) -> bool {
        let layer = ConvolutionLayer::new(convolution.window, convolution.tile, depth, filters, layout.height());
        self.tuning.variant_for(TunedLayer::Convolution(layer)) == Variant::Fused
    }

    pub(crate) fn run_convolution(&mut self, convolution: Convolution, pass: Forward<Self>) -> Result<()> {
        let Convolution { block, window, activation, tile } = convolution;
        let Forward { parameters, layout, input, noise, output, tape, .. } = pass;
        let (depth, filters, positions) = (input.columns, output.columns, window.area());
        let is_fused = self.is_fused(convolution, layout, depth, filters);
        let weights = parameters.block(self, block)?;
        let noise_starts = self.noise_starts(window, layout)?;
        let Tiling { cells, tiles } = self.upload_tiling(tile, layout)?;
        let Self { queue, scratch, .. } = self;
        let Tape { sources, windows, winners, .. } = tape;

        queue.resize(winners, output.rows, filters)?;
        queue.resize(sources, input.rows, positions)?;
        let (output, sources, winners) = (&*output, &*sources, &*winners);
        let arguments = arguments![&cells, input.rows, &noise_starts, window, sources];
        queue.launch_elementwise("window_sources", input.rows, &arguments)?;
        if is_fused {
            let arguments = arguments![
                input,
                noise,
                depth,
                sources,
                positions,
                &cells,
                &tiles,
                tile,
                output.rows,
                filters,
                output,
                winners,
                weights.view,
                weights.place
            ];
            queue.launch(FORWARD, fused_blocks(output.rows, filters), &arguments)?;
        } else {
            queue.resize(windows, input.rows, positions * depth)?;
            queue.resize(&mut scratch.unpooled, input.rows, filters)?;
            let (count, sums) = (windows.elements(), &scratch.unpooled);
            let arguments = arguments![input, noise, depth, sources, count, &*windows];
            queue.launch_elementwise("gather_windows", count, &arguments)?;
            queue.multiply_built_in(Product::projection(windows, weights.view, sums), 1)?;
            let count = output.elements();
            let arguments = arguments![sums, filters, &cells, &tiles, tile, count, output, winners];
            queue.launch_elementwise("pool_sums", count, &arguments)?;
        }
        self.run_activation(Some(activation), &weights, output)
    }

    pub(crate) fn run_convolution_backward(&mut self, convolution: Convolution, pass: Backward<Self>) -> Result<()> {
        let Convolution { block, window, activation, tile } = convolution;
        let Backward { parameters, layout, input, noise, output, tape, d_output, d_input } = pass;
        let (depth, filters, positions) = (input.columns, output.columns, window.area());
        let is_fused = self.is_fused(convolution, layout, depth, filters);
        let weights = parameters.block(self, block)?;
        let Tiling { cells, tiles } = self.upload_tiling(tile, layout)?;
        self.run_bias_backward(Some(activation), &weights, output, d_output)?;
        let Self { queue, scratch, pass_gradient, .. } = self;
        let Tape { sources, windows, winners, .. } = &*tape;

        queue.resize(&mut scratch.unpooled, input.rows, filters)?;
        let d_sums = &scratch.unpooled;
        let count = d_sums.elements();
        let arguments = arguments![&*d_output, winners, filters, &cells, &tiles, tile, count, d_sums];
        queue.launch_elementwise("unpool", count, &arguments)?;

        let part_count = parts_of_sum(filters, positions * depth, input.rows);
        queue.resize(&mut scratch.partial_sums, part_count * filters, positions * depth)?;
        let parts = &scratch.partial_sums;
        if is_fused {
            let part_cells = input.rows.div_ceil(part_count);
            let arguments =
                arguments![input, noise, depth, sources, positions, d_sums, input.rows, filters, part_cells, parts];
            queue.launch(WEIGHT_GRADIENT, part_count * fused_blocks(parts.columns, filters), &arguments)?;
        } else {
            let product = Product::weight_gradient(d_sums, windows, parts.view());
            queue.multiply_built_in(Product { accumulates: false, ..product }, part_count)?;
        }
        queue.add_parts(parts, filters, weights.within(pass_gradient))?;

        let Some(d_input) = d_input.as_deref() else { return Ok(()) };
        if is_fused {
            let arguments = arguments![
                d_sums,
                input.rows,
                filters,
                sources,
                positions,
                depth,
                weights.view,
                weights.place,
                d_input
            ];
            return queue.launch(INPUT_GRADIENT, fused_blocks(input.rows, depth), &arguments);
        }
        // The windows are no longer needed, so their memory receives their gradient.
        queue.multiply_built_in(Product::input_gradient(d_sums, weights.view, windows), 1)?;
        let count = d_input.elements();
        let arguments = arguments![windows, depth, sources, positions, count, d_input];
        queue.launch_elementwise("gather_windows_backward", count, &arguments)
    }

    /// Runs a convolution forward and backward on a batch. It returns `None` if the variant does not fit the device.
    /// The lane's model and tuning are lost.
    pub fn try_convolution(
        &mut self,
        layer: ConvolutionLayer,
        variant: Variant,
        batch_size: usize,
    ) -> Result<Option<Trial>> {
        for kernel in [FORWARD, WEIGHT_GRADIENT, INPUT_GRADIENT] {
            if variant == Variant::Fused && !self.queue.driver.fits(kernel)? {
                return Ok(None);
            }
        }
        self.tuning = Tuning::from_iter([(TunedLayer::Convolution(layer), variant)]);
        // The first launch of a kernel may have to load or compile it, and is not to be timed.
        let [tile_width, _] = layer.tile;
        self.run_convolution_trial(layer, &Layout::new(layer.height, [tile_width]))?;
        let widths = TRIAL_WIDTHS.map(|width| width.max(tile_width));
        let layout = made_up_layout(layer.height, &widths, batch_size.min(MAX_TRIAL_LINES));
        self.run_convolution_trial(layer, &layout).map(Some)
    }

    fn run_convolution_trial(&mut self, layer: ConvolutionLayer, layout: &Layout) -> Result<Trial> {
        let ConvolutionLayer { depth, filters, .. } = layer;
        let [window, tile] = [layer.window, layer.tile].map(|[x, y]| Size { x, y });
        let convolution = Convolution { block: 0, window, activation: Activation::Tanh, tile };
        let mut draw = made_up_values();
        let inputs = window.area() * depth;
        let block = Block::Dense { inputs, outputs: filters };
        let weights = vec![draw(block.weights(), (inputs as f32).powf(-0.5))];
        let parameters = &Parameters::new(std::slice::from_mut(self), &[block], &[weights, vec![], vec![]], None)?;

        let noise_rows: usize = (0..layout.lines()).map(|line| outside_cells(window, layout.size(line))).sum();
        let tiles = layout.tiled(tile).cells();
        let input = &self.queue.upload(&draw(layout.cells() * depth, 1.0), depth)?;
        let noise = &self.queue.upload(&draw(noise_rows * depth, 1.0), depth)?;
        let from_above = self.queue.upload(&draw(tiles * filters, 1.0), filters)?;
        let [output, d_output, d_input] = &mut [(); 3].map(|()| Matrix::default());
        let tape = &mut Tape::default();
        self.queue.resize(output, tiles, filters)?;
        self.queue.resize(d_output, tiles, filters)?;
        self.queue.resize(d_input, layout.cells(), depth)?;

        let seconds = self.shortest_time(|lane| {
            lane.queue.clear(&lane.pass_gradient)?;
            lane.queue.copy(&from_above, d_output)?;
            let pass = Forward { parameters, layout, input, noise, output, tape, is_learning: true };
            lane.run_convolution(convolution, pass)?;
            let pass = Backward { parameters, layout, input, noise, output, tape, d_output, d_input: Some(d_input) };
            lane.run_convolution_backward(convolution, pass)
        })?;
        let gradient = self.pass_gradient.share();
        self.end_trial(seconds, &[output, &tape.winners, &gradient, d_input])
    }
}

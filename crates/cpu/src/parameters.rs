//! Weights in the form that the matrix product reads fastest.
//!
//! Each block is transposed, padded to whole vectors and cut into panels. Gradients and the optimiser's moments have
//! the same layout, so an update is elementwise and the forward pass needs no repacking. Padding is zero and stays
//! zero.

use std::ops::Range;

use ocrtrain_model::Block;
use ocrtrain_nn::kernels::Values;
use rayon::prelude::*;

use crate::gemm::{Panels, panel_width};
use crate::matrix::{Floats, padded, zeros};
use crate::orthogonalise::Workspace;
use crate::simd::InstructionSet;

/// The size and place of one block among the weights.
///
/// Its rows are `[inputs, bias, previous output]`. Its columns are the outputs, which for an LSTM are gate after gate.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub inputs: usize,
    /// The units of an LSTM. It is 0 for a dense layer.
    pub units: usize,
    /// The number of columns, with their padding.
    pub columns: usize,
    /// The index of the block's first weight.
    start: usize,
    pub panel_width: usize,
}

impl Shape {
    fn new(block: Block, start: usize, panel_width: usize) -> Self {
        match block {
            Block::Dense { inputs, outputs } => Self { inputs, units: 0, columns: padded(outputs), start, panel_width },
            Block::Lstm { inputs, units } => Self { inputs, units, columns: 4 * padded(units), start, panel_width },
        }
    }

    pub fn rows(self) -> usize {
        self.inputs + 1 + self.units
    }

    /// The number of weights, with their padding.
    pub fn len(self) -> usize {
        self.rows() * self.columns.next_multiple_of(self.panel_width)
    }

    fn end(self) -> usize {
        self.start + self.len()
    }

    /// The index of one weight among those of this block.
    #[inline(always)]
    pub fn offset(self, row: usize, column: usize) -> usize {
        let panel = column / self.panel_width;
        (panel * self.rows() + row) * self.panel_width + column % self.panel_width
    }

    /// The index of one weight among those of the whole network.
    #[inline(always)]
    pub fn index(self, row: usize, column: usize) -> usize {
        self.start + self.offset(row, column)
    }

    /// The column that holds one of Tesseract's rows. Each gate of an LSTM is padded by itself.
    fn column(self, output: usize) -> usize {
        if self.units == 0 {
            return output;
        }
        let gate = output / self.units;
        let unit = output % self.units;
        gate * padded(self.units) + unit
    }

    /// The index of each weight in Tesseract's order, in which each output has `[inputs, previous output, bias]`.
    fn indices(self, block: Block) -> impl Iterator<Item = usize> {
        let (outputs, _) = block.dimensions();
        let bias_row = self.inputs;
        (0..outputs).flat_map(move |output| {
            let column = self.column(output);
            let rows = (0..bias_row).chain(bias_row + 1..self.rows()).chain([bias_row]);
            rows.map(move |row| self.index(row, column))
        })
    }

    /// This block's part of a gradient, from `row` on.
    pub fn panels_mut(self, values: &mut [f32], row: usize) -> Panels<&mut [f32]> {
        Panels::Packed { values: &mut values[self.index(row, 0)..self.end()], rows: self.rows() }
    }
}

/// The transpose of some rows of a block, which carries gradients back through them.
struct Transpose {
    shape: Shape,
    first_row: usize,
    rows: usize,
    values: Floats,
}

impl Transpose {
    fn new(shape: Shape, first_row: usize, rows: usize) -> Self {
        let values = zeros(shape.columns * padded(rows).next_multiple_of(shape.panel_width));
        Self { shape, first_row, rows, values }
    }

    /// Copies the rows from `weights` again. Each panel of the transpose is filled one square at a time.
    fn refresh(&mut self, weights: &[f32]) {
        let Self { shape, first_row, rows, .. } = *self;
        let width = shape.panel_width;
        self.values.par_chunks_mut(shape.columns * width).enumerate().for_each(|(panel, values)| {
            let rows_in_panel = rows.saturating_sub(panel * width).min(width);
            if rows_in_panel == 0 {
                return;
            }
            for (source_panel, square) in values.chunks_mut(width * width).enumerate() {
                let start = shape.index(first_row + panel * width, source_panel * width);
                let source = &weights[start..][..rows_in_panel * width];
                for (column, out) in square.chunks_exact_mut(width).enumerate() {
                    for (out, row) in out.iter_mut().zip(source.chunks_exact(width)) {
                        *out = row[column];
                    }
                }
            }
        });
    }

    fn panels(&self) -> Panels<&[f32]> {
        Panels::Packed { values: &self.values, rows: self.shape.columns }
    }
}

/// The weights of a network and the optimiser's moments.
pub struct Parameters {
    pub(crate) blocks: Vec<Block>,
    pub(crate) shapes: Vec<Shape>,
    /// For each block, the transpose of its input rows and that of its recurrent rows.
    transposes: Vec<[Transpose; 2]>,
    /// For each block of an int8 model, the factor for each column's sum. It is empty for a float model.
    scales: Vec<Vec<f32>>,
    pub(crate) weights: Floats,
    pub(crate) means: Floats,
    pub(crate) squares: Floats,
    /// For each block, the memory that Muon works in. It is empty until Muon updates that block.
    pub(crate) workspaces: Vec<Vec<Workspace>>,
}

impl Parameters {
    pub(crate) fn new(set: InstructionSet, blocks: &[Block], state: &[Values; 3]) -> Self {
        let mut shapes = Vec::new();
        let mut transposes = Vec::new();
        let mut length = 0;
        for &block in blocks {
            let shape = Shape::new(block, length, panel_width(set));
            length = shape.end();
            shapes.push(shape);
            let input_rows = Transpose::new(shape, 0, shape.inputs);
            let recurrent_rows = Transpose::new(shape, shape.inputs + 1, shape.units);
            transposes.push([input_rows, recurrent_rows]);
        }
        let pack = |values: &Values| {
            let mut packed = zeros(length);
            for ((shape, &block), values) in shapes.iter().zip(blocks).zip(values) {
                for (index, &value) in shape.indices(block).zip(values) {
                    packed[index] = value;
                }
            }
            packed
        };
        let [weights, means, squares] = state.each_ref().map(pack);
        let workspaces = blocks.iter().map(|_| Vec::new()).collect();
        let mut parameters = Self {
            blocks: blocks.to_vec(),
            shapes,
            transposes,
            scales: Vec::new(),
            weights,
            means,
            squares,
            workspaces,
        };
        parameters.refresh_transposes();
        parameters
    }

    /// Marks the weights as the levels of an int8 model. `scales` has a factor for each of Tesseract's rows.
    pub(crate) fn with_scales(mut self, scales: &Values) -> Self {
        for (shape, by_row) in self.shapes.iter().zip(scales) {
            let mut by_column = vec![0.0; shape.columns];
            for (output, &scale) in by_row.iter().enumerate() {
                by_column[shape.column(output)] = scale;
            }
            self.scales.push(by_column);
        }
        self
    }

    /// The scale of each of a block's columns, if the model is int8.
    pub(crate) fn scales(&self, block: usize) -> Option<&[f32]> {
        self.scales.get(block).map(Vec::as_slice)
    }

    /// Turns values that are laid out like the weights back into Tesseract's order.
    pub(crate) fn unpack(&self, packed: &[f32]) -> Values {
        let mut values = Vec::new();
        for (shape, &block) in self.shapes.iter().zip(&self.blocks) {
            values.push(shape.indices(block).map(|index| packed[index]).collect());
        }
        values
    }

    /// Brings the transposes up to date. It must be called after every change to `weights`.
    pub(crate) fn refresh_transposes(&mut self) {
        self.transposes.par_iter_mut().flatten().for_each(|transpose| transpose.refresh(&self.weights));
    }

    pub(crate) fn shape(&self, block: usize) -> Shape {
        self.shapes[block]
    }

    /// Where the weights of some neighbouring blocks lie. The range must not include the last block.
    pub(crate) fn span(&self, blocks: Range<usize>) -> Range<usize> {
        self.shapes[blocks.start].start..self.shapes[blocks.end].start
    }

    /// A block's weights from `row` on.
    pub(crate) fn weights_from(&self, block: usize, row: usize) -> Panels<&[f32]> {
        let shape = self.shapes[block];
        Panels::Packed { values: &self.weights[shape.index(row, 0)..shape.end()], rows: shape.rows() }
    }

    /// The `outputs` x `inputs` matrix that takes a gradient back to a block's inputs.
    pub(crate) fn transposed_input_weights(&self, block: usize) -> Panels<&[f32]> {
        let [input_rows, _] = &self.transposes[block];
        input_rows.panels()
    }

    /// The `gates` x `units` matrix that takes a gradient back to an LSTM's previous output.
    pub(crate) fn transposed_recurrent_weights(&self, block: usize) -> Panels<&[f32]> {
        let [_, recurrent_rows] = &self.transposes[block];
        recurrent_rows.panels()
    }
}

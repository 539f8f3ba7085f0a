//! Weights in the form that the matrix product reads fastest.

use std::ops::Range;

use ocrtrain_model::Block;
use ocrtrain_nn::Arithmetic;
use ocrtrain_nn::kernels::Values;
use rayon::prelude::*;

use crate::gemm::{Panels, panel_width};
use crate::int16::{Columns, Rounding};
use crate::matrix::{Floats, padded, zeros};
use crate::orthogonalise::Workspace;
use crate::products::{Factor, WeightGradient};
use crate::shape::Shape;
use crate::simd::InstructionSet;

/// A part of a block that is the right factor of a product.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    /// The first [`Shape::projected_rows`].
    Projected,
    /// The other rows of an LSTM.
    Stepped,
    /// The `outputs` x `inputs` matrix that takes a gradient back to the inputs.
    TransposedInputs,
    /// The `gates` x `units` matrix that takes a gradient back to an LSTM's previous output.
    TransposedRecurrent,
}

impl Part {
    const ALL: [Self; 4] = [Self::Projected, Self::Stepped, Self::TransposedInputs, Self::TransposedRecurrent];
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
    set: InstructionSet,
    pub(crate) arithmetic: Arithmetic,
    pub(crate) blocks: Vec<Block>,
    pub(crate) shapes: Vec<Shape>,
    /// For each block, the transpose of its input rows and that of its recurrent rows. An int8 model has none.
    transposes: Vec<[Transpose; 2]>,
    /// For each block, each [`Part`] in int16. It is empty if no product is in int16.
    rounded: Vec<[Columns; 4]>,
    /// For each block of an int8 model, the factor for each column's sum. It is empty for a float model.
    scales: Vec<Vec<f32>>,
    pub(crate) weights: Floats,
    pub(crate) means: Floats,
    pub(crate) squares: Floats,
    /// For each block, the memory that Muon works in. It is empty until Muon updates that block.
    pub(crate) workspaces: Vec<Vec<Workspace>>,
}

impl Parameters {
    /// `scales` is given for an int8 model, which has no moments. It has a factor for each of Tesseract's rows.
    pub(crate) fn new(set: InstructionSet, blocks: &[Block], state: &[Values; 3], scales: Option<&Values>) -> Self {
        let mut shapes = Vec::new();
        let mut transposes = Vec::new();
        let mut length = 0;
        for &block in blocks {
            let shape = Shape::new(block, length, panel_width(set));
            length = shape.span().end;
            shapes.push(shape);
            if scales.is_none() {
                let input_rows = Transpose::new(shape, 0, shape.inputs);
                let recurrent_rows = Transpose::new(shape, shape.inputs + 1, shape.units);
                transposes.push([input_rows, recurrent_rows]);
            }
        }
        let pack = |values: &Values| {
            let mut packed = zeros(if values.is_empty() { 0 } else { length });
            for ((shape, &block), values) in shapes.iter().zip(blocks).zip(values) {
                for (index, &value) in shape.indices(block).zip(values) {
                    packed[index] = value;
                }
            }
            packed
        };
        let [weights, means, squares] = state.each_ref().map(pack);
        let by_column = |(shape, by_row): (&Shape, &Vec<f32>)| {
            let mut by_column = vec![0.0; shape.columns];
            for (output, &scale) in by_row.iter().enumerate() {
                by_column[shape.column(output)] = scale;
            }
            by_column
        };
        let mut parameters = Self {
            set,
            arithmetic: Arithmetic::Float32,
            blocks: blocks.to_vec(),
            scales: shapes.iter().zip(scales.into_iter().flatten()).map(by_column).collect(),
            shapes,
            transposes,
            rounded: Vec::new(),
            weights,
            means,
            squares,
            workspaces: blocks.iter().map(|_| Vec::new()).collect(),
        };
        parameters.refresh();
        parameters
    }

    /// How the factors of a pass's products are rounded, or `None` if they stay floats.
    pub(crate) fn rounding(&self, is_learning: bool) -> Option<Rounding> {
        if self.scales.is_empty() {
            (is_learning && self.arithmetic == Arithmetic::Int16).then_some(Rounding::Scaled)
        } else {
            // Either arithmetic gives the sums of levels exactly.
            (self.set.fastest_arithmetic() == Arithmetic::Int16).then_some(Rounding::Exact)
        }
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

    /// Brings the transposes and the rounded weights up to date. It must follow every change to the weights or to the
    /// arithmetic.
    pub(crate) fn refresh(&mut self) {
        self.transposes.par_iter_mut().flatten().for_each(|transpose| transpose.refresh(&self.weights));
        let mut rounded = std::mem::take(&mut self.rounded);
        let Some(rounding) = self.rounding(true) else { return };
        rounded.resize_with(self.blocks.len(), Default::default);
        rounded.par_iter_mut().enumerate().for_each(|(block, parts)| {
            let used = if self.transposes.is_empty() { &Part::ALL[..2] } else { &Part::ALL };
            parts.par_iter_mut().zip(used).for_each(|(columns, &part)| {
                let (floats, dimensions) = self.part(block, part);
                columns.round(self.set, rounding, floats, dimensions);
            });
        });
        self.rounded = rounded;
    }

    pub(crate) fn shape(&self, block: usize) -> Shape {
        self.shapes[block]
    }

    /// Where the weights of some neighbouring blocks lie. The range must not include the last block.
    pub(crate) fn span(&self, blocks: Range<usize>) -> Range<usize> {
        self.shapes[blocks.start].span().start..self.shapes[blocks.end].span().start
    }

    /// One row of a block's weights, with its padding.
    pub(crate) fn row(&self, block: usize, row: usize) -> Vec<f32> {
        let shape = self.shapes[block];
        (0..shape.columns).map(|column| self.weights[shape.index(row, column)]).collect()
    }

    /// A part of a block, with its numbers of rows and of columns.
    fn part(&self, block: usize, part: Part) -> (Panels<&[f32]>, [usize; 2]) {
        let shape = self.shapes[block];
        let rows = |rows: Range<usize>| {
            let values = &self.weights[shape.index(rows.start, 0)..shape.span().end];
            (Panels::Packed { values, rows: shape.rows() }, [rows.len(), shape.columns])
        };
        match part {
            Part::Projected => rows(0..shape.projected_rows()),
            Part::Stepped => rows(shape.projected_rows()..shape.rows()),
            Part::TransposedInputs => (self.transposes[block][0].panels(), [shape.columns, padded(shape.inputs)]),
            Part::TransposedRecurrent => (self.transposes[block][1].panels(), [shape.columns, padded(shape.units)]),
        }
    }

    /// A part of a block, in the arithmetic of a pass.
    pub(crate) fn factor(&self, block: usize, part: Part, is_learning: bool) -> Factor<'_> {
        let (floats, [_, n]) = self.part(block, part);
        let rounded = self.rounding(is_learning).map(|_| &self.rounded[block][part as usize]);
        Factor { set: self.set, floats, rounded, n }
    }

    /// A lane's gradient. It gets its memory only now, so that a lane which never learns has none.
    pub(crate) fn gradient<'a>(&self, gradient: &'a mut Floats) -> &'a mut [f32] {
        if gradient.is_empty() {
            *gradient = zeros(self.weights.len());
        }
        gradient
    }

    /// What adds to `values`, which are one block's part of a gradient.
    pub(crate) fn weight_gradient<'a>(
        &self,
        block: usize,
        values: &'a mut [f32],
        scratch: &'a mut [Columns; 2],
    ) -> WeightGradient<'a> {
        let panel_rows = self.shapes[block].rows();
        WeightGradient { set: self.set, arithmetic: self.arithmetic, values, panel_rows, scratch }
    }
}

//! Weights in the form that the matrix product reads fastest.
//!
//! Each block is transposed, padded to whole vectors and cut into panels. Gradients and the optimiser's moments have
//! the same layout, so an update is elementwise and the forward pass needs no repacking. Padding is zero and stays
//! zero.

use ocrtrain_model::Block;
use ocrtrain_nn::kernels::Values;
use rayon::prelude::*;

use crate::InstructionSet;
use crate::gemm::{Panels, panel_width};
use crate::matrix::{Floats, padded, zeros};

/// Where one block lies. Its rows are `[inputs, bias, previous output]`; its columns are outputs, gate after gate.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub inputs: usize,
    /// 0 for a dense layer.
    pub units: usize,
    /// With padding.
    pub columns: usize,
    start: usize,
    pub panel_width: usize,
}

impl Shape {
    pub fn rows(self) -> usize {
        self.inputs + 1 + self.units
    }

    fn end(self) -> usize {
        self.start + self.rows() * self.columns.next_multiple_of(self.panel_width)
    }

    #[inline(always)]
    pub fn index(self, row: usize, column: usize) -> usize {
        self.start + (column / self.panel_width * self.rows() + row) * self.panel_width + column % self.panel_width
    }

    /// The column for one of Tesseract's rows.
    fn column(self, output: usize) -> usize {
        output.checked_div(self.units).map_or(output, |gate| gate * padded(self.units) + output % self.units)
    }

    /// The index of each weight, in Tesseract's order.
    fn indices(self, block: Block) -> impl Iterator<Item = usize> {
        let inputs = self.inputs;
        (0..block.dimensions().0).flat_map(move |output| {
            let column = self.column(output);
            (0..inputs).chain(inputs + 1..self.rows()).chain([inputs]).map(move |row| self.index(row, column))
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

    fn refresh(&mut self, weights: &[f32]) {
        let Self { shape, first_row, rows, .. } = *self;
        let width = shape.panel_width;
        self.values.par_chunks_mut(shape.columns * width).enumerate().for_each(|(panel, values)| {
            let taken = rows.saturating_sub(panel * width).min(width);
            for (source_panel, square) in values.chunks_mut(width * width).enumerate().filter(|_| taken > 0) {
                let source = &weights[shape.index(first_row + panel * width, source_panel * width)..][..taken * width];
                for (column, out) in square.chunks_exact_mut(width).enumerate() {
                    out.iter_mut().zip(source.chunks_exact(width)).for_each(|(out, row)| *out = row[column]);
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
    blocks: Vec<Block>,
    shapes: Vec<Shape>,
    /// For each block, those of its input rows and of its recurrent rows.
    transposes: Vec<[Transpose; 2]>,
    /// For each block of an int8 model, what to multiply each column's sum by. It is empty for a float model.
    scales: Vec<Vec<f32>>,
    pub(crate) weights: Floats,
    pub(crate) means: Floats,
    pub(crate) squares: Floats,
}

impl Parameters {
    pub(crate) fn new(set: InstructionSet, blocks: &[Block], state: &[Values; 3]) -> Self {
        let (mut shapes, mut start) = (Vec::new(), 0);
        for &block in blocks {
            let (inputs, units, columns) = match block {
                Block::Dense { inputs, outputs } => (inputs, 0, padded(outputs)),
                Block::Lstm { inputs, units } => (inputs, units, 4 * padded(units)),
            };
            let shape = Shape { inputs, units, columns, start, panel_width: panel_width(set) };
            start = shape.end();
            shapes.push(shape);
        }
        let [weights, means, squares] = state.each_ref().map(|values| {
            let mut packed = zeros(start);
            for ((shape, &block), values) in shapes.iter().zip(blocks).zip(values) {
                shape.indices(block).zip(values).for_each(|(index, &value)| packed[index] = value);
            }
            packed
        });
        let both = |&shape: &Shape| {
            [Transpose::new(shape, 0, shape.inputs), Transpose::new(shape, shape.inputs + 1, shape.units)]
        };
        let transposes = shapes.iter().map(both).collect();
        let mut parameters =
            Self { blocks: blocks.to_vec(), shapes, transposes, scales: Vec::new(), weights, means, squares };
        parameters.refresh();
        parameters
    }

    /// Marks the weights as the levels of an int8 model.
    pub(crate) fn with_scales(self, by_row: &Values) -> Self {
        let by_column = |(shape, by_row): (&Shape, &Vec<f32>)| {
            let mut scales = vec![0.0; shape.columns];
            for (output, &scale) in by_row.iter().enumerate() {
                scales[shape.column(output)] = scale;
            }
            scales
        };
        Self { scales: self.shapes.iter().zip(by_row).map(by_column).collect(), ..self }
    }

    /// The scale of each of a block's columns, if the model is int8.
    pub(crate) fn scales(&self, block: usize) -> Option<&[f32]> {
        self.scales.get(block).map(Vec::as_slice)
    }

    /// Turns values that are laid out like the weights back into Tesseract's order.
    pub(crate) fn unpack(&self, packed: &[f32]) -> Values {
        let blocks = self.shapes.iter().zip(&self.blocks);
        blocks.map(|(shape, &block)| shape.indices(block).map(|index| packed[index]).collect()).collect()
    }

    /// Must follow every change to `weights`.
    pub(crate) fn refresh(&mut self) {
        self.transposes.par_iter_mut().flatten().for_each(|transpose| transpose.refresh(&self.weights));
    }

    pub(crate) fn shape(&self, block: usize) -> Shape {
        self.shapes[block]
    }

    /// A block's weights from `row` on.
    pub(crate) fn forward(&self, block: usize, row: usize) -> Panels<&[f32]> {
        let shape = self.shapes[block];
        Panels::Packed { values: &self.weights[shape.index(row, 0)..shape.end()], rows: shape.rows() }
    }

    /// Outputs by inputs.
    pub(crate) fn back_to_inputs(&self, block: usize) -> Panels<&[f32]> {
        self.transposes[block][0].panels()
    }

    /// Gates by units.
    pub(crate) fn back_in_time(&self, block: usize) -> Panels<&[f32]> {
        self.transposes[block][1].panels()
    }
}

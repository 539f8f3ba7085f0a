//! Where a block's weights lie in memory.
//!
//! Each block is transposed, padded to whole vectors and cut into panels. Gradients and the optimiser's moments have
//! the same layout, so an update is elementwise and the forward pass needs no repacking. Padding is zero and stays
//! zero.

use std::ops::Range;

use ocrtrain_model::Block;

use crate::gemm::Panels;
use crate::matrix::padded;

/// An LSTM with at most this many weights fits in the cache beside its gates. For such a layer, one whole product at
/// each step is faster than projecting the inputs first, which takes a second pass over the gates.
const FEW_WEIGHTS: usize = 1 << 15;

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
    pub fn new(block: Block, start: usize, panel_width: usize) -> Self {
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

    /// Where the block lies among the weights of the whole network.
    pub fn span(self) -> Range<usize> {
        self.start..self.start + self.len()
    }

    /// How many of the first rows are multiplied for all cells at once. An LSTM multiplies the rest at each step.
    pub fn projected_rows(self) -> usize {
        match self.units {
            0 => self.inputs,
            _ if self.rows() * self.columns > FEW_WEIGHTS => self.inputs + 1,
            _ => 0,
        }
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
    pub fn column(self, output: usize) -> usize {
        if self.units == 0 {
            return output;
        }
        let gate = output / self.units;
        let unit = output % self.units;
        gate * padded(self.units) + unit
    }

    /// The index of each weight in Tesseract's order, in which each output has `[inputs, previous output, bias]`.
    pub fn indices(self, block: Block) -> impl Iterator<Item = usize> {
        let (outputs, _) = block.dimensions();
        let bias_row = self.inputs;
        (0..outputs).flat_map(move |output| {
            let column = self.column(output);
            let rows = (0..bias_row).chain(bias_row + 1..self.rows()).chain([bias_row]);
            rows.map(move |row| self.index(row, column))
        })
    }

    /// The rows from `row` on, of values that are laid out like this block alone.
    pub fn panels_mut(self, values: &mut [f32], row: usize) -> Panels<&mut [f32]> {
        Panels::Packed { values: &mut values[self.offset(row, 0)..], rows: self.rows() }
    }
}

//! Where each cell of each line lies in a matrix of activations.

use std::ops::Range;

use ocrtrain_model::Size;

/// Lines of one height laid end to end with no padding, column after column. Each cell is one row of a matrix.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    height: usize,
    /// The first column of each line, and then the total.
    starts: Vec<usize>,
}

impl Layout {
    /// Lays out lines of these widths.
    pub fn new(height: usize, widths: impl IntoIterator<Item = usize>) -> Self {
        let mut starts = vec![0];
        let mut end = 0;
        for width in widths {
            end += width;
            starts.push(end);
        }
        Self { height, starts }
    }

    /// The layout with one cell for each whole tile of this one.
    pub fn tiled(&self, tile: Size) -> Self {
        let widths = (0..self.lines()).map(|line| self.size(line).x / tile.x);
        Self::new(self.height / tile.y, widths)
    }

    /// The number of lines.
    pub fn lines(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// The height of every line.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The number of columns in all lines.
    pub fn columns(&self) -> usize {
        self.starts.last().copied().unwrap_or(0)
    }

    /// The number of cells in all lines.
    pub fn cells(&self) -> usize {
        self.columns() * self.height
    }

    /// The width and height of one line.
    pub fn size(&self, line: usize) -> Size {
        Size { x: self.starts[line + 1] - self.starts[line], y: self.height }
    }

    /// The matrix row of one cell.
    #[inline]
    pub fn row(&self, line: usize, x: usize, y: usize) -> usize {
        (self.starts[line] + x) * self.height + y
    }

    /// The matrix rows of one line.
    pub fn rows(&self, line: usize) -> Range<usize> {
        self.row(line, 0, 0)..self.row(line + 1, 0, 0)
    }
}

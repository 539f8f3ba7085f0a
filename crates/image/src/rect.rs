//! Rectangles of pixels.

/// Tesseract leaves this many pixels around a line when it cuts the line from a page.
pub const LINE_MARGIN: i32 = 4;

/// A rectangle of pixels, counted from the top left of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The first column.
    pub left: i32,
    /// The first row.
    pub top: i32,
    /// The column after the last.
    pub right: i32,
    /// The row after the last.
    pub bottom: i32,
}

impl Rect {
    /// Adds `across` pixels at the left and at the right, and `down` pixels above and below.
    pub fn grown(self, across: i32, down: i32) -> Self {
        Self {
            left: self.left.saturating_sub(across),
            top: self.top.saturating_sub(down),
            right: self.right.saturating_add(across),
            bottom: self.bottom.saturating_add(down),
        }
    }

    /// Returns the smallest rectangle that contains both.
    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }
}

//! The network's input.

/// A line of text or a strip of a page, in the form that the network takes.
#[derive(Clone, Debug, Default)]
pub struct Line {
    /// The pixels, column after column. Each column is as high as the network's input. Ink is near -1 and paper near
    /// +1.
    pub pixels: Vec<f32>,
    /// The codes of the line's text. Only training uses them.
    pub labels: Vec<u32>,
    /// In training a map, a target from 0 to 1 and the weight of its loss, for each output of each cell.
    pub targets: Vec<[f32; 2]>,
    /// The seed of the line's padding noise and of its dropout.
    pub seed: u64,
}

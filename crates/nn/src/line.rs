//! The network's input.

/// A line of text, in the form that the network takes.
#[derive(Clone, Debug)]
pub struct Line {
    /// The pixels, column after column. Each column is as high as the network's input. Ink is near -1 and paper near
    /// +1.
    pub pixels: Vec<f32>,
    /// The codes of the line's text. Only training uses them.
    pub labels: Vec<u32>,
    /// The seed of the line's padding noise and of its dropout.
    pub seed: u64,
}

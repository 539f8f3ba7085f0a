//! What a device must implement.
//!
//! Every kernel takes whole lines, so the number of calls in a step does not depend on their width. Activations, tapes,
//! weights and gradients have the device's own types and stay on the device. A device may queue its work, and needs to
//! wait only in the functions that return values.
//!
//! A cell is one position `(x, y)` of a line at some layer, and has one row of features in a matrix. A tape is whatever
//! a layer's forward pass saves for its backward pass.

use ocrtrain_model::{Activation, Axis, Block, Direction, Precision, Size};

use crate::arithmetic::Arithmetic;
pub use crate::dropout::Mask;
use crate::error::Result;
pub use crate::layout::Layout;
pub use crate::noise::{Noise, outside_before, outside_cells};
pub use crate::optimiser::{AdamW, Muon};

/// The bound on an LSTM cell's magnitude.
pub const CELL_LIMIT: f32 = 100.0;

/// Tesseract's tables of tanh and of the logistic function, at steps of 1/256 from 0, between which int8 models
/// interpolate.
pub fn int8_tables() -> [[f32; 4096]; 2] {
    let table = |function: fn(f64) -> f64| std::array::from_fn(|index| function(index as f64 / 256.0) as f32);
    let logistic = |x: f64| 1.0 / (1.0 + (-x).exp());
    [table(f64::tanh), table(logistic)]
}

/// Rounds to an int8 activation as Tesseract does: half away from zero, in f32.
#[inline(always)]
pub fn to_level(value: f32) -> f32 {
    (value.abs() + 0.5).floor().min(127.0).copysign(value)
}

/// The operands of a layer's forward pass.
pub struct Forward<'a, K: Kernels> {
    /// The weights of the whole network.
    pub parameters: &'a K::Parameters,
    /// Where the cells of `input` lie.
    pub layout: &'a Layout,
    /// The layer's input, with one row for each cell.
    pub input: &'a K::Matrix,
    /// A convolution's padding, with one row for each cell of a window that lies outside its line. The lines follow one
    /// another, and each is in the order of [`outside_before`].
    pub noise: &'a K::Matrix,
    /// Receives the layer's output. It already has the right size, and its contents are unspecified.
    pub output: &'a mut K::Matrix,
    /// Receives whatever the kernel wants to keep for its backward pass.
    pub tape: &'a mut K::Tape,
    /// Whether a backward pass follows. If none does, the tape is not needed, and the products are in float32.
    pub is_learning: bool,
}

/// The operands of a layer's backward pass, which adds to the lane's weight gradient.
pub struct Backward<'a, K: Kernels> {
    /// The weights of the whole network.
    pub parameters: &'a K::Parameters,
    /// Where the cells of `input` lie.
    pub layout: &'a Layout,
    /// The input of the forward pass.
    pub input: &'a K::Matrix,
    /// The padding of the forward pass.
    pub noise: &'a K::Matrix,
    /// The output of the forward pass. If this layer is an LSTM, dropout may have changed it since.
    pub output: &'a K::Matrix,
    /// What the forward pass kept. The kernel may overwrite it.
    pub tape: &'a mut K::Tape,
    /// The gradient of the loss at `output`. The kernel may overwrite it.
    pub d_output: &'a mut K::Matrix,
    /// Receives the gradient at `input`. It is `None` if no trained weights lie before this layer.
    pub d_input: Option<&'a mut K::Matrix>,
}

/// The first two layers of every stock model, `Ct3,3,n Mp`: a convolution on the image, and its pooling. They are one
/// kernel because the pooled output is many times smaller than the convolution's.
#[derive(Clone, Copy, Debug)]
pub struct Stem {
    /// The index of its weights, which are a [`Block::Dense`] with 9 inputs.
    pub block: usize,
    /// The pooling tile.
    pub tile: Size,
}

impl Stem {
    /// The convolution's window.
    pub const WINDOW: Size = Size { x: 3, y: 3 };
}

/// A dense layer over the window around each cell, with noise beyond the edges, and then the maximum of each tile.
///
/// The features of a window's cell `(dx, dy)` are the inputs from `(dx * window.y + dy) * depth` on.
#[derive(Clone, Copy, Debug)]
pub struct Convolution {
    /// The index of its weights, which are a [`Block::Dense`].
    pub block: usize,
    /// The size of the window. Both of its sides are odd.
    pub window: Size,
    /// The activation function.
    pub activation: Activation,
    /// The pooling tile, which is one cell if no pooling follows.
    pub tile: Size,
}

/// `output = activation(W [input, 1])`, cell by cell.
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    /// The index of its block of weights.
    pub block: usize,
    /// The activation function. The output layer has none, and gives logits.
    pub activation: Option<Activation>,
}

/// An LSTM layer. In each direction, from `h = c = 0` and with `v = [x, h, 1]`, each step computes
///
/// ```text
/// g = tanh(W0 v)    i = sigmoid(W1 v)    f = sigmoid(W2 v)    o = sigmoid(W3 v)
/// c = clamp(f c + i g, -CELL_LIMIT, CELL_LIMIT)    h = o tanh(c)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Lstm {
    /// The index of the first direction's block of weights. That of a second direction follows it.
    pub block: usize,
    /// Whether the rows or the columns of each line are the sequences.
    pub axis: Axis,
    /// Which way the sequences are read. In reverse, each is read from its own end.
    pub direction: Direction,
    /// Whether only each column's last `h` is output.
    pub summarise: bool,
}

/// What a training step measured.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The loss, summed over the lines.
    pub loss: f64,
    /// The norm of the scaled gradient, before clipping. If it or the loss is not finite, the weights were left alone.
    pub gradient_norm: f32,
}

/// One value for each weight. There is a vector for each [`Block`], which holds that block's rows one after another.
pub type Values = Vec<Vec<f32>>;

/// The rows of a matrix, which can be written one line at a time.
pub struct LineValues<'a> {
    /// How many values each line has.
    pub lengths: &'a [usize],
    /// The length of a row.
    pub columns: usize,
    /// Writes all the values of the line with this number.
    pub write: &'a (dyn Fn(usize, &mut [f32]) + Sync),
}

impl LineValues<'_> {
    /// The number of values in all lines.
    pub fn count(&self) -> usize {
        self.lengths.iter().sum()
    }

    /// Cuts the start of `memory` into a part for each line.
    pub fn parts<'m>(&self, mut memory: &'m mut [f32]) -> Vec<&'m mut [f32]> {
        self.lengths.iter().map_while(|&length| memory.split_off_mut(..length)).collect()
    }
}

/// The padding noise for one convolution of some lines.
#[derive(Clone, Copy)]
pub struct Padding<'a> {
    /// Each line's generator, before the first of its draws.
    pub generators: &'a [Noise],
    /// How many values each line draws.
    pub draws: &'a [usize],
    /// The number of features in a cell.
    pub depth: usize,
    /// For an int8 model, the draws are levels.
    pub precision: Precision,
}

/// One lane of a device, which is a CPU thread or a GPU. Lanes take different lines of a batch, and exchange data only
/// in [`update`].
///
/// A line's outputs must not depend on the other lines of its pass, and equal calls must give equal bits.
///
/// [`update`]: Self::update
pub trait Kernels: Send + Sized {
    /// The weights and the optimiser's moments, shared by all lanes.
    type Parameters: Send + Sync;
    /// Activations or their gradients.
    type Matrix: Default + Send;
    /// What a layer keeps between its passes.
    type Tape: Default + Send;

    /// How many columns of line images one pass should hold. A larger batch is run in several, which bounds memory.
    fn pass_width(&self) -> usize;

    /// Loads the weights and the optimiser's first and second moments, and clears every lane's gradient.
    fn load(lanes: &mut [Self], blocks: &[Block], state: &[Values; 3]) -> Result<Self::Parameters>;
    /// Loads the weights of an int8 model, with which the forward kernels must match Tesseract's int8 arithmetic to the
    /// bit. Pixels, noise and all activations but the logits are then levels, which are whole numbers of 127ths.
    ///
    /// `levels` holds the weights as whole numbers, and `scales` holds the factor for each row's sum.
    fn load_int8(lanes: &mut [Self], blocks: &[Block], levels: Values, scales: Values) -> Result<Self::Parameters>;
    /// Sets the numbers that training multiplies, until the next load. A device that has only float32 keeps to that.
    fn set_arithmetic(_parameters: &mut Self::Parameters, _arithmetic: Arithmetic) {}
    /// Returns the weights and the two moments, in the form that [`load`](Self::load) takes.
    fn store(lanes: &mut [Self], parameters: &Self::Parameters) -> Result<[Values; 3]>;
    /// The loss and gradient since the last update, summed over the lanes.
    fn gradient(lanes: &mut [Self], parameters: &Self::Parameters) -> Result<(f64, Values)>;
    /// Lets `change` rewrite the summed loss and gradient, which it is given in one or more parts. Their layout is the
    /// device's own, and is the same for all devices of one kind and instruction set.
    fn change_gradient(lanes: &mut [Self], change: &mut dyn FnMut(&mut [f32])) -> Result<()>;
    /// Sums the lanes' gradients in a fixed order, applies them, and clears them. The blocks of `muon` are updated by
    /// that rule, and all others by `adam`.
    fn update(lanes: &mut [Self], parameters: &mut Self::Parameters, adam: &AdamW, muon: Option<&Muon>) -> Result<()>;
    /// Waits for all work, and gives the outcome of each update since the last call.
    fn outcomes(lanes: &mut [Self]) -> Result<Vec<Outcome>>;

    /// Does the same as [`outcomes`](Self::outcomes), except that a device which queues work waits only for the work
    /// from before the previous call, and stays busy with the rest. The next call of either function returns the
    /// outcomes of the rest.
    fn earlier_outcomes(lanes: &mut [Self]) -> Result<Vec<Outcome>> {
        Self::outcomes(lanes)
    }

    /// How long a device that queues work has spent computing so far. Other devices return `None`.
    fn busy_seconds(&self) -> Option<f64> {
        None
    }

    /// Ends a backward pass. A device that can run out of memory counts a pass's loss and gradient only now.
    fn finish_pass(&mut self) -> Result<()> {
        Ok(())
    }

    /// Forgets a pass that ended in [`OutOfMemory`](crate::Error::OutOfMemory), so that it can be run again in parts.
    fn abandon_pass(&mut self) -> Result<()> {
        Ok(())
    }

    /// Gives a matrix a new shape, reusing its memory.
    fn resize(&mut self, matrix: &mut Self::Matrix, rows: usize, columns: usize) -> Result<()>;
    /// Makes a matrix of these values, which may be written on other threads. Kernels only read it, and only during
    /// this pass.
    fn upload(&mut self, values: LineValues, matrix: &mut Self::Matrix) -> Result<()>;
    /// Makes the matrix of [`Forward::noise`].
    fn draw_noise(&mut self, padding: Padding, matrix: &mut Self::Matrix) -> Result<()>;
    /// Reads a matrix, row by row.
    fn download(&mut self, matrix: &Self::Matrix) -> Result<Vec<f32>>;

    /// The forward pass of a [`Stem`].
    fn stem(&mut self, stem: Stem, pass: Forward<Self>) -> Result<()>;
    /// The backward pass of a [`Stem`].
    fn stem_backward(&mut self, stem: Stem, pass: Backward<Self>) -> Result<()>;
    /// The forward pass of a [`Convolution`].
    fn convolution(&mut self, convolution: Convolution, pass: Forward<Self>) -> Result<()>;
    /// The backward pass of a [`Convolution`]. Each gradient goes to the first cell that holds its tile's maximum.
    fn convolution_backward(&mut self, convolution: Convolution, pass: Backward<Self>) -> Result<()>;
    /// Puts the cells of each whole tile side by side. Cell `(dx, dy)` starts at `(dx * tile.y + dy) * depth`.
    fn stack(&mut self, tile: Size, pass: Forward<Self>) -> Result<()>;
    /// The backward pass of [`stack`](Self::stack).
    fn stack_backward(&mut self, tile: Size, pass: Backward<Self>) -> Result<()>;
    /// Takes the maximum of each feature over each whole tile.
    fn pool(&mut self, tile: Size, pass: Forward<Self>) -> Result<()>;
    /// Sends each gradient to the first cell that holds the maximum.
    fn pool_backward(&mut self, tile: Size, pass: Backward<Self>) -> Result<()>;
    /// The forward pass of a [`Dense`] layer.
    fn dense(&mut self, dense: Dense, pass: Forward<Self>) -> Result<()>;
    /// The backward pass of a [`Dense`] layer.
    fn dense_backward(&mut self, dense: Dense, pass: Backward<Self>) -> Result<()>;
    /// The forward pass of an [`Lstm`].
    fn lstm(&mut self, lstm: Lstm, pass: Forward<Self>) -> Result<()>;
    /// The backward pass of an [`Lstm`].
    fn lstm_backward(&mut self, lstm: Lstm, pass: Backward<Self>) -> Result<()>;

    /// Multiplies each line's values by its mask. The same call serves for their gradients.
    fn dropout(&mut self, masks: &[Mask], layout: &Layout, matrix: &mut Self::Matrix) -> Result<()>;
    /// Turns each row of logits into probabilities.
    fn softmax(&mut self, matrix: &mut Self::Matrix) -> Result<()>;
    /// Adds each line's CTC loss to the lane's loss, and sets `d_logits` to its gradient. The caller ensures that every
    /// line has enough steps for its labels.
    fn ctc(
        &mut self,
        labels: &[&[u32]],
        blank: u32,
        layout: &Layout,
        logits: &Self::Matrix,
        d_logits: &mut Self::Matrix,
    ) -> Result<()>;
    /// Adds the loss of a map to the lane's loss, and sets `d_logits` to its gradient. A row of `targets` has a target
    /// `t` and a weight `w` for each logit `z`.
    ///
    /// ```text
    /// loss += w (ln(1 + exp(z)) - t z)    d_z = w (sigmoid(z) - t)
    /// ```
    fn cross_entropy(
        &mut self,
        targets: &Self::Matrix,
        logits: &Self::Matrix,
        d_logits: &mut Self::Matrix,
    ) -> Result<()>;
}

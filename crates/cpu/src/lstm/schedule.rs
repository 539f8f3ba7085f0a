//! The order in which an LSTM visits cells.
//!
//! Sequences advance together in groups, longest first, so those still running at any step are the first few. The tape
//! holds each group step by step with no padding, which makes every step, and every whole group, one plain matrix.

use ocrtrain_model::Axis;
use ocrtrain_nn::kernels::{Layout, Lstm};

/// Enough sequences to fill the product's tiles, and few enough that the gates of image columns stay in cache.
pub(super) const GROUP: usize = 24;

/// A row or column of a line, as rows of the input matrix.
#[derive(Clone, Copy)]
pub(super) struct Sequence {
    first: usize,
    stride: isize,
    length: usize,
}

impl Sequence {
    #[inline(always)]
    pub fn cell(self, time: usize) -> usize {
        self.first.wrapping_add_signed(self.stride * time as isize)
    }

    /// The output row that receives `h` at this time, if any does.
    #[inline(always)]
    pub fn output(self, time: usize, summarise: bool) -> Option<usize> {
        match summarise {
            false => Some(self.cell(time)),
            true => (time + 1 == self.length).then(|| self.first / self.length),
        }
    }
}

/// The sequences of a group that run at one time.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub time: usize,
    /// The tape row of the first of them.
    pub row: usize,
    pub sequences: &'a [Sequence],
}

/// Every row or column of every line, longest first.
pub(super) fn sequences(lstm: Lstm, layout: &Layout) -> Vec<Sequence> {
    let height = layout.height();
    let mut sequences: Vec<Sequence> = match lstm.axis {
        Axis::Y => (0..layout.columns()).map(|x| Sequence { first: x * height, stride: 1, length: height }).collect(),
        Axis::X => (0..layout.lines())
            .flat_map(|line| (0..height).map(move |y| (layout.row(line, 0, y), layout.size(line).x)))
            .map(|(first, length)| Sequence { first, stride: height as isize, length })
            .filter(|sequence| sequence.length > 0)
            .collect(),
    };
    if lstm.reversed {
        for sequence in &mut sequences {
            (sequence.first, sequence.stride) = (sequence.cell(sequence.length - 1), -sequence.stride);
        }
    }
    sequences.sort_by_key(|sequence| std::cmp::Reverse(sequence.length));
    sequences
}

/// The steps of a group whose tape starts at `row`, which is advanced to its end.
pub(super) fn steps<'a>(mut group: &'a [Sequence], row: &mut usize) -> Vec<Step<'a>> {
    let longest = group.first().map_or(0, |sequence| sequence.length);
    let step = |time| {
        group = &group[..group.partition_point(|sequence| sequence.length > time)];
        *row += group.len();
        Step { time, row: *row - group.len(), sequences: group }
    };
    (0..longest).map(step).collect()
}

//! The order in which an LSTM visits cells.
//!
//! Sequences advance together in groups, longest first, so those still running at any step are the first few. The tape
//! holds each group step by step with no padding, which makes every step, and every whole group, one plain matrix.

use std::cmp::Reverse;

use ocrtrain_model::Axis;
use ocrtrain_nn::kernels::Layout;

/// The number of sequences in a group. It is enough to fill the product's tiles, and small enough that the gates of a
/// group of image columns stay in the cache.
pub(super) const GROUP: usize = 24;

/// A row or column of a line, as rows of the input matrix.
#[derive(Clone, Copy)]
pub(super) struct Sequence {
    first: usize,
    stride: isize,
    length: usize,
}

impl Sequence {
    /// The input row that the sequence reads at this time.
    #[inline(always)]
    pub fn cell(self, time: usize) -> usize {
        self.first.wrapping_add_signed(self.stride * time as isize)
    }

    /// The output row that receives `h` at this time, if any does.
    #[inline(always)]
    pub fn output(self, time: usize, summarise: bool) -> Option<usize> {
        if !summarise {
            Some(self.cell(time))
        } else if time + 1 == self.length {
            // Only columns are summarised, so this is the number of the column.
            Some(self.first / self.length)
        } else {
            None
        }
    }
}

/// One step of a group, with the sequences that are still running then.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub time: usize,
    /// The row of the tape for the first of the sequences. The others follow it.
    pub row: usize,
    pub sequences: &'a [Sequence],
}

/// Every row or column of every line, longest first.
pub(super) fn sequences(layout: &Layout, axis: Axis, is_reversed: bool) -> Vec<Sequence> {
    let mut sequences = match axis {
        Axis::X => image_rows(layout),
        Axis::Y => image_columns(layout),
    };
    if is_reversed {
        for sequence in &mut sequences {
            sequence.first = sequence.cell(sequence.length - 1);
            sequence.stride = -sequence.stride;
        }
    }
    sequences.sort_by_key(|sequence| Reverse(sequence.length));
    sequences
}

fn image_rows(layout: &Layout) -> Vec<Sequence> {
    let height = layout.height();
    let mut sequences = Vec::new();
    for line in 0..layout.lines() {
        let length = layout.size(line).x;
        if length == 0 {
            continue;
        }
        for y in 0..height {
            sequences.push(Sequence { first: layout.row(line, 0, y), stride: height as isize, length });
        }
    }
    sequences
}

fn image_columns(layout: &Layout) -> Vec<Sequence> {
    let height = layout.height();
    (0..layout.columns()).map(|x| Sequence { first: x * height, stride: 1, length: height }).collect()
}

/// The steps of a group whose part of the tape starts at `row`. It advances `row` to the end of that part.
pub(super) fn steps<'a>(group: &'a [Sequence], row: &mut usize) -> Vec<Step<'a>> {
    let longest = group.first().map_or(0, |sequence| sequence.length);
    let mut steps = Vec::with_capacity(longest);
    let mut running = group;
    for time in 0..longest {
        running = &running[..running.partition_point(|sequence| sequence.length > time)];
        steps.push(Step { time, row: *row, sequences: running });
        *row += running.len();
    }
    steps
}

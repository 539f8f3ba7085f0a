//! What follows a matrix product in an int8 model, bit for bit as in Tesseract.
//!
//! The match must be exact. One activation that rounds the other way spreads through the LSTMs, and on a doubtful line
//! that changes one character in a hundred. Weights and activations are whole numbers, so either arithmetic gives their
//! sums exactly. The functions here use Tesseract's tables, and its roundings in the same order.

use std::sync::LazyLock;

use ocrtrain_model::Activation;
use ocrtrain_nn::kernels::{CELL_LIMIT, int8_tables, to_level};

const ENTRIES: usize = 4096;
const ENTRIES_PER_UNIT: f32 = 256.0;
/// How many values are looked up together.
const BATCH: usize = 128;

/// For each entry of one of Tesseract's tables, its value and the difference to the next. The last stands for all
/// larger inputs.
type Table = [[f32; 2]; ENTRIES];

/// The tables of tanh and of the logistic function, for inputs from 0 upwards.
struct Tables {
    tanh: Table,
    logistic: Table,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let [tanh, logistic] = int8_tables().map(|values| {
        std::array::from_fn(|index| match values.get(index + 1) {
            Some(next) => [values[index], next - values[index]],
            None => [1.0, 0.0],
        })
    });
    Tables { tanh, logistic }
});

/// The memory for looking up a batch of values.
pub(crate) struct Lookup {
    tables: &'static Tables,
    indices: [u32; BATCH],
    fractions: [f32; BATCH],
    entries: [[f32; 2]; BATCH],
}

/// Plain loads are faster than the gather instructions of many processors, which inlining would bring in.
#[inline(never)]
fn fetch(table: &Table, indices: &[u32], entries: &mut [[f32; 2]]) {
    for (entry, &index) in entries.iter_mut().zip(indices) {
        *entry = table[index as usize % ENTRIES];
    }
}

#[inline(always)]
fn scale(sums: &mut [f32], scales: &[f32]) {
    for (sum, scale) in sums.iter_mut().zip(scales) {
        *sum *= scale;
    }
}

impl Lookup {
    pub fn new() -> Self {
        Self { tables: &TABLES, indices: [0; BATCH], fractions: [0.0; BATCH], entries: [[0.0; 2]; BATCH] }
    }

    /// Replaces each `x` with `finish(x, y)`, where `y` is interpolated linearly at `|x|` in a table.
    #[inline(always)]
    fn interpolate(&mut self, table: &Table, values: &mut [f32], finish: impl Fn(f32, f32) -> f32) {
        const LAST: f32 = (ENTRIES - 1) as f32;
        const WHOLE_NUMBERS: f32 = (1 << 23) as f32;
        for batch in values.chunks_mut(BATCH) {
            for ((index, fraction), x) in self.indices.iter_mut().zip(&mut self.fractions).zip(&*batch) {
                let position = x.abs() * ENTRIES_PER_UNIT;
                let position = if position < LAST { position } else { LAST };
                let below = position.floor();
                // Adding 2^23 leaves a small whole number in the low bits.
                *index = (below + WHOLE_NUMBERS).to_bits();
                *fraction = position - below;
            }
            fetch(table, &self.indices[..batch.len()], &mut self.entries);
            for ((x, [base, slope]), fraction) in batch.iter_mut().zip(&self.entries).zip(&self.fractions) {
                *x = finish(*x, base + slope * fraction);
            }
        }
    }

    #[inline(always)]
    fn apply_tanh(&mut self, values: &mut [f32]) {
        self.interpolate(&self.tables.tanh, values, |x, y| y.copysign(x));
    }

    #[inline(always)]
    fn apply_logistic(&mut self, values: &mut [f32]) {
        self.interpolate(&self.tables.logistic, values, |x, y| if x < 0.0 { 1.0 - y } else { y });
    }

    /// Turns a row of sums, with its padding, into the next layer's levels or, without an activation, into logits.
    #[inline(always)]
    pub fn activate(&mut self, activation: Option<Activation>, scales: &[f32], sums: &mut [f32]) {
        scale(sums, scales);
        match activation {
            Some(Activation::Tanh) => self.apply_tanh(sums),
            Some(Activation::Logistic) => self.apply_logistic(sums),
            // Rounding to a level clips at 1.
            Some(Activation::Relu | Activation::ClippedRelu) => sums.iter_mut().for_each(|x| *x = x.max(0.0)),
            Some(Activation::Linear) => {}
            None => return,
        }
        for value in sums {
            *value = to_level(127.0 * *value);
        }
    }

    /// Takes one LSTM step from the sums of its four gates. It advances `state`, and sets `h` in levels.
    #[inline(always)]
    pub fn lstm_step(&mut self, scales: &[f32], gates: &mut [f32], state: &mut [f32], h: &mut [f32]) {
        let units = state.len();
        scale(gates, scales);
        self.apply_tanh(&mut gates[..units]);
        self.apply_logistic(&mut gates[units..]);
        let g = &gates[..units];
        let i = &gates[units..][..units];
        let f = &gates[2 * units..][..units];
        let o = &gates[3 * units..][..units];
        let h = &mut h[..units];
        for unit in 0..units {
            state[unit] = (state[unit] * f[unit] + g[unit] * i[unit]).clamp(-CELL_LIMIT, CELL_LIMIT);
            h[unit] = state[unit];
        }
        self.apply_tanh(h);
        for (h, o) in h.iter_mut().zip(o) {
            *h = to_level(*h * o * 127.0);
        }
    }
}

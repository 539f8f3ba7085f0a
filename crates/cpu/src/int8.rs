//! What follows a matrix product in an int8 model, bit for bit as in Tesseract.
//!
//! The match must be exact. One activation that rounds the other way spreads through the LSTMs, and on a doubtful line
//! that changes one character in a hundred. Weights and activations are whole numbers held in floats, so the ordinary
//! product gives their sums exactly. The functions here use Tesseract's tables, and its roundings in the same order.

use std::sync::LazyLock;

use ocrtrain_model::Activation;
use ocrtrain_nn::kernels::{CELL_LIMIT, int8_tables, to_level};

const ENTRIES: usize = 4096;
const ENTRIES_PER_UNIT: f32 = 256.0;

type Table = [f32; ENTRIES];

/// The tables of tanh and of the logistic function, for inputs from 0 upwards.
pub(crate) struct Tables {
    tanh: Table,
    logistic: Table,
}

pub(crate) static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let [tanh, logistic] = int8_tables();
    Tables { tanh, logistic }
});

/// Looks up `|x|` in a table, and interpolates linearly. It has no branches, so loops over it become vector gathers.
#[inline(always)]
fn interpolate(table: &Table, x: f32) -> f32 {
    const LAST: f32 = (ENTRIES - 1) as f32;
    const WHOLE_NUMBERS: f32 = (1 << 23) as f32;
    let position = (x.abs() * ENTRIES_PER_UNIT).min(LAST);
    let below = position.floor();
    // Adding 2^23 leaves a small whole number in the low bits.
    let index = (below + WHOLE_NUMBERS).to_bits() as usize % ENTRIES;
    let value = table[index] + (table[(index + 1) % ENTRIES] - table[index]) * (position - below);
    if position < LAST { value } else { 1.0 }
}

impl Tables {
    #[inline(always)]
    fn tanh(&self, x: f32) -> f32 {
        interpolate(&self.tanh, x).copysign(x)
    }

    #[inline(always)]
    fn logistic(&self, x: f32) -> f32 {
        let value = interpolate(&self.logistic, x);
        if x < 0.0 { 1.0 - value } else { value }
    }

    /// Turns a row of sums into the next layer's levels or, without an activation, into logits.
    #[inline(always)]
    pub fn activate(&self, activation: Option<Activation>, scales: &[f32], sums: &mut [f32]) {
        for (sum, scale) in sums.iter_mut().zip(scales) {
            let x = *sum * scale;
            *sum = match activation {
                Some(Activation::Tanh) => to_level(127.0 * self.tanh(x)),
                Some(Activation::Logistic) => to_level(127.0 * self.logistic(x)),
                Some(Activation::Relu) => to_level(127.0 * x.max(0.0)),
                Some(Activation::Linear) => to_level(127.0 * x),
                None => x,
            };
        }
    }

    /// Takes one LSTM step from the sums of its four gates. It advances `state`, and sets `h` in levels.
    #[inline(always)]
    pub fn lstm_step(&self, scales: &[f32], gates: &mut [f32], state: &mut [f32], h: &mut [f32]) {
        let units = state.len();
        for (sum, scale) in gates[..units].iter_mut().zip(scales) {
            *sum = self.tanh(*sum * scale);
        }
        for (sum, scale) in gates[units..].iter_mut().zip(&scales[units..]) {
            *sum = self.logistic(*sum * scale);
        }
        let g = &gates[..units];
        let i = &gates[units..][..units];
        let f = &gates[2 * units..][..units];
        let o = &gates[3 * units..][..units];
        for (unit, h) in h[..units].iter_mut().enumerate() {
            state[unit] = (state[unit] * f[unit] + g[unit] * i[unit]).clamp(-CELL_LIMIT, CELL_LIMIT);
            *h = to_level(self.tanh(state[unit]) * o[unit] * 127.0);
        }
    }
}

//! The elementwise part of one LSTM step for one sequence. `gates` holds four equal parts: `g`, `i`, `f` and `o`.

use ocrtrain_nn::kernels::CELL_LIMIT;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, FloatOps, NumOps};

use crate::activation::{SATURATION, sigmoid, sigmoid_slope, tanh, tanh_slope};

#[inline(always)]
fn quarters(gates: &mut [f32], units: usize) -> [&mut [f32]; 4] {
    let (g, rest) = gates.split_at_mut(units);
    let (i, rest) = rest.split_at_mut(units);
    let (f, o) = rest.split_at_mut(units);
    [g, i, f, &mut o[..units]]
}

/// Turns the gates' sums into their values, advances `state`, copies it to `saved`, and sets `h`.
#[inline(always)]
pub(super) fn forward<I: Isa>(isa: I, gates: &mut [f32], state: &mut [f32], saved: &mut [f32], h: &mut [f32]) {
    let (ops, units) = (isa.f32(), state.len());
    let ([gs, is, fs, os], saved, h) = (quarters(gates, units), &mut saved[..units], &mut h[..units]);
    for vector in 0..units / ops.len() {
        let at = vector * ops.len();
        let g = tanh(isa, ops.load(&gs[at..]));
        let i = sigmoid(isa, ops.load(&is[at..]));
        let f = sigmoid(isa, ops.load(&fs[at..]));
        let o = sigmoid(isa, ops.load(&os[at..]));
        let c = ops.mul_add(f, ops.load(&state[at..]), ops.mul(i, g));
        let c = ops.clamp(c, ops.splat(-CELL_LIMIT), ops.splat(CELL_LIMIT));
        ops.store(g, &mut gs[at..]);
        ops.store(i, &mut is[at..]);
        ops.store(f, &mut fs[at..]);
        ops.store(o, &mut os[at..]);
        ops.store(c, &mut state[at..]);
        ops.store(c, &mut saved[at..]);
        ops.store(ops.mul(o, tanh(isa, c)), &mut h[at..]);
    }
}

/// Replaces the gates' values with the gradients at their sums, and takes `d_state` one step back.
///
/// ```text
/// dc = d_state + dh o tanh'(c)    d_state = dc f
/// dg = dc i tanh'    di = dc g sigmoid'    df = dc c_before sigmoid'    do = dh tanh(c) sigmoid'
/// ```
#[inline(always)]
pub(super) fn backward<I: Isa>(
    isa: I,
    gates: &mut [f32],
    [before, after]: [&[f32]; 2],
    dh: &[f32],
    d_state: &mut [f32],
) {
    let (ops, units) = (isa.f32(), d_state.len());
    let ([gs, is, fs, os], before, after, dh) =
        (quarters(gates, units), &before[..units], &after[..units], &dh[..units]);
    for vector in 0..units / ops.len() {
        let at = vector * ops.len();
        let (g, i, f, o) = (ops.load(&gs[at..]), ops.load(&is[at..]), ops.load(&fs[at..]), ops.load(&os[at..]));
        let (c, dh) = (ops.load(&after[at..]), ops.load(&dh[at..]));
        let squashed = tanh(isa, c);
        // The fit stops just short of 1. A cell can sit there for hundreds of steps, and the leftover slope would add
        // up.
        let slope = ops.select(tanh_slope(isa, squashed), ops.zero(), ops.lt(ops.abs(c), ops.splat(SATURATION)));
        let dc = ops.mul_add(ops.mul(dh, o), slope, ops.load(&d_state[at..]));
        let dc = ops.select(dc, ops.zero(), ops.lt(ops.abs(c), ops.splat(CELL_LIMIT)));
        ops.store(ops.mul(dc, f), &mut d_state[at..]);
        ops.store(ops.mul(ops.mul(dc, i), tanh_slope(isa, g)), &mut gs[at..]);
        ops.store(ops.mul(ops.mul(dc, g), sigmoid_slope(isa, i)), &mut is[at..]);
        ops.store(ops.mul(ops.mul(dc, ops.load(&before[at..])), sigmoid_slope(isa, f)), &mut fs[at..]);
        ops.store(ops.mul(ops.mul(dh, squashed), sigmoid_slope(isa, o)), &mut os[at..]);
    }
}

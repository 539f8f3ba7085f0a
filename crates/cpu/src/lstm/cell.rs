//! The elementwise part of one LSTM step for one sequence. `gates` holds four equal parts: `g`, `i`, `f` and `o`.

use ocrtrain_nn::kernels::CELL_LIMIT;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, FloatOps, NumOps};

use crate::activation::{SATURATION, sigmoid, sigmoid_slope, tanh, tanh_slope};

#[inline(always)]
fn split_gates(gates: &mut [f32], units: usize) -> [&mut [f32]; 4] {
    let (g, rest) = gates.split_at_mut(units);
    let (i, rest) = rest.split_at_mut(units);
    let (f, o) = rest.split_at_mut(units);
    [g, i, f, &mut o[..units]]
}

/// Turns the gates' sums into their values, advances `state`, copies it to `saved`, and sets `h`.
///
/// ```text
/// g = tanh(g)    i = sigmoid(i)    f = sigmoid(f)    o = sigmoid(o)
/// state = clamp(f state + i g)    h = o tanh(state)
/// ```
#[inline(always)]
pub(super) fn forward<I: Isa>(isa: I, gates: &mut [f32], state: &mut [f32], saved: &mut [f32], h: &mut [f32]) {
    let ops = isa.f32();
    let units = state.len();
    // With every slice cut to the same length, the compiler can drop the bounds checks in the loop.
    let [gs, is, fs, os] = split_gates(gates, units);
    let saved = &mut saved[..units];
    let h = &mut h[..units];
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

/// Replaces the gates' values with the gradients at their sums, and takes `d_state` one step back. `before` and `after`
/// are the cell states on either side of this step.
///
/// ```text
/// dc = d_state + dh o tanh'(c)    d_state = dc f
/// dg = dc i tanh'    di = dc g sigmoid'    df = dc c_before sigmoid'    do = dh tanh(c) sigmoid'
/// ```
#[inline(always)]
pub(super) fn backward<I: Isa>(
    isa: I,
    gates: &mut [f32],
    before: &[f32],
    after: &[f32],
    dh: &[f32],
    d_state: &mut [f32],
) {
    let ops = isa.f32();
    let units = d_state.len();
    let [gs, is, fs, os] = split_gates(gates, units);
    let before = &before[..units];
    let after = &after[..units];
    let dh = &dh[..units];
    for vector in 0..units / ops.len() {
        let at = vector * ops.len();
        let g = ops.load(&gs[at..]);
        let i = ops.load(&is[at..]);
        let f = ops.load(&fs[at..]);
        let o = ops.load(&os[at..]);
        let c = ops.load(&after[at..]);
        let dh = ops.load(&dh[at..]);
        let tanh_c = tanh(isa, c);
        // Our tanh stops just short of 1, which leaves a tiny slope. A cell can stay saturated for hundreds of steps,
        // over which that slope would add up, so it is set to zero.
        let slope = ops.select(tanh_slope(isa, tanh_c), ops.zero(), ops.lt(ops.abs(c), ops.splat(SATURATION)));
        let dc = ops.mul_add(ops.mul(dh, o), slope, ops.load(&d_state[at..]));
        // No gradient passes through a cell that was clamped.
        let dc = ops.select(dc, ops.zero(), ops.lt(ops.abs(c), ops.splat(CELL_LIMIT)));
        ops.store(ops.mul(dc, f), &mut d_state[at..]);
        ops.store(ops.mul(ops.mul(dc, i), tanh_slope(isa, g)), &mut gs[at..]);
        ops.store(ops.mul(ops.mul(dc, g), sigmoid_slope(isa, i)), &mut is[at..]);
        ops.store(ops.mul(ops.mul(dc, ops.load(&before[at..])), sigmoid_slope(isa, f)), &mut fs[at..]);
        ops.store(ops.mul(ops.mul(dh, tanh_c), sigmoid_slope(isa, o)), &mut os[at..]);
    }
}

//! Softmax, and the CTC loss with its gradient (Graves and others, 2006).
//!
//! The recursions run on logarithms, a vector of states at a time. Scaled probabilities would be cheaper, but on a long
//! line early in training they underflow even in f64.

use ocrtrain_nn::kernels::Layout;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdUnaryOp};
use rten_vecmath::{Exp, Ln};

use crate::lane::Cpu;
use crate::matrix::{Matrix, padded};
use crate::simd::{InstructionSet, dispatch};

/// Stands for the logarithm of zero, because the difference of two infinities would be NaN.
const IMPOSSIBLE: f32 = -1e30;
/// Each row of a recursion starts with this many impossible states, so that every real state has two before it.
const LEAD: usize = 2;

/// The end of the line from which a recursion starts.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    FirstStep,
    /// Steps and states are then both counted from the end.
    LastStep,
}

pub(crate) fn softmax(set: InstructionSet, matrix: &mut Matrix) {
    dispatch!(set, |isa| {
        for row in 0..matrix.rows() {
            let classes = matrix.columns();
            normalise(isa, matrix.vectors_mut(row), classes);
        }
    });
}

/// Turns the first `count` logits into probabilities, and the rest of their last vector into zeros. Returns the
/// logarithm of the sum of their exponentials.
#[inline(always)]
fn normalise<I: Isa>(isa: I, values: &mut [f32], count: usize) -> f32 {
    let ops = isa.f32();
    values[count..].fill(IMPOSSIBLE);
    let mut largest = ops.splat(IMPOSSIBLE);
    for values in values.chunks_exact(ops.len()) {
        largest = ops.max(largest, ops.load(values));
    }
    let largest = largest.to_array().into_iter().fold(IMPOSSIBLE, f32::max);
    let mut sum = ops.zero();
    for values in values.chunks_exact_mut(ops.len()) {
        let exponential = Exp::apply(isa, ops.sub(ops.load(values), ops.splat(largest)));
        sum = ops.add(sum, exponential);
        ops.store(exponential, values);
    }
    let sum = ops.sum(sum);
    for values in values.chunks_exact_mut(ops.len()) {
        ops.store(ops.mul(ops.load(values), ops.splat(1.0 / sum)), values);
    }
    largest + sum.ln()
}

/// Adds each line's CTC loss to the lane's loss, and sets `gradient` to its gradient at the logits.
///
/// ```text
/// gradient[t][c] = softmax(logits[t])[c] - the sum of posterior[t][s] over the states s whose code is c
/// ```
pub(crate) fn ctc(
    cpu: &mut Cpu,
    labels: &[&[u32]],
    blank: u32,
    layout: &Layout,
    logits: &Matrix,
    gradient: &mut Matrix,
) {
    let [alpha, beta, emitted] = &mut cpu.scratch;
    for (line, labels) in labels.iter().enumerate() {
        let rows = layout.rows(line);
        // An alignment passes through the labels, with an optional blank before, between and after them.
        let states: Vec<u32> = labels.iter().flat_map(|&code| [blank, code]).chain([blank]).collect();
        emitted.resize(rows.len(), states.len());
        dispatch!(cpu.set, |isa| {
            // Sets the gradient to the probabilities, and `emitted[t][s]` to the log-probability of the code of `s`.
            for (time, row) in rows.clone().enumerate() {
                let logits = logits.row(row);
                gradient.row_mut(row).copy_from_slice(logits);
                let log_total = normalise(isa, gradient.vectors_mut(row), logits.len());
                for (emitted, &code) in emitted.row_mut(time).iter_mut().zip(&states) {
                    *emitted = logits[code as usize] - log_total;
                }
            }
            // The backward variables are the forward variables of the line read from its end.
            recurse(isa, &states, emitted, Start::FirstStep, alpha);
            recurse(isa, &states, emitted, Start::LastStep, beta);

            for (time, row) in rows.clone().enumerate() {
                let backward = beta.row(rows.len() - 1 - time)[LEAD..][..states.len()].iter().rev();
                let posterior = emitted.vectors_mut(time);
                // Both recursions include this step's emission, so it is taken out once.
                for ((value, alpha), beta) in posterior.iter_mut().zip(&alpha.row(time)[LEAD..]).zip(backward) {
                    *value = alpha + beta - *value;
                }
                // Normalising each step by its own total cancels the rounding that the recursions have gathered.
                normalise(isa, posterior, states.len());
                // The states alternate between a blank and a label, and end with a blank.
                let gradient = gradient.row_mut(row);
                let mut on_blank = posterior[states.len() - 1];
                for (pair, &code) in posterior.chunks_exact(2).zip(labels.iter()) {
                    on_blank += pair[0];
                    gradient[code as usize] -= pair[1];
                }
                gradient[blank as usize] -= on_blank;
            }
        });
        // An alignment ends in the last label or in the blank after it.
        let ends = &alpha.row(rows.len() - 1)[LEAD + states.len() - 2..];
        cpu.loss -= log_add_exp(ends[0].into(), ends[1].into());
    }
}

/// `ln(exp(a) + exp(b))`
fn log_add_exp(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}

/// Sets `table[t][LEAD + s]` to the log-probability of being in state `s` after `t + 1` steps. `log_p[t][s]` is the
/// log-probability of the code of state `s` at step `t`.
#[inline(always)]
fn recurse<I: Isa>(isa: I, states: &[u32], log_p: &Matrix, start: Start, table: &mut Matrix) {
    let ops = isa.f32();
    let width = padded(states.len());
    let steps = log_p.rows();
    let reversed = start == Start::LastStep;

    // An alignment may skip the blank between two labels, unless they are the same.
    let mut skip_cost = vec![IMPOSSIBLE; width];
    for state in 2..states.len() {
        let at = if reversed { states.len() + 1 - state } else { state };
        skip_cost[at] = if states[state] == states[state - 2] { IMPOSSIBLE } else { 0.0 };
    }
    // Before the line, all probability is in the first blank, from which it can stay or advance.
    let mut before = vec![IMPOSSIBLE; LEAD + width];
    before[LEAD] = 0.0;
    let mut emitted = vec![IMPOSSIBLE; width];
    table.resize(steps, LEAD + width);
    for time in 0..steps {
        let after = table.row_mut(time);
        let used = &mut emitted[..states.len()];
        used.copy_from_slice(log_p.row(if reversed { steps - 1 - time } else { time }));
        if reversed {
            used.reverse();
        }
        after[..LEAD].fill(IMPOSSIBLE);
        for at in (0..width).step_by(ops.len()) {
            let stay = ops.load(&before[LEAD + at..]);
            let advance = ops.load(&before[LEAD + at - 1..]);
            let skip = ops.add(ops.load(&before[at..]), ops.load(&skip_cost[at..]));
            // The largest of the three contributes exactly 1, and needs no exponential.
            let high = ops.max(stay, advance);
            let low = ops.min(stay, advance);
            let largest = ops.max(high, skip);
            let middle = ops.min(high, skip);
            let others = ops.add(relative_exp(isa, low, largest), relative_exp(isa, middle, largest));
            let total = ops.add(largest, Ln::apply(isa, ops.add(others, ops.one())));
            let total = ops.max(ops.add(total, ops.load(&emitted[at..])), ops.splat(IMPOSSIBLE));
            ops.store(total, &mut after[LEAD + at..]);
        }
        before.copy_from_slice(after);
    }
}

/// `exp(x - largest)`, with a floor that is far below the rounding of `1 + exp(..)`.
#[inline(always)]
fn relative_exp<I: Isa>(isa: I, x: I::F32, largest: I::F32) -> I::F32 {
    let ops = isa.f32();
    Exp::apply(isa, ops.max(ops.sub(x, largest), ops.splat(-40.0)))
}

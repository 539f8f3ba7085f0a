//! Softmax, and the CTC loss with its gradient (Graves and others, 2006).
//!
//! The recursions run on logarithms, a vector of states at a time. Scaled probabilities would be cheaper, but on a long
//! line early in training they underflow even in f64.

use ocrtrain_nn::kernels::Layout;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Exp, Ln, LogSoftmax, Softmax};

use crate::matrix::{Matrix, padded};
use crate::{Cpu, InstructionSet, simd::dispatch};

/// Stands for the logarithm of zero, because infinities would subtract to NaN.
const IMPOSSIBLE: f32 = -1e30;
/// Impossible states before the first, so that every state has two predecessors.
const LEAD: usize = 2;

pub(crate) fn softmax(set: InstructionSet, matrix: &mut Matrix) {
    dispatch!(set, |isa| {
        for row in 0..matrix.rows() {
            Softmax::new_mut(matrix.row_mut(row)).eval(isa);
        }
    });
}

pub(crate) fn ctc(
    cpu: &mut Cpu,
    labels: &[&[u32]],
    blank: u32,
    layout: &Layout,
    logits: &Matrix,
    gradient: &mut Matrix,
) {
    let [alpha, beta, posterior] = &mut cpu.scratch;
    for (line, labels) in labels.iter().enumerate() {
        let rows = layout.rows(line);
        let states: Vec<usize> =
            labels.iter().flat_map(|&code| [blank, code]).chain([blank]).map(|c| c as usize).collect();
        // The backward variables are the forward variables of the line read from its end.
        let reversed: Vec<usize> = states.iter().rev().copied().collect();
        posterior.resize(1, states.len());
        let posterior = posterior.row_mut(0);
        dispatch!(cpu.set, |isa| {
            for row in rows.clone() {
                gradient.row_mut(row).copy_from_slice(logits.row(row));
                LogSoftmax::new_mut(gradient.row_mut(row)).eval(isa);
            }
            recurse(isa, &states, gradient, rows.clone(), alpha);
            recurse(isa, &reversed, gradient, rows.clone().rev(), beta);

            for (time, row) in rows.clone().enumerate() {
                let (ops, log_p) = (isa.f32(), gradient.row(row));
                let both = alpha.row(time)[LEAD..]
                    .iter()
                    .zip(beta.row(rows.len() - 1 - time)[LEAD..][..states.len()].iter().rev());
                for ((posterior, &code), (alpha, beta)) in posterior.iter_mut().zip(&states).zip(both) {
                    *posterior = alpha + beta - log_p[code];
                }
                // Normalising each step by its own total cancels the rounding that the recursions have gathered.
                Softmax::new_mut(posterior).eval(isa);
                for values in gradient.vectors_mut(row).chunks_exact_mut(ops.len()) {
                    ops.store(Exp::apply(isa, ops.load(values)), values);
                }
                let (gradient, mut on_blank) = (gradient.row_mut(row), posterior[states.len() - 1]);
                for (pair, &code) in posterior.chunks_exact(2).zip(labels.iter()) {
                    on_blank += pair[0];
                    gradient[code as usize] -= pair[1];
                }
                gradient[blank as usize] -= on_blank;
            }
        });
        let ends = &alpha.row(rows.len() - 1)[LEAD + states.len() - 2..];
        let (a, b) = (f64::from(ends[0]), f64::from(ends[1]));
        cpu.loss -= a.max(b) + (-(a - b).abs()).exp().ln_1p();
    }
}

/// Sets `table[t][LEAD + s]` to the log-probability of being in state `s` after the first `t + 1` of `rows`.
#[inline(always)]
fn recurse<I: Isa>(
    isa: I,
    states: &[usize],
    log_p: &Matrix,
    rows: impl ExactSizeIterator<Item = usize>,
    table: &mut Matrix,
) {
    let (ops, width) = (isa.f32(), padded(states.len()));
    let mut skip_cost = vec![IMPOSSIBLE; width];
    for state in (2..states.len()).filter(|&state| states[state] != states[state - 2]) {
        skip_cost[state] = 0.0;
    }
    // Before the line, all probability is in the first blank, from which it can stay or advance.
    let (mut before, mut emitted) = (vec![IMPOSSIBLE; LEAD + width], vec![IMPOSSIBLE; width]);
    before[LEAD] = 0.0;
    table.resize(rows.len(), LEAD + width);
    for (time, row) in rows.enumerate() {
        let (log_p, after) = (log_p.row(row), table.row_mut(time));
        for (emitted, &code) in emitted.iter_mut().zip(states) {
            *emitted = log_p[code];
        }
        after[..LEAD].fill(IMPOSSIBLE);
        for at in (0..width).step_by(ops.len()) {
            let (stay, advance) = (ops.load(&before[LEAD + at..]), ops.load(&before[LEAD + at - 1..]));
            let skip = ops.add(ops.load(&before[at..]), ops.load(&skip_cost[at..]));
            // The largest of the three contributes exactly 1, and needs no exponential.
            let (high, low) = (ops.max(stay, advance), ops.min(stay, advance));
            let (largest, middle) = (ops.max(high, skip), ops.min(high, skip));
            let others = ops.add(relative(isa, low, largest), relative(isa, middle, largest));
            let total = ops.add(largest, Ln::apply(isa, ops.add(others, ops.one())));
            let total = ops.max(ops.add(total, ops.load(&emitted[at..])), ops.splat(IMPOSSIBLE));
            ops.store(total, &mut after[LEAD + at..]);
        }
        before.copy_from_slice(after);
    }
}

/// `exp(x - largest)`, with a floor that is far below the rounding of `1 + exp(..)`.
#[inline(always)]
fn relative<I: Isa>(isa: I, x: I::F32, largest: I::F32) -> I::F32 {
    let ops = isa.f32();
    Exp::apply(isa, ops.max(ops.sub(x, largest), ops.splat(-40.0)))
}

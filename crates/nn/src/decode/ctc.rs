//! Sums over all CTC alignments of a known transcription.
//!
//! The states are the labels, with a blank before, between and after them. At each step an alignment stays in its
//! state, moves to the next one, or skips the blank between two different labels.

use std::ops::Range;

/// The lowest log probability of one step.
pub(super) const LOG_FLOOR: f32 = -20.0;

/// The log probability of `labels`, summed over their alignments.
pub(super) fn log_likelihood<'a>(steps: impl Iterator<Item = &'a [f32]>, labels: &[u32], blank: u32) -> f64 {
    let states = with_blanks(labels, blank);
    // `alpha[state]` is the log probability of being in that state after the steps so far.
    let mut alpha = vec![f64::MIN; states.len()];
    alpha[0] = 0.0;
    for step in steps {
        // Going backwards lets each state read the previous step's values of the states before it.
        for state in (0..states.len()).rev() {
            let mut arriving = alpha[state];
            for &source in &alpha[first_source(&states, state)..state] {
                arriving = log_add(arriving, source);
            }
            let emitted = step[states[state] as usize].ln().max(LOG_FLOOR);
            alpha[state] = arriving + f64::from(emitted);
        }
    }
    // An alignment ends on the last label or on the blank after it.
    let impossible = f64::from(LOG_FLOOR) * states.len() as f64;
    let total = alpha.into_iter().rev().take(2).reduce(log_add);
    total.unwrap_or(impossible).max(impossible)
}

/// The probability of `labels`, summed over their alignments. It is 0 where that is too small for a float.
pub(super) fn probability<'a>(steps: impl Iterator<Item = &'a [f32]>, labels: &[u32], blank: u32) -> f64 {
    /// Smaller values are dropped before they become denormal, which would be very slow.
    const NEGLIGIBLE: f64 = 1e-60;
    let states = with_blanks(labels, blank);
    let mut alpha = vec![0.0; states.len()];
    alpha[0] = 1.0;
    for step in steps {
        for state in (0..states.len()).rev() {
            let arriving: f64 = alpha[first_source(&states, state)..=state].iter().sum();
            alpha[state] = if arriving < NEGLIGIBLE { 0.0 } else { arriving * f64::from(step[states[state] as usize]) };
        }
    }
    alpha.iter().rev().take(2).sum::<f64>().min(1.0)
}

/// The steps that each label has in the likeliest alignment. There must be enough steps for the labels.
pub(super) fn best_alignment(steps: &[&[f32]], labels: &[u32], blank: u32) -> Vec<Range<usize>> {
    let states = with_blanks(labels, blank);
    let mut best = vec![0.0; states.len()];
    best[0] = 1.0;
    // For each step and state, by how many states the best path has just moved on.
    let mut moves = vec![0u8; steps.len() * states.len()];
    for (step, moves) in steps.iter().zip(moves.chunks_exact_mut(states.len())) {
        for state in (0..states.len()).rev() {
            let source = (first_source(&states, state)..state)
                .fold(state, |chosen, other| if best[other] > best[chosen] { other } else { chosen });
            moves[state] = (state - source) as u8;
            best[state] = best[source] * emission(step, states[state]);
        }
        // A state that can be reached must stay apart from one that cannot, however unlikely it is.
        let scale = best.iter().copied().fold(0.0, f64::max).recip();
        best.iter_mut().filter(|value| **value > 0.0).for_each(|value| *value = (*value * scale).max(1e-280));
    }

    let mut state = states.len() - 1;
    if state > 0 && best[state - 1] > best[state] {
        state -= 1;
    }
    let mut ranges = vec![0..0; labels.len()];
    for (step, moves) in moves.chunks_exact(states.len()).enumerate().rev() {
        if state % 2 == 1 {
            ranges[state / 2] = step..ranges[state / 2].end.max(step + 1);
        }
        state -= usize::from(moves[state]);
    }
    ranges
}

/// For each step and each code, the weighted share of the alignments of `labels` that have that code at that step.
pub(super) fn targets(steps: &[&[f32]], labels: &[u32], blank: u32) -> Vec<Vec<f64>> {
    let states = with_blanks(labels, blank);
    let reversed_states: Vec<u32> = states.iter().rev().copied().collect();
    let forward = arrivals(steps.iter().copied(), &states);
    let backward = arrivals(steps.iter().copied().rev(), &reversed_states);

    let mut targets = Vec::with_capacity(steps.len());
    for ((step, alpha), beta) in steps.iter().zip(&forward).zip(backward.iter().rev()) {
        let mut shares = vec![0.0; step.len()];
        for ((&code, before), after) in states.iter().zip(alpha).zip(beta.iter().rev()) {
            shares[code as usize] += before * emission(step, code) * after;
        }
        let total = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        for share in &mut shares {
            *share /= total;
        }
        targets.push(shares);
    }
    targets
}

/// For each step, the probability of arriving in each state, before that step emits its code. Each step is rescaled, so
/// that the values do not underflow.
fn arrivals<'a>(steps: impl Iterator<Item = &'a [f32]>, states: &[u32]) -> Vec<Vec<f64>> {
    // An alignment starts on the first blank or on the first label.
    let mut arriving: Vec<f64> = (0..states.len()).map(|state| if state < 2 { 1.0 } else { 0.0 }).collect();
    let mut by_step = Vec::new();
    for step in steps {
        let emitted: Vec<f64> = arriving.iter().zip(states).map(|(&mass, &code)| mass * emission(step, code)).collect();
        let total: f64 = emitted.iter().sum();
        by_step.push(arriving);
        arriving = (0..states.len())
            .map(|state| emitted[first_source(states, state)..=state].iter().sum::<f64>() / total)
            .collect();
    }
    by_step
}

/// The code of each state.
fn with_blanks(labels: &[u32], blank: u32) -> Vec<u32> {
    labels.iter().flat_map(|&code| [blank, code]).chain([blank]).collect()
}

/// The earliest state from which an alignment can reach `state` in one step.
fn first_source(states: &[u32], state: usize) -> usize {
    let can_skip_blank = state >= 2 && states[state] != states[state - 2];
    if can_skip_blank { state - 2 } else { state.saturating_sub(1) }
}

/// The probability of a code at a step, raised to the floor.
fn emission(step: &[f32], code: u32) -> f64 {
    f64::from(step[code as usize]).max(f64::from(LOG_FLOOR.exp()))
}

/// `ln(exp(a) + exp(b))`
fn log_add(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}

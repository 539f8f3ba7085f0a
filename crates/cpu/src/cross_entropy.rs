//! The loss of a map, and its gradient.

use crate::matrix::Matrix;

/// Returns the loss. Most weights are zero, so this needs no vectors.
pub(crate) fn cross_entropy(targets: &Matrix, logits: &Matrix, d_logits: &mut Matrix) -> f64 {
    d_logits.clear();
    let mut loss = 0.0;
    for row in 0..logits.rows() {
        let outputs = logits.row(row).iter().zip(d_logits.row_mut(row));
        for ((&logit, gradient), &[target, weight]) in outputs.zip(targets.row(row).as_chunks().0) {
            if weight != 0.0 {
                // This form cannot overflow.
                let small = (-logit.abs()).exp();
                let probability = if logit < 0.0 { small } else { 1.0 } / (1.0 + small);
                *gradient = weight * (probability - target);
                loss += f64::from(weight * (logit.max(0.0) + (1.0 + small).ln() - target * logit));
            }
        }
    }
    loss
}

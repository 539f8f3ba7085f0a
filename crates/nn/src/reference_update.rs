//! The definition of an update, in candle and in f64. It shares no arithmetic and no constants with the kernels.

use candle_core::{DType, Tensor};
use ocrtrain_model::Block;

use crate::engine::State;
use crate::error::Result;
use crate::optimiser::{AdamW, Optimiser};

/// The state of a network with these `blocks` after one update. `gradients` are summed over the lines, and not scaled.
pub(crate) fn update(
    blocks: &[Block],
    before: &State,
    gradients: &[Tensor],
    optimiser: Optimiser,
    adam: &AdamW,
) -> Result<State> {
    let beta1 = f64::from(adam.beta1);
    let beta2 = f64::from(adam.beta2);
    let rate = f64::from(adam.rate);
    let scale = clipped_scale(gradients, adam)?;

    let mut after = State { weights: Vec::new(), means: Vec::new(), squares: Vec::new() };
    for (index, &block) in blocks.iter().enumerate() {
        let w = before.weights[index].to_dtype(DType::F64)?;
        let g = (gradients[index].to_dtype(DType::F64)? * scale)?;
        let m = blend(beta1, &before.means[index], &g)?;
        let mut v = before.squares[index].to_dtype(DType::F64)?;

        let is_first_or_last = index == 0 || index + 1 == blocks.len();
        let matrices = match (optimiser, block) {
            (Optimiser::Muon, Block::Lstm { .. }) => Some(4),
            (Optimiser::Muon, Block::Dense { .. }) if !is_first_or_last => Some(1),
            _ => None,
        };
        let direction = if let Some(count) = matrices {
            let gates = blend(beta1, &m, &g)?.chunk(count, 0)?;
            Tensor::cat(&gates.iter().map(orthogonalised).collect::<Result<Vec<_>>>()?, 0)?
        } else {
            v = blend(beta2, &v, &g.sqr()?)?;
            let unbiased_m = (&m / (1.0 - beta1.powf(adam.step as f64)))?;
            let unbiased_v = (&v / (1.0 - beta2.powf(adam.step as f64)))?;
            (unbiased_m / (unbiased_v.sqrt()? + f64::from(adam.epsilon))?)?
        };

        let change = (((&w * f64::from(adam.weight_decay))? + direction)? * rate)?;
        after.weights.push((w - change)?);
        after.means.push(m);
        after.squares.push(v);
    }
    Ok(after)
}

/// The factor that scales the gradient and then shortens it to the largest norm.
fn clipped_scale(gradients: &[Tensor], adam: &AdamW) -> Result<f64> {
    let mut squares = 0.0;
    for gradient in gradients {
        squares += gradient.to_dtype(DType::F64)?.sqr()?.sum_all()?.to_scalar::<f64>()?;
    }
    Ok(f64::from(adam.gradient_scale).min(f64::from(adam.max_norm) / f64::sqrt(squares)))
}

/// `beta old + (1 - beta) new`
fn blend(beta: f64, old: &Tensor, new: &Tensor) -> Result<Tensor> {
    Ok(((old.to_dtype(DType::F64)? * beta)? + (new * (1.0 - beta))?)?)
}

/// Muon's direction for one matrix, at its full size.
fn orthogonalised(matrix: &Tensor) -> Result<Tensor> {
    let norm = matrix.sqr()?.sum_all()?.sqrt()?.to_scalar::<f64>()?;
    let mut x = (matrix / (norm + 1e-12))?;
    for _ in 0..5 {
        let a = x.matmul(&x.t()?)?;
        let polynomial = ((&a * -4.7750)? + (a.matmul(&a)? * 2.0315)?)?;
        x = ((&x * 3.4445)? + polynomial.matmul(&x)?)?;
    }
    let (rows, columns) = matrix.dims2()?;
    Ok((x * (0.2 * (rows.max(columns) as f64).sqrt()))?)
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn directions_of_very_different_lengths_come_out_nearly_equal() -> Result<()> {
        let matrix = Tensor::new(&[[50.0, 0.0, 0.0, 0.0], [0.0, 0.0, -0.5, 0.0]], &Device::Cpu)?;
        let rows: Vec<Vec<f64>> = (orthogonalised(&matrix)? / (0.2 * 2.0))?.to_vec2()?;
        assert!((0.68..1.21).contains(&rows[0][0]) && (0.68..1.21).contains(&-rows[1][2]), "{rows:?}");
        assert_eq!(rows.concat().iter().filter(|&&value| value != 0.0).count(), 2);
        Ok(())
    }
}

//! The activation functions and their derivatives, on vectors.

use ocrtrain_model::Activation;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, FloatOps, NumOps};

/// Beyond this input, tanh differs from 1 by less than the error bound.
pub(crate) const SATURATION: f32 = 7.5;
/// `tanh(x) = x P(x^2) / Q(x^2)`, highest power first: a minimax fit up to [`SATURATION`].
const NUMERATOR: [f32; 4] = [1.193_954e-5, 2.996_954e-3, 0.129_679_77, 1.0];
const DENOMINATOR: [f32; 5] = [2.626_061_4e-7, 2.452_413e-4, 2.400_207_9e-2, 0.463_012_5, 1.0];

/// The result is within 1e-6 of the true value, which is closer than Tesseract's own table.
#[inline(always)]
pub(crate) fn tanh<I: Isa>(isa: I, x: I::F32) -> I::F32 {
    let ops = isa.f32();
    let x = ops.clamp(x, ops.splat(-SATURATION), ops.splat(SATURATION));
    let square = ops.mul(x, x);
    let numerator = ops.mul(x, polynomial(isa, square, NUMERATOR));
    let denominator = polynomial(isa, square, DENOMINATOR);
    ops.div(numerator, denominator)
}

#[inline(always)]
fn polynomial<I: Isa, const N: usize>(isa: I, x: I::F32, coefficients: [f32; N]) -> I::F32 {
    let ops = isa.f32();
    let mut sum = ops.splat(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = ops.mul_add(sum, x, ops.splat(coefficient));
    }
    sum
}

/// `sigmoid(x) = tanh(x / 2) / 2 + 1 / 2`
#[inline(always)]
pub(crate) fn sigmoid<I: Isa>(isa: I, x: I::F32) -> I::F32 {
    let ops = isa.f32();
    let half = ops.splat(0.5);
    ops.mul_add(tanh(isa, ops.mul(x, half)), half, half)
}

/// The derivative of tanh, from its value: `1 - y^2`.
#[inline(always)]
pub(crate) fn tanh_slope<I: Isa>(isa: I, y: I::F32) -> I::F32 {
    isa.f32().mul_sub_from(y, y, isa.f32().one())
}

/// The derivative of the sigmoid, from its value: `y - y^2`.
#[inline(always)]
pub(crate) fn sigmoid_slope<I: Isa>(isa: I, y: I::F32) -> I::F32 {
    isa.f32().mul_sub_from(y, y, y)
}

/// Applies a layer's activation to whole vectors of sums.
#[inline(always)]
pub(crate) fn activate<I: Isa>(isa: I, activation: Option<Activation>, sums: &mut [f32]) {
    let ops = isa.f32();
    for values in sums.chunks_exact_mut(ops.len()) {
        let x = ops.load(values);
        let y = match activation {
            Some(Activation::Tanh) => tanh(isa, x),
            Some(Activation::Logistic) => sigmoid(isa, x),
            Some(Activation::Relu) => ops.max(x, ops.zero()),
            Some(Activation::ClippedRelu) => ops.min(ops.max(x, ops.zero()), ops.one()),
            Some(Activation::Linear) | None => x,
        };
        ops.store(y, values);
    }
}

/// The derivative of a layer's activation, from its value.
#[inline(always)]
pub(crate) fn slope<I: Isa>(isa: I, activation: Option<Activation>, y: I::F32) -> I::F32 {
    let ops = isa.f32();
    match activation {
        Some(Activation::Tanh) => tanh_slope(isa, y),
        Some(Activation::Logistic) => sigmoid_slope(isa, y),
        Some(Activation::Relu) => ops.select(ops.one(), ops.zero(), ops.gt(y, ops.zero())),
        Some(Activation::ClippedRelu) => {
            let below_the_top = ops.select(ops.one(), ops.zero(), ops.lt(y, ops.one()));
            ops.select(below_the_top, ops.zero(), ops.gt(y, ops.zero()))
        }
        Some(Activation::Linear) | None => ops.one(),
    }
}

#[cfg(test)]
mod tests {
    use rten_simd::Simd;

    use super::*;
    use crate::simd::{InstructionSet, dispatch};

    const MAX_ERROR: f64 = 1e-6;

    #[test]
    fn approximations_keep_their_bound() {
        for set in InstructionSet::available() {
            for x in (-40_000..=40_000).map(|i| i as f32 / 2000.0).chain([f32::MIN, f32::MAX]) {
                let fast_tanh = dispatch!(set, |isa| tanh(isa, isa.f32().splat(x)).to_array()[0]);
                let fast_sigmoid = dispatch!(set, |isa| sigmoid(isa, isa.f32().splat(x)).to_array()[0]);
                let true_tanh = f64::from(x).tanh();
                let true_sigmoid = 1.0 / (1.0 + f64::from(-x).exp());
                assert!((f64::from(fast_tanh) - true_tanh).abs() < MAX_ERROR, "{set}: tanh({x})");
                assert!((f64::from(fast_sigmoid) - true_sigmoid).abs() < MAX_ERROR, "{set}: sigmoid({x})");
            }
        }
    }
}

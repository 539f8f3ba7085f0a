//! The GPU's approximate instructions, with the largest error that the PTX manual allows for each.
//!
//! Whether a result is too high or too low depends on the operands in a scrambled way, so that equal calls still give
//! equal bits.

/// The sign of the error for operands with these bits: 1 or -1.
fn error_sign(bits: u32) -> f64 {
    if bits.wrapping_mul(0x9E37_79B1) >> 31 == 0 { 1.0 } else { -1.0 }
}

/// The value that is two units in the last place away from the rounded result. Zero and infinity stay as they are.
fn two_units_off(exact: f64, bits: u32) -> f32 {
    let rounded = exact as f32;
    if !rounded.is_normal() {
        rounded
    } else if error_sign(bits) > 0.0 {
        rounded.next_up().next_up()
    } else {
        rounded.next_down().next_down()
    }
}

/// `div.approx.f32`, which gives 0 for a divisor beyond 2^126.
pub fn quotient(a: f32, b: f32) -> f32 {
    if b.abs() > 2f32.powi(126) {
        return 0.0 * a;
    }
    two_units_off(f64::from(a) / f64::from(b), a.to_bits() ^ b.to_bits().rotate_left(7))
}

/// `ex2.approx.f32`
pub fn power_of_two(x: f32) -> f32 {
    if x == 0.0 { 1.0 } else { two_units_off(f64::from(x).exp2(), x.to_bits()) }
}

/// `lg2.approx.f32`, whose error of 2^-22 is absolute between 0.5 and 2, and relative elsewhere.
pub fn binary_logarithm(x: f32) -> f32 {
    let exact = f64::from(x).log2();
    if exact.is_finite() {
        (exact + error_sign(x.to_bits()) * exact.abs().max(1.0) * 2f64.powi(-22)) as f32
    } else {
        exact as f32
    }
}

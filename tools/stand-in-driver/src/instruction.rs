//! The instructions that the stand-in runs, and the arithmetic of each.

use crate::approximate;

/// This many threads take each instruction together.
pub const WARP: usize = 32;
/// One register of each thread of a warp.
pub type Register = [u64; WARP];
/// Gives a register from three others.
pub type Computation = fn(&Register, &Register, &Register) -> Register;

#[derive(Clone, Copy)]
pub enum Operation {
    /// Sets the first operand from the others. A 32-bit value lies in the low half of a register.
    Compute(Computation),
    /// This is separate from `Compute` because it is most of what runs, and because the `wrong` setting spoils it.
    MultiplyAdd,
    /// The operands are the value, and the two parts of the address.
    Load {
        shared: bool,
        signed: bool,
    },
    Store {
        shared: bool,
    },
    /// Precedes a vector access. The operands are the two parts of its address, and its size.
    RequireAligned,
    /// The blocks of a cooperative launch wait for each other with these three: a fence, an atomic sum and a volatile
    /// load.
    Fence,
    AtomicAdd,
    Poll,
    /// Jumps to the instruction whose number is in the first operand.
    Branch,
    Barrier,
    Return,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub operation: Operation,
    /// The register of each operand.
    pub operands: [u32; 4],
    pub guard: Option<Guard>,
}

/// A condition on an instruction, which runs only if the predicate in `register` equals `runs_if`.
#[derive(Clone, Copy)]
pub struct Guard {
    pub register: u32,
    pub runs_if: bool,
}

/// The float in the low half of a register.
pub fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// The function for an instruction that only computes a value from registers, if it is one that we know.
pub fn computation(name: &str) -> Option<Computation> {
    /// `each!(|a, b, c| a + b)`: the same function of the bits in every thread.
    macro_rules! each {
        (|$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            |a, b, c| {
                std::array::from_fn(|thread| {
                    let ($a, $b, $c) = (a[thread], b[thread], c[thread]);
                    $value
                })
            }
        };
    }
    /// `op!(f32 -> f32, |a, b| a + b)`: the types that the operands are read as, and that the result is stored from.
    macro_rules! op {
        (@read f32 $bits:ident) => { float($bits) };
        (@read $type:ident $bits:ident) => { $bits as $type };
        (@write f32 $value:expr) => { u64::from(f32::to_bits($value)) };
        (@write i32 $value:expr) => { u64::from($value as u32) };
        (@write $type:ident $value:expr) => { $value as u64 };
        ($from:ident -> $to:ident, |$a:ident| $value:expr) => { op!($from -> $to, |$a, _b| $value) };
        ($from:ident -> $to:ident, |$a:ident, $b:ident| $value:expr) => {
            each!(|$a, $b, _| {
                let $a = op!(@read $from $a);
                let $b = op!(@read $from $b);
                op!(@write $to $value)
            })
        };
    }
    Some(match name {
        "mov.b32" | "mov.f32" | "mov.u16" | "mov.u32" | "cvt.u32.u64" | "cvt.u64.u32" => op!(u32 -> u32, |a| a),
        "mov.u64" | "cvta.to.global.u64" => each!(|a, _, _| a),
        "mov.pred" => each!(|a, _, _| a & 1),
        "selp.b32" | "selp.f32" | "selp.u16" | "selp.u32" => {
            each!(|a, b, condition| u64::from(if condition != 0 { a } else { b } as u32))
        }
        "selp.b64" => each!(|a, b, condition| if condition != 0 { a } else { b }),
        "cvt.s64.s32" => op!(i32 -> i64, |a| i64::from(a)),
        "cvt.rn.f32.s32" => op!(i32 -> f32, |a| a as f32),
        "cvt.rzi.s32.f32" => op!(f32 -> i32, |a| a as i32),
        "cvt.rmi.f32.f32" => op!(f32 -> f32, |a| a.floor()),
        "cvt.sat.f32.f32" => op!(f32 -> f32, |a| if a.is_nan() { 0.0 } else { a.clamp(0.0, 1.0) }),

        "add.f32" | "add.rn.f32" => op!(f32 -> f32, |a, b| a + b),
        "sub.f32" | "sub.rn.f32" => op!(f32 -> f32, |a, b| a - b),
        "mul.f32" | "mul.rn.f32" => op!(f32 -> f32, |a, b| a * b),
        "div.rn.f32" => op!(f32 -> f32, |a, b| a / b),
        "min.f32" => op!(f32 -> f32, |a, b| a.min(b)),
        "max.f32" => op!(f32 -> f32, |a, b| a.max(b)),
        "abs.f32" => op!(f32 -> f32, |a| a.abs()),
        "neg.f32" => op!(f32 -> f32, |a| -a),
        "rcp.rn.f32" => op!(f32 -> f32, |a| a.recip()),
        "sqrt.rn.f32" => op!(f32 -> f32, |a| a.sqrt()),

        "div.approx.f32" => op!(f32 -> f32, |a, b| approximate::quotient(a, b)),
        "ex2.approx.f32" => op!(f32 -> f32, |a| approximate::power_of_two(a)),
        "lg2.approx.f32" => op!(f32 -> f32, |a| approximate::binary_logarithm(a)),

        "add.s32" => op!(i32 -> i32, |a, b| a.wrapping_add(b)),
        "sub.s32" => op!(i32 -> i32, |a, b| a.wrapping_sub(b)),
        "mul.lo.s32" => op!(i32 -> i32, |a, b| a.wrapping_mul(b)),
        "mad.lo.s32" => each!(|a, b, c| u64::from(a.wrapping_mul(b).wrapping_add(c) as u32)),
        "neg.s32" => op!(i32 -> i32, |a| a.wrapping_neg()),
        "min.s32" => op!(i32 -> i32, |a, b| a.min(b)),
        "max.s32" => op!(i32 -> i32, |a, b| a.max(b)),
        "div.s32" => op!(i32 -> i32, |a, b| a.checked_div(b).unwrap_or(-1)),
        "rem.s32" => op!(i32 -> i32, |a, b| a.checked_rem(b).unwrap_or(-1)),
        "div.u32" => op!(u32 -> u32, |a, b| a.checked_div(b).unwrap_or(u32::MAX)),
        "mul.hi.s32" => op!(i32 -> i32, |a, b| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "mul.hi.u32" => op!(u32 -> u32, |a, b| (u64::from(a) * u64::from(b)) >> 32),
        "mul.wide.s32" => op!(i32 -> i64, |a, b| i64::from(a) * i64::from(b)),
        "mul.wide.u32" => each!(|a, b, _| u64::from(a as u32) * u64::from(b as u32)),
        "add.s64" => each!(|a, b, _| a.wrapping_add(b)),
        "mul.lo.s64" => each!(|a, b, _| a.wrapping_mul(b)),

        "and.b16" | "and.b32" => op!(u32 -> u32, |a, b| a & b),
        "or.b32" => op!(u32 -> u32, |a, b| a | b),
        "xor.b32" => op!(u32 -> u32, |a, b| a ^ b),
        "not.b32" => op!(u32 -> u32, |a| !a),
        "shl.b32" => op!(u32 -> u32, |a, b| a << b),
        "shr.u32" => op!(u32 -> u32, |a, b| a >> b),
        "shr.s32" => op!(i32 -> i32, |a, b| a >> b),
        "bfe.u32" => each!(|value, start, length| (u64::from(value as u32) >> start) & ((1 << length) - 1)),
        "shl.b64" => each!(|a, b, _| a << b),
        "and.b64" | "and.pred" => each!(|a, b, _| a & b),
        "or.pred" => each!(|a, b, _| a | b),
        "xor.b64" | "xor.pred" => each!(|a, b, _| a ^ b),
        "not.pred" => each!(|a, _, _| a ^ 1),

        "setp.eq.s16" => op!(i16 -> bool, |a, b| a == b),
        "setp.eq.b32" | "setp.eq.s32" => op!(i32 -> bool, |a, b| a == b),
        "setp.ne.s32" => op!(i32 -> bool, |a, b| a != b),
        "setp.lt.s32" => op!(i32 -> bool, |a, b| a < b),
        "setp.le.s32" => op!(i32 -> bool, |a, b| a <= b),
        "setp.gt.s32" => op!(i32 -> bool, |a, b| a > b),
        "setp.ge.s32" => op!(i32 -> bool, |a, b| a >= b),
        "setp.lt.u32" => op!(u32 -> bool, |a, b| a < b),
        "setp.gt.u32" => op!(u32 -> bool, |a, b| a > b),
        "setp.ge.u32" => op!(u32 -> bool, |a, b| a >= b),
        "setp.eq.s64" => each!(|a, b, _| u64::from(a == b)),
        "setp.ne.s64" => each!(|a, b, _| u64::from(a != b)),
        "setp.lt.f32" => op!(f32 -> bool, |a, b| a < b),
        "setp.gt.f32" => op!(f32 -> bool, |a, b| a > b),
        "setp.leu.f32" => op!(f32 -> bool, |a, b| a <= b || a.is_nan() || b.is_nan()),
        "setp.geu.f32" => op!(f32 -> bool, |a, b| a >= b || a.is_nan() || b.is_nan()),
        _ => return None,
    })
}

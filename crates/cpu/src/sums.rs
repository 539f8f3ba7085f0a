//! The step of a matrix product on each instruction set: multiply two vectors of words, and add that to some sums.
//!
//! A word is 32 bits in the place of a float. It holds a float, or a pair of 16-bit whole numbers whose two products
//! are added to a 32-bit whole number. Those sums are exact, so every instruction set gives the same bits.
#![allow(unsafe_code)]

use rten_simd::ops::{IntOps, NumOps};
use rten_simd::{Isa, Simd};

/// A way to multiply words. A word whose bits are all clear is a sum of nothing.
pub(crate) trait Sums<I: Isa>: Copy {
    /// Whether the sums are whole numbers.
    const ARE_WHOLE: bool = true;
    /// The most rows in a tile. A step that needs registers of its own leaves fewer for the sums.
    const MAX_ROWS: usize = usize::MAX;

    /// `sums + left right`
    fn step(self, isa: I, left: I::F32, right: I::F32, sums: I::F32) -> I::F32;
}

/// Words that are floats.
#[derive(Clone, Copy)]
pub(crate) struct Floats;

impl<I: Isa> Sums<I> for Floats {
    const ARE_WHOLE: bool = false;

    #[inline(always)]
    fn step(self, isa: I, left: I::F32, right: I::F32, sums: I::F32) -> I::F32 {
        isa.f32().mul_add(left, right, sums)
    }
}

/// Pairs, on a processor that has no instruction for them. It is slower than floats, but lets any run resume anywhere.
#[derive(Clone, Copy)]
pub(crate) struct EmulatedPairs;

impl<I: Isa> Sums<I> for EmulatedPairs {
    const MAX_ROWS: usize = 2;

    #[inline(always)]
    fn step(self, isa: I, left: I::F32, right: I::F32, sums: I::F32) -> I::F32 {
        let ops = isa.i32();
        let [left_low, left_high] = halves(isa, left);
        let [right_low, right_high] = halves(isa, right);
        let products = ops.add(ops.mul(left_low, right_low), ops.mul(left_high, right_high));
        ops.add(sums.reinterpret_cast(), products).reinterpret_cast()
    }
}

#[inline(always)]
fn halves<I: Isa>(isa: I, words: I::F32) -> [I::I32; 2] {
    let ops = isa.i32();
    let words = words.reinterpret_cast();
    [ops.shift_right::<16>(ops.shift_left::<16>(words)), ops.shift_right::<16>(words)]
}

#[cfg(target_arch = "x86_64")]
pub(crate) mod x86 {
    use std::arch::asm;
    use std::arch::x86_64::{__m512, _mm256_add_epi32, _mm256_castps_si256, _mm256_castsi256_ps, _mm256_madd_epi16};

    use rten_simd::Isa;
    use rten_simd::isa::{Avx2Isa, Avx512Isa};

    use crate::simd::x86::Vnni;
    use crate::sums::Sums;

    type Avx2Words = <Avx2Isa as Isa>::F32;
    type Avx512Words = <Avx512Isa as Isa>::F32;

    /// Pairs, with AVX2.
    #[derive(Clone, Copy)]
    pub(crate) struct Avx2Pairs;

    impl Sums<Avx2Isa> for Avx2Pairs {
        const MAX_ROWS: usize = 5;

        #[inline(always)]
        fn step(self, _: Avx2Isa, left: Avx2Words, right: Avx2Words, sums: Avx2Words) -> Avx2Words {
            // SAFETY: an `Avx2Isa` exists only where AVX2 was detected.
            unsafe {
                let products = _mm256_madd_epi16(_mm256_castps_si256(left.0), _mm256_castps_si256(right.0));
                _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(sums.0), products)).into()
            }
        }
    }

    impl Sums<Avx512Isa> for Vnni {
        #[inline(always)]
        fn step(self, _: Avx512Isa, left: Avx512Words, right: Avx512Words, sums: Avx512Words) -> Avx512Words {
            // SAFETY: a `Vnni` exists only where these features were detected.
            unsafe { vpdpwssd(left.0, right.0, sums.0).into() }
        }
    }

    /// Given the intrinsic, LLVM may split the instruction in two to shorten a chain, which halves a product's speed.
    #[inline]
    #[target_feature(enable = "avx512f,avx512vnni")]
    fn vpdpwssd(left: __m512, right: __m512, mut sums: __m512) -> __m512 {
        // SAFETY: it only changes the register of `sums`.
        unsafe {
            asm!(
                "vpdpwssd {}, {}, {}",
                inout(zmm_reg) sums,
                in(zmm_reg) left,
                in(zmm_reg) right,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sums
    }
}

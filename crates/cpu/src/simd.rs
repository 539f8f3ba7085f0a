//! Chooses vector instructions at run time, and runs generic kernels with them.
#![allow(unsafe_code)]

use std::fmt;

use ocrtrain_nn::Arithmetic;
use rten_simd::{Isa, isa};

/// Vector instructions that this processor is known to have. Only [`available`](Self::available) makes one.
#[derive(Clone, Copy)]
pub struct InstructionSet(pub(crate) Token);

/// A value of rten's, which proves that the processor has an instruction set.
#[derive(Clone, Copy)]
pub(crate) enum Token {
    #[cfg(target_arch = "x86_64")]
    Avx512(isa::Avx512Isa),
    #[cfg(target_arch = "x86_64")]
    Avx2(isa::Avx2Isa),
    #[cfg(target_arch = "aarch64")]
    Neon(isa::ArmNeonIsa),
    Portable(isa::GenericIsa),
}

/// What the kernels need to know about an instruction set.
struct Properties {
    name: &'static str,
    /// The floats in a vector.
    vector_length: usize,
    /// The height and width of the largest tile of the matrix product that fits in the registers.
    tile_rows: usize,
    tile_vectors: usize,
}

impl InstructionSet {
    /// Every set that this processor has, fastest first. The last is portable code, so there is always one.
    pub fn available() -> Vec<Self> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            isa::Avx512Isa::new().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            isa::Avx2Isa::new().map(Token::Avx2),
            #[cfg(target_arch = "aarch64")]
            isa::ArmNeonIsa::new().map(Token::Neon),
            Some(Token::Portable(isa::GenericIsa::new())),
        ];
        tokens.into_iter().flatten().map(Self).collect()
    }

    #[inline(always)]
    fn properties(self) -> Properties {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => Properties { name: "avx512", vector_length: 16, tile_rows: 8, tile_vectors: 3 },
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => Properties { name: "avx2", vector_length: 8, tile_rows: 6, tile_vectors: 2 },
            #[cfg(target_arch = "aarch64")]
            Token::Neon(_) => Properties { name: "neon", vector_length: 4, tile_rows: 8, tile_vectors: 3 },
            Token::Portable(_) => Properties { name: "portable", vector_length: 4, tile_rows: 4, tile_vectors: 2 },
        }
    }

    /// The arithmetic in which these instructions train the fastest.
    ///
    /// AVX2 and VNNI multiply two pairs of 16-bit numbers in the place of one pair of floats. AVX-512 without VNNI
    /// needs a second instruction on the same two ports, and NEON needs three more, so they gain nothing.
    pub fn fastest_arithmetic(self) -> Arithmetic {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(isa) if x86::Vnni::new(isa).is_some() => Arithmetic::Int16,
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => Arithmetic::Int16,
            _ => Arithmetic::Float32,
        }
    }

    pub(crate) fn vector_length(self) -> usize {
        self.properties().vector_length
    }

    #[inline(always)]
    pub(crate) fn tile_rows(self) -> usize {
        self.properties().tile_rows
    }

    #[inline(always)]
    pub(crate) fn tile_vectors(self) -> usize {
        self.properties().tile_vectors
    }
}

/// rten's type for an instruction set. In generic code, it makes the size of the tiles a constant, so that no larger
/// ones are compiled.
pub(crate) trait Known: Isa {
    fn set(self) -> InstructionSet;
}

macro_rules! known {
    ($isa:ident, $token:ident) => {
        impl Known for isa::$isa {
            #[inline(always)]
            fn set(self) -> InstructionSet {
                InstructionSet(Token::$token(self))
            }
        }
    };
}
#[cfg(target_arch = "x86_64")]
known!(Avx512Isa, Avx512);
#[cfg(target_arch = "x86_64")]
known!(Avx2Isa, Avx2);
#[cfg(target_arch = "aarch64")]
known!(ArmNeonIsa, Neon);
known!(GenericIsa, Portable);

impl fmt::Display for InstructionSet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.properties().name)
    }
}

/// `dispatch!(set, |isa| body)` compiles `body` once for each instruction set and runs the copy for `set`.
///
/// Whatever `body` passes `isa` to must be `#[inline(always)]`, or it is compiled without the instructions. For the
/// same reason, kernels use loops and not closures. `body` must not call rayon: while it waited, the thread would run
/// other work with denormals flushed, and that work's result would depend on timing.
macro_rules! dispatch {
    ($set:expr, |$isa:ident| $body:expr) => {
        match $set.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx512($isa) => $crate::simd::x86::with_avx512(
                $isa,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx2($isa) => $crate::simd::x86::with_avx2(
                $isa,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Token::Neon($isa) => $body,
            $crate::simd::Token::Portable($isa) => $body,
        }
    };
}
pub(crate) use dispatch;

#[cfg(target_arch = "x86_64")]
pub(crate) mod x86 {
    use std::arch::asm;

    use rten_simd::isa::{Avx2Isa, Avx512Isa};

    pub fn with_avx512<T>(_proof: Avx512Isa, body: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,f16c")]
        fn run<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        let _mode = FlushDenormals::new();
        // SAFETY: an `Avx512Isa` exists only where these features were detected.
        unsafe { run(body) }
    }

    /// Proves that the processor has AVX-512 with its VNNI extension.
    #[derive(Clone, Copy)]
    pub struct Vnni(());

    impl Vnni {
        pub fn new(_proof: Avx512Isa) -> Option<Self> {
            is_x86_feature_detected!("avx512vnni").then_some(Self(()))
        }
    }

    pub fn with_vnni<T>(_proof: Vnni, body: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni,f16c")]
        fn run<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        let _mode = FlushDenormals::new();
        // SAFETY: a `Vnni` exists only where these features were detected.
        unsafe { run(body) }
    }

    pub fn with_avx2<T>(_proof: Avx2Isa, body: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn run<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        let _mode = FlushDenormals::new();
        // SAFETY: an `Avx2Isa` exists only where these features were detected.
        unsafe { run(body) }
    }

    /// While this guard lives, numbers below 1e-38 count as zero on this thread. Vanishing gradients are full of such
    /// numbers, and on Intel processors each one costs over a hundred cycles.
    struct FlushDenormals {
        saved: u32,
    }

    const FLUSH_INPUTS_AND_RESULTS: u32 = 0x8040;

    impl FlushDenormals {
        fn new() -> Self {
            let mut saved = 0;
            // SAFETY: writes the four bytes of `saved`.
            unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut saved, options(nostack, preserves_flags)) };
            set_mode(saved, FLUSH_INPUTS_AND_RESULTS);
            Self { saved }
        }
    }

    impl Drop for FlushDenormals {
        fn drop(&mut self) {
            set_mode(self.saved, 0);
        }
    }

    /// Sets the mode to `saved | extra`. It does nothing if `saved` already flushes, as it does when kernels are
    /// nested.
    fn set_mode(saved: u32, extra: u32) {
        if saved & FLUSH_INPUTS_AND_RESULTS != FLUSH_INPUTS_AND_RESULTS {
            let mode = saved | extra;
            // SAFETY: `mode` is the thread's own mode with at most the two flush bits added. The compiler assumes they
            // are clear, which can only change the last tiny values of float results, and no kernel's indices or
            // lengths depend on a float. The guard restores the mode before any other code runs.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack, readonly)) };
        }
    }
}

//! Runs a loop with the widest vector instructions that the processor has, whatever the build's target.
#![allow(unsafe_code)]

/// `work` must be `#[inline(always)]`, as must what it calls, so that it is compiled anew for each width.
#[inline(always)]
pub(crate) fn widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    match x86::level() {
        // SAFETY: `level` has seen that the processor has the features that the function enables.
        x86::Level::Avx512 => return unsafe { x86::with_avx512(work) },
        // SAFETY: likewise.
        x86::Level::Avx2 => return unsafe { x86::with_avx2(work) },
        x86::Level::Baseline => {}
    }
    work()
}

/// Writes the positions at which the mask is true, and returns their number. `None` if the processor cannot compress.
///
/// `out` has room for sixteen more than the mask is long.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn compress(mask: &[[bool; 16]], out: &mut [u32]) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if x86::level() == x86::Level::Avx512 {
        // SAFETY: `level` has seen that the processor has the features that the function enables.
        return Some(unsafe { x86::compress(mask, out) });
    }
    None
}

/// Asks for the memory at this address to be brought into the cache. It need not be valid.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn prefetch(address: *const u8) {
    // SAFETY: every x86-64 has SSE. A prefetch is a hint that neither reads nor faults, whatever the address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::sync::LazyLock;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Level {
        Baseline,
        Avx2,
        Avx512,
    }

    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }

    #[inline]
    pub fn level() -> Level {
        // VBMI2 leaves out the first processors with AVX-512, which slow down for it.
        static LEVEL: LazyLock<Level> = LazyLock::new(|| match has!("avx2" "bmi1" "bmi2" "popcnt") {
            true if has!("avx512f" "avx512bw" "avx512dq" "avx512vl" "avx512vbmi2" "fma" "f16c") => Level::Avx512,
            true => Level::Avx2,
            false => Level::Baseline,
        });
        *LEVEL
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
    pub fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "popcnt,avx512f,avx512bw,avx512vl")]
    pub fn compress(mask: &[[bool; 16]], out: &mut [u32]) -> usize {
        let (mut positions, mut count) = (_mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0), 0);
        for flags in mask {
            // SAFETY: the types have one size, and any bits are a vector.
            let flags = unsafe { std::mem::transmute::<[bool; 16], __m128i>(*flags) };
            let bits = _mm_test_epi8_mask(flags, flags);
            // SAFETY: the types have one size, and any bits are integers.
            let kept =
                unsafe { std::mem::transmute::<__m512i, [u32; 16]>(_mm512_maskz_compress_epi32(bits, positions)) };
            out[count..count + 16].copy_from_slice(&kept);
            count += bits.count_ones() as usize;
            positions = _mm512_add_epi32(positions, _mm512_set1_epi32(16));
        }
        count
    }
}

//! The lengths of time that a query can average and count in, whichever crate they come from.

use super::duration::SignedDuration;

const SECOND: i128 = 1_000_000_000;

pub trait Span: Copy + Ord + Send + Sync {
    /// The nanoseconds in its smallest step.
    const STEP: i128 = 1;

    fn nanos(self) -> i128;

    /// They are whole steps, and lie between those of two values.
    fn with_nanos(nanos: i128) -> Self;
}

/// Whole seconds, rounded down, and the nanoseconds that are left.
fn split(nanos: i128) -> (i128, u32) {
    (nanos.div_euclid(SECOND), nanos.rem_euclid(SECOND) as u32)
}

impl Span for SignedDuration {
    const STEP: i128 = 1000;

    #[inline]
    fn nanos(self) -> i128 {
        i128::from(self.as_micros()) * Self::STEP
    }

    fn with_nanos(nanos: i128) -> Self {
        Self::from_micros((nanos / Self::STEP) as i64)
    }
}

impl Span for std::time::Duration {
    #[inline]
    fn nanos(self) -> i128 {
        self.as_nanos().cast_signed()
    }

    fn with_nanos(nanos: i128) -> Self {
        let (seconds, nanos) = split(nanos);
        Self::new(seconds as u64, nanos)
    }
}

impl Span for chrono::TimeDelta {
    #[inline]
    fn nanos(self) -> i128 {
        i128::from(self.num_seconds()) * SECOND + i128::from(self.subsec_nanos())
    }

    fn with_nanos(nanos: i128) -> Self {
        let (seconds, nanos) = split(nanos);
        Self::new(seconds as i64, nanos).expect("it lies between two of them")
    }
}

#[cfg(feature = "jiff")]
impl Span for jiff::SignedDuration {
    #[inline]
    fn nanos(self) -> i128 {
        self.as_nanos()
    }

    fn with_nanos(nanos: i128) -> Self {
        Self::new((nanos / SECOND) as i64, (nanos % SECOND) as i32)
    }
}

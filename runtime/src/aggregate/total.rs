//! Running totals that are exact however the rows are split, and the numbers that they take.

use super::State;
use crate::value::decimal::{Decimal, Decimal128};

/// A number that `sum` and `avg` know.
pub trait Summand: Copy {
    type Total: State;
    type Sum;

    fn add_to(self, total: &mut Self::Total);
    /// `None` if it does not fit.
    fn sum(total: &Self::Total) -> Option<Self::Sum>;
    fn to_f64(total: &Self::Total) -> f64;

    #[inline(always)]
    fn real(self) -> f64 {
        let mut total = Self::Total::default();
        self.add_to(&mut total);
        Self::to_f64(&total)
    }
}

macro_rules! carrying {
    ($($name:ident: $low:ty),*) => {$(
        /// `low + carry * 2^BITS`. The carry is all but never touched, so this is as fast as one word.
        #[derive(Clone, Default)]
        pub struct $name {
            pub(crate) low: $low,
            pub(crate) carry: i64,
        }

        impl $name {
            #[inline(always)]
            fn add(&mut self, value: $low) {
                let overflowed;
                (self.low, overflowed) = self.low.overflowing_add(value);
                if overflowed {
                    std::hint::cold_path();
                    self.carry += if value < 0 { -1 } else { 1 };
                }
            }

            /// For an unsigned number that was cast: a negative one stands for `2^BITS` more.
            #[inline(always)]
            fn add_unsigned(&mut self, value: $low) {
                self.add(value);
                self.carry += i64::from(value < 0);
            }

            fn to_f64(&self) -> f64 {
                self.low as f64 + self.carry as f64 * 2_f64.powi(<$low>::BITS as i32)
            }

            fn signed(&self) -> Option<$low> {
                (self.carry == 0).then_some(self.low)
            }

            fn unsigned(&self) -> Option<$low> {
                (self.carry == i64::from(self.low < 0)).then_some(self.low)
            }
        }

        impl State for $name {
            #[inline(always)]
            fn merge(&mut self, other: Self) {
                self.add(other.low);
                self.carry += other.carry;
            }
        }
    )*};
}

carrying!(Total64: i64, Total128: i128);

impl Total128 {
    /// The total over a count, rounded half up. It must be the mean of numbers that are below 2^126.
    pub(super) fn mean(&self, count: u64) -> i128 {
        // Long division in digits of 64 bits.
        let (count, top) = (u128::from(count), i128::from(self.carry) - i128::from(self.low < 0));
        let low = self.low.cast_unsigned();
        let upper = top.rem_euclid(count.cast_signed()).cast_unsigned() << 64 | low >> 64;
        let lower = (upper % count) << 64 | u128::from(low as u64);
        (((upper / count) << 64) | (lower / count)).cast_signed() + i128::from(lower % count * 2 >= count)
    }
}

#[derive(Clone, Default)]
pub struct FloatTotal(pub(crate) f64);

impl FloatTotal {
    #[inline(always)]
    fn add(&mut self, value: f64) {
        self.0 += value;
    }

    fn to_f64(&self) -> f64 {
        self.0
    }
}

impl State for FloatTotal {
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.0 += other.0;
    }
}

macro_rules! summands {
    ($($($number:ty),* => $total:ident.$add:ident => $sum:ty, |$t:ident| $finish:expr;)*) => {$($(
        impl Summand for $number {
            type Total = $total;
            type Sum = $sum;

            #[inline(always)]
            fn add_to(self, total: &mut $total) {
                total.$add(self as _);
            }

            #[inline]
            fn sum($t: &$total) -> Option<$sum> {
                $finish
            }

            fn to_f64(total: &$total) -> f64 {
                total.to_f64()
            }
        }
    )*)*};
}

summands! {
    i8, i16, i32, i64, isize => Total64.add => i64, |total| total.signed();
    u8, u16, u32 => Total64.add => u64, |total| total.unsigned().map(i64::cast_unsigned);
    u64, usize => Total64.add_unsigned => u64, |total| total.unsigned().map(i64::cast_unsigned);
    i128 => Total128.add => i128, |total| total.signed();
    u128 => Total128.add_unsigned => u128, |total| total.unsigned().map(i128::cast_unsigned);
    f32, f64 => FloatTotal.add => f64, |total| Some(total.0);
}

macro_rules! decimals {
    ($($decimal:ident: $total:ident, |$t:ident| $units:expr;)*) => {$(
        impl<const S: u32> Summand for $decimal<S> {
            type Total = $total;
            type Sum = Decimal128<S>;

            #[inline(always)]
            fn add_to(self, total: &mut $total) {
                total.add(self.units());
            }

            #[inline]
            fn sum($t: &$total) -> Option<Decimal128<S>> {
                $units.map(Decimal128::from_units)
            }

            fn to_f64(total: &$total) -> f64 {
                total.to_f64() / const { 10_u64.pow(S) as f64 }
            }
        }
    )*};
}

decimals! {
    Decimal: Total64, |total| (i128::from(total.carry) << 64).checked_add(total.low.into());
    Decimal128: Total128, |total| total.signed();
}

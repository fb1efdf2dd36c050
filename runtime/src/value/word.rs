//! Values that fit a 64-bit word, which is all that keys, join tables and narrow columns see.

use super::date::Date;
use super::decimal::Decimal;
use super::duration::SignedDuration;
use super::timestamp::Timestamp;

/// A value that is equal to another exactly when their words are.
pub trait Word: Copy + Send + Sync {
    /// Types of one family can be joined with each other.
    type Family;
    /// The word counts units of `10^-SCALE`.
    const SCALE: u32 = 0;
    /// Whether a negative word stands for a value above `i64::MAX`.
    const WRAPS: bool = false;
    /// Whether [`Self::to_stored`] gives the value's word. Then those of one sign sort as their values do.
    const STORES_WORD: bool = true;

    /// The value's word.
    fn to_word(self) -> i64;

    /// The value of a word that `to_word` gave.
    fn from_word(word: i64) -> Self;

    /// As [`Self::to_word`], but it keeps apart what are only equal: the zeros and the NaNs of floats.
    #[inline(always)]
    fn to_stored(self) -> i64 {
        self.to_word()
    }

    /// The value of a word that `to_stored` gave.
    #[inline(always)]
    fn from_stored(word: i64) -> Self {
        Self::from_word(word)
    }

    /// A word that sorts as the value does.
    #[inline(always)]
    fn rank(self) -> i64 {
        self.to_word() ^ if Self::WRAPS { i64::MIN } else { 0 }
    }

    /// The word that an equal value of type `T` has, if there is one.
    #[inline(always)]
    fn word_as<T: Word>(self) -> Option<i64> {
        convert_word::<Self, T>(self.to_word())
    }
}

/// As [`Word::word_as`], from a word of `F`.
#[inline(always)]
pub(crate) fn convert_word<F: Word, T: Word>(word: i64) -> Option<i64> {
    if F::SCALE == T::SCALE {
        return (F::WRAPS == T::WRAPS || word >= 0).then_some(word);
    }
    let units = if F::WRAPS { i128::from(word as u64) } else { i128::from(word) };
    let (scaled, divisor) = (units * 10_i128.pow(T::SCALE), 10_i128.pow(F::SCALE));
    let exact = (scaled % divisor == 0).then_some(scaled / divisor)?;
    if T::WRAPS { u64::try_from(exact).ok().map(|word| word as i64) } else { i64::try_from(exact).ok() }
}

/// The family of integers and decimals.
pub enum Exact {}

macro_rules! integer_words {
    ($($integer:ty),*) => {$(
        impl Word for $integer {
            type Family = Exact;
            const WRAPS: bool = <$integer>::MAX as u64 > i64::MAX as u64;

            #[inline(always)]
            fn to_word(self) -> i64 {
                self as i64
            }

            #[inline(always)]
            fn from_word(word: i64) -> Self {
                word as Self
            }
        }
    )*};
}

integer_words!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! words {
    ($(impl[$($generics:tt)*] $type:ty: $family:ty, $scale:expr, |$value:ident| $to:expr,
        |$word:ident| $from:expr;)*) => {$(
        impl<$($generics)*> Word for $type {
            type Family = $family;
            const SCALE: u32 = $scale;

            #[inline(always)]
            fn to_word(self) -> i64 {
                let $value = self;
                $to
            }

            #[inline(always)]
            fn from_word($word: i64) -> Self {
                $from
            }
        }
    )*};
}

words! {
    impl[] bool: bool, 0, |value| i64::from(value), |word| word != 0;
    impl[] char: char, 0, |value| value as i64, |word| char::from_u32(word as u32).unwrap_or_default();
    impl[] Date: Date, 0, |value| i64::from(value.0), |word| Date(word as i32);
    impl[] Timestamp: Timestamp, 0, |value| value.0, |word| Timestamp(word);
    impl[] SignedDuration: SignedDuration, 0, |value| value.as_micros(), |word| SignedDuration::from_micros(word);
    impl[const S: u32] Decimal<S>: Exact, S, |value| value.units(), |word| Decimal::from_units(word);
}

macro_rules! float_words {
    ($($float:ty),*) => {$(
        impl Word for $float {
            type Family = f64;
            const STORES_WORD: bool = false;

            #[inline(always)]
            fn to_word(self) -> i64 {
                float_word(self.into())
            }

            #[inline(always)]
            fn from_word(word: i64) -> Self {
                Self::from_stored(flip_negative(word))
            }

            #[inline(always)]
            fn to_stored(self) -> i64 {
                f64::from(self).to_bits() as i64
            }

            #[inline(always)]
            fn from_stored(word: i64) -> Self {
                f64::from_bits(word as u64) as Self
            }
        }
    )*};
}

float_words!(f32, f64);

/// Makes all NaNs one value, above infinity, and both zeros one value.
#[inline(always)]
fn float_word(value: f64) -> i64 {
    const QUIET_NAN: i64 = 0x7FF8 << 48;
    if value.is_nan() { QUIET_NAN } else { flip_negative((value + 0.0).to_bits() as i64) }
}

/// Turns sign-and-magnitude order into two's complement order, and back.
#[inline(always)]
fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_rank_in_order_with_nan_last() {
        let ascending = [f64::NEG_INFINITY, -1.5, -1e-310, 0.0, 1e-310, 2.0, f64::INFINITY, f64::NAN];
        assert!(ascending.windows(2).all(|pair| pair[0].rank() < pair[1].rank()));
        assert_eq!((-0.0_f64).to_word(), 0.0_f64.to_word());
        assert_eq!((-f64::NAN).to_word(), f32::NAN.to_word());
        assert_eq!(f64::from_word((-1.5_f64).to_word()), -1.5);
    }

    #[test]
    fn words_convert_only_between_equal_values() {
        assert_eq!(u64::MAX.word_as::<i64>(), None);
        assert_eq!((-1_i8).word_as::<u64>(), None);
        assert_eq!(u64::MAX.word_as::<Decimal<1>>(), None);
        assert_eq!(7_u8.word_as::<Decimal<2>>(), Some(700));
        assert_eq!(Decimal::<2>::from_units(750).word_as::<Decimal<1>>(), Some(75));
        assert_eq!(Decimal::<2>::from_units(755).word_as::<Decimal<1>>(), None);
        assert_eq!(Decimal::<1>::from_units(-10).word_as::<u64>(), None);
    }
}

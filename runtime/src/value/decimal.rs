//! Exact decimals: construction, rounding and text. Their operators are in `decimal_ops`.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, ErrorKind};

const MAX_SCALE: u32 = 18;

/// An exact number with `SCALE` digits after the point, in 64 bits. `SCALE` is at most 18.
///
/// `+` and `-` take the larger scale and `*` adds the scales. Decimals compare across scales and
/// widths, and mix with `i64`. There is no `/`: use [`to_f64`](Self::to_f64) or
/// [`div_round`](Self::div_round). Overflow and division by zero are an [`Error`] in a query and a
/// panic elsewhere, in every build profile.
///
/// ```
/// use pipewright::{Decimal, dec};
///
/// let price: Decimal<2> = dec!(19.99);
/// let net: Decimal<4> = price * (1 - dec!(0.05));
/// assert_eq!(net.to_string(), "18.9905");
/// assert_eq!(net.round::<2>(), dec!(18.99));
/// assert_eq!(price.div_round::<3>(3), dec!(6.663));
/// ```
#[derive(Clone, Copy, Default)]
pub struct Decimal<const SCALE: u32>(i64);

/// A [`Decimal`] in 128 bits: the type of decimal sums. Arithmetic with one gives one.
///
/// ```
/// use pipewright::{Decimal, Decimal128, dec, query};
///
/// let prices = [dec!(0.10), dec!(0.20)];
/// let total: Decimal128<2> = query! { from p in &prices select sum(p) }.one()?;
/// assert_eq!(total, dec!(0.3));
/// assert_eq!(Decimal::try_from(total)?, dec!(0.30));
/// # Ok::<(), pipewright::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
pub struct Decimal128<const SCALE: u32>(i128);

/// An `i64`, [`Decimal`] or [`Decimal128`], as a count of units of `10^-SCALE`.
pub trait Scaled: Copy + fmt::Display {
    /// The number of digits after the point.
    const SCALE: u32;
    /// The number of units.
    fn wide_units(self) -> i128;
}

impl Scaled for i64 {
    const SCALE: u32 = 0;

    #[inline(always)]
    fn wide_units(self) -> i128 {
        self.into()
    }
}

macro_rules! decimal {
    ($name:ident, $units:ty) => {
        impl<const SCALE: u32> $name<SCALE> {
            /// Zero.
            pub const ZERO: Self = Self::from_units(0);

            /// The number `units / 10^SCALE`: at scale 2, an amount in cents.
            #[inline(always)]
            pub const fn from_units(units: $units) -> Self {
                const { assert!(SCALE <= MAX_SCALE, "a decimal has at most 18 digits after the point") };
                Self(units)
            }

            /// The number times `10^SCALE`.
            #[inline(always)]
            pub const fn units(self) -> $units {
                self.0
            }

            /// The number as a float: the nearest if it has up to 15 digits, and else to within a rounding error.
            #[inline]
            pub fn to_f64(self) -> f64 {
                if self.0.unsigned_abs() >> f64::MANTISSA_DIGITS != 0 {
                    return long_to_f64(self.0.into(), SCALE);
                }
                self.0 as i64 as f64 / const { 10_u64.pow(SCALE) as f64 }
            }

            /// The absolute value.
            ///
            /// # Panics
            ///
            /// For the least value of the type.
            #[inline]
            #[must_use]
            #[track_caller]
            pub fn abs(self) -> Self {
                Self(self.0.checked_abs().expect("decimal overflow"))
            }

            /// The number at scale `S`, rounded half away from zero.
            ///
            /// # Panics
            ///
            /// If the result does not fit.
            #[inline]
            #[track_caller]
            pub fn round<const S: u32>(self) -> $name<S> {
                self.div_round(1)
            }

            /// The quotient by an `i64` or a decimal, at scale `S`, rounded half away from zero.
            ///
            /// # Panics
            ///
            /// If the divisor is zero or the result does not fit.
            #[inline]
            #[track_caller]
            pub fn div_round<const S: u32>(self, divisor: impl Scaled) -> $name<S> {
                assert!(divisor.wide_units() != 0, "decimal division by zero");
                self.checked_div_round(divisor).expect("decimal overflow")
            }

            /// The divisor is not zero.
            #[inline]
            pub(crate) fn checked_div_round<const S: u32>(self, divisor: impl Scaled) -> Option<$name<S>> {
                quotient(self, divisor, S).and_then(|units| <$units>::try_from(units).ok()).map($name::from_units)
            }
        }

        impl<const S: u32> Scaled for $name<S> {
            const SCALE: u32 = S;

            #[inline(always)]
            fn wide_units(self) -> i128 {
                self.0.into()
            }
        }

        /// Prints every digit of the scale, or as many as the precision asks for.
        impl<const SCALE: u32> fmt::Display for $name<SCALE> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write_units(self.wide_units(), SCALE, f)
            }
        }

        impl<const SCALE: u32> fmt::Debug for $name<SCALE> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        /// Reads digits with an optional sign and point. It fails rather than round.
        impl<const SCALE: u32> FromStr for $name<SCALE> {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                parse_units(text, SCALE).map(Self::from_units)
            }
        }
    };
}

decimal!(Decimal, i64);
decimal!(Decimal128, i128);

impl<const SCALE: u32> From<Decimal<SCALE>> for Decimal128<SCALE> {
    #[inline]
    fn from(narrow: Decimal<SCALE>) -> Self {
        Self(narrow.0.into())
    }
}

impl<const SCALE: u32> TryFrom<Decimal128<SCALE>> for Decimal<SCALE> {
    type Error = Error;

    fn try_from(wide: Decimal128<SCALE>) -> Result<Self, Error> {
        let overflow = |_| Error::new(ErrorKind::Overflow, format!("{wide} does not fit a `Decimal<{SCALE}>`"));
        wide.0.try_into().map(Self).map_err(overflow)
    }
}

/// Without the zeros at its end, a float may hold the number of units, so that only the division rounds.
fn long_to_f64(mut units: i128, mut scale: u32) -> f64 {
    for digits in [16, 8, 4, 2, 1] {
        if scale >= digits && units % 10_i128.pow(digits) == 0 {
            (units, scale) = (units / 10_i128.pow(digits), scale - digits);
        }
    }
    units as f64 / 10_u64.pow(scale) as f64
}

#[inline]
fn quotient<A: Scaled, B: Scaled>(dividend: A, divisor: B, scale: u32) -> Option<i128> {
    let (dividend, divisor) = (dividend.wide_units(), divisor.wide_units());
    let shift = i64::from(scale + B::SCALE) - i64::from(A::SCALE);
    let magnitude = divide_rounding(dividend.unsigned_abs(), divisor.unsigned_abs(), shift)?;
    if (dividend < 0) == (divisor < 0) { magnitude.try_into().ok() } else { 0_i128.checked_sub_unsigned(magnitude) }
}

/// `dividend * 10^shift / divisor`, rounded half up.
#[inline]
fn divide_rounding(dividend: u128, divisor: u128, shift: i64) -> Option<u128> {
    let power = 10_u128.checked_pow(shift.unsigned_abs() as u32)?;
    let (quotient, remainder, divisor) = if shift < 0 {
        // What the first division cuts off is less than one unit, so it cannot make up a half.
        (dividend / divisor / power, dividend / divisor % power, power)
    } else if let Some(scaled) = dividend.checked_mul(power) {
        (scaled / divisor, scaled % divisor, divisor)
    } else {
        let (quotient, remainder) = long_division(dividend, divisor, shift)?;
        (quotient, remainder, divisor)
    };
    quotient.checked_add(u128::from(remainder >= divisor - remainder))
}

/// Digit by digit, for a quotient that may fit though its scaled dividend does not.
#[cold]
fn long_division(dividend: u128, divisor: u128, digits: i64) -> Option<(u128, u128)> {
    let (mut quotient, mut remainder) = (dividend / divisor, dividend % divisor);
    for _ in 0..digits {
        quotient = quotient.checked_mul(10)?;
        let step = std::mem::take(&mut remainder);
        // Ten additions, since the divisor is at most 2^127 and ten times the remainder may not fit.
        for _ in 0..10 {
            remainder += step;
            if remainder >= divisor {
                remainder -= divisor;
                quotient = quotient.checked_add(1)?;
            }
        }
    }
    Some((quotient, remainder))
}

fn write_units(units: i128, scale: u32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let wanted = f.precision().unwrap_or(scale as usize);
    let kept = wanted.min(scale as usize);
    let magnitude = divide_rounding(units.unsigned_abs(), 1, kept as i64 - i64::from(scale)).ok_or(fmt::Error)?;
    let mut digits = format!("{magnitude:0width$}", width = kept + 1);
    if wanted > 0 {
        digits.insert(digits.len() - kept, '.');
        digits.extend(std::iter::repeat_n('0', wanted - kept));
    }
    f.pad_integral(units >= 0 || magnitude == 0, "", &digits)
}

fn parse_units<T: FromStr>(text: &str, scale: u32) -> Result<T, Error> {
    let refuse = |cause: String| Error::new(ErrorKind::Parse, format!("{text:?} {cause}"));
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if whole.len() + fraction.len() == 0 || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return Err(refuse("is not a decimal number".to_owned()));
    }
    let (fraction, scale) = (fraction.trim_end_matches('0'), scale as usize);
    if fraction.len() > scale {
        return Err(refuse(format!("has more than {scale} digits after the point")));
    }
    format!("{sign}0{whole}{fraction:0<scale$}")
        .parse()
        .map_err(|_| refuse(format!("is too large for a decimal of scale {scale}")))
}

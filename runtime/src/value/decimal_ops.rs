//! Comparison and arithmetic between decimals of any scale and width, and `i64`.
//!
//! `Decimal<{A + B}>` is not stable Rust, so result scales come from a generated table.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use super::decimal::{Decimal, Decimal128, Scaled};

/// A pair of scales, to look up in [`Larger`] and [`Added`].
pub struct Scales<const A: u32, const B: u32>;

/// The decimals of the larger of two scales.
pub trait Larger {
    /// In 64 bits.
    type Narrow: FromUnits;
    /// In 128 bits.
    type Wide: FromUnits;
}

/// The decimals of the sum of two scales.
#[diagnostic::on_unimplemented(
    message = "this product would have more than 18 digits after the point",
    label = "`*` adds the scales of decimals",
    note = "shorten a factor with `.round::<S>()`"
)]
pub trait Added {
    /// In 64 bits.
    type Narrow: FromUnits;
    /// In 128 bits.
    type Wide: FromUnits;
}

pipewright_macros::__scale_tables!();

/// A decimal as the result of an operation.
pub trait FromUnits: Scaled {
    /// The decimal, if it fits.
    fn from_wide(units: i128) -> Option<Self>;

    /// The sum or, if `SUBTRACT`, the difference.
    #[inline(always)]
    fn sum<const SUBTRACT: bool, A: Scaled, B: Scaled>(a: A, b: B) -> Option<Self> {
        let a = a.wide_units().checked_mul(const { 10_i128.pow(Self::SCALE - A::SCALE) })?;
        let b = b.wide_units().checked_mul(const { 10_i128.pow(Self::SCALE - B::SCALE) })?;
        Self::from_wide(if SUBTRACT { a.checked_sub(b)? } else { a.checked_add(b)? })
    }

    /// The product.
    #[inline(always)]
    fn product<A: Scaled, B: Scaled>(a: A, b: B) -> Option<Self> {
        Self::from_wide(a.wide_units().checked_mul(b.wide_units())?)
    }
}

// Both operands of a narrow result are narrow, so the casts lose nothing.
impl<const S: u32> FromUnits for Decimal<S> {
    #[inline(always)]
    fn from_wide(units: i128) -> Option<Self> {
        units.try_into().ok().map(Self::from_units)
    }

    #[inline(always)]
    fn sum<const SUBTRACT: bool, A: Scaled, B: Scaled>(a: A, b: B) -> Option<Self> {
        let a = (a.wide_units() as i64).checked_mul(const { 10_i64.pow(S - A::SCALE) })?;
        let b = (b.wide_units() as i64).checked_mul(const { 10_i64.pow(S - B::SCALE) })?;
        Some(Self::from_units(if SUBTRACT { a.checked_sub(b)? } else { a.checked_add(b)? }))
    }

    #[inline(always)]
    fn product<A: Scaled, B: Scaled>(a: A, b: B) -> Option<Self> {
        Some(Self::from_units((a.wide_units() as i64).checked_mul(b.wide_units() as i64)?))
    }
}

impl<const S: u32> FromUnits for Decimal128<S> {
    #[inline(always)]
    fn from_wide(units: i128) -> Option<Self> {
        Some(Self::from_units(units))
    }
}

/// `+` and `-` with a decimal.
pub trait DecimalSum<B>: Scaled {
    /// The type of the result.
    type Output: FromUnits;
}

/// `*` with a decimal.
pub trait DecimalProduct<B>: Scaled {
    /// The type of the result.
    type Output: FromUnits;
}

#[inline(always)]
fn compare<A: Scaled, B: Scaled>(a: A, b: B) -> Ordering {
    // A side that overflows when scaled up is beyond every value of the other, so its sign decides.
    let scaled_a = a.wide_units().checked_mul(const { 10_i128.pow(B::SCALE.saturating_sub(A::SCALE)) });
    let scaled_b = b.wide_units().checked_mul(const { 10_i128.pow(A::SCALE.saturating_sub(B::SCALE)) });
    match (scaled_a, scaled_b) {
        (Some(a), Some(b)) => a.cmp(&b),
        (None, _) => a.wide_units().cmp(&0),
        (_, None) => 0.cmp(&b.wide_units()),
    }
}

macro_rules! operators {
    ($([$($scale:ident),*] $a:ty, $b:ty => $width:ident, $scales:ty;)*) => {$(
        impl<$(const $scale: u32),*> PartialEq<$b> for $a {
            #[inline(always)]
            fn eq(&self, other: &$b) -> bool {
                compare(*self, *other).is_eq()
            }
        }

        impl<$(const $scale: u32),*> PartialOrd<$b> for $a {
            #[inline(always)]
            fn partial_cmp(&self, other: &$b) -> Option<Ordering> {
                Some(compare(*self, *other))
            }
        }

        impl<$(const $scale: u32),*> DecimalSum<$b> for $a where $scales: Larger {
            type Output = <$scales as Larger>::$width;
        }

        impl<$(const $scale: u32),*> DecimalProduct<$b> for $a where $scales: Added {
            type Output = <$scales as Added>::$width;
        }

        operators!(@ [$($scale),*] $a, $b, $scales, $width, Larger, Add::add, sum::<false, _, _>);
        operators!(@ [$($scale),*] $a, $b, $scales, $width, Larger, Sub::sub, sum::<true, _, _>);
        operators!(@ [$($scale),*] $a, $b, $scales, $width, Added, Mul::mul, product);
    )*};
    (@ [$($scale:ident),*] $a:ty, $b:ty, $scales:ty, $width:ident, $table:ident, $trait:ident::$method:ident,
        $($checked:tt)*) => {
        impl<$(const $scale: u32),*> $trait<$b> for $a where $scales: $table {
            type Output = <$scales as $table>::$width;

            #[inline]
            #[track_caller]
            fn $method(self, other: $b) -> Self::Output {
                <Self::Output as FromUnits>::$($checked)*(self, other).expect("decimal overflow")
            }
        }
    };
}

// Only `i64`: with a second integer type, the `1` in `1 - discount` would have no settled type.
operators! {
    [A, B] Decimal<A>, Decimal<B> => Narrow, Scales<A, B>;
    [A, B] Decimal<A>, Decimal128<B> => Wide, Scales<A, B>;
    [A, B] Decimal128<A>, Decimal<B> => Wide, Scales<A, B>;
    [A, B] Decimal128<A>, Decimal128<B> => Wide, Scales<A, B>;
    [A] Decimal<A>, i64 => Narrow, Scales<A, 0>;
    [A] Decimal128<A>, i64 => Wide, Scales<A, 0>;
    [B] i64, Decimal<B> => Narrow, Scales<0, B>;
    [B] i64, Decimal128<B> => Wide, Scales<0, B>;
}

macro_rules! same_type_operators {
    ($($name:ident),*) => {$(
        impl<const S: u32> Eq for $name<S> {}

        impl<const S: u32> Ord for $name<S> {
            #[inline(always)]
            fn cmp(&self, other: &Self) -> Ordering {
                self.units().cmp(&other.units())
            }
        }

        impl<const S: u32> Hash for $name<S> {
            #[inline]
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.units().hash(state);
            }
        }

        impl<const S: u32> Neg for $name<S> {
            type Output = Self;

            #[inline]
            #[track_caller]
            fn neg(self) -> Self {
                Self::from_units(self.units().checked_neg().expect("decimal overflow"))
            }
        }

        impl<const S: u32> AddAssign for $name<S> {
            #[inline]
            #[track_caller]
            fn add_assign(&mut self, other: Self) {
                *self = <Self as FromUnits>::sum::<false, _, _>(*self, other).expect("decimal overflow");
            }
        }

        impl<const S: u32> SubAssign for $name<S> {
            #[inline]
            #[track_caller]
            fn sub_assign(&mut self, other: Self) {
                *self = <Self as FromUnits>::sum::<true, _, _>(*self, other).expect("decimal overflow");
            }
        }

        impl<const S: u32> std::iter::Sum for $name<S> {
            fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
                let mut total = Self::ZERO;
                items.for_each(|item| total += item);
                total
            }
        }
    )*};
}

same_type_operators!(Decimal, Decimal128);

//! `sum(x exact)` and `avg(x exact)`: a total of floats that is rounded only at its end.
//!
//! A float is an integer times a power of two. Those of about one size are added in a *window* of 128 bits, and the
//! rare others in a wide number that has a place for every bit of every float.

use super::State;
use super::sum::{Average, Sum};
use super::total::Summand;
use crate::memory::tally::TalliedList;
use crate::typing::probe::{Arm0, Peeled};

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// A window starts this far below the last bit of its first value. It reaches as far above, and leaves 10 bits to carry.
const SLACK: u32 = 32;

/// Digits of 64 bits for the 2,098 places of floats, a window's reach beyond those, and carries.
const DIGITS: usize = 36;

#[derive(Clone, Default)]
pub struct ExactTotal {
    window: i128,
    /// The place of the window's last bit. Place zero is that of the least float.
    place: u32,
    /// The infinities and NaNs.
    beyond: f64,
    /// Empty until it is needed. Each digit has room for its carries, which wait until the end.
    wide: TalliedList<i128>,
}

/// The fields of an [`ExactTotal`].
pub(crate) type ExactParts = (i128, u32, f64, Vec<i128>);

impl ExactTotal {
    pub(crate) fn to_parts(&self) -> ExactParts {
        (self.window, self.place, self.beyond, self.wide.to_vec())
    }

    pub(crate) fn from_parts((window, place, beyond, wide): ExactParts) -> Option<Self> {
        let is_valid = place as usize / 64 + 2 < DIGITS && [0, DIGITS].contains(&wide.len());
        is_valid.then(|| Self { window, place, beyond, wide: wide.into() })
    }

    #[inline(always)]
    fn add(&mut self, value: f64) {
        let bits = value.to_bits();
        let (exponent, fraction) = ((bits >> FRACTION_BITS) as u32 & 0x7FF, bits & ((1 << FRACTION_BITS) - 1));
        let magnitude = (fraction | u64::from(exponent != 0) << FRACTION_BITS) as i64;
        let (integer, place) = (if value < 0.0 { -magnitude } else { magnitude }, exponent.max(1) - 1);
        let shift = place.wrapping_sub(self.place);
        match self.window.checked_add(i128::from(integer) << (shift % (2 * SLACK))) {
            Some(sum) if (shift < 2 * SLACK || integer == 0) && exponent != 0x7FF => self.window = sum,
            _ if exponent == 0x7FF => self.beyond += value,
            _ => self.add_apart(integer.into(), place),
        }
    }

    /// Adds `integer` times two to the `place`, which does not fit the window as it is.
    #[cold]
    fn add_apart(&mut self, integer: i128, place: u32) {
        // The window follows the greater values, since a total that has them stays as great.
        if self.window == 0 || place >= self.place {
            let slack = place.min(SLACK).min(integer.unsigned_abs().leading_zeros().saturating_sub(1));
            let (window, before) = (self.window, self.place);
            (self.window, self.place) = (integer << slack, place - slack);
            self.add_wide(window, before);
        } else {
            self.add_wide(integer, place);
        }
    }

    fn add_wide(&mut self, integer: i128, place: u32) {
        if integer == 0 {
            return;
        }
        if self.wide.is_empty() {
            self.wide = vec![0; DIGITS].into();
        }
        let digits = &mut self.wide.as_mut_slice()[place as usize / 64..];
        for (offset, half) in [i128::from(integer as u64), integer >> 64].into_iter().enumerate() {
            let shifted = half << (place % 64);
            digits[offset] += i128::from(shifted as u64);
            digits[offset + 1] += shifted >> 64;
        }
    }

    /// The nearest float, or of two the even one.
    fn rounded(&self) -> f64 {
        if self.beyond != 0.0 {
            return if self.beyond.is_nan() { f64::NAN } else { self.beyond };
        }
        if self.wide.is_empty() {
            return scaled(self.window as f64, self.place);
        }
        let mut all = self.clone();
        all.add_wide(self.window, self.place);
        let sign = if carried(&all.wide, 1).1 < 0 { -1 } else { 1 };
        let digits = carried(&all.wide, sign).0;
        let top = digits.iter().rposition(|&digit| digit != 0).unwrap_or(0).max(1);
        // The last bit stands for all below it, which decide only a tie.
        let is_inexact = digits[..top - 1].iter().any(|&digit| digit != 0);
        let leading = u128::from(digits[top]) << 64 | u128::from(digits[top - 1] | u64::from(is_inexact));
        scaled(leading as f64, (top as u32 - 1) * 64) * sign as f64
    }
}

/// The digits of the number times `sign`, and the carry out of the last.
fn carried(wide: &[i128], sign: i128) -> ([u64; DIGITS], i128) {
    let mut carry = 0;
    let digits = std::array::from_fn(|index| {
        let digit = wide[index] * sign + carry;
        carry = digit >> 64;
        digit as u64
    });
    (digits, carry)
}

/// A whole number at this place. No step rounds, except to infinity.
fn scaled(whole: f64, place: u32) -> f64 {
    let power = |exponent: i32| f64::from_bits(u64::from((exponent + 1023).unsigned_abs()) << FRACTION_BITS);
    let exponent = place as i32 - 1074;
    whole * power(exponent / 2) * power(exponent - exponent / 2)
}

impl State for ExactTotal {
    fn merge(&mut self, mut other: Self) {
        self.beyond += other.beyond;
        if self.wide.is_empty() {
            std::mem::swap(&mut self.wide, &mut other.wide);
        }
        self.wide.as_mut_slice().iter_mut().zip(other.wide.iter()).for_each(|(own, other)| *own += other);
        let place = self.place.min(other.place);
        let at =
            |window: i128, own: u32| window.checked_shl(own - place).filter(|moved| moved >> (own - place) == window);
        match at(self.window, self.place).zip(at(other.window, other.place)).and_then(|(a, b)| a.checked_add(b)) {
            _ if other.window == 0 => {}
            Some(sum) if self.window != 0 => (self.window, self.place) = (sum, place),
            _ if self.window == 0 => (self.window, self.place) = (other.window, other.place),
            _ => self.add_wide(other.window, other.place),
        }
    }
}

/// A float that is added exactly.
#[derive(Clone, Copy)]
pub struct Exactly(f64);

impl Summand for Exactly {
    type Total = ExactTotal;
    type Sum = f64;

    #[inline(always)]
    fn add_to(self, total: &mut ExactTotal) {
        total.add(self.0);
    }

    fn sum(total: &ExactTotal) -> Option<f64> {
        Some(total.rounded())
    }

    fn to_f64(total: &ExactTotal) -> f64 {
        total.rounded()
    }
}

pub trait Float: Copy + Into<f64> {}

impl Float for f32 {}

impl Float for f64 {}

impl<T: Float, P> Arm0<Peeled<'_, T, P>> {
    #[inline(always)]
    pub fn exact_sum(&self, state: &mut Sum<Exactly>) {
        self.get().value.into_iter().for_each(|&value| state.add(Exactly(value.into())));
    }

    #[inline(always)]
    pub fn exact_avg(&self, state: &mut Average<Exactly, P>) {
        self.get().value.into_iter().for_each(|&value| state.add(Exactly(value.into())));
    }
}

#[cfg(test)]
mod tests {
    use super::{ExactTotal, State};

    fn total(values: &[f64]) -> ExactTotal {
        let mut total = ExactTotal::default();
        values.iter().for_each(|&value| total.add(value));
        total
    }

    #[test]
    fn rounds_once_at_the_ends_of_the_range_and_at_ties() {
        let (tiny, big) = (f64::from_bits(1), 2_f64.powi(53));
        for (values, sum) in [
            (&[f64::MAX, f64::MAX, -f64::MAX][..], f64::MAX),
            (&[f64::MAX, f64::MAX], f64::INFINITY),
            (&[1e308, tiny, -1e308, tiny], 2.0 * tiny),
            (&[big, 1.0], big),
            (&[big, 1.0, tiny], big + 2.0),
            (&[-big, -3.0, tiny], -big - 2.0),
            (&[0.1; 10], 1.0),
            (&[1.0, f64::NEG_INFINITY], f64::NEG_INFINITY),
            (&[f64::INFINITY, f64::NEG_INFINITY], f64::NAN),
            (&[-0.0, 1e200, 1e-200, -1e-200, -1e200], 0.0),
        ] {
            assert_eq!(total(values).rounded().to_bits(), sum.to_bits(), "{values:?}");
        }
    }

    #[test]
    fn equals_the_sum_of_integers_however_it_is_split() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..2000 {
            let (scale, spread) = (2_f64.powi(random.i32(-900..800)), random.u32(1..60));
            let mut integer = || i128::from(random.i64(..) >> 11) << random.u32(..spread);
            let integers = Vec::from_iter((0..3000).map(|_| integer()).take(spread as usize * 50));
            let mut values = Vec::from_iter(integers.iter().map(|&integer| integer as f64 * scale));
            // These cancel, wherever they are.
            let noise = Vec::from_iter((0..random.usize(..4)).map(|_| f64::from_bits(random.u64(..0x7FF << 52))));
            values.extend(noise.iter().flat_map(|&value| [value, -value]));
            random.shuffle(&mut values);
            let parts = values.chunks(random.usize(1..=values.len())).map(total);
            let merged = parts.fold(ExactTotal::default(), |mut all, part| (all.merge(part), all).1);
            assert_eq!(merged.rounded(), integers.iter().sum::<i128>() as f64 * scale);
        }
    }
}

//! Spells one value. Numbers and times look as their `Display` does, and floats as their `Debug`.
#![cfg_attr(not(feature = "csv"), allow(dead_code))]

use std::io::Write;

use crate::files::columns::spelt_uuid;
use crate::files::field::{Cell, Kind};
use crate::value::duration::SignedDuration;
use crate::value::word::Word;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
pub(crate) const EIGHT_DIGITS: u64 = 100_000_000;
const SECOND: u64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND as i64;

/// Text is pushed as it is, and what is missing or nested as nothing.
pub(crate) fn push_cell(out: &mut Vec<u8>, cell: &Cell<'_>, kind: &Kind) {
    match *cell {
        Cell::Missing | Cell::List(_) | Cell::Struct(_) | Cell::Unfit(_) => {}
        Cell::Text(ref text) => out.extend_from_slice(text.as_bytes()),
        Cell::Float(float) => push_word(out, float.to_stored(), kind),
        Cell::Word(word) => push_word(out, word, kind),
        Cell::Wide(bits) if matches!(kind, Kind::Uuid) => out.extend_from_slice(spelt_uuid(bits).as_bytes()),
        Cell::Wide(cell) if matches!(kind, Kind::Numeric) => {
            let (units, scale) = Kind::numeric_parts(cell);
            push_wide(out, units, scale);
        }
        Cell::Wide(units) => push_wide(out, units, kind.scale()),
    }
}

/// The word is as a table stores it.
#[inline(always)]
pub(crate) fn push_word(out: &mut Vec<u8>, word: i64, kind: &Kind) {
    match *kind {
        Kind::Integer { signed: false, .. } => push_digits(out, word.cast_unsigned(), 1),
        Kind::Integer { .. } => push_decimal(out, word, 0),
        Kind::Decimal { scale, .. } => push_decimal(out, word, scale),
        Kind::Date => out.extend_from_slice(&date(word as i32)),
        Kind::Timestamp => push_timestamp(out, word),
        Kind::Float { wide } => push_float(out, f64::from_stored(word), wide),
        Kind::Bool => out.extend_from_slice(if bool::from_word(word) { b"true" } else { b"false" }),
        Kind::Duration => push_formatted(out, format_args!("{}", SignedDuration::from_word(word))),
        Kind::Text | Kind::Numeric | Kind::Uuid | Kind::List(_) | Kind::Struct(_) => unreachable!("it is no word"),
    }
}

/// The four digits of each number below 10,000, with the first in the lowest byte.
static FOUR_DIGITS: [u32; 10_000] = {
    let (mut table, mut n) = ([0; 10_000], 0);
    while n < table.len() {
        let digits = [(n / 1000) as u8, (n / 100 % 10) as u8, (n / 10 % 10) as u8, (n % 10) as u8];
        table[n] = u32::from_le_bytes(digits) | ZEROS as u32;
        n += 1;
    }
    table
};

/// The eight digits of a number below 10^8, with the first in the lowest byte.
#[inline(always)]
pub(crate) fn digits(number: u64) -> u64 {
    let (high, low) = (number as u32 / 10_000, number as u32 % 10_000);
    u64::from(FOUR_DIGITS[high as usize]) | u64::from(FOUR_DIGITS[low as usize]) << 32
}

#[inline(always)]
pub(crate) fn leading_zeros(digits: u64) -> usize {
    (digits ^ ZEROS).trailing_zeros() as usize / 8
}

/// With zeros in front, up to `least` digits, which is at least one.
#[inline(always)]
fn push_digits(out: &mut Vec<u8>, number: u64, least: u32) {
    if number >= EIGHT_DIGITS || least > 8 {
        return push_many_digits(out, number, least);
    }
    let (digits, before) = (digits(number), out.len());
    let zeros = leading_zeros(digits).min(8 - least as usize);
    // A copy of a fixed length is one store, where that of a variable length is a call.
    out.extend_from_slice(&(digits >> (zeros * 8)).to_le_bytes());
    out.truncate(before + 8 - zeros);
}

#[inline(never)]
fn push_many_digits(out: &mut Vec<u8>, number: u64, least: u32) {
    push_digits(out, number / EIGHT_DIGITS, least.saturating_sub(8).max(1));
    out.extend_from_slice(&digits(number % EIGHT_DIGITS).to_le_bytes());
}

#[inline(always)]
fn push_decimal(out: &mut Vec<u8>, units: i64, scale: u32) {
    if units < 0 {
        out.push(b'-');
    }
    let units = units.unsigned_abs();
    if scale == 0 {
        return push_digits(out, units, 1);
    }
    let one = 10_u64.pow(scale);
    push_digits(out, units / one, 1);
    out.push(b'.');
    push_digits(out, units % one, scale);
}

fn push_wide(out: &mut Vec<u8>, units: i128, scale: u32) {
    let (sign, one, width) = (if units < 0 { "-" } else { "" }, 10_u128.pow(scale), scale as usize);
    match i64::try_from(units) {
        Ok(units) if one <= u64::MAX.into() => push_decimal(out, units, scale),
        _ if scale == 0 => push_formatted(out, format_args!("{units}")),
        _ => push_formatted(
            out,
            format_args!("{sign}{}.{:0width$}", units.unsigned_abs() / one, units.unsigned_abs() % one),
        ),
    }
}

#[inline(always)]
pub(crate) fn date(days: i32) -> [u8; 10] {
    let (year, month, day) = datealgo::rd_to_date(days);
    let [y1, y2, y3, y4] = FOUR_DIGITS[year as usize].to_le_bytes();
    let [m1, m2, d1, d2] = FOUR_DIGITS[usize::from(month) * 100 + usize::from(day)].to_le_bytes();
    [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2]
}

fn push_timestamp(out: &mut Vec<u8>, micros: i64) {
    out.extend_from_slice(&date(micros.div_euclid(DAY) as i32));
    let time = micros.rem_euclid(DAY).cast_unsigned();
    let (seconds, fraction) = (time / SECOND, time % SECOND);
    let [_, _, h1, h2, m1, m2, s1, s2] =
        digits(seconds / 3600 * 10_000 + seconds / 60 % 60 * 100 + seconds % 60).to_le_bytes();
    out.extend_from_slice(&[b' ', h1, h2, b':', m1, m2, b':', s1, s2]);
    if fraction > 0 {
        out.push(b'.');
        push_digits(out, fraction, 6);
    }
}

fn push_float(out: &mut Vec<u8>, float: f64, is_wide: bool) {
    // Outside this range the faster crate and `Debug` differ in when and how they write an exponent.
    match (float == 0.0 || (1e-3..1e12).contains(&float.abs()), is_wide) {
        (true, true) => out.extend_from_slice(zmij::Buffer::new().format_finite(float).as_bytes()),
        (true, false) => out.extend_from_slice(zmij::Buffer::new().format_finite(float as f32).as_bytes()),
        (false, true) => push_formatted(out, format_args!("{float:?}")),
        (false, false) => push_formatted(out, format_args!("{:?}", float as f32)),
    }
}

fn push_formatted(out: &mut Vec<u8>, value: std::fmt::Arguments<'_>) {
    out.write_fmt(value).expect("a vector takes any bytes");
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::field::Field;
    use crate::value::date::Date;
    use crate::value::decimal::{Decimal, Decimal128};
    use crate::value::timestamp::Timestamp;

    fn spelt<T: Field>(value: &T) -> String {
        let mut out = Vec::new();
        push_cell(&mut out, &value.to_cell(), &T::file_type().kind);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn numbers_and_times_are_spelt_as_they_display() {
        let mut random = fastrand::Rng::with_seed(8);
        let edges = (0..19).flat_map(|power| [10_i64.pow(power) - 1, 10_i64.pow(power), -10_i64.pow(power)]);
        let words = Vec::from_iter((0..20_000).map(|_| random.i64(..) >> random.u32(..64)));
        for word in edges.chain([i64::MIN, i64::MAX]).chain(words) {
            macro_rules! same {
                ($($value:expr),*) => {$(match $value { value => assert_eq!(spelt(&value), value.to_string()) })*};
            }
            same!(word, word as u64, Decimal::<1>::from_units(word), Decimal::<8>::from_units(word));
            same!(Decimal::<9>::from_units(word), Decimal::<18>::from_units(word));
            same!(Decimal128::<2>::from_units(i128::from(word) * 1000), Decimal128::<0>::from_units(word.into()));
            same!(Date(random.i32(Date::MIN.0..=Date::MAX.0)));
            let micros = random.i64(Timestamp::MIN.0..=Timestamp::MAX.0);
            same!(Timestamp(micros), Timestamp(micros - micros.rem_euclid(1_000_000)));
        }
    }

    #[test]
    fn floats_are_short_and_read_back() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..20_000 {
            let float = (random.f64() - 0.5) * 10_f64.powi(random.i32(-8..20));
            assert_eq!((spelt(&float).parse(), spelt(&float).len()), (Ok(float), format!("{float:?}").len()));
            let float = float as f32;
            assert_eq!((spelt(&float).parse(), spelt(&float).len()), (Ok(float), format!("{float:?}").len()));
        }
        assert_eq!([-0.0, 2.0, 1e16, f64::NAN].map(|float| spelt(&float)), ["-0.0", "2.0", "1e16", "NaN"]);
    }
}

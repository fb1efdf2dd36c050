//! Converts between floats and counts of decimal units.

/// A decimal of this many digits survives the trip to `f64` and back.
const DIGITS: u32 = 15;

/// The powers of ten that an `f64` holds exactly. `powi` promises no such thing.
const POWERS: [f64; 23] = {
    let (mut powers, mut exponent) = ([1.0; 23], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10.0;
        exponent += 1;
    }
    powers
};

/// The float nearest to `units / 10^scale`, unless that would lose digits. An integer must be met exactly.
pub(super) fn from_units(units: i128, scale: i32) -> Option<f64> {
    if scale == 0 {
        return Some(units as f64).filter(|&float| float as i128 == units);
    }
    let excess = units.unsigned_abs().checked_ilog10().map_or(0, |log| (log + 1).saturating_sub(DIGITS));
    let zeros = 10_i128.pow(excess);
    let digits = if excess == 0 { units } else { Some(units / zeros).filter(|digits| digits * zeros == units)? } as i64;
    // With two exact operands, the one rounding gives the nearest float.
    let exponent = excess as i32 - scale;
    match POWERS.get(exponent.unsigned_abs() as usize) {
        Some(power) if exponent < 0 => Some(digits as f64 / power),
        Some(power) => Some(digits as f64 * power),
        None => format!("{digits}e{exponent}").parse().ok(),
    }
}

/// The units of `10^-scale` in the short decimal whose nearest float this is, or else in its exact value.
pub(super) fn to_units(float: f64, scale: u32) -> Option<i128> {
    let scaled = |places: u32| Some((places, (float * POWERS.get(places as usize)?).round()));
    if let Some((places, digits)) =
        (0..=scale).rev().filter_map(scaled).find(|(_, digits)| digits.abs() < POWERS[DIGITS as usize])
        && digits / POWERS[places as usize] == float
    {
        return i128::from(digits as i64).checked_mul(10_i128.checked_pow(scale - places)?);
    }
    // Of the factors of a power of ten, the twos multiply a float without rounding.
    let doubled = float * 1_u64.checked_shl(scale)? as f64;
    (doubled.fract() == 0.0 && doubled.abs() < i128::MAX as f64).then_some(())?;
    (doubled as i128).checked_mul(5_i128.checked_pow(scale)?)
}

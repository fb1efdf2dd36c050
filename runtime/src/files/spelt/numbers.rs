//! Numbers as people write them.

use crate::files::field::{Cell, Kind};

/// These separate thousands wherever they occur.
const SPACES: [char; 5] = [' ', '\u{A0}', '\u{202F}', '\'', '’'];

/// A plain number of at most 18 digits, with a point, in units of `10^-scale`.
#[inline(always)]
pub(crate) fn plain(text: &[u8], scale: u32) -> Option<i64> {
    let (is_negative, digits) = text.strip_prefix(b"-").map_or((false, text), |digits| (true, digits));
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    let (mut units, mut point) = (0_i64, None);
    for (position, &byte) in digits.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => units = units * 10 + i64::from(digit),
            _ if byte == b'.' && point.is_none() && digits.len() > 1 => point = Some(position),
            _ => return None,
        }
    }
    let missing = scale.checked_sub(point.map_or(0, |point| (digits.len() - point - 1) as u32))?;
    (0..missing).try_fold(if is_negative { -units } else { units }, |units, _| units.checked_mul(10))
}

const CURRENCY_SIGNS: &str = "$€£¥₹₩₽₺₪₫₴₦₱฿￥";

/// Other capitals beside a number are more often a unit or a multiple.
const CURRENCY_NAMES: [&str; 18] = [
    "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "CAD", "AUD", "NZD", "INR", "SEK", "NOK", "DKK", "PLN", "CZK", "BRL",
    "zł", "Kč",
];

/// The currency that stands before or after a number, and the text without it.
pub(crate) fn currency(text: &str) -> Option<(&str, String)> {
    let (first, last) = (text.find(|it: char| it.is_ascii_digit())?, text.rfind(|it: char| it.is_ascii_digit())?);
    let is_filler = |mark: char| mark.is_whitespace() || "+-−().,".contains(mark);
    let name = match [&text[..first], &text[last + 1..]].map(|side| side.trim_matches(is_filler)) {
        [name, ""] | ["", name] => name,
        _ => return None,
    };
    // `US$` and `R$` are not `$`.
    let country = name.strip_suffix(|sign| CURRENCY_SIGNS.contains(sign));
    let is_sign = country.is_some_and(|it| it.len() <= 2 && it.bytes().all(|letter| letter.is_ascii_uppercase()));
    // After a number, capitals before a sign are a multiple, as in `5 M€`.
    let is_multiple = country != Some("") && text[last + 1..].contains(name);
    (is_sign && !is_multiple || CURRENCY_NAMES.contains(&name)).then_some(())?;
    let (before, after) = text.split_once(name)?;
    Some((name, [before.trim(), after.trim()].concat()))
}

/// The number with a point and no groups, if it is well formed under this decimal separator.
pub(crate) fn normalized(text: &str, separator: char) -> Option<String> {
    let amount = currency(text);
    let text = amount.as_ref().map_or(text, |(_, amount)| amount);
    // Accounts write a negative number in brackets, or with its sign behind it.
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negative = text.strip_prefix(['-', '−']).or(bracketed).or(text.strip_suffix('-'));
    let (sign, rest) = negative.map_or_else(|| ("", text.strip_prefix('+').unwrap_or(text)), |rest| ("-", rest));
    let (mantissa, exponent) =
        rest.split_once(['e', 'E']).map_or((rest, None), |(mantissa, exponent)| (mantissa, Some(exponent)));
    let (whole, fraction) = mantissa.split_once(separator).unwrap_or((mantissa, ""));
    let groups: Vec<_> =
        whole.split(|mark| SPACES.contains(&mark) || mark == if separator == '.' { ',' } else { '.' }).collect();
    let is_grouped = match groups[..] {
        // In India the higher groups have two digits.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|group| (2..=3).contains(&group.len()) && group.len() == middle[0].len())
        }
        _ => true,
    };
    let (whole, exponent) = (groups.concat(), exponent.map_or(Some(0), |exponent| exponent.parse::<i32>().ok())?);
    let is_digits =
        whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) && whole.len() + fraction.len() > 0;
    (is_grouped && is_digits).then(|| format!("{sign}{whole}.{fraction}e{exponent}"))
}

/// The text is one that [`normalized`] gave.
pub(crate) fn cell(text: &str, kind: &Kind) -> Result<Cell<'static>, String> {
    let out_of_range = || format!("is out of range for {kind}");
    if let Kind::Float { wide } = *kind {
        let float = if wide { text.parse().ok() } else { text.parse::<f32>().ok().map(f64::from) };
        return float.filter(|float: &f64| float.is_finite()).map(Cell::Float).ok_or_else(out_of_range);
    }
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    let (whole, fraction) = mantissa.split_once('.').unwrap_or_default();
    let digits = format!("{whole}{fraction}");
    if matches!(kind, Kind::Numeric) {
        let scale = fraction.len() as i64 - exponent.parse::<i64>().unwrap_or(0);
        return Kind::numeric(digits.parse().map_err(|_| out_of_range())?, scale);
    }
    let significant = digits.trim_end_matches('0');
    if significant.trim_start_matches('-').is_empty() {
        return kind.cell(0);
    }
    let shift =
        exponent.parse::<i64>().unwrap_or(0) + i64::from(kind.scale()) + (digits.len() - significant.len()) as i64
            - fraction.len() as i64;
    let shift = u32::try_from(shift).map_err(|_| format!("has more decimal places than {kind} holds"))?;
    let units = significant.parse::<i128>().ok().and_then(|units| units.checked_mul(10_i128.checked_pow(shift)?));
    kind.cell(units.ok_or_else(out_of_range)?)
}

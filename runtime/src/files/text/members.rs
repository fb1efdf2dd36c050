//! Cuts a line of NDJSON into its keys and values.
//!
//! Most lines are flat and have no escapes, and a loop of our own takes those several times as fast as `serde_json`.
//! That reads all other lines, and words any error.

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::files::format::quoted;

/// An object's keys and values, as they are written.
pub(super) type Members<'a> = Vec<(&'a str, &'a str)>;

struct Collect<'m, 'a>(&'m mut Members<'a>);

impl<'a> Visitor<'a> for Collect<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut members: M) -> Result<(), M::Error> {
        while let Some((key, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            self.0.push((key.get(), value.get()));
        }
        Ok(())
    }
}

/// Returns whether it is known that no string has an escape.
pub(super) fn read<'a>(line: &'a [u8], members: &mut Members<'a>) -> Result<bool, String> {
    let text = str::from_utf8(line)
        .map_err(|_| "it is not UTF-8: name the file's encoding, such as `.encoding(\"windows-1252\")`")?;
    if read_flat(text, members).is_some() { Ok(true) } else { read_any(text, members).map(|()| false) }
}

fn read_any<'a>(text: &'a str, members: &mut Members<'a>) -> Result<(), String> {
    members.clear();
    let mut json = serde_json::Deserializer::from_str(text);
    json.deserialize_map(Collect(members)).and_then(|()| json.end()).map_err(|cause| {
        let cause = cause.to_string().replace("line 1 ", "");
        format!(
            "each line must be one JSON object, and this is {}: {}",
            quoted(text),
            crate::base::text::escaped(&cause)
        )
    })
}

fn read_flat<'a>(text: &'a str, members: &mut Members<'a>) -> Option<()> {
    members.clear();
    let bytes = text.as_bytes();
    // The position after this mark, and after one space if that follows.
    let past =
        |at: usize, mark: u8| (*bytes.get(at)? == mark).then(|| at + 1 + usize::from(bytes.get(at + 1) == Some(&b' ')));
    let mut key = past(0, b'{')?;
    loop {
        let key_end = string_end(bytes, key)?;
        let value = past(key_end, b':')?;
        let end = match bytes[value..] {
            [b'"', ..] => string_end(bytes, value)?,
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => value + 4,
            [b'f', b'a', b'l', b's', b'e', ..] => value + 5,
            _ => number_end(bytes, value)?,
        };
        members.push((text.get(key..key_end)?, text.get(value..end)?));
        if bytes[end..] == *b"}" {
            return Some(());
        }
        key = past(end, b',')?;
    }
}

/// Of a string that starts here and has no escape.
#[inline(always)]
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // The lowest of these bits is that of the first byte below the bound.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word & ONES << 7;
    let mut at = (*bytes.get(start)? == b'"').then_some(start + 1)?;
    while let Some(&word) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(word);
        let stops =
            below(word ^ (ONES * u64::from(b'"')), 1) | below(word ^ (ONES * u64::from(b'\\')), 1) | below(word, b' ');
        if stops != 0 {
            at += stops.trailing_zeros() as usize / 8;
            return (bytes[at] == b'"').then_some(at + 1);
        }
        at += 8;
    }
    at += bytes[at..].iter().position(|&byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
    (bytes[at] == b'"').then_some(at + 1)
}

/// Of a number that starts here, but for any exponent.
#[inline(always)]
fn number_end(bytes: &[u8], start: usize) -> Option<usize> {
    let digits = |at: usize| {
        Some(at + bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count()).filter(|&end| end > at)
    };
    let first = start + usize::from(*bytes.get(start)? == b'-');
    let end = digits(first).filter(|&end| bytes[first] != b'0' || end == first + 1)?;
    if bytes.get(end) == Some(&b'.') { digits(end + 1) } else { Some(end) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_serde_json() {
        let lines = std::env::var("FUZZ_FILES").map_or(400, |files| files.parse().unwrap()) * 50;
        let values =
            ["\"\"", "\"é a rather long text\"", "\"a\"", "0", "-12.50", "1e3", "null", "true", "false", "[1]"];
        let marks = ['"', '\\', ' ', '\t', ',', ':', '{', '}', '0', '.', '-', 'é', '\u{1}', '!', '#'];
        let (mut random, mut taken) = (fastrand::Rng::with_seed(2), 0);
        for _ in 0..lines {
            let (count, gap) = (random.usize(..4), ["", " "][random.usize(..2)]);
            let member = |_| format!("{}:{gap}{}", values[random.usize(..3)], values[random.usize(..values.len())]);
            let line = format!("{{{}}}", Vec::from_iter((0..count).map(member)).join(&format!(",{gap}")));
            let mut letters = Vec::from_iter(line.chars());
            for _ in 0..random.usize(..3) {
                let at = random.usize(..letters.len());
                letters.splice(at..at + random.usize(..2), [marks[random.usize(..marks.len())]]);
            }
            let (line, mut ours, mut theirs) = (String::from_iter(letters), Vec::new(), Vec::new());
            if super::read_flat(&line, &mut ours).is_some() {
                assert_eq!((super::read_any(&line, &mut theirs), &ours), (Ok(()), &theirs), "{line}");
                assert!(!line.contains('\\'));
                taken += 1;
            }
        }
        assert!(taken > lines / 8, "our loop took only {taken}");
    }
}

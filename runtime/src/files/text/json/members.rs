//! Cuts a JSON object into its keys and values, and an array into its items.
//!
//! It checks all that JSON asks for, without recursion. Unlike `serde_json`, which is several times slower at this, it
//! takes the `NaN` and `Infinity` that Python and DuckDB write.

use std::borrow::Cow;

use smallvec::SmallVec;

/// An object's keys and values, as they are written.
pub(crate) type Members<'a> = Vec<(&'a str, &'a str)>;

/// The error is the position of the first byte that cannot be there.
type Scanned<T = ()> = Result<T, usize>;

/// `None` if it is no string.
pub(crate) fn string(value: &str) -> Option<Cow<'_, str>> {
    let inner = unquoted(value)?;
    if inner.contains('\\') { serde_json::from_str(value).ok().map(Cow::Owned) } else { Some(Cow::Borrowed(inner)) }
}

#[inline(always)]
pub(super) fn unquoted(value: &str) -> Option<&str> {
    value.strip_prefix('"')?.strip_suffix('"')
}

pub(super) fn keys<'a>(members: &Members<'a>) -> Vec<Cow<'a, str>> {
    members.iter().map(|&(key, _)| string(key).unwrap_or_default()).collect()
}

/// Returns whether no string has an escape.
#[inline(always)]
pub(super) fn read<'a>(text: &'a str, members: &mut Members<'a>) -> Scanned<bool> {
    members.clear();
    let mut scanner = Scanner { bytes: text.as_bytes(), at: 0, has_escape: false };
    scanner.pass(b'{')?;
    while scanner.peek() != b'}' || !members.is_empty() {
        let start = scanner.at;
        scanner.string()?;
        let key = &text[start..scanner.at];
        scanner.pass(b':')?;
        let start = scanner.at;
        scanner.value()?;
        members.push((key, &text[start..scanner.at]));
        if scanner.pass(b',').is_err() {
            break;
        }
    }
    scanner.pass(b'}')?;
    if scanner.at == text.len() { Ok(!scanner.has_escape) } else { Err(scanner.at) }
}

/// For an object inside one that was read.
pub(super) fn reread<'a>(text: &'a str, members: &mut Members<'a>) {
    read(text, members).expect("it was checked with the object around it");
}

/// Those up to the first fault, if it is an object at all.
pub(crate) fn of(text: &str) -> Members<'_> {
    let mut members = Vec::new();
    let _ = read(text, &mut members);
    members
}

/// Likewise for an array.
pub(crate) fn items(text: &str) -> impl Iterator<Item = &str> {
    let (mut scanner, mut mark) = (Scanner { bytes: text.as_bytes(), at: 0, has_escape: false }, b'[');
    std::iter::from_fn(move || {
        scanner.pass(std::mem::replace(&mut mark, b',')).ok()?;
        let start = scanner.at;
        scanner.value().ok().map(|()| &text[start..scanner.at])
    })
}

/// Words an error of [`read`].
pub(super) fn unexpected(text: &str, at: usize) -> String {
    let (before, rest) = text.split_at(text.floor_char_boundary(at));
    let column = before.chars().count() + 1;
    rest.chars()
        .next()
        .map_or_else(|| "it ends too soon".to_owned(), |found| format!("{found:?} cannot stand at column {column}"))
}

struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    has_escape: bool,
}

impl Scanner<'_> {
    /// Zero at the end.
    #[inline(always)]
    fn peek(&self) -> u8 {
        self.bytes.get(self.at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn skip_space(&mut self) {
        while self.peek() <= b' ' && matches!(self.peek(), b' ' | b'\t' | b'\n' | b'\r') {
            self.at += 1;
        }
    }

    /// Passes this mark, and the space around it.
    #[inline(always)]
    fn pass(&mut self, mark: u8) -> Scanned {
        if self.peek() != mark {
            self.skip_space();
            if self.peek() != mark {
                return Err(self.at);
            }
        }
        self.at += 1;
        self.skip_space();
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self) -> Scanned {
        if matches!(self.peek(), b'{' | b'[') { self.nested() } else { self.scalar() }
    }

    fn nested(&mut self) -> Scanned {
        // The closing marks of what is open.
        let mut open = SmallVec::<[u8; 16]>::new();
        loop {
            let has_ended = if let opening @ (b'{' | b'[') = self.peek() {
                open.push(if opening == b'{' { b'}' } else { b']' });
                self.pass(opening)?;
                open.last() == Some(&self.peek())
            } else {
                self.scalar().map(|()| true)?
            };
            while has_ended && self.pass(b',').is_err() {
                (open.pop() == Some(self.peek())).then_some(()).ok_or(self.at)?;
                self.at += 1;
                if open.is_empty() {
                    return Ok(());
                }
            }
            if open.last() == Some(&b'}') {
                self.string()?;
                self.pass(b':')?;
            }
        }
    }

    #[inline(always)]
    fn scalar(&mut self) -> Scanned {
        match self.bytes[self.at..] {
            [b'"', ..] => self.string(),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => self.number(),
            ref rest => {
                let words = ["null", "true", "false", "NaN", "Infinity", "-Infinity"];
                self.at += words.iter().find(|word| rest.starts_with(word.as_bytes())).ok_or(self.at)?.len();
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Scanned {
        (self.peek() == b'"').then_some(()).ok_or(self.at)?;
        self.at += 1;
        loop {
            self.at = plain_end(self.bytes, self.at);
            let length = match self.bytes[self.at..] {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return Err(self.at),
            };
            (self.at, self.has_escape) = (self.at + length, true);
        }
        self.at += 1;
        Ok(())
    }

    #[inline(always)]
    fn digits(&mut self) -> Scanned {
        let count = self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        (count > 0).then_some(()).ok_or(self.at)
    }

    #[inline(always)]
    fn number(&mut self) -> Scanned {
        self.at += usize::from(self.peek() == b'-');
        if self.peek() == b'0' {
            self.at += 1
        } else {
            self.digits()?
        }
        if self.peek() == b'.' {
            self.at += 1;
            self.digits()?;
        }
        if matches!(self.peek(), b'e' | b'E') {
            self.at += 1;
            self.at += usize::from(matches!(self.peek(), b'+' | b'-'));
            self.digits()?;
        }
        Ok(())
    }
}

/// The first quote, backslash or control character from here on, or else the end.
#[inline(always)]
fn plain_end(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // The lowest of these bits is that of the first byte below the bound.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word & ONES << 7;
    while let Some(&word) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(word);
        let stops =
            below(word ^ (ONES * u64::from(b'"')), 1) | below(word ^ (ONES * u64::from(b'\\')), 1) | below(word, b' ');
        if stops != 0 {
            return at + stops.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|&&byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use serde::de::IgnoredAny;
    use serde_json::Value;

    use crate::files::text::json::{Framing, array};

    fn random_value(random: &mut fastrand::Rng, depth: usize) -> String {
        let scalars = [
            r#""""#,
            r#""é a rather long, [text}""#,
            r#""a\"\\\u00e9""#,
            "0",
            "-12.50",
            "1e3",
            "null",
            "true",
            "false",
        ];
        let (count, gap) = (random.usize(..4), ["", " ", " \t"][random.usize(..3)]);
        let join = |parts: Vec<String>| parts.join(&format!("{gap},{gap}"));
        match if depth == 0 { 0 } else { random.usize(..depth * 4) } {
            0 => {
                let member = |key| format!("{}{gap}:{gap}{}", scalars[key], random_value(random, depth + 1));
                format!("{{{gap}{}{gap}}}", join((0..count.min(3)).map(member).collect()))
            }
            1 => format!("[{gap}{}{gap}]", join((0..count).map(|_| random_value(random, depth + 1)).collect())),
            _ => scalars[random.usize(..scalars.len())].to_owned(),
        }
    }

    /// Puts a value together from its pieces.
    fn rebuilt(text: &str) -> Option<Value> {
        let member = |(key, value)| Some((super::string(key)?.into_owned(), rebuilt(value)?));
        match text.as_bytes()[0] {
            b'{' => super::of(text).into_iter().map(member).collect::<Option<_>>().map(Value::Object),
            b'[' => super::items(text).map(rebuilt).collect::<Option<_>>().map(Value::Array),
            _ => serde_json::from_str(text).ok(),
        }
    }

    #[test]
    fn agrees_with_serde_json() {
        let lines = std::env::var("FUZZ_FILES").map_or(400, |files| files.parse().unwrap()) * 50;
        let marks =
            ['"', '\\', ' ', '\t', ',', ':', '{', '}', '[', ']', '0', '.', '-', 'e', 'u', 'é', '\u{1}', '\u{1E}', '#'];
        let (mut random, mut taken) = (fastrand::Rng::with_seed(2), 0);
        for _ in 0..lines {
            let mut letters = Vec::from_iter(random_value(&mut random, 0).chars());
            for _ in 0..random.usize(..3) {
                let at = random.usize(..letters.len());
                letters.splice(at..at + random.usize(..2), [marks[random.usize(..marks.len())]]);
            }
            let line = String::from_iter(letters);
            let (line, ours) = (line.trim_ascii(), super::read(line.trim_ascii(), &mut Vec::new()));
            assert_eq!(
                ours.is_ok(),
                line.starts_with('{') && serde_json::from_str::<IgnoredAny>(line).is_ok(),
                "{line}"
            );

            let (file, mut text) = (format!("[{line},\n{line}]"), Vec::new());
            let is_array = array::Items::new(file.as_bytes(), String::new()).read_to_end(&mut text).is_ok();
            let Ok(is_plain) = ours else {
                assert!(!super::unexpected(line, ours.unwrap_err()).is_empty());
                continue;
            };
            assert!(is_array && Framing::Array.records(&text).map(|(_, item)| item).eq([line.as_bytes(); 2]), "{line}");
            assert_eq!((rebuilt(line), is_plain), (serde_json::from_str(line).ok(), !line.contains('\\')), "{line}");
            taken += 1;
        }
        assert!(taken > lines / 4, "only {taken} were valid");
    }
}

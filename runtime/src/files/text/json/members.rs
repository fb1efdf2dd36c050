//! Cuts a JSON object into its keys and values, and an array into its items.
//!
//! It checks all that JSON asks for, without recursion. Unlike `serde_json`, which is several times slower at this, it
//! takes the `NaN` and `Infinity` that Python and DuckDB write.

use std::borrow::Cow;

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

pub(super) fn keys<'a>(written: impl Iterator<Item = &'a str>) -> Vec<Cow<'a, str>> {
    written.map(|key| string(key).unwrap_or_default()).collect()
}

/// Those up to the first fault, if it is an object at all.
pub(crate) fn of(text: &str) -> Members<'_> {
    children(text, b'{')
}

/// Likewise for an array.
pub(crate) fn items(text: &str) -> impl Iterator<Item = &str> {
    children(text, b'[').into_iter().map(|(_, item)| item)
}

fn children(text: &str, opening: u8) -> Members<'_> {
    let mut tape = Tape::default();
    let _ = tape.read(text, opening);
    Vec::from_iter(tape.root().children().map(|child| (child.key(), child.text())))
}

/// All values of one record, each before those inside it. So no byte is scanned twice, however deep it lies.
#[derive(Default)]
pub(super) struct Tape<'t> {
    text: &'t str,
    nodes: Vec<Node>,
}

/// A record is far shorter than four gigabytes.
#[derive(Clone, Copy)]
struct Node {
    key: [u32; 2],
    /// Empty until it is closed.
    text: [u32; 2],
    /// The node after those inside it. Until it is closed, the one that it is in.
    next: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a, 't> {
    tape: &'a Tape<'t>,
    pub index: usize,
}

impl<'t> Tape<'t> {
    /// Reads an object or an array, as `opening` says. Returns whether no string has an escape.
    pub fn read(&mut self, text: &'t str, opening: u8) -> Scanned<bool> {
        let (mut scanner, nodes) = (Scanner { bytes: text.as_bytes(), at: 0, has_escape: false }, &mut self.nodes);
        self.text = text;
        nodes.clear();
        scanner.skip_space();
        (scanner.peek() == opening).then_some(()).ok_or(scanner.at)?;
        let (mut open, mut closing, mut key) = (u32::MAX, 0, [0; 2]);
        loop {
            let (start, index) = (scanner.at as u32, nodes.len() as u32);
            let has_ended = if let opening @ (b'{' | b'[') = scanner.peek() {
                nodes.push(Node { key, text: [start; 2], next: open });
                (open, closing) = (index, closing_of(opening));
                scanner.pass(opening)?;
                scanner.peek() == closing
            } else {
                scanner.scalar()?;
                nodes.push(Node { key, text: [start, scanner.at as u32], next: index + 1 });
                true
            };
            while has_ended && scanner.pass(b',').is_err() {
                (scanner.peek() == closing).then_some(()).ok_or(scanner.at)?;
                scanner.at += 1;
                let (after, node) = (nodes.len() as u32, &mut nodes[open as usize]);
                (node.text[1], open) = (scanner.at as u32, std::mem::replace(&mut node.next, after));
                let Some(outer) = nodes.get(open as usize) else {
                    scanner.skip_space();
                    return if scanner.at == text.len() { Ok(!scanner.has_escape) } else { Err(scanner.at) };
                };
                closing = closing_of(scanner.bytes[outer.text[0] as usize]);
            }
            if closing == b'}' {
                let start = scanner.at as u32;
                scanner.string()?;
                key = [start, scanner.at as u32];
                scanner.pass(b':')?;
            }
        }
    }

    #[inline(always)]
    pub fn root(&self) -> Value<'_, 't> {
        Value { tape: self, index: 0 }
    }
}

#[inline(always)]
fn closing_of(opening: u8) -> u8 {
    if opening == b'{' { b'}' } else { b']' }
}

impl<'a, 't> Value<'a, 't> {
    /// Another of the same record.
    #[inline(always)]
    pub fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// With its quotes, if it is a member of an object.
    #[inline(always)]
    pub fn key(self) -> &'t str {
        let [start, end] = self.tape.nodes[self.index].key;
        &self.tape.text[start as usize..end as usize]
    }

    #[inline(always)]
    pub fn text(self) -> &'t str {
        let [start, end] = self.tape.nodes[self.index].text;
        &self.tape.text[start as usize..end as usize]
    }

    /// Keys are short, and a call of `memcmp` takes longer than comparing their ends.
    #[inline(always)]
    pub fn has_key(self, key: &str) -> bool {
        fn ends<const N: usize>(bytes: &[u8]) -> Option<(&[u8; N], &[u8; N])> {
            bytes.first_chunk().zip(bytes.last_chunk())
        }
        let [start, end] = self.tape.nodes[self.index].key;
        let (own, key) = (&self.tape.text.as_bytes()[start as usize..end as usize], key.as_bytes());
        own.len() == key.len()
            && match own.len() {
                4..=8 => ends::<4>(own) == ends(key),
                9..=16 => ends::<8>(own) == ends(key),
                _ => own == key,
            }
    }

    /// Its members or items, up to the first that is not closed.
    #[inline(always)]
    pub fn children(self) -> impl Iterator<Item = Self> + use<'a, 't> {
        let (nodes, mut index) = (&self.tape.nodes, self.index + 1);
        let nodes = &nodes[..nodes.get(self.index).map_or(0, |own| nodes.len().min(own.next as usize))];
        std::iter::from_fn(move || {
            let node = nodes.get(index).filter(|node| node.text[0] < node.text[1])?;
            Some(self.at(std::mem::replace(&mut index, node.next as usize)))
        })
    }

    pub fn keys(self) -> Vec<Cow<'t, str>> {
        keys(self.children().map(Self::key))
    }
}

/// Words an error of [`Tape::read`].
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
            let (line, ours) = (line.trim_ascii(), super::Tape::default().read(line.trim_ascii(), b'{'));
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

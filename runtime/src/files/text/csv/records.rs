//! Cuts CSV into records and fields, as RFC 4180 says and with any line end.
//!
//! The `csv` crate, which the tests compare this with, cannot tell `""` from nothing, and accepts
//! an unclosed quote. As there, a quote is special only at the start of a field.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;

use crate::chunk::selection::pack_flags;
use crate::files::text::blocks::whole_lines;

/// How a CSV file has a quote inside a value, for [`External::quoting`](crate::External::quoting).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quoting {
    /// `"a ""big"" box"`, as RFC 4180 says and spreadsheets write. A backslash is a character like any other.
    Doubled,
    /// `"a \"big\" box"`, as Spark and MySQL write. Inside quotes, two backslashes are one.
    Backslash,
    /// `a "big" box`. A quote is a character like any other, and no value has a separator or a line end.
    Off,
}

/// Why some bytes are no record.
#[derive(Clone, Copy)]
pub(super) enum Malformed {
    Unclosed,
    /// With the start of the next record.
    Trailing(usize),
}

impl Malformed {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Unclosed => "a quote is never closed, so the file may be truncated",
            Self::Trailing(_) => "text follows a closing quote; inside quotes, a quote is written twice",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub separator: u8,
    /// Whether spaces follow each separator, as in `a, b, c`.
    pub is_padded: bool,
    pub quoting: Quoting,
    pub comment: Option<u8>,
}

/// Its place, and its fields.
type Record<'a> = (Range<usize>, Vec<RawField<'a>>);

/// A field without its enclosing quotes.
#[derive(Clone, Copy)]
pub(super) struct RawField<'a> {
    pub bytes: &'a [u8],
    pub is_quoted: bool,
    /// `"`, or `\` if that escapes too.
    escape: u8,
}

impl<'a> RawField<'a> {
    /// For one that a row leaves out, at the end of these bytes.
    pub fn empty(before: &'a [u8]) -> Self {
        Self { bytes: &before[before.len()..], is_quoted: false, escape: b'"' }
    }

    #[inline(always)]
    pub fn has_escapes(self) -> bool {
        self.is_quoted && (self.bytes.contains(&b'"') || self.escape != b'"' && self.bytes.contains(&self.escape))
    }

    #[inline(always)]
    pub fn unescaped(self) -> Cow<'a, [u8]> {
        if !self.has_escapes() {
            return Cow::Borrowed(self.bytes);
        }
        let (mut bytes, mut text) = (self.bytes.iter().copied().peekable(), Vec::with_capacity(self.bytes.len()));
        while let Some(byte) = bytes.next() {
            let is_escaped =
                |&next: &u8| next == b'"' && byte == b'"' || byte == self.escape && [b'"', byte].contains(&next);
            text.push(bytes.next_if(is_escaped).unwrap_or(byte));
        }
        Cow::Owned(text)
    }

    pub fn lossy(self) -> String {
        String::from_utf8_lossy(&self.unescaped()).into_owned()
    }

    /// Where it starts, with its quote, in the bytes that it was cut from.
    pub fn start_in(self, bytes: &[u8]) -> usize {
        self.bytes.as_ptr().addr() - bytes.as_ptr().addr() - usize::from(self.is_quoted)
    }

    pub fn is_blank(self) -> bool {
        self.bytes.trim_ascii().is_empty()
    }
}

/// The position of the quote that closes a field whose text starts at `start`.
#[inline(always)]
fn closing_quote(bytes: &[u8], mut start: usize, escape: u8) -> Option<usize> {
    loop {
        let rest = bytes.get(start..)?;
        let mark = start + if escape == b'"' { memchr(b'"', rest) } else { memchr::memchr2(b'"', escape, rest) }?;
        if bytes[mark] == b'"' && bytes.get(mark + 1) != Some(&b'"') {
            return Some(mark);
        }
        start = mark + 2;
    }
}

const WINDOW: usize = 64;

/// Finds the ends of unquoted fields. Most are short, so one pass marks all those in a window.
struct Ends<'a> {
    bytes: &'a [u8],
    separator: u8,
    start: usize,
    /// A bit for each byte of the window that ends a field.
    marks: u64,
}

impl Ends<'_> {
    fn load(&mut self, start: usize) {
        let (rest, mut padded) = (&self.bytes[start..], [b'\n'; WINDOW]);
        let window = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let mut flags = [0; WINDOW];
        for (flag, &byte) in flags.iter_mut().zip(window) {
            *flag = u8::from((byte == self.separator) | (byte == b'\n') | (byte == b'\r'));
        }
        (self.start, self.marks) = (start, 0);
        for (octet, flags) in flags.as_chunks().0.iter().enumerate() {
            self.marks |= u64::from(pack_flags(*flags)) << (octet * 8);
        }
    }

    /// The first at or after `position`, or else the end of the bytes.
    #[inline(always)]
    fn next(&mut self, mut position: usize) -> usize {
        loop {
            if position - self.start >= WINDOW {
                self.load(position);
            }
            match self.marks >> (position - self.start) {
                0 => position = self.start + WINDOW,
                marks => return position + marks.trailing_zeros() as usize,
            }
        }
    }
}

impl Dialect {
    #[inline(always)]
    fn escape(self) -> u8 {
        if self.quoting == Quoting::Backslash { b'\\' } else { b'"' }
    }

    /// The start of the first record from this one on that is no comment.
    #[inline(always)]
    pub fn after_comments(self, bytes: &[u8], mut position: usize) -> usize {
        while self.comment.is_some() && bytes.get(position).copied() == self.comment {
            position = memchr::memchr2(b'\n', b'\r', &bytes[position..]).map_or(bytes.len(), |end| position + end + 1);
            position += usize::from(bytes[position - 1..].starts_with(b"\r\n"));
        }
        position
    }

    /// The length of the whole records at the start of these bytes. It looks only at quotes and line ends.
    pub fn whole_records(self, bytes: &[u8]) -> usize {
        if self.quoting == Quoting::Off {
            return whole_lines(bytes);
        }
        // The stretches between quoted fields.
        let (mut outside, mut start, mut next) = (Vec::new(), 0, 0);
        let end = loop {
            let Some(quote) = memchr(b'"', &bytes[next..]).map(|found| next + found) else { break bytes.len() };
            let before = bytes[..quote].iter().rfind(|&&byte| !self.is_padded || byte != b' ');
            next = quote + 1;
            if before.is_none_or(|before| [self.separator, b'\n', b'\r'].contains(before)) {
                let line = || memchr::memrchr2(b'\n', b'\r', &bytes[start..quote]).map(|end| start + end + 1);
                if let Some(line) = self.comment.and_then(|_| line().or((start == 0).then_some(0)))
                    && Some(bytes[line]) == self.comment
                {
                    next = self.after_comments(bytes, line);
                    continue;
                }
                let Some(closing) = closing_quote(bytes, next, self.escape()) else { break quote };
                outside.push(start..quote + 1);
                (start, next) = (closing + 1, closing + 1);
            }
        };
        outside.push(start..bytes.len().min(end + 1));
        outside
            .into_iter()
            .rev()
            .find_map(|stretch| {
                Some(whole_lines(&bytes[stretch.clone()]))
                    .filter(|&length| length > 0)
                    .map(|length| stretch.start + length)
            })
            .unwrap_or(0)
    }

    /// The records from `position` up to the first that is malformed, each with its place.
    pub fn records(self, bytes: &[u8], position: usize) -> impl Iterator<Item = Record<'_>> {
        self.all_records(bytes, position).map_while(|record| record)
    }

    /// The same, going on past a record with text after a closing quote, which is `None`.
    pub fn all_records(self, bytes: &[u8], mut next: usize) -> impl Iterator<Item = Option<Record<'_>>> {
        let mut fields = Vec::new();
        std::iter::from_fn(move || {
            let start = Some(self.after_comments(bytes, next)).filter(|&start| start < bytes.len())?;
            let record = self.record(bytes, start, &mut fields);
            let (Ok(end) | Err(Malformed::Trailing(end))) = record else { return None };
            next = end;
            Some(record.ok().map(|end| (start..end, fields.clone())))
        })
    }

    /// Replaces `fields` with those of the record at `position`, and gives the start of the next.
    #[inline(always)]
    pub fn record<'a>(
        self,
        bytes: &'a [u8],
        mut position: usize,
        fields: &mut Vec<RawField<'a>>,
    ) -> Result<usize, Malformed> {
        fields.clear();
        let mut ends = Ends { bytes, separator: self.separator, start: position, marks: 0 };
        ends.load(position);
        let (escape, mut has_trailing_text) = (self.escape(), false);
        let next = loop {
            while self.is_padded && bytes.get(position) == Some(&b' ') {
                position += 1;
            }
            if bytes.get(position) == Some(&b'"') && self.quoting != Quoting::Off {
                let closing = closing_quote(bytes, position + 1, escape).ok_or(Malformed::Unclosed)?;
                fields.push(RawField { bytes: &bytes[position + 1..closing], is_quoted: true, escape });
                position = closing
                    + 1
                    + bytes[closing + 1..].iter().take_while(|&&byte| byte == b' ' && byte != self.separator).count();
                if bytes.get(position).is_some_and(|byte| ![self.separator, b'\n', b'\r'].contains(byte)) {
                    (position, has_trailing_text) = (ends.next(position), true);
                }
            } else {
                let end = ends.next(position);
                fields.push(RawField { bytes: &bytes[position..end], is_quoted: false, escape });
                position = end;
            }
            match bytes[position..] {
                [separator, ..] if separator == self.separator => position += 1,
                [b'\r', b'\n', ..] => break position + 2,
                [] => break position,
                _ => break position + 1,
            }
        };
        if has_trailing_text { Err(Malformed::Trailing(next)) } else { Ok(next) }
    }
}

#[cfg(test)]
mod tests {
    use super::{Dialect, Malformed, Quoting};

    const DIALECT: Dialect = Dialect { separator: b',', is_padded: false, quoting: Quoting::Doubled, comment: None };

    /// With its end.
    type Record = (Vec<Vec<u8>>, usize);

    /// With whether all are well formed.
    fn records(dialect: Dialect, bytes: &[u8]) -> Option<(Vec<Record>, bool)> {
        let (mut records, mut position, mut fields, mut is_sound) = (Vec::new(), 0, Vec::new(), true);
        while dialect.after_comments(bytes, position) < bytes.len() {
            position = match dialect.record(bytes, dialect.after_comments(bytes, position), &mut fields) {
                Ok(next) => next,
                Err(Malformed::Trailing(next)) => (is_sound = false, next).1,
                Err(Malformed::Unclosed) => return None,
            };
            let is_empty_line = matches!(fields[..], [only] if only.bytes.is_empty() && !only.is_quoted);
            records.push((
                fields.iter().filter(|_| !is_empty_line).map(|field| field.unescaped().to_vec()).collect(),
                position,
            ));
        }
        Some((records, is_sound))
    }

    #[test]
    fn agrees_with_the_csv_crate_and_cuts_only_between_records() {
        let (mut random, mut compared) = (fastrand::Rng::with_seed(7), 0);
        let cases = std::env::var("FUZZ_FILES").map_or(400, |files| files.parse().unwrap()) * 100;
        for _ in 0..cases {
            let quoting = [Quoting::Doubled, Quoting::Doubled, Quoting::Backslash, Quoting::Off][random.usize(..4)];
            let dialect = Dialect { quoting, comment: random.bool().then_some(b'#'), ..DIALECT };
            // The crate drops a backslash before any character.
            let parts = ["a", "a", ",", ",", "\"", "\"", "\n", "\r", "#", "\\\\", "\\\""];
            let text = String::from_iter((0..random.usize(..12)).map(|_| parts[random.usize(..parts.len())]));
            let bytes = ("a".repeat(random.usize(..3) * 60) + &text + "\n").into_bytes();
            let Some((ours, is_sound)) = records(dialect, &bytes) else { continue };
            let is_start = |cut: usize| {
                let mut ends = ours.iter().map(|&(_, next)| next).chain([0]);
                ends.any(|next| (next..=dialect.after_comments(&bytes, next)).contains(&cut))
            };
            for end in bytes.len().saturating_sub(14)..bytes.len() {
                let cut = dialect.whole_records(&bytes[..end]);
                assert!(is_start(cut), "{text:?} up to {end}");
                assert!(ours.iter().all(|&(_, next)| next <= cut || next >= end), "{text:?} up to {end}");
            }
            // For the crate, only `\n` ends a comment.
            if is_sound && !(dialect.comment.is_some() && text.contains('\r')) {
                let mut theirs = csv::ReaderBuilder::new();
                theirs.has_headers(false).flexible(true).quoting(quoting != Quoting::Off).comment(dialect.comment);
                let theirs = theirs.escape((quoting == Quoting::Backslash).then_some(b'\\')).from_reader(&bytes[..]);
                let theirs: Vec<Vec<_>> = theirs
                    .into_byte_records()
                    .map(|record| record.unwrap().iter().map(<[u8]>::to_vec).collect())
                    .collect();
                assert!(
                    ours.iter().map(|(fields, _)| fields).filter(|it| !it.is_empty()).eq(&theirs),
                    "{quoting:?} {text:?}"
                );
                compared += 1;
            }
        }
        assert!(compared > cases / 4);
    }
}

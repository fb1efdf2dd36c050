//! Cuts CSV into records and fields, as RFC 4180 says and with any line end.
//!
//! The `csv` crate, which the tests compare this with, cannot tell `""` from nothing, and accepts
//! an unclosed quote. As there, a quote is special only at the start of a field.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;

use super::blocks::whole_lines;
use crate::chunk::selection::pack_flags;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub separator: u8,
    /// Whether spaces follow each separator, as in `a, b, c`.
    pub is_padded: bool,
}

/// A field without its enclosing quotes.
#[derive(Clone, Copy)]
pub(super) struct RawField<'a> {
    pub bytes: &'a [u8],
    pub is_quoted: bool,
}

impl<'a> RawField<'a> {
    #[inline(always)]
    pub fn unescaped(self) -> Cow<'a, [u8]> {
        if !self.is_quoted || !self.bytes.contains(&b'"') {
            return Cow::Borrowed(self.bytes);
        }
        let mut is_second = true;
        Cow::Owned(
            self.bytes.iter().copied().filter(|&byte| byte != b'"' || (is_second = !is_second, is_second).1).collect(),
        )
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
fn closing_quote(bytes: &[u8], mut start: usize) -> Option<usize> {
    loop {
        let quote = start + memchr(b'"', &bytes[start..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        start = quote + 2;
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
    /// The length of the whole records at the start of these bytes. It looks only at quotes and line ends.
    pub fn whole_records(self, bytes: &[u8]) -> usize {
        // The stretches between quoted fields.
        let (mut outside, mut start, mut next) = (Vec::new(), 0, 0);
        let end = loop {
            let Some(quote) = memchr(b'"', &bytes[next..]).map(|found| next + found) else { break bytes.len() };
            let before = bytes[..quote].iter().rfind(|&&byte| !self.is_padded || byte != b' ');
            next = quote + 1;
            if before.is_none_or(|before| [self.separator, b'\n', b'\r'].contains(before)) {
                let Some(closing) = closing_quote(bytes, next) else { break quote };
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
    pub fn records(self, bytes: &[u8], mut position: usize) -> impl Iterator<Item = (Range<usize>, Vec<RawField<'_>>)> {
        let mut fields = Vec::new();
        std::iter::from_fn(move || {
            let start = Some(position).filter(|&start| start < bytes.len())?;
            position = self.record(bytes, start, &mut fields).ok()?;
            Some((start..position, fields.clone()))
        })
    }

    /// Replaces `fields` with those of the record at `position`, and gives the start of the next.
    #[inline(always)]
    pub fn record<'a>(
        self,
        bytes: &'a [u8],
        mut position: usize,
        fields: &mut Vec<RawField<'a>>,
    ) -> Result<usize, &'static str> {
        fields.clear();
        let mut ends = Ends { bytes, separator: self.separator, start: position, marks: 0 };
        ends.load(position);
        loop {
            while self.is_padded && bytes.get(position) == Some(&b' ') {
                position += 1;
            }
            if bytes.get(position) == Some(&b'"') {
                let closing = closing_quote(bytes, position + 1)
                    .ok_or("a quote is never closed, so the file may be truncated")?;
                fields.push(RawField { bytes: &bytes[position + 1..closing], is_quoted: true });
                position = closing
                    + 1
                    + bytes[closing + 1..].iter().take_while(|&&byte| byte == b' ' && byte != self.separator).count();
            } else {
                let end = ends.next(position);
                fields.push(RawField { bytes: &bytes[position..end], is_quoted: false });
                position = end;
            }
            match bytes[position..] {
                [separator, ..] if separator == self.separator => position += 1,
                [b'\r', b'\n', ..] => return Ok(position + 2),
                [b'\n' | b'\r', ..] => return Ok(position + 1),
                [] => return Ok(position),
                _ => return Err("text follows a closing quote; inside quotes, a quote is written twice"),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Dialect;

    const DIALECT: Dialect = Dialect { separator: b',', is_padded: false };

    /// With the end of each record.
    fn records(bytes: &[u8]) -> Option<Vec<(Vec<Vec<u8>>, usize)>> {
        let (mut records, mut position, mut fields) = (Vec::new(), 0, Vec::new());
        while position < bytes.len() {
            position = DIALECT.record(bytes, position, &mut fields).ok()?;
            let is_empty_line = matches!(fields[..], [only] if only.bytes.is_empty() && !only.is_quoted);
            records.push((
                fields.iter().filter(|_| !is_empty_line).map(|field| field.unescaped().to_vec()).collect(),
                position,
            ));
        }
        Some(records)
    }

    #[test]
    fn agrees_with_the_csv_crate_and_cuts_only_between_records() {
        let (mut random, mut compared) = (fastrand::Rng::with_seed(7), 0);
        for _ in 0..20_000 {
            let bytes: Vec<_> = (0..random.usize(..14)).map(|_| b"aa,,\"\"\n\r"[random.usize(..8)]).collect();
            let bytes = [vec![b'a'; random.usize(..3) * 60], bytes].concat();
            let Some(ours) = records(&bytes) else { continue };
            let theirs =
                csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&bytes[..]).into_byte_records();
            let theirs: Vec<Vec<_>> =
                theirs.map(|record| record.unwrap().iter().map(<[u8]>::to_vec).collect()).collect();
            assert!(ours.iter().map(|(fields, _)| fields).filter(|fields| !fields.is_empty()).eq(&theirs), "{bytes:?}");
            for end in bytes.len().saturating_sub(14)..bytes.len() {
                let cut = DIALECT.whole_records(&bytes[..end]);
                assert!(cut == 0 || ours.iter().any(|&(_, next)| next == cut), "{bytes:?} up to {end}");
                assert!(ours.iter().all(|&(_, next)| next <= cut || next >= end), "{bytes:?} up to {end}");
            }
            compared += 1;
        }
        assert!(compared > 5000);
    }
}

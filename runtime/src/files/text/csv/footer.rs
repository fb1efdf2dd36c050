//! The lines at the end of a file that are no rows: as many as the user says, or shorter ones after a blank one.

use std::ops::Range;

use super::records::{Dialect, RawField};

/// A footer that is found without an option has at most this many lines.
const MOST_LINES: usize = 100;

#[derive(Clone, Copy)]
pub(super) enum Footer {
    Lines(usize),
    /// Than this many fields.
    Shorter(usize),
}

/// What the fields of a short line look like.
#[derive(PartialEq)]
pub(super) enum Likeness {
    /// The start of a row.
    Row,
    /// Text, where a row has text too.
    Either,
    Other,
}

/// From the last to the first, without their ends.
fn lines(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = bytes.len();
    std::iter::from_fn(move || {
        let rest = Some(&bytes[..end]).filter(|rest| !rest.is_empty())?;
        let rest = rest.strip_suffix(b"\n").unwrap_or(rest);
        let rest = rest.strip_suffix(b"\r").unwrap_or(rest);
        end = memchr::memrchr2(b'\n', b'\r', rest).map_or(0, |before| before + 1);
        Some(end..rest.len())
    })
}

impl Footer {
    /// Where these bytes have what is a footer if nothing follows: the blank line before it, and its first line.
    fn start(self, dialect: Dialect, bytes: &[u8]) -> Option<(usize, usize)> {
        let is_filler = |byte: &u8| byte.is_ascii_whitespace() || *byte == dialect.separator;
        let is_blank = |line: &Range<usize>| bytes[line.clone()].iter().all(is_filler);
        let mut lines = lines(bytes).filter(|line| bytes.get(line.start).copied() != dialect.comment);
        match self {
            Self::Lines(0) | Self::Shorter(..=1) => None,
            Self::Lines(count) => {
                Some(lines.filter(|line| !is_blank(line)).nth(count - 1).map_or((0, 0), |it| (it.start, it.start)))
            }
            Self::Shorter(width) => {
                let (mut found, mut first, mut fields) = (None, bytes.len(), Vec::new());
                for line in lines.by_ref().take(MOST_LINES) {
                    if is_blank(&line) {
                        found = found.filter(|&(_, own)| own == first).or(Some((line.start, first)));
                    } else if dialect.record(&bytes[line.clone()], 0, &mut fields).is_err() || fields.len() < width {
                        first = line.start;
                    } else {
                        break;
                    }
                }
                found
            }
        }
    }

    /// The length of these whole records without any that may belong to it.
    pub fn held_back(self, dialect: Dialect, bytes: &[u8]) -> usize {
        self.start(dialect, bytes).map_or(bytes.len(), |(blank, _)| dialect.whole_records(&bytes[..blank]))
    }

    /// The length of the end of a file without it.
    pub fn cut(self, dialect: Dialect, bytes: &[u8], likeness: &dyn Fn(&[RawField<'_>], bool) -> Likeness) -> usize {
        let Some((_, first)) = self.start(dialect, bytes).filter(|&(_, first)| first < bytes.len()) else {
            return bytes.len();
        };
        let Self::Shorter(_) = self else { return first };
        let (footer, mut fields) = (&bytes[first..], Vec::new());
        let mut is_row = |line: Range<usize>| {
            // A file may have been cut in its last line.
            let is_open = line.end == footer.len();
            let is_alone = is_open && line.start == 0;
            match dialect.record(&footer[line], 0, &mut fields).map(|_| likeness(&fields, is_open)) {
                Ok(likeness) => likeness == Likeness::Row || is_alone && likeness == Likeness::Either,
                Err(_) => true,
            }
        };
        // The blank line may be inside a quoted value.
        if dialect.whole_records(&bytes[..=first]) == first && !lines(footer).any(&mut is_row) {
            first
        } else {
            bytes.len()
        }
    }
}

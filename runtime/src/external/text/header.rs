//! Finds a CSV file's header and separator: those under which the most fields have a column.

use super::records::Dialect;
use crate::external::format::Request;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// The header is among this many first records.
const MOST_TITLE_ROWS: usize = 100;

pub(super) struct Header {
    pub dialect: Dialect,
    /// Without the empty ones at the end.
    pub names: Vec<String>,
    /// Where it starts, and where the rows do.
    pub start: usize,
    pub end: usize,
}

/// `None` if there is nothing but blank lines.
pub(super) fn find(sample: &[u8], separator: Option<u8>, request: &Request) -> Option<Header> {
    let mut best: Option<((usize, usize), Header)> = None;
    for &separator in if separator.is_some() { separator.as_slice() } else { &SEPARATORS } {
        let (dialect, mut fields, mut end) = (Dialect { separator, is_padded: separator != b' ' }, Vec::new(), 0);
        for _ in 0..MOST_TITLE_ROWS {
            let start = end;
            // A title need not be well-formed CSV.
            let Ok(next) = dialect.record(sample, start, &mut fields) else {
                end +=
                    memchr::memchr2(b'\n', b'\r', &sample[start..]).map_or(sample.len() - start, |length| length + 1);
                continue;
            };
            end = next;
            let width = fields.iter().rposition(|field| !field.is_blank()).map_or(0, |last| last + 1);
            let names: Vec<_> = fields[..width].iter().map(|field| field.lossy().trim().to_owned()).collect();
            let mut matched: Vec<_> = names.iter().filter_map(|name| request.field_for(name)).collect();
            matched.sort_unstable();
            matched.dedup();
            // Of records that match alike, such as a title that is one field's name, the widest is the header.
            let score = (matched.len(), width);
            if width > 0 && best.as_ref().is_none_or(|(best, _)| score > *best) {
                let line = &sample[start..end];
                let is_padded = dialect.is_padded
                    && width > 1
                    && line.windows(2).filter(|pair| *pair == [separator, b' ']).count() >= width - 1;
                best = Some((score, Header { dialect: Dialect { separator, is_padded }, names, start, end }));
            }
            if matched.len() == request.fields.len() && width > 1 || end == sample.len() {
                break;
            }
        }
    }
    best.map(|(_, header)| header)
}

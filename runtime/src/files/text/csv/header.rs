//! Finds a CSV file's header and separator: those under which the most fields have a column.

use std::cmp::Reverse;

use super::Layout;
use super::records::{Dialect, Quoting, RawField};
use crate::files::field::{Fields, Origin};
use crate::files::located::Provenance;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// These also separate the items of a list within one value.
const LIST_SEPARATORS: [u8; 2] = [b';', b'|'];

/// The header is among this many first records.
const MOST_TITLE_ROWS: usize = 100;

pub(super) struct Header {
    pub dialect: Dialect,
    /// Without the empty ones at the end.
    pub names: Vec<String>,
    /// With them.
    pub width: usize,
    /// Where it starts, and where the rows do.
    pub start: usize,
    pub end: usize,
    /// Each field that it names, with the position of the column.
    matched: Vec<(usize, usize)>,
}

impl Layout {
    /// One for each separator that the file may have.
    fn dialects(&self) -> Vec<Dialect> {
        let (quoting, comment) = (self.quoting.unwrap_or(Quoting::Doubled), self.comment.map(|mark| mark as u8));
        let separators = self.separator.map_or(SEPARATORS.to_vec(), |separator| vec![separator as u8]);
        separators.into_iter().map(|separator| Dialect { separator, is_padded: false, quoting, comment }).collect()
    }
}

/// The one that a file without any would have: the fields in their order, but for those that its path fills.
pub(super) fn assumed(sample: &[u8], layout: &Layout, fields: &Fields, provenance: &Provenance) -> Option<Header> {
    let all = Vec::from_iter((0..fields.len()).filter(|&field| fields[field].ty.origin == Origin::Column));
    let fewer = Vec::from_iter(all.iter().copied().filter(|&field| provenance.folder(fields, field).is_none()));
    let widest = |dialect: Dialect| {
        let rows = dialect.records(sample, 0).filter(|(_, fields)| filled(fields) > 0).take(MOST_TITLE_ROWS);
        let widths = Vec::from_iter(rows.map(|(_, fields)| fields.len()));
        let fitting = widths.iter().filter(|width| [all.len(), fewer.len()].contains(width)).count();
        (fitting, widths.into_iter().max().unwrap_or(0), dialect)
    };
    let (_, width, dialect) = layout.dialects().into_iter().rev().map(widest).max_by_key(|it| (it.0, it.1))?;
    let names =
        Vec::from_iter(if width < all.len() { fewer } else { all }.iter().map(|&field| fields[field].name.to_string()));
    let header = Header { dialect, width: names.len(), names, start: 0, end: 0, matched: Vec::new() };
    (!sample.trim_ascii().is_empty()).then_some(header)
}

/// With no fields to go by: the separator that gives the most records one width, and the first that fills most of it.
pub(crate) fn guess(sample: &[u8]) -> Option<(char, Vec<String>)> {
    let of_dialect = |dialect: Dialect| {
        let records = candidates(sample, dialect, &Fields::default());
        let count = |width: usize| records.iter().filter(|record| record.width == width).count();
        let (count, width) = records.iter().map(|record| (count(record.width), record.width)).max()?;
        let header = records
            .into_iter()
            .find(|it| it.width == width && it.names.iter().filter(|it| !it.is_empty()).count() * 2 >= width)?;
        Some(((width > 1, count, width), header))
    };
    let (_, best) = Layout::default().dialects().into_iter().rev().filter_map(of_dialect).max_by_key(|it| it.0)?;
    Some((best.dialect.separator.into(), best.names))
}

/// `None` if there is nothing but blank lines.
pub(super) fn find(sample: &[u8], layout: &Layout, wanted: &Fields) -> Option<Header> {
    let separator = layout.separator;
    let mut headers: Vec<_> =
        layout.dialects().into_iter().flat_map(|dialect| candidates(sample, dialect, wanted)).collect();
    let most = headers.iter().map(|header| header.matched.len()).max()?;
    headers.sort_by_key(|header| (header.start, Reverse(header.names.len())));
    let (best, others): (Vec<_>, Vec<_>) = headers.into_iter().partition(|header| header.matched.len() == most);
    // Of records that match alike, such as a title that is one field's name, the widest is the header.
    let best = best.into_iter().reduce(|first, later| {
        let is_title = later.names.len() > first.names.len()
            && (most == 0 || !first.has_row(&later, sample, separator.is_some(), wanted));
        if is_title { later } else { first }
    })?;
    Some(others.into_iter().find(|other| other.is_continued_by(&best, sample)).unwrap_or(best))
}

fn candidates(sample: &[u8], dialect: Dialect, wanted: &Fields) -> Vec<Header> {
    let dialect = Dialect { is_padded: dialect.separator != b' ', ..dialect };
    let (mut headers, mut fields, mut end) = (Vec::new(), Vec::new(), 0);
    for _ in 0..MOST_TITLE_ROWS {
        let start = dialect.after_comments(sample, end);
        // A title need not be well-formed CSV.
        let Ok(next) = dialect.record(sample, start, &mut fields) else {
            end = memchr::memchr2(b'\n', b'\r', &sample[start..]).map_or(sample.len(), |length| start + length + 1);
            continue;
        };
        end = next;
        let named = &fields[..filled(&fields)];
        let names: Vec<_> = named.iter().map(|field| field.lossy().trim().to_owned()).collect();
        let mut matched: Vec<_> =
            names.iter().enumerate().filter_map(|(column, name)| Some((wanted.field_for(name)?, column))).collect();
        matched.sort_unstable();
        matched.dedup_by_key(|&mut (field, _)| field);
        // A spreadsheet pads a title with empty fields, so a record that ends in one may yet be a title.
        let is_final = matched.len() == wanted.len().max(1) && named.len() > 1 && named.len() == fields.len();
        if let [_, others @ ..] = named {
            let follows_space = |field: &RawField<'_>| sample[field.start_in(sample) - 1] == b' ';
            let is_padded = dialect.is_padded && !others.is_empty() && others.iter().all(follows_space);
            let dialect = Dialect { is_padded, ..dialect };
            headers.push(Header { dialect, names, width: fields.len(), start, end, matched });
        }
        if is_final || end == sample.len() {
            break;
        }
    }
    headers
}

/// The number of fields without the blank ones at the end.
fn filled(fields: &[RawField<'_>]) -> usize {
    fields.iter().rposition(|field| !field.is_blank()).map_or(0, |last| last + 1)
}

impl Header {
    /// Whether a later record adds names to these in the midst of their rows, which would be lost if taken for titles.
    fn is_continued_by(&self, later: &Self, sample: &[u8]) -> bool {
        let mut rows = self.dialect.records(sample, self.end).take_while(|(place, _)| place.start < later.start);
        self.matched.len() > 1
            && self.end < later.start
            && self.names.iter().all(|name| later.names.contains(name))
            && rows.all(|(_, fields)| fields.len() == self.width && filled(&fields) > 0)
    }

    /// Whether a later and wider record that matches as well is a row of this header, rather than this its title.
    fn has_row(&self, later: &Self, sample: &[u8], is_separator_given: bool, wanted: &Fields) -> bool {
        let separator = later.dialect.separator;
        let widths = |dialect: Dialect, end: usize| {
            let records = dialect.records(sample, self.end).take_while(move |(place, _)| place.start < end);
            records.map(|(_, fields)| (filled(&fields), fields.len()))
        };
        if self.names.len() > 1 {
            return if separator == self.dialect.separator {
                // Two names make no title, unless a spreadsheet has padded it to the width of the header.
                self.matched.len() > 1 && later.width != self.width
                    || later.names.len() <= self.width && later.matched == self.matched
            } else {
                widths(self.dialect, later.end)
                    .all(|(filled, width)| filled == 0 || (self.names.len()..=self.width).contains(&width))
            };
        }
        // Any lines are rows of one column, so it takes a sign of a title.
        let above: Vec<_> = widths(later.dialect, later.start).map(|(filled, _)| filled).collect();
        let is_title = above.last() == Some(&0)
            || sample[self.start..self.end].contains(&separator)
            || !wanted[self.matched[0].0].ty.takes_any_text()
            || (is_separator_given || !LIST_SEPARATORS.contains(&separator)) && !above.contains(&later.names.len());
        !is_title
    }
}

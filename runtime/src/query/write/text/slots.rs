//! Spells the short values of one column ahead, each into a slot of a fixed size.
//!
//! A loop over one column has no dispatch, and a line is then put together by copies of a fixed length, each of which
//! is two stores where that of a variable length is a call.

use std::ops::Range;

use super::csv::CsvStyle;
use super::quotes::push_text;
use crate::encoding::cells::Cells;
use crate::encoding::distinct::ValueList;
use crate::files::field::Kind;
use crate::files::spelt::written::{EIGHT_DIGITS, date, digits, leading_zeros};

/// A larger dictionary's slots would not stay in the cache.
const MOST_ENTRIES: usize = 1 << 12;

/// A value and the comma after it.
#[derive(Clone, Copy)]
pub(super) struct Slot([u8; Self::BYTES]);

impl Slot {
    /// The last is the length.
    const BYTES: usize = 32;
    /// The value is still to be spelt.
    pub const UNSPELT: Self = Self([0; Self::BYTES]);

    /// Gives whether it had a value.
    #[inline(always)]
    pub fn push_to(&self, out: &mut Vec<u8>) -> bool {
        let (len, before) = (usize::from(self.0[Self::BYTES - 1]), out.len());
        out.extend_from_slice(&self.0);
        out.truncate(before + len);
        len > 0
    }

    #[inline(always)]
    fn end_at(&mut self, len: usize) {
        (self.0[len], self.0[Self::BYTES - 1]) = (b',', len as u8 + 1);
    }

    #[inline(always)]
    fn set(&mut self, text: &[u8]) {
        self.0[..text.len()].copy_from_slice(text);
        self.end_at(text.len());
    }

    /// The scale is less than eight.
    #[inline(always)]
    fn set_decimal(&mut self, units: i64, scale: usize) {
        if units.unsigned_abs() >= EIGHT_DIGITS {
            self.0[Self::BYTES - 1] = 0;
            return;
        }
        let (digits, sign, whole) = (digits(units.unsigned_abs()), usize::from(units < 0), 8 - scale % 8);
        let zeros = leading_zeros(digits).min(whole - 1);
        let point = sign + whole - zeros;
        self.0[0] = b'-';
        self.0[sign..sign + 8].copy_from_slice(&(digits >> (zeros * 8)).to_le_bytes());
        if scale > 0 {
            self.0[point] = b'.';
            self.0[point + 1..point + 9].copy_from_slice(&(digits >> (whole * 8)).to_le_bytes());
        }
        self.end_at(point + scale + usize::from(scale > 0));
    }
}

/// The slots of the entries of a column's dictionary, as far as they have been met in the morsel.
#[derive(Clone, Default)]
pub(super) struct Entries(Vec<Option<Slot>>);

impl Entries {
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// Fills a slot for each of these rows.
pub(super) fn fill<'a>(
    slots: impl Iterator<Item = &'a mut Slot>,
    (cells, rows): (&Cells<'_>, Range<usize>),
    (kind, style): (&Kind, CsvStyle),
    entries: &mut Entries,
) {
    let present = cells.present().get(rows.clone()).unwrap_or_default();
    match (cells, kind) {
        (Cells::Words(words), Kind::Integer { signed: true, .. } | Kind::Integer { bits: ..64, .. }) => {
            each(slots, &words.words[rows], present, |slot, word| slot.set_decimal(word, 0));
        }
        (Cells::Words(words), &Kind::Decimal { scale: scale @ ..8, .. }) => {
            each(slots, &words.words[rows], present, |slot, word| slot.set_decimal(word, scale as usize));
        }
        (Cells::Words(words), Kind::Date) => {
            each(slots, &words.words[rows], present, |slot, word| slot.set(&date(word as i32)));
        }
        (Cells::Texts(texts), _) if texts.is_dictionary && texts.values.len() <= MOST_ENTRIES => {
            entries.0.resize(texts.values.len(), None);
            each(slots, &texts.indexes[rows], present, |slot, entry| {
                *slot =
                    *entries.0[entry as usize].get_or_insert_with(|| of_text(texts.values.get(entry as usize), style));
            });
        }
        _ => slots.for_each(|slot| *slot = Slot::UNSPELT),
    }
}

#[inline(always)]
fn each<'a>(
    slots: impl Iterator<Item = &'a mut Slot>,
    words: &[i64],
    present: &[bool],
    mut spell: impl FnMut(&mut Slot, i64),
) {
    for (row, (slot, &word)) in slots.zip(words).enumerate() {
        if present.get(row) == Some(&false) { slot.end_at(0) } else { spell(slot, word) }
    }
}

#[cold]
fn of_text(text: &str, style: CsvStyle) -> Slot {
    let (mut slot, mut spelt) = (Slot::UNSPELT, Vec::new());
    push_text(&mut spelt, text, style);
    if spelt.len() < Slot::BYTES - 1 {
        slot.set(&spelt);
    }
    slot
}

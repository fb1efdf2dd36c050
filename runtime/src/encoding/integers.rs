//! A column of words, stored as offsets from a base in the narrowest width that holds them.

use std::sync::Arc;

use super::cells::{Cells, extend_flags};
use crate::base::buffers::sized;
use crate::base::simd::widest;
use crate::chunk::{Buffer, Chunk, Form, Slot};
use crate::memory::{reserve_more, reserve_toward};

/// The rows of a *zone*, which a scan can skip as a whole.
pub(crate) const ZONE_ROWS: usize = 1 << 12;

#[derive(Clone)]
pub struct Integers {
    pub(crate) offsets: Offsets,
    pub(crate) base: i64,
    /// Bounds of the values that are present; `min > max` only if there are none.
    pub(crate) min: i64,
    pub(crate) max: i64,
    /// Empty until a value is missing. A missing value's offset means nothing.
    pub(crate) present: Vec<bool>,
    /// The least and greatest value of each zone. A column that was gathered has none.
    pub(crate) zones: Vec<(i64, i64)>,
    /// Of a column that changes: the rows of each zone, in place of its own offsets and flags. See [`super::blocks`].
    pub(crate) blocks: Vec<Arc<Integers>>,
    /// Whether one of those has ever had a missing value.
    pub(crate) has_gaps: bool,
}

#[derive(Clone)]
pub(crate) enum Offsets {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
    U64(Vec<u64>),
}

/// Runs `$body` with the offsets at their own width, so that a loop in it has no dispatch.
macro_rules! with_offsets {
    ($offsets:expr, $name:ident => $body:expr) => {
        match $offsets {
            Offsets::U8($name) => $body,
            Offsets::U16($name) => $body,
            Offsets::U32($name) => $body,
            Offsets::U64($name) => $body,
        }
    };
}

pub(crate) use with_offsets;

impl Default for Integers {
    fn default() -> Self {
        Self {
            offsets: Offsets::U8(Vec::new()),
            base: 0,
            min: i64::MAX,
            max: i64::MIN,
            present: Vec::new(),
            zones: Vec::new(),
            blocks: Vec::new(),
            has_gaps: false,
        }
    }
}

impl Integers {
    pub(crate) fn len(&self) -> usize {
        match self.blocks.split_last() {
            Some((last, full)) => full.len() * ZONE_ROWS + last.len(),
            None => with_offsets!(&self.offsets, offsets => offsets.len()),
        }
    }

    /// Whether a value may be missing.
    pub(crate) fn has_missing(&self) -> bool {
        self.has_gaps || !self.present.is_empty()
    }

    pub(super) fn fits(&self, word: i64) -> bool {
        word >= self.base && word.abs_diff(self.base) <= self.offsets.greatest()
    }

    /// Calls `each` for each run of the chunk's rows that are in one block, or once if there are no blocks.
    #[inline(always)]
    pub(crate) fn for_parts<U>(
        &self,
        chunk: &Chunk,
        slot: Slot,
        mut out: &mut [U],
        mut each: impl FnMut(&Self, Rows<'_>, &mut [U]),
    ) {
        let (mut ids, is_consecutive) =
            (&chunk.ids(slot)[..out.len()], matches!(chunk.form(slot), Form::Consecutive(_)));
        while let Some(&first) = ids.first() {
            let (part, start, count) = self.part(ids, is_consecutive);
            let rows =
                if is_consecutive { Rows::From((first - start) as usize) } else { Rows::Ids(&ids[..count], start) };
            each(part, rows, out.split_off_mut(..count).expect("there is an output for each row"));
            ids = &ids[count..];
        }
    }

    /// The block of the first id, the id of its first row, and how many of the ids are in it before any other.
    #[inline]
    fn part(&self, ids: &[u32], are_consecutive: bool) -> (&Self, u32, usize) {
        let Some(block) = self.blocks.get(ids[0] as usize / ZONE_ROWS) else { return (self, 0, ids.len()) };
        let start = ids[0] & !(ZONE_ROWS as u32 - 1);
        let is_within = |id: u32| ((id ^ start) as usize) < ZONE_ROWS;
        let count = if are_consecutive {
            ids.len().min(ZONE_ROWS - (ids[0] - start) as usize)
        } else if is_within(ids[ids.len() - 1]) && is_within(ids.iter().fold(0, |bits, id| bits | id ^ start) ^ start) {
            ids.len()
        } else {
            ids.iter().take_while(|&&id| is_within(id)).count()
        };
        (block, start, count)
    }

    /// Calls `each` with whether each row is present, unless it is in a part that misses none.
    #[inline(always)]
    pub(crate) fn for_flags<U>(&self, chunk: &Chunk, slot: Slot, out: &mut [U], each: impl Fn(bool, &mut U) + Copy) {
        if self.has_missing() {
            self.for_parts(chunk, slot, out, |part, rows, out| {
                if !part.present.is_empty() {
                    rows.for_each(&part.present, out, each);
                }
            });
        }
    }

    pub(crate) fn push(&mut self, word: Option<i64>) {
        let row = self.len();
        if row == self.zones.len() * ZONE_ROWS {
            self.zones.push((i64::MAX, i64::MIN));
        }
        if let Some(((min, max), word)) = self.zones.get_mut(row / ZONE_ROWS).zip(word) {
            (*min, *max) = (word.min(*min), word.max(*max));
        }
        if word.is_none() || !self.present.is_empty() {
            self.present.resize(self.len(), true);
            self.present.push(word.is_some());
        }
        let Some(word) = word else { return self.offsets.push(0) };
        (self.min, self.max) = (self.min.min(word), self.max.max(word));
        if !self.fits(word) {
            self.recode();
        }
        self.offsets.push(word.abs_diff(self.base));
    }

    /// As a `push` of each, in loops that the compiler vectorizes.
    pub(crate) fn extend(&mut self, Decoded { mut words, mut present }: Decoded<'_>) {
        let rows = self.len();
        extend_flags(&mut self.present, rows, present, words.len());
        while !words.is_empty() {
            let row = self.len();
            let count = words.len().min(ZONE_ROWS - row % ZONE_ROWS);
            let (part, flags) = (&words[..count], present.get(..count).unwrap_or_default());
            (words, present) = (&words[count..], &present[flags.len()..]);
            let (least, greatest) = bounds(part, flags);
            if row == self.zones.len() * ZONE_ROWS {
                self.zones.push((i64::MAX, i64::MIN));
            }
            if let Some((min, max)) = self.zones.get_mut(row / ZONE_ROWS) {
                (*min, *max) = (least.min(*min), greatest.max(*max));
            }
            (self.min, self.max) = (self.min.min(least), self.max.max(greatest));
            if least <= greatest && (least < self.base || greatest.abs_diff(self.base) > self.offsets.greatest()) {
                self.recode();
            }
            self.offsets.extend(part, self.base);
        }
    }

    /// See [`reserve_toward`].
    pub(crate) fn expect(&mut self, more: usize, total: usize) {
        with_offsets!(&mut self.offsets, offsets => reserve_toward(offsets, more, total));
    }

    pub(crate) fn shrink(&mut self) {
        with_offsets!(&mut self.offsets, offsets => offsets.shrink_to_fit());
    }

    /// Moves to a width that holds the range, and splits the room that is left evenly between its
    /// ends. Each move halves that room or widens, so a column is recoded a bounded number of times.
    #[cold]
    pub(super) fn recode(&mut self) {
        let (mut recoded, base) = Offsets::for_range(self.min, self.max);
        let shift = self.base.wrapping_sub(base) as u64;
        with_offsets!(&self.offsets, old => with_offsets!(&mut recoded, new => {
            reserve_more(new, old.capacity().max(old.len() + 1)).resize(old.len(), 0);
            new.iter_mut().zip(old).for_each(|(new, &old)| *new = widen(old).wrapping_add(shift) as _);
        }));
        (self.offsets, self.base) = (recoded, base);
    }

    pub(crate) fn get(&self, row: usize) -> Option<i64> {
        let (this, row) = self.blocks.get(row / ZONE_ROWS).map_or((self, row), |block| (block, row % ZONE_ROWS));
        let offset = with_offsets!(&this.offsets, offsets => widen(offsets[row]));
        this.present.get(row).is_none_or(|&present| present).then(|| this.base.wrapping_add_unsigned(offset))
    }

    /// Decodes the chunk's rows, and says which are present if `optional`.
    pub(crate) fn read<'a>(&self, chunk: &Chunk, slot: Slot, optional: bool, buffer: &'a mut Buffer) -> Decoded<'a> {
        let words = sized(&mut buffer.words, chunk.len());
        let present = sized(&mut buffer.present, if optional { chunk.len() } else { 0 });
        if chunk.form(slot) == Form::Codes {
            let codes = chunk.ids(slot);
            words.iter_mut().zip(codes).for_each(|(word, &code)| *word = self.min.wrapping_add(code.into()));
            present.iter_mut().zip(codes).for_each(|(present, &code)| *present = u64::from(code) < self.span());
        } else if let Form::Bounds(zone) = chunk.form(slot) {
            words.copy_from_slice(&<[i64; 2]>::from(self.zones[zone]));
            present.fill(true);
        } else if self.len() > 0 {
            // An outer join gives its missing rows the id zero, which an empty table does not have.
            self.decode(chunk, slot, words);
            present.fill(true);
            self.for_flags(chunk, slot, present, |flag, present| *present = flag);
        }
        Decoded { words, present }
    }

    pub(crate) fn cells<'a>(&self, chunk: &Chunk, slot: Slot, buffer: &'a mut Buffer) -> Cells<'a> {
        Cells::Words(self.read(chunk, slot, self.has_missing(), buffer))
    }

    pub(crate) fn decode(&self, chunk: &Chunk, slot: Slot, words: &mut [i64]) {
        self.for_parts(chunk, slot, words, |part, rows, words| {
            let base = part.base;
            with_offsets!(&part.offsets, offsets => rows.for_each(offsets, words, move |offset, word| {
                *word = base.wrapping_add_unsigned(widen(offset));
            }));
        });
    }

    /// Whether its zones are narrow enough for a scan to test them.
    pub(crate) fn is_clustered(&self) -> bool {
        let narrow = self.zones.iter().filter(|(min, max)| min <= max && max.abs_diff(*min) < self.span() / 2).count();
        narrow * 4 > self.zones.len()
    }

    pub(crate) fn has_bounds(&self, zone: usize) -> bool {
        self.zones.get(zone).is_some_and(|(min, max)| min <= max)
    }

    /// The number of values from the minimum to the maximum, saturating.
    pub(crate) fn span(&self) -> u64 {
        if self.min > self.max { 0 } else { self.max.abs_diff(self.min).saturating_add(1) }
    }
}

/// One column of a chunk.
#[derive(Clone, Copy)]
pub(crate) struct Decoded<'a> {
    pub words: &'a [i64],
    pub present: &'a [bool],
}

impl Offsets {
    /// No offsets, of the narrowest width, and their base.
    pub(crate) fn for_range(min: i64, max: i64) -> (Self, i64) {
        let span = max.abs_diff(min);
        let offsets = match span {
            0..=0xFF => Self::U8(Vec::new()),
            0x100..=0xFFFF => Self::U16(Vec::new()),
            0x1_0000..=0xFFFF_FFFF => Self::U32(Vec::new()),
            _ => return (Self::U64(Vec::new()), i64::MIN),
        };
        let base = min.saturating_sub_unsigned((offsets.greatest() - span) / 2);
        (offsets, base)
    }

    fn greatest(&self) -> u64 {
        match self {
            Self::U8(_) => u8::MAX.into(),
            Self::U16(_) => u16::MAX.into(),
            Self::U32(_) => u32::MAX.into(),
            Self::U64(_) => u64::MAX,
        }
    }

    /// A word that is out of range gets any offset.
    fn extend(&mut self, words: &[i64], base: i64) {
        with_offsets!(self, offsets => {
            let rows = offsets.len();
            reserve_more(offsets, words.len()).resize(rows + words.len(), 0);
            let added = &mut offsets[rows..];
            widest(
                #[inline(always)]
                move || {
                    for (offset, word) in added.iter_mut().zip(words) {
                        *offset = word.wrapping_sub(base) as _;
                    }
                },
            );
        });
    }

    #[inline]
    fn push(&mut self, offset: u64) {
        with_offsets!(self, offsets => reserve_more(offsets, 1).push(offset as _));
    }
}

/// The least and the greatest of the words that are present. Without flags, all are.
pub(crate) fn bounds(words: &[i64], present: &[bool]) -> (i64, i64) {
    widest(
        #[inline(always)]
        || {
            let (mut least, mut greatest) = (i64::MAX, i64::MIN);
            if present.is_empty() {
                for &word in words {
                    (least, greatest) = (least.min(word), greatest.max(word));
                }
            }
            for (&word, &is_present) in words.iter().zip(present) {
                least = least.min(if is_present { word } else { i64::MAX });
                greatest = greatest.max(if is_present { word } else { i64::MIN });
            }
            (least, greatest)
        },
    )
}

#[inline(always)]
pub(crate) fn widen(offset: impl Into<u64>) -> u64 {
    offset.into()
}

/// Which items of a list some rows have.
#[derive(Clone, Copy)]
pub(crate) enum Rows<'a> {
    From(usize),
    /// With the id of the list's first item.
    Ids(&'a [u32], u32),
}

impl<'a> Rows<'a> {
    pub fn of(chunk: &'a Chunk, slot: Slot) -> Self {
        if let Form::Consecutive(first) = chunk.form(slot) { Self::From(first) } else { Self::Ids(chunk.ids(slot), 0) }
    }

    /// Calls `each` with the item and the output of every row.
    #[inline(always)]
    pub fn for_each<T: Copy, U>(self, items: &[T], out: &mut [U], each: impl Fn(T, &mut U) + Copy) {
        match self {
            Self::From(first) => {
                let items = &items[first..first + out.len()];
                widest(
                    #[inline(always)]
                    move || {
                        for (&item, out) in items.iter().zip(out) {
                            each(item, out);
                        }
                    },
                );
            }
            Self::Ids(ids, start) => ids.iter().zip(out).for_each(|(&id, out)| each(items[(id - start) as usize], out)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(words: impl IntoIterator<Item = Option<i64>>) -> Integers {
        let mut column = Integers::default();
        words.into_iter().for_each(|word| column.push(word));
        column
    }

    #[test]
    fn takes_the_narrowest_width() {
        let width = |low: i64, high: i64| column([Some(high), None, Some(low)]).offsets.greatest().count_ones();
        assert_eq!(width(1_000_000, 1_000_255), 8);
        assert_eq!(width(-1, 255), 16);
        assert_eq!(width(0, 65_536), 32);
        assert_eq!(width(i64::MIN, i64::MAX), 64);
        assert_eq!(width(i64::MAX - 9, i64::MAX), 8);
    }

    #[test]
    fn gives_back_what_was_pushed() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let centre = [0, i64::MIN, i64::MAX, random.i64(..)][random.usize(..4)];
            let words: Vec<_> = (0..64)
                .map(|row| (random.u8(..9) > 0).then(|| centre.saturating_add(random.i64(..) >> (63 - row))))
                .collect();
            let column = column(words.iter().copied());
            assert_eq!((0..64).map(|row| column.get(row)).collect::<Vec<_>>(), words);
        }
    }

    #[test]
    fn extending_equals_pushing() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..40 {
            let centre = [0, i64::MIN, i64::MAX, random.i64(..)][random.usize(..4)];
            let (mut extended, mut all) = (Integers::default(), Vec::new());
            for shift in (0..64).rev().step_by(random.usize(5..30)) {
                let (rows, gaps) = (random.usize(..6000), [0, 0, 1, 9][random.usize(..4)]);
                let part = Vec::from_iter(
                    (0..rows).map(|_| (random.u8(..9) >= gaps).then(|| centre.saturating_add(random.i64(..) >> shift))),
                );
                let words = Vec::from_iter(part.iter().map(|word| word.unwrap_or_else(|| random.i64(..))));
                let present = Vec::from_iter(part.iter().map(Option::is_some).filter(|_| gaps > 0));
                extended.extend(Decoded { words: &words, present: &present });
                all.extend(part);
            }
            assert!((0..all.len()).map(|row| extended.get(row)).eq(all.iter().copied()));
            let facts = |of: Integers| (of.len(), of.offsets.greatest(), of.min, of.max, of.present, of.zones);
            assert_eq!(facts(extended), facts(column(all)));
        }
    }
}

//! A column of strings: a dictionary while they repeat, and plain contiguous text otherwise.

use std::sync::Arc;

use super::cells::{Cells, STAGED_ROWS, extend_flags, is_present};
use super::codes::{Codes, TableCodes};
use super::dictionary::{Index, Shared};
use super::distinct::{Strings, ValueList};
use super::integers::{Decoded, Integers};
use crate::base::buffers::sized;
use crate::chunk::{Buffer, Chunk, Slot};

/// A dictionary is judged each time its size doubles, from this size on. The first rows of a
/// column with 100,000 values look distinct, so an earlier verdict would often be wrong.
const FIRST_VERDICT: usize = 1 << 16;

/// A dictionary is given up if more than this share of the rows brought a new value.
const MOSTLY_DISTINCT: f64 = 0.8;

/// The codes for a larger dictionary are not remembered, since clearing them for each morsel could cost more than it saves.
const MOST_KNOWN: usize = 1 << 17;

/// Rows that are further apart than this are read too far out of order for the processor to foresee.
const DENSE_STEP: usize = 4;

/// Strings and codes are shared with the results that were gathered from them, until either grows.
#[derive(Clone)]
pub enum Texts {
    Dictionary {
        values: Arc<Strings>,
        index: Index,
        codes: Arc<Integers>,
    },
    /// `present` is empty until a value is missing.
    Plain {
        values: Arc<Strings>,
        present: Vec<bool>,
    },
    /// Indexes into strings that may repeat.
    Gathered {
        values: Arc<Strings>,
        codes: Arc<Integers>,
    },
}

impl Default for Texts {
    fn default() -> Self {
        let (values, index, codes) = Default::default();
        Self::Dictionary { values, index, codes }
    }
}

impl Texts {
    pub(crate) fn push(&mut self, text: Option<&str>) {
        match self {
            Self::Plain { values, present } => {
                if text.is_none() || !present.is_empty() {
                    present.resize(values.len(), true);
                    present.push(text.is_some());
                }
                Arc::make_mut(values).push(text.unwrap_or_default());
            }
            Self::Dictionary { values, index, codes } => {
                let before = values.len();
                Arc::make_mut(codes).push(text.map(|text| index.code_of(text, &mut Shared::Still(values)).into()));
                self.judge(before);
            }
            Self::Gathered { .. } => {
                self.recode(Self::default());
                self.push(text);
            }
        }
    }

    /// As a `push` of each. `known` has the code of each entry that was seen of the texts' dictionary, if they have one.
    pub(crate) fn extend(&mut self, texts: Located<'_>, known: &mut Vec<u32>) {
        let Located { values: source, indexes, present: flags, is_dictionary } = texts;
        match self {
            _ if indexes.is_empty() => {}
            Self::Plain { values, present } => {
                extend_flags(present, values.len(), flags, indexes.len());
                let (values, first) = (Arc::make_mut(values), indexes[0]);
                if !flags.contains(&false) && indexes.iter().zip(first..).all(|(&index, next)| index == next) {
                    values.extend_from(source, first as usize..first as usize + indexes.len());
                } else {
                    (0..indexes.len()).for_each(|row| values.push(texts.get(row).unwrap_or_default()));
                }
            }
            Self::Dictionary { values, index, codes } => {
                let (before, mut values) = (values.len(), Shared::Still(values));
                // Each is one more than its code, so that zero stands for none.
                let known = sized(known, if is_dictionary && source.len() <= MOST_KNOWN { source.len() } else { 0 });
                let code = |&entry: &i64| i64::from(known.get(entry as usize).copied().unwrap_or(0)) - 1;
                let mut words = Vec::from_iter(indexes.iter().map(code));
                if words.iter().fold(0, |all, word| all | word) < 0 {
                    for (row, (word, &entry)) in words.iter_mut().zip(indexes).enumerate() {
                        if *word < 0 && is_present(flags, row) {
                            let known = known.get_mut(entry as usize);
                            let code = known.as_ref().and_then(|known| known.checked_sub(1));
                            let code = code.unwrap_or_else(|| index.code_of(source.get(entry as usize), &mut values));
                            known.into_iter().for_each(|known| *known = code + 1);
                            *word = code.into();
                        }
                    }
                }
                Arc::make_mut(codes).extend(Decoded { words: &words, present: flags });
                self.judge(before);
            }
            Self::Gathered { .. } => {
                self.recode(Self::default());
                self.extend(texts, known);
            }
        }
    }

    /// Gives up a dictionary that has just grown from that size, if it is due for a verdict and saves too little.
    #[inline]
    fn judge(&mut self, before: usize) {
        let Self::Dictionary { values, codes, .. } = self else { return };
        let size = values.len();
        let is_verdict = size >= FIRST_VERDICT && size.checked_ilog2() > before.checked_ilog2();
        if is_verdict && (size as f64 > codes.len() as f64 * MOSTLY_DISTINCT || size >= 1 << 31) {
            self.give_up_dictionary();
        }
    }

    /// The verdict for a column that is too short to wait for the usual one.
    pub(crate) fn judge_early(&mut self) {
        if matches!(self, Self::Dictionary { values, codes, .. } if looks_distinct(values.len(), codes.len())) {
            self.give_up_dictionary();
        }
    }

    pub(crate) fn has_dictionary(&self) -> bool {
        matches!(self, Self::Dictionary { .. })
    }

    pub(crate) fn give_up_dictionary(&mut self) {
        if self.has_dictionary() {
            self.recode(Self::Plain { values: Arc::default(), present: Vec::new() });
        }
    }

    /// Makes room for the other's rows, and toward this many in all.
    pub(crate) fn expect(&mut self, other: &Self, total: usize) {
        match (self, other) {
            (Self::Plain { values, .. }, Self::Plain { values: like, .. }) => Arc::make_mut(values).expect(like, total),
            (Self::Dictionary { codes, .. }, _) => Arc::make_mut(codes).expect(other.len(), total),
            _ => {}
        }
    }

    pub(crate) fn shrink(&mut self) {
        match self {
            Self::Plain { values, .. } => Arc::get_mut(values).into_iter().for_each(Strings::shrink),
            Self::Dictionary { codes, .. } | Self::Gathered { codes, .. } => {
                Arc::get_mut(codes).into_iter().for_each(Integers::shrink);
            }
        }
    }

    /// No rows. If these have no dictionary, it has none either, and has room for as many.
    pub(crate) fn emptied(&self) -> Self {
        let Self::Plain { values: like, .. } = self else { return Self::default() };
        let mut values = Strings::default();
        values.expect(like, like.len());
        Self::Plain { values: Arc::new(values), present: Vec::new() }
    }

    #[cold]
    fn recode(&mut self, mut empty: Self) {
        let (mut chunk, mut buffer, mut known, rows) = (Chunk::default(), Buffer::default(), Vec::new(), self.len());
        for start in (0..rows).step_by(STAGED_ROWS) {
            chunk.set_range(0, start..rows.min(start + STAGED_ROWS));
            empty.extend(self.read(&chunk, 0, self.has_missing(), &mut buffer), &mut known);
        }
        *self = empty;
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Dictionary { codes, .. } | Self::Gathered { codes, .. } => codes.len(),
            Self::Plain { values, .. } => values.len(),
        }
    }

    fn has_missing(&self) -> bool {
        match self {
            Self::Dictionary { codes, .. } | Self::Gathered { codes, .. } => codes.has_missing(),
            Self::Plain { present, .. } => !present.is_empty(),
        }
    }

    pub(crate) fn cells<'a>(&'a self, chunk: &Chunk, slot: Slot, buffer: &'a mut Buffer) -> Cells<'a> {
        Cells::Texts(self.read(chunk, slot, self.has_missing(), buffer))
    }

    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        match self {
            Self::Dictionary { values, codes, .. } | Self::Gathered { values, codes } => {
                codes.get(row).map(|code| values.get(code as usize))
            }
            Self::Plain { values, present } => present.get(row).is_none_or(|&present| present).then(|| values.get(row)),
        }
    }

    pub(crate) fn codes(&self, slot: Slot) -> Option<Codes<'_>> {
        match self {
            Self::Dictionary { codes, .. } | Self::Gathered { codes, .. } => {
                Some(Codes::Table(TableCodes { column: codes, slot }))
            }
            Self::Plain { .. } => None,
        }
    }

    /// Finds the chunk's strings, and says which are present if `optional`.
    pub(crate) fn read<'a>(&'a self, chunk: &Chunk, slot: Slot, optional: bool, buffer: &'a mut Buffer) -> Located<'a> {
        match self {
            Self::Dictionary { values, codes, .. } | Self::Gathered { values, codes } => {
                let decoded = codes.read(chunk, slot, optional, buffer);
                Located { values, indexes: decoded.words, present: decoded.present, is_dictionary: true }
            }
            Self::Plain { values, present: flags } => {
                let ids = chunk.ids(slot);
                if ids
                    .first()
                    .zip(ids.last())
                    .is_some_and(|(first, last)| last.wrapping_sub(*first) as usize > ids.len() * DENSE_STEP)
                {
                    values.prefetch(ids);
                }
                let indexes = sized(&mut buffer.words, ids.len());
                let present = sized(&mut buffer.present, if optional { ids.len() } else { 0 });
                indexes.iter_mut().zip(ids).for_each(|(index, &id)| *index = id.into());
                present
                    .iter_mut()
                    .zip(ids)
                    .for_each(|(out, &id)| *out = flags.get(id as usize).is_none_or(|&flag| flag));
                Located { values, indexes, present, is_dictionary: false }
            }
        }
    }
}

/// Whether a dictionary that has this many entries after so many values would save little in a morsel or a row group.
/// Of a column with 30,000 evenly spread values, 15 in 16 of the first 4,096 are new.
pub(crate) fn looks_distinct(entries: usize, values: usize) -> bool {
    values >= 1 << 12 && entries > values / 16 * 15 || values >= 1 << 16 && entries > values / 4 * 3
}

/// One string column of a chunk.
#[derive(Clone, Copy)]
pub(crate) struct Located<'a> {
    pub values: &'a Strings,
    pub indexes: &'a [i64],
    pub present: &'a [bool],
    /// Whether the other chunks of the morsel have the same values, and may repeat these indexes.
    pub is_dictionary: bool,
}

impl<'a> Located<'a> {
    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<&'a str> {
        is_present(self.present, row).then(|| self.values.get(self.indexes[row] as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_a_dictionary_only_while_values_repeat() {
        for (repeats, is_dictionary) in [(1, false), (2, true)] {
            let text = |row: usize| (row % 1000 != 7).then(|| (row / repeats).to_string());
            let mut column = Texts::default();
            (0..150_000).for_each(|row| column.push(text(row).as_deref()));
            assert_eq!(column.codes(0).is_some(), is_dictionary);
            assert!((0..150_000).all(|row| column.get(row) == text(row).as_deref()));
        }
    }
}

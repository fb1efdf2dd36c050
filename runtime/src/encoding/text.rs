//! A column of strings: a dictionary while they repeat, and plain contiguous text otherwise.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::codes::{Codes, TableCodes};
use super::distinct::{Strings, ValueList};
use super::integers::Integers;
use crate::base::buffers::sized;
use crate::chunk::{Buffer, Chunk, Slot};

/// A dictionary is judged each time its size doubles, from this size on. The first rows of a
/// column with 100,000 values look distinct, so an earlier verdict would often be wrong.
const FIRST_VERDICT: usize = 1 << 16;

/// A dictionary is given up if more than this share of the rows brought a new value.
const MOSTLY_DISTINCT: f64 = 0.8;

/// Rows that are further apart than this are read too far out of order for the processor to foresee.
const DENSE_STEP: usize = 4;

/// Strings and codes are shared with the results that were gathered from them, until either grows.
#[derive(Clone)]
pub enum Texts {
    Dictionary {
        values: Arc<Strings>,
        index: HashTable<u32>,
        hasher: RandomState,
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
        let (values, index, hasher, codes) = Default::default();
        Self::Dictionary { values, index, hasher, codes }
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
            Self::Dictionary { values, index, hasher, codes } => {
                let before = values.len();
                let code = |text: &str| {
                    let (is_text, hash) = (
                        |&code: &u32| values.get(code as usize) == text,
                        |&code: &u32| hasher.hash_one(values.get(code as usize)),
                    );
                    let code = *index.entry(hasher.hash_one(text), is_text, hash).or_insert(before as u32).get();
                    if code as usize == before {
                        Arc::make_mut(values).push(text);
                    }
                    code.into()
                };
                Arc::make_mut(codes).push(text.map(code));
                let (size, rows) = (values.len(), codes.len());
                let is_verdict = size > before && size >= FIRST_VERDICT && size.is_power_of_two();
                if is_verdict && (size as f64 > rows as f64 * MOSTLY_DISTINCT || size >= 1 << 31) {
                    self.recode(rows, Self::Plain { values: Arc::default(), present: Vec::new() });
                }
            }
            Self::Gathered { codes, .. } => {
                let rows = codes.len();
                self.recode(rows, Self::default());
                self.push(text);
            }
        }
    }

    fn recode(&mut self, rows: usize, mut empty: Self) {
        (0..rows).for_each(|row| empty.push(self.get(row)));
        *self = empty;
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
                Located { values, indexes: decoded.words, present: decoded.present }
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
                Located { values, indexes, present }
            }
        }
    }
}

/// One string column of a chunk.
pub(crate) struct Located<'a> {
    pub values: &'a Strings,
    pub indexes: &'a [i64],
    pub present: &'a [bool],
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

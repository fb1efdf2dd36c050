//! A column of a table as one part of a grouping's key, which then needs no kernel and has known bounds.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::export::{Export, Exported, WordSource};
use super::words::{Mark, WordsMut};
use crate::base::error::Result;
use crate::chunk::{Chunk, Slot};
use crate::encoding::codes::TableCodes;
use crate::encoding::distinct::{Strings, ValueList};
use crate::encoding::integers::{Integers, Offsets, widen, with_offsets};
use crate::encoding::text::Texts;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

/// A column is searched for repeats with a bitmap of at most this many bits per row.
const BITS_PER_ROW: u64 = 64;

/// Text is searched for repeats up to this many rows, which takes a millisecond or two.
const HASHED_ROWS: usize = 1 << 18;

#[derive(Clone, Copy)]
pub(crate) struct KeyColumn<'a> {
    pub slot: Slot,
    words: KeyWords<'a>,
    /// Of text: what the words index.
    pub strings: Option<&'a Arc<Strings>>,
    /// Whether equal values have equal words.
    pub is_exact: bool,
}

#[derive(Clone, Copy)]
enum KeyWords<'a> {
    Stored(&'a Integers),
    RowIds {
        rows: usize,
        present: &'a [bool],
    },
    /// Those that an earlier grouping has taken from a column.
    Grouped {
        keys: &'a dyn WordSource,
        bounds: (i64, i64),
    },
}

impl<'a> KeyColumn<'a> {
    pub fn of_integers(TableCodes { column, slot }: TableCodes<'a>) -> Self {
        Self { slot, words: KeyWords::Stored(column), strings: None, is_exact: true }
    }

    pub fn new(Export { slot, values, .. }: Export<'a>) -> Option<Self> {
        let values = if let Exported::Batches(batches, field) = values { batches.kept(field)? } else { values };
        let (words, strings, is_exact) = match values {
            Exported::Integers(integers) => (KeyWords::Stored(integers), None, true),
            Exported::Texts(Texts::Dictionary { values, codes, .. }) => (KeyWords::Stored(codes), Some(values), true),
            Exported::Texts(Texts::Gathered { values, codes }) => (KeyWords::Stored(codes), Some(values), false),
            Exported::Texts(Texts::Plain { values, present }) => {
                (KeyWords::RowIds { rows: values.len(), present }, Some(values), false)
            }
            Exported::Words(keys) | Exported::Interned(keys, _) => {
                let column = keys.column().filter(|column| column.is_exact)?;
                (KeyWords::Grouped { keys, bounds: column.bounds() }, column.strings, true)
            }
            Exported::Batches(..) => return None,
        };
        Some(Self { slot, words, strings, is_exact })
    }

    /// The least and the greatest word of a value that is present.
    pub fn bounds(&self) -> (i64, i64) {
        match self.words {
            KeyWords::Stored(integers) => (integers.min, integers.max.max(integers.min)),
            KeyWords::RowIds { rows, .. } => (0, rows as i64),
            KeyWords::Grouped { bounds, .. } => bounds,
        }
    }

    pub fn write(&self, chunk: &Chunk, mut out: WordsMut<'_>) -> Result<()> {
        let ids = chunk.ids(self.slot);
        let present = match self.words {
            KeyWords::Stored(column) => {
                column.decode(chunk, self.slot, out.words);
                if column.has_gaps {
                    let mut present = vec![true; ids.len()];
                    column.for_flags(chunk, self.slot, &mut present, |flag, present| *present = flag);
                    out.mark_missing(present.into_iter());
                }
                &column.present[..]
            }
            KeyWords::RowIds { present, .. } => {
                out.words.iter_mut().zip(ids).for_each(|(word, &id)| *word = id.into());
                present
            }
            KeyWords::Grouped { keys, .. } => {
                let mut words = Vec::new();
                keys.words(chunk, &mut words)?;
                words.into_iter().enumerate().for_each(|(position, word)| out.set(position, word.ok_or(Mark::Missing)));
                &[][..]
            }
        };
        if !present.is_empty() {
            out.mark_missing(ids.iter().map(|&id| present[id as usize]));
        }
        Ok(())
    }

    /// As [`Self::is_unique`], for text without a dictionary. Equal hashes count as equal texts.
    pub fn is_unique_text(&self, context: &Context) -> Result<bool> {
        let (KeyWords::RowIds { rows: rows @ ..=HASHED_ROWS, present: [] }, Some(texts)) = (self.words, self.strings)
        else {
            return Ok(false);
        };
        let (hasher, mut seen) =
            (RandomState::default(), ChargedVec::filled(0, (rows * 2).next_power_of_two(), context)?);
        let mask = seen.len() - 1;
        Ok((0..rows).all(|row| {
            let hash = hasher.hash_one(texts.get(row)) | 1 << 63;
            let place =
                (hash as usize & mask..).map(|place| place & mask).find(|&place| [0, hash].contains(&seen[place]));
            place.is_some_and(|place| std::mem::replace(&mut seen[place], hash) == 0)
        }))
    }

    /// Whether it is quick to show that no two rows of the table have the same value.
    pub fn is_unique(&self, context: &Context) -> Result<bool> {
        let KeyWords::Stored(column) = self.words else { return Ok(false) };
        let (rows, mut is_unique) = (column.len(), true);
        if !self.is_exact || column.has_missing() || !column.blocks.is_empty() || column.span() < rows as u64 {
            return Ok(false);
        }
        with_offsets!(&column.offsets, offsets => context.in_strides(rows, |part| {
            is_unique = is_unique && offsets[part.start.saturating_sub(1)..part.end].is_sorted_by(|a, b| a < b);
        })?);
        if is_unique || column.span() > rows as u64 * BITS_PER_ROW {
            return Ok(is_unique);
        }
        let mut seen = ChargedVec::filled(0_u64, column.span().div_ceil(64) as usize, context)?;
        let least = column.min.wrapping_sub(column.base) as u64;
        let mut is_new = |offset: u64| {
            let (block, bit) = (&mut seen[((offset - least) / 64) as usize], 1 << ((offset - least) % 64));
            std::mem::replace(block, *block | bit) & bit == 0
        };
        is_unique = true;
        with_offsets!(&column.offsets, offsets => context.in_strides(rows, |part| {
            is_unique = is_unique && offsets[part].iter().all(|&offset| is_new(widen(offset)));
        })?);
        Ok(is_unique)
    }
}

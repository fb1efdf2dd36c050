//! Makes the columns of a [`Table`](crate::Table) straight from those of a query's sources and groups.
//!
//! That is possible where each field of the selected struct is such a column as it is. Numbers keep
//! their narrow width, and text becomes indexes into the strings that are there already. A column
//! whose rows all come once, in their order, is shared.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use super::result_ids::NarrowIds;
use crate::base::error::Result;
use crate::chunk::{Chunk, Slot};
use crate::encoding::distinct::{Strings, ValueList};
use crate::encoding::integers::{Integers, Offsets, with_offsets};
use crate::encoding::text::Texts;
use crate::key::export::{Export, Exported, WordSource};
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::table::stored::{Gathered, Stored};
use crate::vector::charged::ChargedVec;

/// A result shares strings only if it has a row for every this many, since it keeps them all alive.
const MOST_STRINGS_PER_ROW: usize = 4;

const CHUNK_ROWS: usize = 1 << 10;

pub(crate) fn gather(
    exports: &[(&'static str, Option<Export<'_>>)],
    pieces: &[NarrowIds],
    context: &Context,
) -> Result<Gathered> {
    let (mut parts, mut len) = (Vec::new(), 0);
    for piece in pieces {
        parts.push(Part { piece, first: len });
        len += piece.len;
    }
    let rows = ResultRows { parts, len, context };
    let column =
        |(name, export): &(_, Option<Export<'_>>)| Ok((*name, rows.column(export.expect("all fields are exported"))?));
    Ok(Gathered { rows: rows.len, columns: exports.iter().map(column).collect::<Result<_>>()? })
}

struct ResultRows<'a> {
    parts: Vec<Part<'a>>,
    len: usize,
    context: &'a Context<'a>,
}

struct Part<'a> {
    piece: &'a NarrowIds,
    /// The position of its first row in the result.
    first: usize,
}

impl Part<'_> {
    /// Calls `each` with the words of consecutive rows, and the position of the first.
    fn for_words(&self, source: &dyn WordSource, mut each: impl FnMut(usize, &[Option<i64>])) -> Result<()> {
        let (mut chunk, mut words) = (Chunk::default(), Vec::new());
        (0..self.piece.len).step_by(CHUNK_ROWS).try_for_each(|start| {
            self.piece.fill(start..self.piece.len.min(start + CHUNK_ROWS), &mut chunk);
            words.clear();
            source.words(&chunk, &mut words).map(|()| each(start, &words))
        })
    }
}

impl ResultRows<'_> {
    fn column(&self, export: Export<'_>) -> Result<Stored> {
        let (values, codes) = match export.values {
            Exported::Integers(integers) => return self.integers(integers, export).map(Stored::Integers),
            Exported::Words(source) => return self.words(source).map(Stored::Integers),
            Exported::Texts(Texts::Dictionary { values, codes, .. } | Texts::Gathered { values, codes }) => {
                (Arc::clone(values), self.integers(codes, export)?)
            }
            Exported::Texts(plain @ Texts::Plain { values, .. }) if self.is_whole(values.len(), export) => {
                return Ok(Stored::Texts(plain.clone()));
            }
            Exported::Texts(Texts::Plain { values, present }) => {
                let offsets = Offsets::U32(self.fill(|part, out| {
                    part.piece.for_ids(export.slot, 0, out, |id, out| *out = id as u32);
                    Ok(())
                })?);
                let (present, max) = (self.present(present, export)?, values.len() as i64 - 1);
                (
                    Arc::clone(values),
                    Arc::new(Integers { offsets, base: 0, min: 0, max, present, ..Integers::default() }),
                )
            }
            Exported::Interned(source, interner) => (interner.strings(self.context)?, self.words(source)?),
            Exported::Batches(..) => unreachable!("only what stays in memory is gathered"),
        };
        if values.len() <= self.len * MOST_STRINGS_PER_ROW {
            return Ok(Stored::Texts(Texts::Gathered { values, codes }));
        }
        let text = |row| codes.get(row).map_or("", |code| values.get(code as usize));
        Ok(Stored::Texts(Texts::Plain {
            values: Arc::new(Strings::collect(self.len, text, self.context)?),
            present: Arc::unwrap_or_clone(codes).present,
        }))
    }

    /// Whether the result has all the rows of a column of this length, and no others, in their order.
    fn is_whole(&self, rows: usize, Export { slot, marker, .. }: Export<'_>) -> bool {
        let is_whole = rows == self.len
            && marker.is_none()
            && self.parts.iter().all(|part| part.piece.continues(slot, part.first));
        if is_whole {
            self.context.note(Strategy::SharedColumn);
        }
        is_whole
    }

    /// A column whose parts are written in parallel.
    fn fill<T: Copy + Default + Send>(
        &self,
        write: impl Fn(&Part<'_>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        self.held(write).map(ChargedVec::into_vec)
    }

    fn held<T: Copy + Default + Send>(
        &self,
        write: impl Fn(&Part<'_>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<ChargedVec<T>> {
        let mut column = ChargedVec::filled(T::default(), self.len, self.context)?;
        let mut rest = &mut column[..];
        let shares =
            self.parts.iter().map(|part| (part, rest.split_off_mut(..part.piece.len).expect("the parts add up")));
        self.context.map(self.len, shares.collect(), &|(part, out)| write(part, out))?;
        Ok(column)
    }

    fn pick<T: Copy + Default + Send + Sync>(&self, items: &[T], slot: Slot) -> Result<Vec<T>> {
        self.fill(|part, out| {
            part.piece.pick(slot, items, out);
            Ok(())
        })
    }

    fn present(&self, flags: &[bool], Export { slot, marker, .. }: Export<'_>) -> Result<Vec<bool>> {
        let Some(marker) = marker else {
            return if flags.is_empty() { Ok(Vec::new()) } else { self.pick(flags, slot) };
        };
        self.fill(|part, out| {
            part.piece.for_ids(marker, 0, out, |matches, out| *out = matches > 0);
            if !flags.is_empty() {
                part.piece.for_ids(slot, 0, out, |id, out| *out &= flags[id]);
            }
            Ok(())
        })
    }

    fn integers(&self, source: &Arc<Integers>, export: Export<'_>) -> Result<Arc<Integers>> {
        if self.is_whole(source.len(), export) {
            return Ok(Arc::clone(source));
        }
        let offsets = match &source.offsets {
            Offsets::U8(offsets) => Offsets::U8(self.pick(offsets, export.slot)?),
            Offsets::U16(offsets) => Offsets::U16(self.pick(offsets, export.slot)?),
            Offsets::U32(offsets) => Offsets::U32(self.pick(offsets, export.slot)?),
            Offsets::U64(offsets) => Offsets::U64(self.pick(offsets, export.slot)?),
        };
        Ok(Arc::new(Integers {
            offsets,
            present: self.present(&source.present, export)?,
            zones: Vec::new(),
            blocks: Vec::new(),
            ..**source
        }))
    }

    /// The words are stored whole first, since only their range gives the width.
    fn words(&self, source: &dyn WordSource) -> Result<Arc<Integers>> {
        let (min, max, has_missing) = (AtomicI64::new(i64::MAX), AtomicI64::new(i64::MIN), AtomicBool::new(false));
        let whole = self.held(|part, out| {
            part.for_words(source, |first, words| {
                let (mut least, mut greatest, mut missing) = (i64::MAX, i64::MIN, false);
                for (out, &word) in out[first..].iter_mut().zip(words) {
                    (least, greatest) = (least.min(word.unwrap_or(least)), greatest.max(word.unwrap_or(greatest)));
                    (*out, missing) = (word.unwrap_or(0).abs_diff(i64::MIN), missing | word.is_none());
                }
                min.fetch_min(least, Relaxed);
                max.fetch_max(greatest, Relaxed);
                has_missing.fetch_or(missing, Relaxed);
            })
        })?;
        let (min, max) = (min.into_inner(), max.into_inner());
        let (mut offsets, base) = Offsets::for_range(min, max.max(min));
        let shift = base.abs_diff(i64::MIN);
        match &mut offsets {
            Offsets::U64(offsets) => *offsets = whole.into_vec(),
            narrow => with_offsets!(narrow, offsets => *offsets = self.fill(|part, out| {
                out.iter_mut().zip(&whole[part.first..]).for_each(|(out, word)| *out = word.wrapping_sub(shift) as _);
                Ok(())
            })?),
        }
        let flag = |part: &Part<'_>, out: &mut [bool]| {
            part.for_words(source, |first, words| {
                out[first..].iter_mut().zip(words).for_each(|(out, word)| *out = word.is_some())
            })
        };
        let present = if has_missing.into_inner() { self.fill(flag)? } else { Vec::new() };
        Ok(Arc::new(Integers { offsets, base, min, max, present, ..Integers::default() }))
    }
}

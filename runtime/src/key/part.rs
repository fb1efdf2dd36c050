//! Evaluates the parts of a key over a chunk.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::column::KeyColumn;
use super::encoder::KeyEncoder;
use super::encoding::{Adopts, KeyEncoding};
use super::export::{Export, Exported};
use super::index::KeyIndex;
use super::row_words::RowWords;
use super::words::Words;
use super::zoned::{ZoneProbe, ZonedColumn};
use crate::base::early::try_early;
use crate::base::error::{Error, Result};
use crate::chunk::{Chunk, Kernel, Scratch, Slot};
use crate::encoding::code_table::{BatchTable, CodeTable};
use crate::encoding::codes::{BatchCodes, Codes, TableCodes, for_each_code};
use crate::pipeline::Scan;
use crate::run::context::Context;
use crate::run::tuning::Strategy;

/// One expression of a key.
pub struct KeyPart<'a> {
    kernel: Kernel<'a, Words>,
    code_table: CodeTable<'a, Words, Words>,
    /// Whether `None` is a value like any other. It then takes a second word.
    pub(super) keeps_missing: bool,
    /// Of an advisory part: whether it has failed, after which its words are zero and mean nothing.
    failed: Option<AtomicBool>,
    /// If the expression is just a column of a table or a file, or the key of a grouping.
    column: Option<(Export<'a>, &'a dyn Adopts)>,
    /// Whether that column's words are those of the key.
    is_verbatim: AtomicBool,
    row_words: Option<RowWords<'a>>,
    zoned: Option<ZonedColumn<'a>>,
    pub(crate) index: Option<KeyIndex<'a>>,
}

impl<'a> KeyPart<'a> {
    /// `codes` are those of the expression's only column, if it cannot fail.
    pub fn new(kernel: Kernel<'a, Words>, codes: Option<Codes<'a>>, keeps_missing: bool) -> Self {
        Self {
            kernel,
            zoned: if let Some(Codes::Keys(column)) = codes { Some(ZonedColumn::new(column)) } else { None },
            row_words: None,
            index: None,
            code_table: CodeTable::new(codes),
            keeps_missing,
            failed: None,
            column: None,
            is_verbatim: AtomicBool::new(false),
        }
    }

    /// For an expression that only narrows a search, and is evaluated ahead of its guards.
    #[must_use]
    pub fn advisory(self) -> Self {
        Self { failed: Some(AtomicBool::new(cfg!(not(panic = "unwind")))), ..self }
    }

    /// For a key that is just a column, in a encoder that no other expression looks into.
    #[must_use]
    pub fn of_column<C: KeyEncoding, P>(self, encoder: &'a KeyEncoder<C, P>, column: Option<Export<'a>>) -> Self {
        let column = column.filter(|_| C::IS_STORED);
        Self { column: column.map(|column| (column, &encoder.encoding as _)), ..self }
    }

    /// For a key that is just a field, if its source can find rows by that.
    #[must_use]
    pub fn indexed(self, index: Option<KeyIndex<'a>>) -> Self {
        Self { index, ..self }
    }

    /// For a grouping's key that depends on nothing but the row in this slot, which comes from `scan`.
    #[must_use]
    pub fn of_row(self, slot: Slot, scan: Scan<'a>) -> Self {
        Self { row_words: Some(RowWords::new(slot, scan)), ..self }
    }

    /// The least and the greatest word of a chunk that comes straight from its table, if its zone tells them.
    pub(crate) fn zone_bounds(
        &self,
        chunk: &Chunk,
        probe: &mut ZoneProbe,
        scratch: &mut Scratch,
    ) -> Option<(i64, i64)> {
        let zoned = self.zoned.as_ref().filter(|_| !self.keeps_missing)?;
        probe.chunk.set_bounds(zoned.codes.slot, zoned.zone(chunk)?);
        probe.bounds(self.kernel, scratch)
    }

    /// Likewise for the batch of a file that the chunk's rows are in.
    pub(crate) fn batch_bounds(
        &self,
        chunk: &Chunk,
        probe: &mut ZoneProbe,
        scratch: &mut Scratch,
    ) -> Option<(i64, i64)> {
        let (column, slot) = self.batch_codes().filter(|_| self.code_table.is_batch_key())?;
        (!self.keeps_missing && column.has_bounds(chunk)).then_some(())?;
        probe.chunk.set_bounds(slot, 0);
        probe.chunk.worker = chunk.worker;
        probe.bounds(self.kernel, scratch)
    }

    pub(crate) fn batch_codes(&self) -> Option<(&'a dyn BatchCodes, Slot)> {
        self.code_table.batch_codes().filter(|_| self.failed.is_none())
    }

    /// The column of a table, if that holds the words. For one chunk of rows it is not worth finding out.
    pub(crate) fn stored(&self, scratch: &mut Scratch, context: &Context) -> Option<TableCodes<'a>> {
        let zoned = self.zoned.as_ref().filter(|zoned| zoned.codes.column.len() > context.tuning().chunk_rows)?;
        (self.failed.is_none() && zoned.is_stored(self.kernel, scratch)).then_some(zoned.codes)
    }

    fn key_column(&self) -> Option<KeyColumn<'a>> {
        KeyColumn::new(self.column?.0)
    }

    pub(crate) fn verbatim(&self) -> Option<KeyColumn<'a>> {
        self.is_verbatim.load(Relaxed).then(|| self.key_column())?
    }

    /// For each of its words, the least and the greatest that matters.
    pub(crate) fn bounds(&self) -> impl Iterator<Item = (i64, i64)> {
        [self.verbatim().map_or((i64::MIN, i64::MAX), |column| column.bounds()), (0, 1)].into_iter().take(self.width())
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.failed.as_ref().is_some_and(|failed| failed.load(Relaxed))
    }

    pub(crate) fn width(&self) -> usize {
        1 + usize::from(self.keeps_missing)
    }

    pub(super) fn evaluate(
        &self,
        chunk: &Chunk,
        scratch: &mut Scratch,
        out: &mut Words,
        context: &Context,
    ) -> Result<()> {
        if out.account.is_none() {
            out.account = context.meter().cloned();
        }
        if let Some(failed) = &self.failed {
            if self.has_failed() || !try_early(|| (self.kernel)(chunk, scratch, out))? {
                failed.store(true, Relaxed);
                out.reset(chunk.len()).words.fill(0);
            }
            return Ok(());
        }
        if let Some(column) = self.verbatim() {
            return column.write(chunk, out.reset(chunk.len()));
        }
        if let Some(column) = self.stored(scratch, context) {
            out.interned = false;
            return KeyColumn::of_integers(column).write(chunk, out.reset(chunk.len()));
        }
        let mut per_code = |codes, slot, worker| {
            context.note(Strategy::KeyPerCode);
            let mut table = Words::default();
            for_each_code(codes, slot, worker, |codes| (self.kernel)(codes, scratch, out).map(|()| table.append(out)))?;
            Ok(table)
        };
        let join = |_, parts: Vec<Words>| {
            parts.into_iter().reduce(|mut all, part| (all.append(&part), all).1).unwrap_or_default()
        };
        let code_table = self.code_table.once_it_pays(chunk, |codes, slot| per_code(codes, slot, 0), join)?;
        if let Some((codes, table)) = code_table {
            let out = out.reset(chunk.len());
            codes.look_up(chunk, table.words(), out.words);
            if let Some(marks) = table.marks() {
                codes.look_up(chunk, marks, out.marks);
                *out.marked = true;
            }
        } else if let Some(BatchTable { indexes, slot, table }) =
            self.code_table.for_batch(chunk, |entries, slot| per_code(0..entries, slot, chunk.worker))?
        {
            let out = out.reset(chunk.len());
            indexes.look_up(chunk, slot, table.words(), out.words);
            if let Some(marks) = table.marks() {
                indexes.look_up(chunk, slot, marks, out.marks);
                *out.marked = true;
            }
        } else if let Some(row_words) = self.row_words.as_ref().filter(|words| out.interned && words.pays(chunk.len()))
        {
            row_words.evaluate(chunk, out, |new, out| (self.kernel)(new, scratch, out), context)?;
        } else {
            (self.kernel)(chunk, scratch, out)?;
        }
        if out.interned {
            context.note(Strategy::InternedKey);
        }
        Ok(())
    }
}

/// Lets the parts of a grouping's key take their words straight from their columns. It runs before any is evaluated.
///
/// Text that is not in a dictionary is spared its interning if another part tells all rows of its table apart.
pub(crate) fn adopt_columns(parts: &[&KeyPart<'_>], context: &Context) -> Result<()> {
    encode_kept_columns(parts, context)?;
    let (columns, mut verdicts) = (|| parts.iter().filter_map(|part| part.key_column()), Vec::new());
    for part in parts {
        let Some((column, (_, encoding))) = part.key_column().zip(part.column) else { continue };
        if !column.is_exact && verdicts.iter().all(|&(slot, _)| slot != column.slot) {
            let others = || columns().filter(|other| other.slot == column.slot);
            let any = |test: &dyn Fn(KeyColumn<'_>) -> Result<bool>| {
                others().try_fold(false, |found, other| Ok::<_, Error>(found || test(other)?))
            };
            // Hashing one text pays where it spares the interning of another.
            let has_texts = others().filter(|other| !other.is_exact).count() > 1;
            let is_keyed =
                any(&|other| other.is_unique(context))? || has_texts && any(&|other| other.is_unique_text(context))?;
            verdicts.push((column.slot, is_keyed));
        }
        if (column.is_exact || verdicts.contains(&(column.slot, true)))
            && column.strings.is_none_or(|strings| encoding.adopts(strings))
        {
            part.is_verbatim.store(true, Relaxed);
            if column.strings.is_some() {
                context.note(if column.is_exact { Strategy::CodesAsKeys } else { Strategy::RowsAsKeys });
            }
        }
    }
    Ok(())
}

/// Gives the kept rows of a file the columns that a table would have, where that may spare the interning of text.
fn encode_kept_columns<'a>(parts: &[&KeyPart<'a>], context: &Context) -> Result<()> {
    let of_file = |part: &&KeyPart<'a>| match part.column?.0 {
        Export { slot, values: Exported::Batches(batches, field), .. } => {
            Some((slot, batches, field, batches.kept_rows()?))
        }
        _ => None,
    };
    let mut columns = Vec::from_iter(parts.iter().filter_map(of_file));
    let with_text = Vec::from_iter(columns.iter().filter(|column| column.1.is_text(column.2)).map(|column| column.0));
    columns.retain(|column| with_text.contains(&column.0));
    context.fan_out(columns.iter().map(|column| column.3).sum(), columns.len(), &|index| {
        let (_, batches, field, _) = columns[index];
        batches.encode_kept(field, context);
        Ok(())
    })
}

/// The number of words in a key.
pub(crate) fn width(parts: &[&KeyPart<'_>]) -> usize {
    parts.iter().map(|part| part.width()).sum()
}

//! Evaluates the parts of a key over a chunk.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::class::Class;
use super::space::Space;
use super::words::{Mark, Words};
use crate::chunk::{Chunk, Scratch, sized};
use crate::context::Context;
use crate::error::{ErrorKind, Result};
use crate::kernel::Kernel;
use crate::table::codes::{Codes, TableCodes, for_each_code};
use crate::table::memo::{BatchMemo, Memo};
use crate::tuning::Strategy;

/// One expression of a key.
pub struct KeyPart<'a> {
    kernel: Kernel<'a, Words>,
    memo: Memo<'a, Words>,
    /// Whether `None` is a value like any other. It then takes a second word.
    keeps_missing: bool,
    /// Of an advisory part: whether it has failed, after which its words are zero and mean nothing.
    failed: Option<AtomicBool>,
    /// Those of a dictionary, if they are the words.
    verbatim: Option<TableCodes<'a>>,
}

impl<'a> KeyPart<'a> {
    /// `codes` are those of the expression's only column, if it cannot fail.
    pub fn new(kernel: Kernel<'a, Words>, codes: Option<Codes<'a>>, keeps_missing: bool) -> Self {
        Self { kernel, memo: Memo::new(codes), keeps_missing, failed: None, verbatim: None }
    }

    /// For an expression that only narrows a search, and is evaluated ahead of its guards.
    #[must_use]
    pub fn advisory(self) -> Self {
        Self { failed: Some(AtomicBool::new(cfg!(not(panic = "unwind")))), ..self }
    }

    /// For a key that is just a column, in a space that no other expression looks into.
    #[must_use]
    pub fn alone_in<C: Class, P>(self, space: &Space<C, P>) -> Self {
        let verbatim =
            self.memo.codes().filter(|codes| codes.dictionary().is_some_and(|strings| space.class.adopt(strings)));
        Self { verbatim, ..self }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.failed.as_ref().is_some_and(|failed| failed.load(Relaxed))
    }

    pub(crate) fn width(&self) -> usize {
        1 + usize::from(self.keeps_missing)
    }

    fn evaluate(&self, chunk: &Chunk, scratch: &mut Scratch, out: &mut Words, context: &Context) -> Result<()> {
        if out.account.is_none() {
            out.account = context.meter().cloned();
        }
        if let Some(failed) = &self.failed {
            let attempt = AssertUnwindSafe(|| (self.kernel)(chunk, scratch, out));
            match (!self.has_failed()).then(|| catch_unwind(attempt)) {
                Some(Ok(Ok(()))) => {}
                Some(Ok(Err(error))) if error.kind() == ErrorKind::MemoryLimit => return Err(error),
                _ => {
                    failed.store(true, Relaxed);
                    out.reset(chunk.len()).words.fill(0);
                }
            }
            return Ok(());
        }
        if let Some(codes) = self.verbatim {
            context.note(Strategy::CodesAsKeys);
            codes.write(chunk, out.reset(chunk.len()));
            return Ok(());
        }
        let memo = self.memo.earn(chunk.len(), |codes| {
            context.note(Strategy::KeyPerCode);
            let mut table = Words::default();
            codes.for_each_chunk(|codes| (self.kernel)(codes, scratch, out).map(|()| table.append(out)))?;
            Ok(table)
        })?;
        if let Some((codes, table)) = memo {
            let out = out.reset(chunk.len());
            codes.look_up(chunk, table.words(), out.words);
            if let Some(marks) = table.marks() {
                codes.look_up(chunk, marks, out.marks);
                *out.marked = true;
            }
        } else if let Some(BatchMemo { indexes, slot, table }) = self.memo.for_batch(chunk, |entries, slot| {
            context.note(Strategy::KeyPerCode);
            let mut table = Words::default();
            for_each_code(entries, slot, chunk.worker, |codes| {
                (self.kernel)(codes, scratch, out).map(|()| table.append(out))
            })?;
            Ok(table)
        })? {
            let out = out.reset(chunk.len());
            indexes.look_up(chunk, slot, table.words(), out.words);
            if let Some(marks) = table.marks() {
                indexes.look_up(chunk, slot, marks, out.marks);
                *out.marked = true;
            }
        } else {
            (self.kernel)(chunk, scratch, out)?;
        }
        if out.interned {
            context.note(Strategy::InternedKey);
        }
        Ok(())
    }
}

/// The number of words in a key.
pub(crate) fn width(parts: &[&KeyPart<'_>]) -> usize {
    parts.iter().map(|part| part.width()).sum()
}

/// A worker's buffers for a whole key.
#[derive(Default)]
pub(crate) struct Keys {
    pub columns: Vec<Words>,
    /// The rows that can match: those with a word in every part.
    usable: Vec<bool>,
    all_usable: bool,
}

impl Keys {
    pub fn evaluate(
        &mut self,
        parts: &[&KeyPart<'_>],
        chunk: &Chunk,
        scratch: &mut Scratch,
        context: &Context,
    ) -> Result<()> {
        self.columns.resize_with(width(parts), Words::default);
        self.all_usable = true;
        let mut rest = &mut self.columns[..];
        for part in parts {
            let columns;
            (columns, rest) = rest.split_at_mut(part.width());
            part.evaluate(chunk, scratch, &mut columns[0], context)?;
            if let Some(marks) = columns[0].marks() {
                let usable = sized(&mut self.usable, chunk.len());
                if std::mem::take(&mut self.all_usable) {
                    usable.fill(true);
                }
                let tolerated = if part.keeps_missing { Mark::Missing } else { Mark::Present };
                for (usable, &mark) in usable.iter_mut().zip(marks) {
                    *usable &= (mark == Mark::Present) | (mark == tolerated);
                }
            }
            if let [words, flags] = columns {
                flags.flag_missing(words);
            }
        }
        Ok(())
    }

    /// Clears the mask for the rows that can match nothing.
    pub fn mask_unusable(&self, mask: &mut [bool]) {
        if !self.all_usable {
            mask.iter_mut().zip(&self.usable).for_each(|(passes, &usable)| *passes &= usable);
        }
    }

    pub fn all_usable(&self) -> bool {
        self.all_usable
    }
}

//! A [`Source`], whose batches are dropped after their morsel.

use std::ops::Range;

use super::Unpruned;
use super::batches::SharedCursor;
use super::custom::Source;
use super::transient::{TransientField, TransientRows};
use crate::base::error::Result;
use crate::chunk::{Slot, check_rows};
use crate::pipeline::{SHARD_ADVICE, Scan, Streamed, Transient};
use crate::run::claims::Claim;
use crate::run::context::Context;

/// See [`crate::source`].
pub struct StreamRelation<'a, S: Source> {
    source: &'a S,
    cursor: SharedCursor<S::Cursor>,
    rows: TransientRows<S::Row>,
}

impl<'a, S: Source> StreamRelation<'a, S> {
    pub(crate) fn new(source: &'a S, slot: Slot) -> Self {
        Self { source, cursor: SharedCursor::new(), rows: TransientRows::new(slot) }
    }

    pub fn pruned(&self) -> Unpruned<'_> {
        Unpruned(Scan::Streamed(self))
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&S::Row) -> &F + Copy>(&self, access: A) -> TransientField<'_, S::Row, A> {
        self.rows.field(access)
    }

    pub fn whole(&self) -> TransientField<'_, S::Row, impl Fn(&S::Row) -> &S::Row + Copy + use<S>> {
        self.field(|row| row)
    }
}

impl<S: Source> Transient for StreamRelation<'_, S> {
    fn slot(&self) -> Slot {
        self.rows.slot
    }

    /// What a source's rows own does not count towards the memory limit.
    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()> {
        self.rows.keep(worker, ids, |_| 0, context)
    }

    fn release(&self, ids: &[u32]) {
        self.rows.release(ids);
    }
}

impl<S: Source> Streamed for StreamRelation<'_, S> {
    fn free(&self) {
        self.rows.free();
    }

    fn max_rows(&self) -> Option<usize> {
        self.source.max_rows()
    }

    fn may_be_attempted(&self) -> bool {
        self.source.is_repeatable() && !std::mem::needs_drop::<S::Row>()
    }

    fn divides(&self) -> bool {
        self.source.__as_range().is_some()
    }

    fn claims(&self) -> Option<Claim> {
        self.source.__as_range().map(|(ends, _)| same_ends(ends))
    }

    fn open(&self, context: &Context) -> Result<()> {
        let cursor = match self.source.__as_range() {
            Some((ends, cursor)) => cursor(portion_of(ends, context)),
            None => self.source.open(context)?,
        };
        self.cursor.open(cursor);
        Ok(())
    }

    fn next(&self, worker: usize, context: &Context) -> Result<Option<(usize, usize)>> {
        self.rows.replace(worker, Vec::new());
        let Some((number, morsel)) = self.cursor.claim(|cursor| self.source.claim(cursor, context))? else {
            return Ok(None);
        };
        let rows = self.source.read(morsel, context)?;
        let len = rows.len();
        check_rows(len, "a morsel")?;
        self.rows.replace(worker, rows);
        Ok(Some((number, len)))
    }

    fn close(&self, _: &Context) -> Result<()> {
        self.cursor.close();
        self.rows.close();
        Ok(())
    }
}

fn same_ends(ends: Range<i128>) -> Claim {
    Claim::same("the ends of a range", &ends, format!("{ends:?}")).advising(SHARD_ADVICE)
}

fn portion_of(Range { start, end }: Range<i128>, context: &Context) -> Range<i128> {
    let own = context.portion().of_wide((end - start).max(0).unsigned_abs());
    start + own.start.cast_signed()..start + own.end.cast_signed()
}

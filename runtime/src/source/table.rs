//! A [`Table`], read column by column.

use std::ops::Range;
use std::sync::OnceLock;

use super::lend::Lend;
use crate::base::early::try_early;
use crate::base::error::Result;
use crate::chunk::{Buffer, Chunk, Kernel, Scratch, Slot};
use crate::encoding::codes::Codes;
use crate::encoding::integers::{Integers, ZONE_ROWS};
use crate::key::export::{Export, Exportable};
use crate::pipeline::{Resident, Scan};
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::table::column::Column;
use crate::table::whole::WholeColumns;
use crate::table::{Record, Table};
use crate::typing::bounds::BoundsTest;
use crate::typing::own::Rebuilt;
use crate::typing::probe::Arm0;

/// See [`crate::source`].
pub struct TableRelation<'a, T: Record> {
    columns: &'a T::Columns,
    extent: Extent,
}

#[derive(Clone, Copy)]
struct Extent {
    rows: usize,
    slot: Slot,
}

impl<'a, T: Record> TableRelation<'a, T> {
    #[inline]
    pub(super) fn new(table: &'a Table<T>, slot: Slot) -> Self {
        Self { columns: &table.columns, extent: Extent { rows: table.len(), slot } }
    }

    #[inline]
    pub fn pruned<'s>(&self) -> TableScan<'s> {
        TableScan::new(self.extent.rows, self.extent.slot)
    }

    #[inline(always)]
    pub fn field<C>(&self, access: impl FnOnce(&T::Columns) -> &C) -> TableField<'a, C> {
        TableField { column: access(self.columns), slot: self.extent.slot }
    }

    #[inline]
    pub fn whole(&self) -> WholeRows<'a, T> {
        WholeRows { columns: self.columns, slot: self.extent.slot }
    }
}

pub struct TableScan<'s> {
    extent: Extent,
    bounds: Vec<(&'s Integers, Kernel<'s, BoundsTest>)>,
    /// By zone; none if there are no bounds.
    skipped: OnceLock<Vec<bool>>,
}

impl<'s> TableScan<'s> {
    #[inline]
    pub(super) fn new(rows: usize, slot: Slot) -> Self {
        Self { extent: Extent { rows, slot }, bounds: Vec::new(), skipped: OnceLock::new() }
    }

    /// The kernel gets a zone's least value and then its greatest. If either fails, no row of it can pass.
    #[inline(always)]
    #[must_use]
    pub fn by<C: Column>(self, field: &TableField<'s, C>, kernel: Kernel<'s, BoundsTest>) -> Self {
        match field.column.zones() {
            Some(column) => self.by_zones(column, kernel),
            None => self,
        }
    }

    pub(super) fn by_zones(mut self, column: &'s Integers, kernel: Kernel<'s, BoundsTest>) -> Self {
        self.bounds.push((column, kernel));
        self
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(self)
    }

    fn find_skipped(&self, context: &Context) -> Vec<bool> {
        let (mut skipped, mut chunk, mut scratch) =
            (vec![false; self.extent.rows.div_ceil(ZONE_ROWS)], Chunk::default(), Scratch::default());
        for (column, kernel) in self.bounds.iter().filter(|(column, _)| column.is_clustered()) {
            for (zone, is_skipped) in skipped.iter_mut().enumerate().filter(|(zone, _)| column.has_bounds(*zone)) {
                let mut test = BoundsTest::default();
                chunk.set_bounds(self.extent.slot, zone);
                if !try_early(|| kernel(&chunk, &mut scratch, &mut test)).unwrap_or(false) {
                    break;
                }
                *is_skipped |= !test.may_pass();
            }
        }
        if skipped.contains(&true) {
            context.note(Strategy::Pruned);
        }
        skipped
    }
}

impl Resident for TableScan<'_> {
    fn rows(&self) -> usize {
        self.extent.rows
    }

    fn open(&self, context: &Context) -> Result<usize> {
        if !self.bounds.is_empty() {
            self.skipped.get_or_init(|| self.find_skipped(context));
        }
        Ok(self.extent.rows)
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        let zones = positions.start / ZONE_ROWS..positions.end.div_ceil(ZONE_ROWS);
        if self.skipped.get().is_some_and(|skipped| !skipped[zones].contains(&false)) {
            chunk.reset(0);
        } else {
            chunk.set_range(self.extent.slot, positions);
        }
    }
}

pub struct TableField<'a, C> {
    column: &'a C,
    slot: Slot,
}

impl<'a, C: Column> TableField<'a, C> {
    #[inline]
    pub fn codes(&self, of_integers: bool) -> Option<Codes<'a>> {
        self.column.codes(self.slot, of_integers)
    }

    #[inline(always)]
    pub fn read<'c>(&'c self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> C::Reader<'c> {
        self.column.read(chunk, self.slot, buffer)
    }
}

impl<'a, C: Column, R> Lend<R> for TableField<'a, C> {
    type Cell = C::Cell<'a>;

    #[inline]
    fn lend(&self, _: &R, chunk: &Chunk, position: usize) -> C::Cell<'a> {
        self.column.cell(chunk.ids(self.slot)[position] as usize)
    }
}

impl<C: Column> Exportable for TableField<'_, C> {
    fn export(&self) -> Option<Export<'_>> {
        self.column.export(self.slot)
    }
}

pub struct WholeRows<'a, T: Record> {
    columns: &'a T::Columns,
    slot: Slot,
}

impl<'a, T: Record> WholeRows<'a, T> {
    #[inline]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline]
    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> WholeReader<'c, T> {
        WholeReader { columns: self.columns, ids: chunk.ids(self.slot) }
    }
}

impl<T: Record> WholeColumns<T> for WholeRows<'_, T> {
    fn exports(&self) -> Vec<Option<Export<'_>>> {
        T::exports(self.columns, self.slot)
    }

    /// It is offered only if all fields have an encoding.
    fn push_plain(&self, _: &Chunk, _: &mut <T as Record>::Columns) {}
}

impl<'a, T: Record> Arm0<&'a WholeRows<'_, T>> {
    #[inline]
    pub fn whole_columns(&self) -> Option<&'a dyn WholeColumns<T>> {
        if T::IS_ENCODED { Some(*self.get()) } else { None }
    }
}

pub struct WholeReader<'c, T: Record> {
    columns: &'c T::Columns,
    ids: &'c [u32],
}

impl<T: Record> WholeReader<'_, T> {
    #[inline]
    pub fn get(&self, position: usize) -> Rebuilt<T> {
        Rebuilt(T::rebuild(self.columns, self.ids[position] as usize))
    }
}

//! A [`KeyedTable`], read as a table is unless one of its indexes leaves few rows.

use std::hash::Hash;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::Scannable;
use super::lend::Lend;
use super::seeks::Seeks;
use super::table::TableScan;
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::{Buffer, Chunk, Kernel, Slot};
use crate::encoding::codes::Codes;
use crate::key::export::{Export, Groupable};
use crate::key::index::{HasKey, Index, Seek, SoughtKeys};
use crate::pipeline::index::Indexed;
use crate::pipeline::{Resident, Scan};
use crate::run::context::Context;
use crate::run::link::Portion;
use crate::run::tuning::Strategy;
use crate::table::keyed::column::BlockColumn;
use crate::table::keyed::index::combined;
use crate::table::keyed::version::{Indexes, Version};
use crate::table::keyed::{Keyed, KeyedTable};
use crate::typing::bounds::BoundsTest;
use crate::typing::own::Rebuilt;

/// Each row that is looked up misses the cache several times, in which a scan gets through about this many.
const ROWS_PER_SEEK: usize = 64;

/// Up to this many rows are looked up in a table of any size.
const FEW_ROWS: usize = 16;

impl<T: Keyed> Scannable for KeyedTable<T> {
    type Relation<'a>
        = KeyedRelation<'a, T>
    where
        T: 'a;

    fn relation(&self, slot: Slot) -> KeyedRelation<'_, T> {
        let (version, (hashes, by_constants, by_keys)) = (&*self.version, Default::default());
        let lookups = Lookups { indexes: &version.indexes, key: T::KEY, slot, hashes, by_constants, by_keys };
        KeyedRelation { version, lookups }
    }
}

/// See [`crate::source`].
pub struct KeyedRelation<'a, T: Keyed> {
    version: &'a Version<T>,
    lookups: Lookups<'a>,
}

struct Lookups<'a> {
    indexes: &'a Indexes,
    key: &'static [usize],
    slot: Slot,
    hashes: Mutex<Hashes>,
    by_constants: OnceLock<Found>,
    /// If the keys of a join leave fewer rows than the constants.
    by_keys: OnceLock<Found>,
}

/// Those of the values that are sought.
#[derive(Default)]
struct Hashes {
    open: Vec<u64>,
    /// Each with its field, which has one of these values in every row that matters.
    complete: ShortVec<(usize, Vec<u64>)>,
}

struct Found {
    slot: Slot,
    len: usize,
    /// In ascending order, with how they were found. `None` stands for all.
    ids: Option<(Vec<u32>, Strategy)>,
}

impl<'a, T: Keyed> KeyedRelation<'a, T> {
    pub fn pruned(&self) -> KeyedScan<'_> {
        let Lookups { indexes, slot, .. } = self.lookups;
        KeyedScan { lookups: &self.lookups, table: TableScan::new(indexes.len, slot), seeks: Seeks::new(slot) }
    }

    #[inline(always)]
    pub fn field<C>(&self, access: impl FnOnce(&T::Blocks) -> &C) -> KeyedField<'_, 'a, C> {
        let column = access(&self.version.columns);
        let number = T::field_at(&self.version.columns, std::ptr::from_ref(column).addr());
        KeyedField { column, number, lookups: &self.lookups }
    }

    pub fn whole(&self) -> WholeKeyed<'a, 'a, T> {
        WholeKeyed { version: self.version, slot: self.lookups.slot, ids: &[] }
    }
}

impl Lookups<'_> {
    fn most_rows(&self) -> usize {
        FEW_ROWS.max(self.indexes.len / ROWS_PER_SEEK)
    }

    /// By the index that leaves the fewest rows, if those are fewer than this.
    fn find(&self, limit: usize) -> Option<Found> {
        let (all, limit) = (lock(&self.hashes), limit.min(self.most_rows() + 1));
        let of = |field: usize| {
            let lists = all.complete.iter().filter(|list| list.0 == field).map(|list| &list.1[..]);
            lists.min_by_key(|list| list.len())
        };
        let keys = self.key.iter().try_fold(1_usize, |keys, &field| Some(keys.saturating_mul(of(field)?.len())));
        let other = self.indexes.counts(of).min_by_key(|&(_, rows)| rows).filter(|&(_, rows)| rows < limit);
        let (mut ids, strategy) = if keys.is_some_and(|keys| keys < other.map_or(limit, |(_, rows)| rows + 1)) {
            let hashes = self.key.iter().filter_map(|&field| of(field)).fold(vec![0], |before, hashes| {
                before.iter().flat_map(|&before| hashes.iter().map(move |&hash| combined(before, hash))).collect()
            });
            (hashes.into_iter().flat_map(|hash| self.indexes.with_key(hash)).collect(), Strategy::SoughtKeys)
        } else {
            let (field, _) = other?;
            (self.indexes.with_values(field, of(field)?), Strategy::SoughtIndex)
        };
        ids.sort_unstable();
        ids.dedup();
        Some(Found { slot: self.slot, len: ids.len(), ids: Some((ids, strategy)) })
    }
}

impl Resident for Found {
    fn rows(&self) -> usize {
        self.len
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        let Some((ids, _)) = &self.ids else { return chunk.set_range(self.slot, positions) };
        chunk.reset(positions.len());
        chunk.add_slot(self.slot).copy_from_slice(&ids[positions]);
    }
}

pub struct KeyedScan<'s> {
    lookups: &'s Lookups<'s>,
    table: TableScan<'s>,
    seeks: Seeks<'s>,
}

impl<'s> KeyedScan<'s> {
    /// As [`TableScan::by`]. The kernel also gives its constant to the field's index.
    #[inline(always)]
    #[must_use]
    pub fn by<C: BlockColumn>(mut self, field: &KeyedField<'_, 's, C>, kernel: Kernel<'s, BoundsTest>) -> Self {
        if field.number.is_some() {
            self.seeks.add_constant(kernel);
        }
        match field.column.zones() {
            Some(column) => Self { table: self.table.by_zones(column, kernel), ..self },
            None => self,
        }
    }

    #[inline(always)]
    #[must_use]
    pub fn by_whole<F, K>(self, _field: &F, _kernel: &K) -> Self {
        self
    }

    /// The kernel gives it the keys of those rows, which are all that will probe the field.
    #[must_use]
    pub fn by_keys(mut self, field: &'s impl Index, rows: Scan<'s>, kernel: Kernel<'s, SoughtKeys>) -> Self {
        self.seeks.add_probe(field, rows, kernel);
        self
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(self)
    }

    fn by_constants(&self) -> &Found {
        let Lookups { slot, indexes, by_constants, .. } = self.lookups;
        by_constants.get_or_init(|| {
            self.seeks.seek_constants();
            self.lookups.find(usize::MAX).unwrap_or(Found { slot: *slot, len: indexes.len, ids: None })
        })
    }

    fn found(&self) -> &Found {
        self.lookups.by_keys.get().unwrap_or_else(|| self.by_constants())
    }
}

impl Resident for KeyedScan<'_> {
    fn rows(&self) -> usize {
        self.found().len
    }

    fn all_rows(&self) -> usize {
        self.lookups.indexes.len
    }

    /// Each process has other seeds, and so finds other rows beside those that are sought.
    fn divided(&self, _: usize, portion: Portion) -> Range<usize> {
        let own = portion.of(self.all_rows());
        let Some((ids, _)) = &self.found().ids else { return own };
        let position = |bound| ids.partition_point(|&id| (id as usize) < bound);
        position(own.start)..position(own.end)
    }

    fn open(&self, context: &Context) -> Result<usize> {
        if self.found().ids.is_some() { Ok(self.rows()) } else { self.table.open(context) }
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        let found = self.found();
        if found.ids.is_some() { found.fill(positions, chunk) } else { self.table.fill(positions, chunk) }
    }

    fn indexed(&self) -> Option<&dyn Indexed> {
        Some(self)
    }
}

impl Indexed for KeyedScan<'_> {
    fn seek_constants(&self) {
        self.by_constants();
    }

    fn narrow(&self, context: &Context) -> bool {
        let (rows, by_keys) = (self.rows(), &self.lookups.by_keys);
        if by_keys.get().is_none() && rows > 1 {
            self.seeks.seek_probes(context);
            // To find the same rows again would cost as much as it did at first.
            self.lookups.find(rows / 2).into_iter().for_each(|found| _ = by_keys.set(found));
        }
        self.found().ids.as_ref().map(|&(_, strategy)| context.note(strategy)).is_some()
    }

    fn ahead(&self, most: usize) -> Option<&dyn Resident> {
        Some(self.by_constants()).filter(|found| found.len <= most).map(|found| found as _)
    }
}

pub struct KeyedField<'r, 'a, C> {
    column: &'a C,
    /// Among the fields that are part of the key or have an index.
    number: Option<usize>,
    lookups: &'r Lookups<'a>,
}

impl<'a, C: BlockColumn> KeyedField<'_, 'a, C> {
    #[inline]
    pub fn codes(&self, of_integers: bool) -> Option<Codes<'a>> {
        self.column.codes(self.lookups.slot, of_integers)
    }

    #[inline(always)]
    pub fn read<'c>(&'c self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> C::Reader<'c> {
        self.column.read(chunk, self.lookups.slot, buffer)
    }
}

impl<C: BlockColumn> Groupable for KeyedField<'_, '_, C> {
    fn key_export(&self) -> Option<Export<'_>> {
        self.column.key_export(self.lookups.slot)
    }
}

impl<'a, C: BlockColumn, R> Lend<R> for KeyedField<'_, 'a, C> {
    type Cell = C::Cell<'a>;

    #[inline]
    fn lend(&self, _: &R, chunk: &Chunk, position: usize) -> C::Cell<'a> {
        self.column.cell(chunk.ids(self.lookups.slot)[position] as usize)
    }
}

impl<C: BlockColumn> HasKey for KeyedField<'_, '_, C> {
    type Key = C::Key;
}

impl<C: Sync> Index for KeyedField<'_, '_, C> {
    fn most_keys(&self) -> usize {
        if self.number.is_some() && self.lookups.by_keys.get().is_none() { self.lookups.most_rows() } else { 0 }
    }

    fn end_keys(&self, are_complete: bool) {
        let Hashes { open, complete } = &mut *lock(&self.lookups.hashes);
        let mut hashes = std::mem::take(open);
        hashes.sort_unstable();
        hashes.dedup();
        complete.extend(self.number.filter(|_| are_complete).map(|field| (field, hashes)));
    }
}

/// The arms of `key::index` give it only values that hash as those of the field do.
impl<C: Sync, Q: Hash + ?Sized> Seek<Q> for KeyedField<'_, '_, C> {
    #[inline]
    fn seek(&self, key: &Q) {
        let hash = self.lookups.indexes.hasher.hash(key);
        lock(&self.lookups.hashes).open.push(hash);
    }

    /// The derive hashes what is inside an `Option`, but cannot see one behind a type parameter.
    fn seek_some(&self, key: &Q) {
        let hasher = &self.lookups.indexes.hasher;
        lock(&self.lookups.hashes).open.extend([hasher.hash(key), hasher.hash(&Some(key))]);
    }
}

/// Both the field and its reader.
pub struct WholeKeyed<'a, 'c, T: Keyed> {
    version: &'a Version<T>,
    slot: Slot,
    ids: &'c [u32],
}

impl<'a, T: Keyed> WholeKeyed<'a, '_, T> {
    #[inline]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> WholeKeyed<'a, 'c, T> {
        WholeKeyed { version: self.version, slot: self.slot, ids: chunk.ids(self.slot) }
    }

    #[inline]
    pub fn get(&self, position: usize) -> Rebuilt<T> {
        Rebuilt(self.version.row(self.ids[position] as usize))
    }
}

impl<T: Keyed> Index for WholeKeyed<'_, '_, T> {
    fn most_keys(&self) -> usize {
        0
    }

    fn end_keys(&self, _: bool) {}
}

//! Reads what is inside a struct or a list without the rest of it, see [`crate::typing::leaf`].

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::columns::Column;
use super::field::{Field, Kind};
use super::format::ColumnBatch;
use super::readers::{BatchRows, BatchTextReader, ExternalColumn, ExternalField, ValueReader};
use super::relation::ExternalScan;
use super::request::Selection;
use crate::base::buffers::sized;
use crate::base::locks::lock;
use crate::chunk::{Buffer, Chunk, Kernel};
use crate::encoding::codes::Codes;
use crate::table::column::{Encoded, PlainColumn, TextColumn, WordColumn, WordReader};
use crate::typing::bounds::BoundsTest;
use crate::typing::leaf::{Leaf, LeafStep, LeafType};
use crate::typing::missing::Presence;
use crate::typing::probe::{Arm0, Arm1, Moved};
use crate::value::word::Word;

/// `T` is the outermost field, `C` the column that a table would have for the leaf, and `P` says if it may be unknown.
pub struct ExternalLeaf<'a, T, C, P> {
    /// The leaf's column, or that of the struct if files do not hold the leaf by itself.
    column: ExternalField<'a, ()>,
    stored: Option<StoredLeaf>,
    /// If that column is a list: the way on from there.
    rest: Vec<LeafStep<usize>>,
    types: PhantomData<fn(T, C, P)>,
}

#[derive(Clone, Copy)]
struct StoredLeaf {
    is_text: bool,
    is_built_in: bool,
    gap: Gap,
}

/// What it means that a row of the column is missing.
#[derive(Clone, Copy)]
enum Gap {
    Unknown,
    None,
    /// The column at this position tells whether the struct is there.
    Either(usize),
    /// It is `None` if the last step but one has reached a value.
    Reached,
}

impl<'a, T, C, P: Presence> ExternalLeaf<'a, T, C, P> {
    fn new<S>(outer: ExternalField<'a, S>, path: &[LeafStep], ends_known: bool) -> Self {
        let ExternalField { batches, index, .. } = outer;
        let with = |index, stored, rest| Self {
            column: ExternalField { batches, index, column: PhantomData },
            stored,
            rest,
            types: PhantomData,
        };
        let Some((leaf, rest, ty)) = Selection::leaf(&batches.fields, index, path) else {
            return with(index, None, Vec::new());
        };
        batches.readers[index].fetch_sub(1, Relaxed);
        let leaves = &mut *lock(&batches.leaves);
        // All that is read of one list shares a column, since it shares the lengths.
        let mut add = |leaf: Selection| {
            let key = |it: &Selection| (it.field, it.is_presence, it.inside.is_empty(), it.path.clone());
            let known = leaves.iter().position(|known| key(known) == key(&leaf));
            known.iter().for_each(|&known| leaves[known].inside.extend_from_slice(&leaf.inside));
            batches.fields.len() + known.unwrap_or_else(|| (leaves.push(leaf), leaves.len() - 1).1)
        };
        let gap = match (ty.optional && !ends_known, P::OPTIONAL) {
            (false, _) => Gap::Unknown,
            (true, false) => Gap::None,
            (true, true) if rest.is_empty() => Gap::Either(add(leaf.presence())),
            (true, true) => Gap::Reached,
        };
        with(
            add(leaf),
            Some(StoredLeaf { is_text: matches!(ty.kind, Kind::Text), is_built_in: ty.is_built_in, gap }),
            rest,
        )
    }
}

impl<'a, T: Field, L: Encoded + Field, P: Presence> Arm0<Moved<(ExternalField<'a, PlainColumn<T>>, LeafType<L>, P)>> {
    pub fn narrow(&self, path: &[LeafStep], ends_known: bool) -> ExternalLeaf<'a, T, L::Column, P> {
        ExternalLeaf::new(self.get().take().0, path, ends_known)
    }
}

impl<'a, T: Field, L: Field, P: Presence> Arm1<Moved<(ExternalField<'a, PlainColumn<T>>, LeafType<L>, P)>> {
    pub fn narrow(&self, path: &[LeafStep], ends_known: bool) -> ExternalLeaf<'a, T, PlainColumn<L>, P> {
        ExternalLeaf::new(self.get().take().0, path, ends_known)
    }
}

impl<T, C, P> ExternalLeaf<'_, T, C, P> {
    /// If its column alone tells its values.
    fn alone(&self) -> Option<StoredLeaf> {
        self.stored.filter(|stored| self.rest.is_empty() && !matches!(stored.gap, Gap::Either(_)))
    }

    pub fn codes(&self, of_integers: bool) -> Option<Codes<'_>> {
        let has_table = of_integers || self.alone()?.is_text;
        self.alone()
            .map(|_| if has_table { Codes::Batches } else { Codes::BatchKeys }(&self.column, self.column.batches.slot))
    }

    #[inline]
    pub fn read<'c>(&self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> LeafReader<'c, T, C, P>
    where
        T: Field,
        C: LeafColumn<P>,
    {
        let ExternalField { batches, index, .. } = self.column;
        let (batch, rows) = (batches.of(chunk), (chunk, batches.slot));
        let Some(StoredLeaf { gap, .. }) = self.stored else {
            return LeafReader::InStruct(<PlainColumn<T> as ExternalColumn>::read(batch, index, rows, buffer));
        };
        let mut known = Known { by_row: Vec::new(), otherwise: matches!(gap, Gap::None) };
        if let Gap::Either(presence) = gap {
            let mut flags = Buffer::default();
            batch.gather_words(presence, rows, false, &mut flags);
            known.by_row = flags.words;
        }
        if self.rest.is_empty() {
            return LeafReader::Cells(C::read(Cells::Stored(batch, index, rows), buffer, &known), known);
        }
        // A list is never deferred.
        let (mut column, positions) = (batch.column(index).clone(), sized(&mut buffer.positions, chunk.len()));
        positions.copy_from_slice(chunk.ids(batches.slot));
        for (number, &step) in self.rest.iter().enumerate() {
            if matches!(gap, Gap::Reached) && number + 1 == self.rest.len() {
                known.by_row = positions.iter().map(|&row| column.has(row as usize).into()).collect();
            }
            column = column.follow(step, positions, chunk).into_owned();
        }
        LeafReader::Cells(C::read(Cells::Reached(column, chunk.len()), buffer, &known), known)
    }
}

/// Those of a chunk.
pub enum Cells<'c> {
    /// In this column of a batch.
    Stored(Arc<ColumnBatch>, usize, BatchRows<'c>),
    /// This many, at the buffer's positions.
    Reached(Column, usize),
}

impl<'c> Cells<'c> {
    fn locate(self, buffer: &'c mut Buffer) -> (Arc<Column>, &'c [u32]) {
        match self {
            Self::Stored(batch, index, rows) => batch.locate(index, rows, buffer),
            Self::Reached(column, rows) => (Arc::new(column), &buffer.positions[..rows]),
        }
    }
}

/// Whether a row whose cell is missing has `None` there, and is not unknown.
pub struct Known {
    by_row: Vec<i64>,
    otherwise: bool,
}

impl Known {
    #[inline(always)]
    fn get(&self, position: usize) -> bool {
        self.by_row.get(position).map_or(self.otherwise, |&flag| flag != 0)
    }

    #[inline(always)]
    fn leaf<V, Q: Presence>(&self, cell: Option<V>, position: usize) -> Leaf<Q::Of<V>> {
        if cell.is_some() || Q::OPTIONAL && self.get(position) {
            Leaf::Cell(Q::from_option(cell))
        } else {
            Leaf::Unknown
        }
    }
}

pub enum LeafReader<'c, T, C: LeafColumn<P>, P> {
    InStruct(ValueReader<T>),
    Cells(C::Reader<'c>, Known),
}

impl<T, C: LeafColumn<P>, P> LeafReader<'_, T, C, P> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> &T {
        let Self::InStruct(structs) = self else { unreachable!("the kernel was given the leaf") };
        structs.get(position)
    }
}

impl<'r, T, C: LeafColumn<P>, P, L> Arm0<(&'r LeafReader<'_, T, C, P>, LeafType<L>)> {
    #[inline(always)]
    pub fn leaf(&self, position: usize) -> Leaf<C::Cell<'r>> {
        match self.get().0 {
            LeafReader::InStruct(_) => Leaf::InStruct,
            LeafReader::Cells(cells, known) => C::get(cells, known, position),
        }
    }
}

pub trait LeafColumn<P> {
    type Reader<'c>;
    type Cell<'r>
    where
        Self: 'r;

    fn read<'c>(cells: Cells<'c>, buffer: &'c mut Buffer, known: &Known) -> Self::Reader<'c>;

    fn get<'r>(reader: &'r Self::Reader<'_>, known: &Known, position: usize) -> Leaf<Self::Cell<'r>>;
}

impl<W: Word, Q: Presence, P: Presence> LeafColumn<P> for WordColumn<W, Q> {
    type Reader<'c> = WordReader<'c, W, P::Or<Q>>;
    type Cell<'r>
        = Q::Of<W>
    where
        Self: 'r;

    #[inline]
    fn read<'c>(cells: Cells<'c>, buffer: &'c mut Buffer, _: &Known) -> Self::Reader<'c> {
        let (column, rows) = match cells {
            Cells::Stored(batch, index, rows) => {
                return <WordColumn<W, P::Or<Q>> as ExternalColumn>::read(batch, index, rows, buffer);
            }
            Cells::Reached(column, rows) => (column, rows),
        };
        let (words, present) =
            (sized(&mut buffer.words, rows), sized(&mut buffer.present, rows * usize::from(<P::Or<Q>>::OPTIONAL)));
        column.gather_entries(&buffer.positions[..rows], false, words, present);
        WordReader { words, present, marker: PhantomData }
    }

    #[inline(always)]
    fn get<'r>(reader: &'r Self::Reader<'_>, known: &Known, position: usize) -> Leaf<Self::Cell<'r>> {
        known.leaf::<W, Q>(<P::Or<Q>>::to_option(reader.get(position)), position)
    }
}

impl<Q: Presence, P: Presence> LeafColumn<P> for TextColumn<Q> {
    type Reader<'c> = BatchTextReader<'c, P::Or<Q>>;
    type Cell<'r> = Q::Of<&'r str>;

    #[inline]
    fn read<'c>(cells: Cells<'c>, buffer: &'c mut Buffer, _: &Known) -> Self::Reader<'c> {
        BatchTextReader::new(cells.locate(buffer))
    }

    #[inline(always)]
    fn get<'r>(reader: &'r Self::Reader<'_>, known: &Known, position: usize) -> Leaf<Self::Cell<'r>> {
        known.leaf::<&str, Q>(<P::Or<Q>>::to_option(reader.get(position)), position)
    }
}

impl<L: Field, P> LeafColumn<P> for PlainColumn<L> {
    type Reader<'c> = Vec<Option<L>>;
    type Cell<'r>
        = &'r L
    where
        L: 'r;

    fn read<'c>(cells: Cells<'c>, buffer: &'c mut Buffer, known: &Known) -> Vec<Option<L>> {
        let (column, rows) = cells.locate(buffer);
        let value = |(position, &row): (usize, &u32)| {
            (column.has(row as usize) || known.get(position)).then(|| L::from_column(&column, row as usize))
        };
        rows.iter().enumerate().map(value).collect()
    }

    #[inline(always)]
    fn get<'r>(reader: &'r Vec<Option<L>>, _: &Known, position: usize) -> Leaf<&'r L> {
        reader[position].as_ref().map_or(Leaf::Unknown, Leaf::Cell)
    }
}

/// The field of a leaf in a file.
pub trait MaybeBounded {
    /// The position of its column, if the bounds of that stand for its values.
    fn bounded(&self) -> Option<usize> {
        None
    }
}

impl<C> MaybeBounded for ExternalField<'_, C> {}

impl<T, C, P> MaybeBounded for ExternalLeaf<'_, T, C, P> {
    fn bounded(&self) -> Option<usize> {
        self.alone().filter(|stored| stored.is_built_in).map(|_| self.column.index)
    }
}

impl<'s> ExternalScan<'s, '_> {
    /// As [`Self::by`].
    #[must_use]
    pub fn __by_leaf(mut self, field: &impl MaybeBounded, kernel: Kernel<'s, BoundsTest>) -> Self {
        field.bounded().into_iter().for_each(|column| self.pruner.add(column, kernel));
        self
    }
}

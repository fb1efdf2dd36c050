//! Keeps rows in their order and numbers them. A row's *class* is the number of the first with its key.
//!
//! Windows, `limit .. per`, `distinct` aggregates and correlated subqueries all start with this.

pub(crate) mod firsts;

use std::ops::Range;
use std::sync::OnceLock;

use self::firsts::first_of_each;
use super::filter::keys::KeyFilter;
use super::keyed::BuildSide;
use crate::base::error::Result;
use crate::chunk::selection::gather;
use crate::chunk::{Chunk, Slot, check_rows};
use crate::key::part::KeyPart;
use crate::key::rows::KeyedRows;
use crate::pipeline::row_ids::RowIds;
use crate::pipeline::{Breaker, Local, Resident, Scan};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

pub struct Numbering<'a> {
    build_side: BuildSide<'a>,
    /// Whether its keys filter other rows.
    is_filter: bool,
    numbered: Numbered<'a>,
}

struct Numbered<'a> {
    class: Slot,
    number: Slot,
    rows: OnceLock<(RowIds<'a>, ChargedVec<u32>)>,
}

impl<'a> Numbering<'a> {
    pub fn new(key: &[&'a KeyPart<'a>], slots: &'a [Slot], class: Slot, number: Slot, is_filter: bool) -> Self {
        let numbered = Numbered { class, number, rows: OnceLock::new() };
        Self { build_side: BuildSide::new(key.to_vec(), slots, false), is_filter, numbered }
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(&self.numbered)
    }

    /// The first row of each class.
    pub fn firsts(&self) -> Firsts<'_, 'a> {
        Firsts { all: &self.numbered, numbers: OnceLock::new() }
    }

    /// Rejects rows whose `value` is not among those of one part of the key.
    pub fn filter<'p>(&'p self, part: usize, value: &'p KeyPart<'p>) -> KeyFilter<'p> {
        self.build_side.filter(part, value)
    }

    /// Of the class and of the number.
    pub(crate) fn slots(&self) -> (Slot, Slot) {
        (self.numbered.class, self.numbered.number)
    }
}

impl Breaker for Numbering<'_> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        self.build_side.local()
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let mut pieces = self.build_side.pieces.take();
        let count = KeyedRows::count(&pieces);
        check_rows(count, "a window or subquery")?;
        if self.is_filter {
            self.build_side.publish_keys(&pieces, context)?;
        }
        let parts = pieces.iter_mut().map(|piece| piece.rows.take_ids()).collect();
        let rows = RowIds::concat(self.build_side.slots, parts, 0..count, context)?;
        let is_one_class = count == 0 || self.build_side.key.is_empty();
        let classes =
            if is_one_class { ChargedVec::filled(0, count, context) } else { first_of_each(pieces, count, context) }?;
        let _ = self.numbered.rows.set((rows, classes));
        Ok(())
    }
}

impl<'a> Numbered<'a> {
    fn get(&self) -> &(RowIds<'a>, ChargedVec<u32>) {
        self.rows.get().expect("rows are read after finalize")
    }
}

impl Resident for Numbered<'_> {
    fn rows(&self) -> usize {
        self.get().0.len
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        let (rows, classes) = self.get();
        rows.fill(positions.clone(), chunk);
        chunk.add_range(self.number, positions.start);
        chunk.add_slot(self.class).copy_from_slice(&classes[positions]);
    }
}

pub struct Firsts<'c, 'a> {
    all: &'c Numbered<'a>,
    numbers: OnceLock<ChargedVec<u32>>,
}

impl Firsts<'_, '_> {
    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(self)
    }

    fn numbers(&self) -> &[u32] {
        self.numbers.get().map_or(&[], |numbers| numbers)
    }
}

impl Resident for Firsts<'_, '_> {
    fn rows(&self) -> usize {
        self.numbers().len()
    }

    fn open(&self, context: &Context) -> Result<usize> {
        if self.numbers.get().is_none() {
            let classes = &self.all.get().1;
            let _ =
                self.numbers.set(ChargedVec::positions(classes.len(), context, |row| classes[row] as usize == row)?);
        }
        Ok(self.rows())
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        let (numbers, (rows, classes)) = (&self.numbers()[positions], self.all.get());
        chunk.reset(numbers.len());
        rows.ids.iter().zip(rows.slots).for_each(|(ids, &slot)| gather(ids, numbers, chunk.add_slot(slot)));
        gather(classes, numbers, chunk.add_slot(self.all.class));
        chunk.add_slot(self.all.number).copy_from_slice(numbers);
    }
}

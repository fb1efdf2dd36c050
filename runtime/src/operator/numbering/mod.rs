//! Keeps rows in their order and numbers them. A row's *class* is the number of the first with its key.
//!
//! Windows, `limit .. per`, `distinct` aggregates and correlated subqueries all start with this.

pub(crate) mod firsts;
pub(crate) mod rows;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use self::firsts::first_of_each;
use self::rows::{Ids, NumberedRows};
use super::filter::keys::KeyFilter;
use super::keyed::BuildSide;
use crate::base::error::Result;
use crate::base::freeable::Freeable;
use crate::chunk::{Chunk, Slot, check_rows};
use crate::key::part::KeyPart;
use crate::key::rows::KeyedRows;
use crate::pipeline::{Breaker, Local, Resident, Scan};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

pub struct Numbering<'a> {
    build_side: BuildSide<'a>,
    /// Whether its keys filter other rows.
    is_filter: bool,
    has_classes: bool,
    numbered: Numbered,
}

pub(crate) struct Numbered {
    pub class: Slot,
    pub number: Slot,
    rows: Freeable<NumberedRows>,
}

impl<'a> Numbering<'a> {
    pub fn new(key: &[&'a KeyPart<'a>], slots: &'a [Slot], class: Slot, number: Slot, is_filter: bool) -> Self {
        let numbered = Numbered { class, number, rows: Freeable::default() };
        Self {
            build_side: BuildSide::new(key.to_vec(), slots, false),
            is_filter,
            has_classes: !key.is_empty(),
            numbered,
        }
    }

    /// For rows that are kept only so that their keys can filter others.
    #[must_use]
    pub fn without_classes(self) -> Self {
        Self { has_classes: false, ..self }
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(&self.numbered)
    }

    /// The first row of each class.
    pub fn firsts(&self) -> Firsts<'_> {
        Firsts { all: &self.numbered, numbers: OnceLock::new() }
    }

    /// Rejects rows whose `value` is not among those of one part of the key.
    pub fn filter<'p>(&'p self, part: usize, value: &'p KeyPart<'p>) -> KeyFilter<'p> {
        self.build_side.filter(part, value)
    }

    pub(crate) fn numbered(&self) -> &Numbered {
        &self.numbered
    }

    /// Of the class and of the number.
    pub(crate) fn slots(&self) -> (Slot, Slot) {
        (self.numbered.class, self.numbered.number)
    }
}

impl Breaker for Numbering<'_> {
    fn free(&self) {
        self.numbered.rows.free();
    }

    fn takes_gaps(&self) -> bool {
        true
    }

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
        let (Numbered { class, number, rows }, mut columns) = (&self.numbered, Vec::new());
        for (column, &slot) in self.build_side.slots.iter().enumerate() {
            columns.push((slot, Ids::take(&mut pieces, column, context)?));
        }
        let is_one_class = count == 0 || !self.has_classes;
        columns
            .push((*class, if is_one_class { Ids::Zero } else { Ids::Listed(first_of_each(pieces, count, context)?) }));
        rows.set(NumberedRows { len: count, number: *number, columns });
        Ok(())
    }
}

impl Numbered {
    pub fn get(&self) -> Arc<NumberedRows> {
        self.rows.get().expect("rows are read after finalize")
    }
}

impl Resident for Numbered {
    fn rows(&self) -> usize {
        self.get().len
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        self.get().fill(positions, chunk);
    }
}

pub struct Firsts<'c> {
    all: &'c Numbered,
    numbers: OnceLock<ChargedVec<u32>>,
}

impl Firsts<'_> {
    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(self)
    }

    fn numbers(&self) -> &[u32] {
        self.numbers.get().map_or(&[], |numbers| numbers)
    }
}

impl Resident for Firsts<'_> {
    fn rows(&self) -> usize {
        self.numbers().len()
    }

    fn open(&self, context: &Context) -> Result<usize> {
        if self.numbers.get().is_none() {
            let all = self.all.get();
            let (rows, classes) = (all.len, all.classes());
            let is_first = |row: usize| classes.map_or(0, |classes| classes[row]) as usize == row;
            let _ = self.numbers.set(ChargedVec::positions(rows, context, is_first)?);
        }
        Ok(self.rows())
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        self.all.get().pick(&self.numbers()[positions], |_| true, chunk);
    }
}

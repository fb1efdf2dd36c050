//! Keeps rows in their order and numbers them. A row's *class* is the number of the first with its key.
//!
//! Windows, `limit .. per`, `distinct` aggregates and correlated subqueries all start with this.

use std::ops::Range;
use std::sync::OnceLock;

use super::JoinFilter;
use super::build::{Gathered, Piece};
use super::table::JoinTable;
use crate::chunk::{Chunk, Slot, check_rows};
use crate::context::Context;
use crate::driver::pipeline::{Breaker, Local, Resident, Scan};
use crate::error::Result;
use crate::kept::Kept;
use crate::key::part::{KeyPart, width};
use crate::memory::Held;
use crate::selection::gather;

pub struct Classes<'a> {
    gathered: Gathered<'a>,
    table: OnceLock<JoinTable>,
    firsts: Firsts<'a>,
}

struct Numbered<'a> {
    class: Slot,
    number: Slot,
    rows: OnceLock<(Kept<'a>, Held<u32>)>,
}

struct Firsts<'a> {
    all: Numbered<'a>,
    numbers: OnceLock<Held<u32>>,
}

impl<'a> Classes<'a> {
    pub fn new(key: &[&'a KeyPart<'a>], slots: &'a [Slot], class: Slot, number: Slot) -> Self {
        let firsts = Firsts { all: Numbered { class, number, rows: OnceLock::new() }, numbers: OnceLock::new() };
        Self { gathered: Gathered::new(key, slots, false), table: OnceLock::new(), firsts }
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(&self.firsts.all)
    }

    /// The first row of each class.
    pub fn firsts(&self) -> Scan<'_> {
        Scan::Resident(&self.firsts)
    }

    /// Rejects rows whose `value` is not among those of one part of the key.
    pub fn filter<'p>(&'p self, part: usize, value: &'p KeyPart<'p>) -> JoinFilter<'p> {
        JoinFilter { table: &self.table, column: width(&self.gathered.key[..part]), value, failure: None }
    }

    /// Of the class and of the number.
    pub(crate) fn slots(&self) -> (Slot, Slot) {
        (self.firsts.all.class, self.firsts.all.number)
    }
}

impl Breaker for Classes<'_> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        self.gathered.local()
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let (mut pieces, mut parts, mut numbered) = (self.gathered.take_pieces(), Vec::new(), 0);
        check_rows(pieces.iter().map(|piece| piece.rows.len).sum(), "a window or subquery")?;
        for piece in &mut pieces {
            let mut numbers = Kept::default();
            numbers.ids.push(Held::from_fn(piece.rows.len, context, |row| (numbered + row) as u32)?);
            (numbers.len, numbered) = (piece.rows.len, numbered + piece.rows.len);
            parts.push(std::mem::replace(&mut piece.rows, numbers));
        }
        let rows = Kept::concat(self.gathered.slots, parts, 0..numbered, context)?;
        let classes = if pieces.is_empty() || self.gathered.key.is_empty() {
            Held::filled(0, rows.len, context)?
        } else {
            let table = JoinTable::build(&pieces, context)?;
            let classify = |piece: Piece<'_>| {
                Held::from_fn(piece.rows.len, context, |row| table.ids[0][table.first_entry(&piece, row)])
            };
            let classes = Held::concat(context.map(rows.len, pieces, &classify)?, context)?;
            let _ = self.table.set(table);
            classes
        };
        let _ = self.firsts.all.rows.set((rows, classes));
        Ok(())
    }
}

impl<'a> Numbered<'a> {
    fn get(&self) -> &(Kept<'a>, Held<u32>) {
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

impl Firsts<'_> {
    fn numbers(&self) -> &[u32] {
        self.numbers.get().map_or(&[], |numbers| numbers)
    }
}

impl Resident for Firsts<'_> {
    fn rows(&self) -> usize {
        self.numbers().len()
    }

    fn open(&self, context: &Context) -> Result<usize> {
        let (_, classes) = self.all.get();
        if self.numbers.get().is_none() {
            let _ =
                self.numbers.set(Held::positions(classes.len(), context, |number| classes[number] as usize == number)?);
        }
        Ok(self.rows())
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        let (numbers, (rows, _)) = (&self.numbers()[positions], self.all.get());
        chunk.reset(numbers.len());
        rows.ids.iter().zip(rows.slots).for_each(|(ids, &slot)| gather(ids, numbers, chunk.add_slot(slot)));
        [self.all.class, self.all.number].into_iter().for_each(|slot| chunk.add_slot(slot).copy_from_slice(numbers));
    }
}

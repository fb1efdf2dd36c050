//! Repeats each row, numbering its copies. That unnests a list, and makes grouping sets.

use std::collections::VecDeque;

use crate::base::error::Result;
use crate::chunk::{Chunk, Kernel, Slot, check_rows};
use crate::pipeline::{Downstream, Flow, Operator, Stage};

pub struct Repeat<'a> {
    pub counts: Kernel<'a, Vec<usize>>,
    pub slot: Slot,
    /// The slots of the input that are read later.
    pub carried: &'a [Slot],
}

impl Operator for Repeat<'_> {
    fn rejects_all(&self) -> bool {
        false
    }

    fn unnests(&self) -> bool {
        true
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        Box::new(RepeatStage {
            repeat: self,
            counts: Vec::new(),
            positions: Vec::new(),
            copies: Vec::new(),
            out: Chunk::default(),
        })
    }
}

struct RepeatStage<'a> {
    repeat: &'a Repeat<'a>,
    counts: Vec<usize>,
    positions: Vec<u32>,
    copies: Vec<u32>,
    out: Chunk,
}

impl RepeatStage<'_> {
    fn flush(&mut self, chunk: &Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        self.out.gather_from(chunk, self.repeat.carried, &self.positions);
        self.out.add_slot(self.repeat.slot).copy_from_slice(&self.copies);
        self.positions.clear();
        self.copies.clear();
        next.push(&mut self.out)
    }
}

impl Stage for RepeatStage<'_> {
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        self.counts.clear();
        (self.repeat.counts)(chunk, next.scratch, &mut self.counts)?;
        let room = next.context.tuning().chunk_rows;
        for position in 0..chunk.len() {
            check_rows(self.counts[position], "a list")?;
            for copy in 0..self.counts[position] as u32 {
                self.positions.push(position as u32);
                self.copies.push(copy);
                if self.positions.len() == room && self.flush(chunk, next)? == Flow::Finished {
                    return Ok(Flow::Finished);
                }
            }
        }
        self.flush(chunk, next)
    }
}

/// A column that can be unnested in place.
#[diagnostic::on_unimplemented(
    message = "cannot unnest `{Self}` in place",
    label = "not a list",
    note = "a `Vec`, slice, array or `VecDeque` is read in place; for another collection write `.iter()` after it"
)]
pub trait List {
    /// A reference, which outlives a list that is one itself.
    type Item<'a>
    where
        Self: 'a;

    fn count(&self) -> usize;
    fn item(&self, index: u32) -> Self::Item<'_>;
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> List for $list {
            type Item<'a> = &'a T where Self: 'a;

            #[inline(always)]
            fn count(&self) -> usize {
                self.len()
            }

            #[inline(always)]
            fn item(&self, index: u32) -> &T {
                &self[index as usize]
            }
        }
    )*};
}

lists! {
    [T] [T];
    [T, const N: usize] [T; N];
    [T] Vec<T>;
    [T] VecDeque<T>;
    [T] Box<[T]>;
    [T] std::sync::Arc<[T]>;
    [T: Clone] std::borrow::Cow<'_, [T]>;
}

#[diagnostic::do_not_recommend]
impl<'l, L: List + ?Sized> List for &'l L {
    type Item<'a>
        = L::Item<'l>
    where
        Self: 'a;

    #[inline(always)]
    fn count(&self) -> usize {
        L::count(self)
    }

    #[inline(always)]
    fn item(&self, index: u32) -> L::Item<'l> {
        L::item(*self, index)
    }
}

/// A missing list has no items.
#[diagnostic::do_not_recommend]
impl<L: List> List for Option<L> {
    type Item<'a>
        = L::Item<'a>
    where
        L: 'a;

    #[inline(always)]
    fn count(&self) -> usize {
        self.as_ref().map_or(0, L::count)
    }

    #[inline(always)]
    fn item(&self, index: u32) -> L::Item<'_> {
        self.as_ref().expect("a missing list has no items").item(index)
    }
}

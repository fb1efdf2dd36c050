//! *Relations*: the sources of a query, as its kernels read them.
//!
//! All relations have the same methods, so that one expansion serves each of them:
//!
//! | call | when | gives |
//! | --- | --- | --- |
//! | `probe(&relation).rows()` | per query | the relation itself, or a form of it that depends on the type of its rows |
//! | `relation.pruned().by(..).scan()` | per query | the source of a pipeline |
//! | `relation.field(\|row\| &row.x)`, `relation.whole()` | per query | a *field* |
//! | `field.codes(..)` | per query | the column's codes, if it has any |
//! | `field.read(chunk, buffer)` | per chunk | a *reader* |
//! | `reader.get(position)` | per row | a cell |
//!
//! The closure is a plain field access, which rustc checks and an editor completes. It is applied
//! to each row of a slice, but once to a table's struct of columns.

pub(crate) mod batches;
pub(crate) mod channel;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod collection;
pub(crate) mod custom;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod held;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod keyed;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod lend;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod pulled;
pub(crate) mod range;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod seeks;
pub(crate) mod shard;
pub(crate) mod slice;
pub(crate) mod stream;
pub(crate) mod table;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod transient;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use self::custom::Source;
use self::slice::SliceRelation;
use self::stream::StreamRelation;
use self::table::TableRelation;
use crate::chunk::Slot;
use crate::pipeline::Scan;
use crate::table::{Record, Table};
use crate::typing::probe::{Arm0, Arm1, Arm3};

/// A source that is no [`Source`](crate::Source).
pub trait Scannable {
    /// How a query reads it.
    type Relation<'a>
    where
        Self: 'a;

    /// Gives it a slot in a query.
    fn relation(&self, slot: Slot) -> Self::Relation<'_>;
}

macro_rules! slices {
    ($([$($generics:tt)*] $source:ty;)*) => {$(
        impl<T, $($generics)*> Scannable for $source {
            type Relation<'a> = SliceRelation<'a, T> where T: 'a;

            #[inline]
            fn relation(&self, slot: Slot) -> SliceRelation<'_, T> {
                SliceRelation::new(self, slot)
            }
        }
    )*};
}

slices! {
    [] [T];
    [const N: usize] [T; N];
    [] Vec<T>;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<S: Scannable + ?Sized> Scannable for $pointer {
            type Relation<'a> = S::Relation<'a> where Self: 'a;

            #[inline]
            fn relation(&self, slot: Slot) -> S::Relation<'_> {
                S::relation(self, slot)
            }
        }
    )*};
}

// The relation borrows for as long as the reference does, so that a result can too.
impl<'s, S: Scannable + ?Sized> Scannable for &'s S {
    type Relation<'a>
        = S::Relation<'s>
    where
        Self: 'a;

    #[inline]
    fn relation(&self, slot: Slot) -> S::Relation<'s> {
        S::relation(*self, slot)
    }
}

impl<T: Clone> Scannable for Cow<'_, [T]> {
    type Relation<'a>
        = SliceRelation<'a, T>
    where
        Self: 'a;

    #[inline]
    fn relation(&self, slot: Slot) -> SliceRelation<'_, T> {
        SliceRelation::new(self, slot)
    }
}

impl<T> Scannable for VecDeque<T> {
    type Relation<'a>
        = SliceRelation<'a, T, Self>
    where
        T: 'a;

    #[inline]
    fn relation(&self, slot: Slot) -> SliceRelation<'_, T, Self> {
        SliceRelation::of(self, self.len(), slot)
    }
}

pointers!(&mut S, Box<S>, Arc<S>, std::rc::Rc<S>, std::sync::MutexGuard<'_, S>, std::sync::RwLockReadGuard<'_, S>);

impl<T: Record> Scannable for Table<T> {
    type Relation<'a>
        = TableRelation<'a, T>
    where
        T: 'a;

    #[inline]
    fn relation(&self, slot: Slot) -> TableRelation<'_, T> {
        TableRelation::new(self, slot)
    }
}

/// A scan that has no statistics to skip rows by. The kernels that would test them are never compiled.
pub struct Unpruned<'a>(pub(crate) Scan<'a>);

impl<'a> Unpruned<'a> {
    #[inline(always)]
    pub fn by<F, K>(self, _field: &F, _kernel: &K) -> Self {
        self
    }

    #[inline(always)]
    pub fn scan(&self) -> Scan<'a> {
        self.0
    }
}

impl<'a, S: Source> Arm0<&'a S> {
    #[inline]
    pub fn relation(&self, slot: Slot) -> StreamRelation<'a, S> {
        StreamRelation::new(self.get(), slot)
    }
}

impl<'a, S: Scannable> Arm1<&'a S> {
    #[inline]
    pub fn relation(&self, slot: Slot) -> S::Relation<'a> {
        S::relation(self.get(), slot)
    }
}

impl<'a, R> Arm3<&'a R> {
    /// Most relations have only one form.
    #[inline(always)]
    pub fn rows(&self) -> &'a R {
        self.get()
    }
}

impl<R: Copy> Arm1<R> {
    /// For a relation of which a field is read by its name. The first arm refuses one of pairs.
    #[inline(always)]
    pub fn with_names(&self) -> R {
        *self.get()
    }
}

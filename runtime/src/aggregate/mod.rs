//! The states of aggregates. A group's state is a list of them, as nested pairs.
//!
//! A kernel updates one with `probe(&value).peel().sum(state)`, which also tells rustc its type.

mod extreme;
mod sum;
mod total;

use crate::typing::probe::{Arm0, Arm1, Peeled};

pub trait State: Default + Send + Sync {
    fn merge(&mut self, other: Self);
}

impl State for () {
    #[inline(always)]
    fn merge(&mut self, (): ()) {}
}

impl<A: State, B: State> State for (A, B) {
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
        self.1.merge(other.1);
    }
}

pub trait Finish {
    type Cell<'a>
    where
        Self: 'a;

    /// `None` if the result does not fit its type.
    fn finish(&self) -> Option<Self::Cell<'_>>;
}

#[derive(Default)]
pub struct Count(i64);

impl Count {
    #[inline(always)]
    pub fn add(&mut self, rows: usize) {
        self.0 += rows as i64;
    }
}

impl State for Count {
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Finish for Count {
    type Cell<'a> = i64;

    #[inline(always)]
    fn finish(&self) -> Option<i64> {
        Some(self.0)
    }
}

#[diagnostic::on_unimplemented(
    message = "counting a `bool` would count `false` too",
    label = "this is a `bool`",
    note = "to count the rows where it is true, write `count(where ..)`"
)]
pub trait CountedBool {}

impl<P> Arm0<Peeled<'_, bool, P>> {
    pub fn count(&self, _: &mut Count)
    where
        P: CountedBool,
    {
    }
}

impl<T: ?Sized, P> Arm1<Peeled<'_, T, P>> {
    #[inline(always)]
    pub fn count(&self, state: &mut Count) {
        state.add(usize::from(self.get().value.is_some()));
    }
}

//! The user's own aggregates.

use std::borrow::Borrow;

use super::{Finish, State};
use crate::base::error::Result;
use crate::run::context::Context;
use crate::typing::probe::{Arm0, Peeled};

/// An aggregate of your own, for `aggregate(my_aggregate, x)` in a query.
///
/// Each worker updates states of its own, which are then merged in any order. With `order by`
/// among the arguments, one state gets all the values in that order instead. `None` is skipped.
///
/// ```
/// use pipewright::{Aggregate, query};
///
/// struct Product;
///
/// impl Aggregate for Product {
///     type Input = i64;
///     type State = i64;
///     type Output = i64;
///
///     fn empty(&self) -> i64 { 1 }
///     fn update(&self, state: &mut i64, value: &i64) { *state *= value }
///     fn merge(&self, state: &mut i64, other: i64) { *state *= other }
///     fn finish(&self, state: i64) -> i64 { state }
/// }
///
/// assert_eq!(query! { from n in 1..=5_i64 select aggregate(Product, n) }.one()?, 120);
/// # Ok::<(), pipewright::Error>(())
/// ```
pub trait Aggregate: Sync {
    /// The type of the argument, without `Option` or `&`: `str` for text, and a tuple for several.
    type Input: ?Sized;
    /// What is kept of the values so far.
    type State: Clone + Send + Sync;
    /// The result.
    type Output: Clone + Send + Sync;

    /// The state of no values.
    fn empty(&self) -> Self::State;

    /// Adds a value.
    fn update(&self, state: &mut Self::State, value: &Self::Input);

    /// Adds the values of another state.
    fn merge(&self, state: &mut Self::State, other: Self::State);

    /// Makes the result.
    fn finish(&self, state: Self::State) -> Self::Output;
}

impl<A: Aggregate + ?Sized> Aggregate for &A {
    type Input = A::Input;
    type State = A::State;
    type Output = A::Output;

    fn empty(&self) -> A::State {
        A::empty(self)
    }

    fn update(&self, state: &mut A::State, value: &A::Input) {
        A::update(self, state, value);
    }

    fn merge(&self, state: &mut A::State, other: A::State) {
        A::merge(self, state, other);
    }

    fn finish(&self, state: A::State) -> A::Output {
        A::finish(self, state)
    }
}

/// A state starts without its aggregate, which comes with the first value.
#[derive(Default)]
pub enum UserState<'a, A: Aggregate> {
    #[default]
    Empty,
    Open(&'a A, A::State),
    Sealed(A::Output),
}

impl<A: Aggregate> Clone for UserState<'_, A> {
    fn clone(&self) -> Self {
        match self {
            Self::Empty => Self::Empty,
            Self::Open(aggregate, state) => Self::Open(aggregate, state.clone()),
            Self::Sealed(output) => Self::Sealed(output.clone()),
        }
    }
}

impl<A: Aggregate> State for UserState<'_, A> {
    const STAYS_SMALL: bool = !std::mem::needs_drop::<A::State>();

    fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Open(aggregate, state), Self::Open(_, other)) => aggregate.merge(state, other),
            (_, Self::Empty) => {}
            (empty, other) => *empty = other,
        }
    }

    fn seal(&mut self, _: &Context) -> Result<()> {
        if let Self::Open(aggregate, state) = std::mem::take(self) {
            *self = Self::Sealed(aggregate.finish(state));
        }
        Ok(())
    }
}

/// The output, unless there were no values.
pub struct Finished<'a, T>(Option<&'a T>);

impl<T> Clone for Finished<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Finished<'_, T> {}

impl<T: Clone> Finished<'_, T> {
    pub fn output<A: Aggregate<Output = T>>(self, aggregate: &A) -> T {
        self.0.cloned().unwrap_or_else(|| aggregate.finish(aggregate.empty()))
    }
}

impl<A: Aggregate> Finish for UserState<'_, A> {
    type Cell<'a>
        = Finished<'a, A::Output>
    where
        Self: 'a;

    fn finish(&self) -> Option<Self::Cell<'_>> {
        Some(Finished(if let Self::Sealed(output) = self { Some(output) } else { None }))
    }
}

impl<T: ?Sized, P> Arm0<Peeled<'_, T, P>> {
    #[inline]
    pub fn feed<'a, A: Aggregate>(&self, state: &mut UserState<'a, A>, aggregate: &'a A)
    where
        T: Borrow<A::Input>,
    {
        let Some(value) = self.get().value else { return };
        if matches!(state, UserState::Empty) {
            *state = UserState::Open(aggregate, aggregate.empty());
        }
        if let UserState::Open(_, state) = state {
            aggregate.update(state, value.borrow());
        }
    }
}

/// The aggregate of values that have been collected in order.
pub fn fold<A: Aggregate>(aggregate: &A, values: &[impl Borrow<A::Input>]) -> A::Output {
    let mut state = aggregate.empty();
    values.iter().for_each(|value| aggregate.update(&mut state, value.borrow()));
    aggregate.finish(state)
}

//! `sum` and `avg`.

use std::any::Any;
use std::iter;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use super::total::Summand;
use super::{Finish, State};
use crate::base::locks::lock;
use crate::typing::missing::Presence;
use crate::typing::probe::{Arm0, Arm1, Arm2, Peeled};
use crate::value::duration::SignedDuration;

#[derive(Clone)]
pub struct Sum<T: Summand>(pub(crate) T::Total);

impl<T: Summand> Default for Sum<T> {
    #[inline(always)]
    fn default() -> Self {
        Self(T::Total::default())
    }
}

impl<T: Summand> Sum<T> {
    #[inline(always)]
    pub(super) fn add(&mut self, value: T) {
        value.add_to(&mut self.0);
    }
}

impl<T: Summand> State for Sum<T> {
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}

impl<T: Summand> Finish for Sum<T> {
    type Cell<'a>
        = T::Sum
    where
        T: 'a;

    #[inline(always)]
    fn finish(&self) -> Option<T::Sum> {
        T::sum(&self.0)
    }
}

macro_rules! sums {
    ($($arm:ident[$($generics:tt)*] $number:ty;)*) => {$(
        impl<P, $($generics)*> $arm<Peeled<'_, $number, P>> {
            #[inline(always)]
            pub fn sum(&self, state: &mut Sum<$number>) {
                if let Some(value) = self.get().value {
                    value.add_to(&mut state.0);
                }
            }
        }
    )*};
}

// The first two settle the type of an unsuffixed literal, on which that of the sum depends.
sums! {
    Arm0[] i32;
    Arm0[] f64;
    Arm1[T: Summand] T;
}

#[derive(Clone, Default)]
pub struct DurationSum(pub(crate) Sum<i64>);

impl State for DurationSum {
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}

impl Finish for DurationSum {
    type Cell<'a> = SignedDuration;

    #[inline(always)]
    fn finish(&self) -> Option<SignedDuration> {
        self.0.finish().map(SignedDuration::from_micros)
    }
}

impl<P> Arm0<Peeled<'_, SignedDuration, P>> {
    #[inline(always)]
    pub fn sum(&self, state: &mut DurationSum) {
        if let Some(value) = self.get().value {
            value.as_micros().add_to(&mut state.0.0);
        }
    }
}

/// The sum of another type, such as `Duration`, by its own rules.
///
/// A panic waits until the sum is read, since rows are summed ahead of a join that may drop them.
#[derive(Clone)]
pub struct OtherSum<T>(pub(crate) Result<T, Arc<Mutex<Box<dyn Any + Send>>>>);

impl<T: iter::Sum> Default for OtherSum<T> {
    fn default() -> Self {
        Self(Ok(iter::empty().sum()))
    }
}

impl<T: iter::Sum + Clone + Send + Sync> State for OtherSum<T> {
    const STAYS_SMALL: bool = !std::mem::needs_drop::<T>();

    #[inline]
    fn merge(&mut self, other: Self) {
        self.0 = std::mem::take(self).0.and_then(|sum| {
            let both = [sum, other.0?];
            catch_unwind(AssertUnwindSafe(|| both.into_iter().sum())).map_err(|panic| Arc::new(Mutex::new(panic)))
        });
    }
}

impl<T> Finish for OtherSum<T> {
    type Cell<'a>
        = &'a T
    where
        T: 'a;

    fn finish(&self) -> Option<&T> {
        match &self.0 {
            Ok(sum) => Some(sum),
            Err(panic) => resume_unwind(std::mem::replace(&mut lock(panic), Box::new("a sum panicked"))),
        }
    }
}

impl<T: iter::Sum + Clone + Send + Sync, P> Arm2<Peeled<'_, T, P>> {
    #[inline]
    pub fn sum(&self, state: &mut OtherSum<T>) {
        if let Some(value) = self.get().value {
            state.merge(OtherSum(Ok(value.clone())));
        }
    }
}

#[derive(Clone)]
pub struct Average<T: Summand, P> {
    pub(crate) total: T::Total,
    pub(crate) count: u64,
    pub(crate) presence: PhantomData<P>,
}

impl<T: Summand, P> Default for Average<T, P> {
    #[inline(always)]
    fn default() -> Self {
        Self { total: T::Total::default(), count: 0, presence: PhantomData }
    }
}

impl<T: Summand, P> Average<T, P> {
    #[inline(always)]
    pub(super) fn add(&mut self, value: T) {
        value.add_to(&mut self.total);
        self.count += 1;
    }
}

impl<T: Summand, P: Presence> State for Average<T, P> {
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.total.merge(other.total);
        self.count += other.count;
    }
}

impl<T: Summand, P: Presence> Finish for Average<T, P> {
    type Cell<'a>
        = P::Of<f64>
    where
        T: 'a;

    #[inline]
    fn finish(&self) -> Option<P::Of<f64>> {
        Some(P::from_option((self.count > 0).then(|| T::to_f64(&self.total) / self.count as f64)))
    }
}

impl<T: Summand, P> Arm0<Peeled<'_, T, P>> {
    #[inline(always)]
    pub fn avg(&self, state: &mut Average<T, P>) {
        if let Some(value) = self.get().value {
            state.add(*value);
        }
    }
}

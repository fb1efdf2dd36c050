//! `avg`, `median` and `quantile` of durations and of other crates' decimals, which keep their type.

use std::iter;
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Sub};

use super::quantile::{Quantile, Ranked};
use super::sum::OtherSum;
use super::total::{Summand, Total128};
use super::{Finish, State};
use crate::base::error::Result;
use crate::typing::missing::Presence;
use crate::typing::probe::{Arm1, Arm2, Peeled};
use crate::value::span::Span;

#[derive(Clone)]
pub struct SpanAverage<T, P> {
    pub(crate) steps: Total128,
    pub(crate) count: u64,
    pub(crate) marker: PhantomData<(T, P)>,
}

impl<T, P> Default for SpanAverage<T, P> {
    fn default() -> Self {
        Self { steps: Total128::default(), count: 0, marker: PhantomData }
    }
}

impl<T: Span, P: Presence> State for SpanAverage<T, P> {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.steps.merge(other.steps);
        self.count += other.count;
    }
}

impl<T: Span, P: Presence> Finish for SpanAverage<T, P> {
    type Cell<'a>
        = P::Of<T>
    where
        T: 'a;

    fn finish(&self) -> Option<P::Of<T>> {
        Some(P::from_option((self.count > 0).then(|| T::with_nanos(self.steps.mean(self.count) * T::STEP))))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct OfSpan<T>(T);

impl<T: Span> Ranked for OfSpan<T> {
    type Value = T;

    fn between(self, above: Self, part: f64) -> Self {
        let (below, gap) = (self.0.nanos(), (above.0.nanos() - self.0.nanos()) / T::STEP);
        Self(T::with_nanos(below + ((gap as f64 * part).round() as i128).min(gap) * T::STEP))
    }

    fn value(self) -> T {
        self.0
    }
}

impl<T: Span, P> Arm1<Peeled<'_, T, P>> {
    #[inline]
    pub fn avg(&self, state: &mut SpanAverage<T, P>) {
        if let Some(value) = self.get().value {
            (value.nanos() / T::STEP).add_to(&mut state.steps);
            state.count += 1;
        }
    }

    #[inline]
    pub fn quantile(&self, state: &mut Quantile<P, OfSpan<T>>, share: f64) -> Result<()> {
        state.add(self.get().value.map(|&value| OfSpan(value)), share)
    }
}

/// A number such as `rust_decimal`'s, which is computed with by its own rules.
pub trait Fraction: Copy + Ord + Send + Sync + iter::Sum + From<u64> + Arithmetic {}

impl<T: Copy + Ord + Send + Sync + iter::Sum + From<u64> + Arithmetic> Fraction for T {}

pub trait Arithmetic:
    Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Sized
{
}

impl<T: Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>> Arithmetic for T {}

#[derive(Clone)]
pub struct FractionAverage<T, P> {
    pub(crate) sum: OtherSum<T>,
    pub(crate) count: u64,
    pub(crate) presence: PhantomData<P>,
}

impl<T: Fraction, P> Default for FractionAverage<T, P> {
    fn default() -> Self {
        Self { sum: OtherSum::default(), count: 0, presence: PhantomData }
    }
}

impl<T: Fraction, P: Presence> State for FractionAverage<T, P> {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.sum.merge(other.sum);
        self.count += other.count;
    }
}

impl<T: Fraction, P: Presence> Finish for FractionAverage<T, P> {
    type Cell<'a>
        = P::Of<T>
    where
        T: 'a;

    fn finish(&self) -> Option<P::Of<T>> {
        let sum = *self.sum.finish()?;
        Some(P::from_option((self.count > 0).then(|| sum / T::from(self.count))))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct OfFraction<T>(T);

impl<T: Fraction> Ranked for OfFraction<T> {
    type Value = T;

    fn between(self, above: Self, part: f64) -> Self {
        // To nine places and no more, so that a part of 0.9 is not the float that is nearest to it.
        let (mut parts, mut whole) = ((part * 1e9).round() as u64, 1_000_000_000);
        while parts.is_multiple_of(10) && whole > 1 {
            (parts, whole) = (parts / 10, whole / 10);
        }
        Self(self.0 + (above.0 - self.0) * T::from(parts) / T::from(whole))
    }

    fn value(self) -> T {
        self.0
    }
}

impl<T: Fraction, P: Presence> Arm2<Peeled<'_, T, P>> {
    #[inline]
    pub fn avg(&self, state: &mut FractionAverage<T, P>) {
        if let Some(&value) = self.get().value {
            state.merge(FractionAverage { sum: OtherSum(Ok(value)), count: 1, presence: PhantomData });
        }
    }

    #[inline]
    pub fn quantile(&self, state: &mut Quantile<P, OfFraction<T>>, share: f64) -> Result<()> {
        state.add(self.get().value.map(|&value| OfFraction(value)), share)
    }
}

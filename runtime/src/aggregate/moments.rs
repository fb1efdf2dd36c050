//! `variance` and `corr`, by Welford's update and Chan's merge, which do not cancel.

use super::total::Summand;
use super::{Finish, State};
use crate::typing::probe::{Arm0, Peeled};

/// The means of two series, and the sum of the products of their deviations.
#[derive(Clone, Copy, Default)]
pub struct Comoment {
    pub(crate) count: f64,
    pub(crate) means: [f64; 2],
    pub(crate) products: f64,
}

impl Comoment {
    #[inline(always)]
    fn add(&mut self, x: f64, y: f64) {
        let deviation = x - self.means[0];
        self.count += 1.0;
        self.means = [self.means[0] + deviation / self.count, self.means[1] + (y - self.means[1]) / self.count];
        self.products += deviation * (y - self.means[1]);
    }
}

impl State for Comoment {
    fn merge(&mut self, other: Self) {
        if self.count == 0.0 {
            *self = other;
        } else if other.count > 0.0 {
            let share = other.count / (self.count + other.count);
            let [dx, dy] = [0, 1].map(|series| other.means[series] - self.means[series]);
            self.products += other.products + dx * dy * self.count * share;
            (self.count, self.means) =
                (self.count + other.count, [self.means[0] + dx * share, self.means[1] + dy * share]);
        }
    }
}

impl Finish for Comoment {
    type Cell<'a> = Option<f64>;

    #[inline]
    fn finish(&self) -> Option<Option<f64>> {
        Some((self.count > 1.0).then(|| self.products / (self.count - 1.0)))
    }
}

impl<T: Summand, P> Arm0<Peeled<'_, T, P>> {
    #[inline(always)]
    pub fn variance(&self, state: &mut Comoment) {
        if let Some(value) = self.get().value.map(|value| value.real()) {
            state.add(value, value);
        }
    }
}

/// Of x with y, of x, and of y.
#[derive(Clone, Default)]
pub struct Correlation(pub(crate) [Comoment; 3]);

impl State for Correlation {
    fn merge(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(moment, other)| moment.merge(other));
    }
}

impl Finish for Correlation {
    type Cell<'a> = Option<f64>;

    /// `None` if either series is constant.
    fn finish(&self) -> Option<Option<f64>> {
        let [both, x, y] = self.0.map(|moment| moment.products);
        Some((x != 0.0 && y != 0.0).then(|| (both / x.sqrt() / y.sqrt()).clamp(-1.0, 1.0)))
    }
}

impl<A: Summand, B: Summand> Arm0<(Option<&A>, Option<&B>)> {
    #[inline(always)]
    pub fn corr(&self, state: &mut Correlation) {
        if let (Some(x), Some(y)) = *self.get() {
            let (x, y) = (x.real(), y.real());
            state.0.iter_mut().zip([(x, y), (x, x), (y, y)]).for_each(|(moment, (a, b))| moment.add(a, b));
        }
    }
}

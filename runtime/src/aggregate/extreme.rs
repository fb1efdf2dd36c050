//! `min` and `max`, in the order of `order by`.

use std::marker::PhantomData;

use super::{Finish, State};
use crate::key::sort::order::{Order, Ordered};
use crate::typing::missing::Presence;

pub struct Extreme<O: Order, P, const MAX: bool> {
    pub(crate) best: Option<O::Key>,
    pub(crate) presence: PhantomData<P>,
}

impl<O: Order, P, const MAX: bool> Default for Extreme<O, P, MAX> {
    #[inline(always)]
    fn default() -> Self {
        Self { best: None, presence: PhantomData }
    }
}

impl<O: Order, P, const MAX: bool> Clone for Extreme<O, P, MAX> {
    fn clone(&self) -> Self {
        Self { best: self.best.clone(), presence: PhantomData }
    }
}

impl<O: Order, P: Presence, const MAX: bool> State for Extreme<O, P, MAX> {
    #[inline]
    fn merge(&mut self, other: Self) {
        let Some(other) = other.best else { return };
        if self.best.as_ref().is_none_or(|best| if MAX { other > *best } else { other < *best }) {
            self.best = Some(other);
        }
    }
}

impl<O: Order, P: Presence, const MAX: bool> Finish for Extreme<O, P, MAX> {
    type Cell<'a>
        = P::Of<O::Cell<'a>>
    where
        O: 'a;

    #[inline]
    fn finish(&self) -> Option<Self::Cell<'_>> {
        Some(P::from_option(self.best.as_ref().map(O::cell)))
    }
}

impl<O: Order, P> Ordered<'_, O, P> {
    #[inline(always)]
    pub fn extreme<const MAX: bool>(self, state: &mut Extreme<O, P, MAX>) {
        let Some(item) = self.0 else { return };
        let beats = |best| if MAX { O::compare(item, best).is_gt() } else { O::compare(item, best).is_lt() };
        if state.best.as_ref().is_none_or(beats) {
            state.best = Some(O::key(item));
        }
    }
}

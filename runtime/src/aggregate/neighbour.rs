//! `lag` and `lead`: the value of the only row in a frame.

use std::ops::Deref;

use super::slide::{Ends, Slid, rows_of};
use super::{Finish, State};
use crate::base::error::Result;
use crate::memory::heap::measured;
use crate::memory::tally::Tallied;
use crate::run::context::Context;
use crate::typing::probe::{Arm0, Arm1, Arm2, Peeled};

#[derive(Clone)]
pub struct Neighbour<V>(Option<V>);

impl<V> Default for Neighbour<V> {
    #[inline(always)]
    fn default() -> Self {
        Self(None)
    }
}

impl<V: Clone + Send + Sync> State for Neighbour<V> {
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.0 = self.0.take().or(other.0);
    }

    fn slide(rows: &[Self], frames: &[Ends], out: &mut Slid<'_, Self>, context: &Context) -> Result<()> {
        out.extend(frames.iter().map(|frame| rows[rows_of(frame)].first().cloned().unwrap_or_default()), context)
    }
}

impl<V: Deref> Finish for Neighbour<V> {
    type Cell<'a>
        = Option<&'a V::Target>
    where
        Self: 'a;

    #[inline(always)]
    fn finish(&self) -> Option<Option<&V::Target>> {
        Some(self.0.as_deref())
    }
}

macro_rules! neighbour {
    ($arm:ident[$($generics:tt)*] $type:ty, $measure:ty) => {
        impl<P, $($generics)*> $arm<Peeled<'_, $type, P>> where $type: ToOwned {
            #[inline(always)]
            pub fn neighbour(&self, state: &mut Neighbour<Tallied<$type, $measure>>) {
                state.0 = self.get().value.map(Tallied::new);
            }
        }
    };
}

measured!(neighbour: Arm0, Arm1, Arm2);

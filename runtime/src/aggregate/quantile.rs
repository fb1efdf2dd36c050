//! `median` and `quantile`: exact, and interpolated between the two nearest values.

use std::marker::PhantomData;
use std::ops::Range;

use super::sum::Addable;
use super::total::Summand;
use super::{Finish, State};
use crate::error::{Error, ErrorKind, Result};
use crate::typing::missing::Presence;
use crate::typing::probe::{Arm0, Arm1, Peeled};
use crate::value::word::Word;

#[derive(Clone, Default)]
pub struct Quantile<P>(Values, PhantomData<P>);

/// Once it is sealed, the only value is the result.
#[derive(Clone, Default)]
struct Values {
    /// Of floats, so that they sort as integers.
    words: Vec<i64>,
    share: f64,
}

/// `nth` gives the word at a place in the sorted order.
fn interpolate(count: usize, share: f64, mut nth: impl FnMut(usize) -> i64) -> Option<i64> {
    let place = count.checked_sub(1)? as f64 * share;
    let [below, above] = [place.floor(), place.ceil()].map(|place| f64::from_word(nth(place as usize)));
    let (part, gap) = (place.fract(), above - below);
    Some(
        if below == above {
            below
        } else if gap.is_finite() {
            below + gap * part
        } else {
            below * (1.0 - part) + above * part
        }
        .to_word(),
    )
}

impl Values {
    fn seal(&mut self) {
        let words = &mut self.words;
        self.words = Vec::from_iter(interpolate(words.len(), self.share, |place| *words.select_nth_unstable(place).1));
    }

    /// A Fenwick tree counts the values of the frame by rank, so a row costs O(log n).
    fn slide(rows: &[&Self], frames: &[Range<usize>]) -> Vec<Self> {
        let share = rows.iter().find(|row| !row.words.is_empty()).map_or(0.0, |row| row.share);
        let mut sorted: Vec<_> =
            rows.iter().enumerate().filter_map(|(row, values)| Some((*values.words.first()?, row))).collect();
        sorted.sort_unstable();
        let mut ranks = vec![None; rows.len()];
        sorted.iter().enumerate().for_each(|(rank, &(_, row))| ranks[row] = Some(rank));
        let (mut counts, mut held) = (Counts { tree: vec![0; sorted.len() + 1], total: 0 }, 0..0);
        let result = |frame: &Range<usize>| {
            ranks[held.end..frame.end].iter().flatten().for_each(|&rank| counts.add(rank, 1));
            ranks[held.start..frame.start].iter().flatten().for_each(|&rank| counts.add(rank, -1));
            held = frame.clone();
            Self {
                words: Vec::from_iter(interpolate(counts.total as usize, share, |place| sorted[counts.nth(place)].0)),
                share,
            }
        };
        frames.iter().map(result).collect()
    }
}

struct Counts {
    tree: Vec<u32>,
    total: u32,
}

impl Counts {
    fn add(&mut self, rank: usize, change: i32) {
        self.total = self.total.wrapping_add_signed(change);
        let mut node = rank + 1;
        while let Some(count) = self.tree.get_mut(node) {
            *count = count.wrapping_add_signed(change);
            node += 1 << node.trailing_zeros();
        }
    }

    /// The rank that has this many counted ones before it.
    fn nth(&self, mut before: usize) -> usize {
        (0..=self.tree.len().ilog2()).rev().fold(0, |rank, bit| match self.tree.get(rank + (1 << bit)) {
            Some(&count) if count as usize <= before => (before -= count as usize, rank + (1 << bit)).1,
            _ => rank,
        })
    }
}

impl<P: Presence> State for Quantile<P> {
    fn merge(&mut self, mut other: Self) {
        self.0.share = self.0.share.max(other.0.share);
        self.0.words.append(&mut other.0.words);
    }

    fn seal(&mut self) {
        self.0.seal();
    }

    fn slide(rows: &[Self], frames: &[Range<usize>]) -> Vec<Self> {
        let rows: Vec<_> = rows.iter().map(|row| &row.0).collect();
        Values::slide(&rows, frames).into_iter().map(|values| Self(values, PhantomData)).collect()
    }
}

impl<P: Presence> Finish for Quantile<P> {
    type Cell<'a> = P::Of<f64>;

    fn finish(&self) -> Option<P::Of<f64>> {
        Some(P::from_option(self.0.words.first().copied().map(f64::from_word)))
    }
}

#[cold]
fn invalid(share: f64) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("a quantile is between 0 and 1, and this is {share}"))
}

impl<T: Summand, P> Arm0<Peeled<'_, T, P>> {
    #[inline]
    pub fn quantile(&self, state: &mut Quantile<P>, share: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&share) {
            return Err(invalid(share));
        }
        state.0.share = share;
        state.0.words.extend(self.get().value.map(|value| value.real().to_word()));
        Ok(())
    }
}

impl<T: ?Sized, P> Arm1<Peeled<'_, T, P>> {
    pub fn quantile(&self, _: &mut Quantile<P>, _: f64) -> Result<()>
    where
        T: Addable,
    {
        Ok(())
    }
}

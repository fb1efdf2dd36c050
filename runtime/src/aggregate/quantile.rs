//! `median` and `quantile`: exact, and interpolated between the two nearest values.

use std::marker::PhantomData;
use std::ops::Deref;

use super::slide::{Ends, Slid, rows_of};
use super::total::Summand;
use super::{Finish, State};
use crate::base::error::{Error, ErrorKind, Result};
use crate::memory::tally::TalliedList;
use crate::run::context::Context;
use crate::typing::missing::Presence;
use crate::typing::probe::{Arm0, Peeled};
use crate::value::word::Word;
use crate::vector::charged::ChargedVec;
use crate::vector::quick;

/// A value as a quantile holds it.
pub trait Ranked: Copy + Ord + Send + Sync {
    type Value;

    /// This part of the way to a greater one.
    fn between(self, above: Self, part: f64) -> Self;

    fn value(self) -> Self::Value;
}

/// The word of a float, so that they sort as integers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Real(i64);

impl Ranked for Real {
    type Value = f64;

    fn between(self, above: Self, part: f64) -> Self {
        let (below, above) = (self.value(), above.value());
        let gap = above - below;
        Self(if gap.is_finite() { below + gap * part } else { below * (1.0 - part) + above * part }.to_word())
    }

    #[inline]
    fn value(self) -> f64 {
        f64::from_word(self.0)
    }
}

#[derive(Clone)]
pub struct Quantile<P, V = Real>(Sample<V>, PhantomData<P>);

impl<P, V> Default for Quantile<P, V> {
    fn default() -> Self {
        Self(Sample { words: Values::None, share: 0.0 }, PhantomData)
    }
}

/// Once it is sealed, the only value is the result.
#[derive(Clone)]
struct Sample<V> {
    words: Values<V>,
    share: f64,
}

/// Many groups have a value or two, and then take no allocation.
#[derive(Clone)]
enum Values<V> {
    None,
    One([V; 1]),
    Two([V; 2]),
    Many(TalliedList<V>),
}

impl<V: Copy> Values<V> {
    #[inline]
    fn push(&mut self, word: V) {
        match self {
            Self::Many(words) => words.push(word),
            Self::None => *self = Self::One([word]),
            &mut Self::One([first]) => *self = Self::Two([first, word]),
            &mut Self::Two([first, second]) => {
                let mut words = Vec::with_capacity(7);
                words.extend([first, second, word]);
                *self = Self::Many(words.into());
            }
        }
    }

    #[inline]
    fn merge(&mut self, mut other: Self) {
        if other.len() > self.len() {
            std::mem::swap(self, &mut other);
        }
        match (self, other) {
            (Self::Many(own), Self::Many(other)) => own.merge(other),
            (own, other) => other.iter().for_each(|&word| own.push(word)),
        }
    }

    fn as_mut_slice(&mut self) -> &mut [V] {
        match self {
            Self::None => &mut [],
            Self::One(words) => words,
            Self::Two(words) => words,
            Self::Many(words) => words.as_mut_slice(),
        }
    }
}

impl<V> Deref for Values<V> {
    type Target = [V];

    #[inline(always)]
    fn deref(&self) -> &[V] {
        match self {
            Self::None => &[],
            Self::One(words) => words,
            Self::Two(words) => words,
            Self::Many(words) => words,
        }
    }
}

/// So few values are sooner sorted than selected from.
const FEW: usize = 16;

/// `nth` gives the word at a place in the sorted order.
fn interpolate<V: Ranked>(count: usize, share: f64, mut nth: impl FnMut(usize) -> Result<V>) -> Result<Sample<V>> {
    let Some(last) = count.checked_sub(1) else { return Ok(Sample { words: Values::None, share }) };
    let place = last as f64 * share;
    let (below, part) = (nth(place as usize)?, place - place as usize as f64);
    let above = if part == 0.0 { below } else { nth(place as usize + 1)? };
    Ok(Sample { words: Values::One([if below == above { below } else { below.between(above, part) }]), share })
}

impl<V: Ranked> Sample<V> {
    fn seal(&mut self, context: &Context) -> Result<()> {
        let (words, mut settled) = (self.words.as_mut_slice(), 0);
        let count = words.len();
        if count <= FEW {
            words.sort_unstable();
            *self = interpolate(count, self.share, |place| Ok(words[place]))?;
            return Ok(());
        }
        // The second place follows the first, so only what is after that needs a look.
        let nth = |place: usize| {
            quick::select(&mut words[settled..], place - settled, context)?;
            settled = place + 1;
            Ok(words[place])
        };
        *self = interpolate(count, self.share, nth)?;
        Ok(())
    }

    /// A Fenwick tree counts the values of the frame by rank, so a row costs O(log n).
    fn slide(
        rows: &[&Self],
        frames: &[Ends],
        each: &mut dyn FnMut(Self) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let share = rows.iter().find(|row| !row.words.is_empty()).map_or(0.0, |row| row.share);
        let present = ChargedVec::positions(rows.len(), context, |row| !rows[row].words.is_empty())?;
        let mut sorted = ChargedVec::from_fn(present.len(), context, |index| {
            (rows[present[index] as usize].words[0], present[index])
        })?;
        quick::sort(&mut sorted, Ord::cmp, context)?;
        // From one, since zero stands for a missing value.
        let mut ranks = ChargedVec::filled(0_u32, rows.len(), context)?;
        context
            .in_strides(sorted.len(), |part| part.for_each(|rank| ranks[sorted[rank].1 as usize] = rank as u32 + 1))?;
        let (mut counts, mut held) =
            (Histogram { tree: ChargedVec::filled(0, sorted.len() + 1, context)?, total: 0 }, 0..0);
        frames.iter().map(rows_of).try_for_each(|frame| {
            for (rows, change) in [(held.end..frame.end, 1), (held.start..frame.start, -1)] {
                for row in rows.filter(|&row| ranks[row] > 0) {
                    context.pace(row)?;
                    counts.add(ranks[row] as usize - 1, change);
                }
            }
            held = frame;
            each(interpolate(counts.total as usize, share, |place| Ok(sorted[counts.nth(place)].0))?)
        })
    }
}

struct Histogram {
    tree: ChargedVec<u32>,
    total: u32,
}

impl Histogram {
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

impl<P: Presence, V: Ranked> State for Quantile<P, V> {
    const STAYS_SMALL: bool = false;

    #[inline]
    fn merge(&mut self, other: Self) {
        self.0.share = self.0.share.max(other.0.share);
        self.0.words.merge(other.0.words);
    }

    fn seal(&mut self, context: &Context) -> Result<()> {
        self.0.seal(context)
    }

    fn slide(rows: &[Self], frames: &[Ends], out: &mut Slid<'_, Self>, context: &Context) -> Result<()> {
        let rows = ChargedVec::from_fn(rows.len(), context, |row| &rows[row].0)?;
        Sample::slide(&rows, frames, &mut |values| out.push(Self(values, PhantomData), context), context)
    }
}

impl<P: Presence, V: Ranked> Finish for Quantile<P, V> {
    type Cell<'a>
        = P::Of<V::Value>
    where
        V: 'a;

    fn finish(&self) -> Option<P::Of<V::Value>> {
        Some(P::from_option(self.0.words.first().map(|word| word.value())))
    }
}

impl<P, V: Copy> Quantile<P, V> {
    #[inline]
    pub(super) fn add(&mut self, value: Option<V>, share: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&share) {
            return Err(invalid(share));
        }
        self.0.share = share;
        value.into_iter().for_each(|value| self.0.words.push(value));
        Ok(())
    }
}

#[cold]
fn invalid(share: f64) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("a quantile is between 0 and 1, and this is {share}"))
}

impl<T: Summand, P> Arm0<Peeled<'_, T, P>> {
    #[inline]
    pub fn quantile(&self, state: &mut Quantile<P>, share: f64) -> Result<()> {
        state.add(self.get().value.map(|value| Real(value.real().to_word())), share)
    }
}

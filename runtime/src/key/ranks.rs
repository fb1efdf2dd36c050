//! The typed side of an inequality in a join: it turns the values of both sides into ranks.

use std::cmp::Ordering;
use std::sync::{Mutex, OnceLock};

use super::words::{Mark, Words, WordsMut};
use crate::base::error::Result;
use crate::base::locks::{lock, take};
use crate::memory::{Charge, Reading, Tally};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::quick;

/// The values of one expression of the build side. Until they are sorted, a word is an index into them.
pub struct RankEncoder<T> {
    descending: bool,
    /// By chunk, with their number.
    values: Mutex<(Vec<Staged<T>>, usize)>,
    /// Without repeats.
    sorted: OnceLock<ChargedVec<T>>,
}

type Staged<T> = (Vec<T>, Charge);

pub struct Ranked(pub(crate) ChargedVec<u32>);

pub trait Ranks: Sync {
    /// Sorts the values, and gives the rank of each.
    fn ranks(&self, context: &Context) -> Result<Ranked>;
}

impl<T: PartialOrd> RankEncoder<T> {
    pub fn new(descending: bool) -> Self {
        Self { descending, values: Mutex::default(), sorted: OnceLock::new() }
    }

    #[inline]
    pub fn writer<'a>(&'a self, out: &'a mut Words, rows: usize) -> RankWriter<'a, T> {
        let sorted = self.sorted.get().map_or(&[][..], |sorted| sorted);
        RankWriter {
            encoder: self,
            sorted,
            turn: 0,
            staged: Vec::new(),
            mark: Tally::Rows.mark(),
            out: out.reset(rows),
        }
    }
}

impl<T: PartialOrd + Send + Sync> Ranks for RankEncoder<T> {
    fn ranks(&self, context: &Context) -> Result<Ranked> {
        let (chunks, count) = take(&self.values);
        let mut values = ChargedVec::with_capacity(count, context)?;
        for (chunk, _charge) in chunks {
            context.check()?;
            let first = values.len();
            values.reserve(chunk.len(), context)?.extend(chunk.into_iter().zip(first..));
        }
        let descending = self.descending;
        let compare = |a: &(T, usize), b: &(T, usize)| {
            let order = a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal);
            if descending { order.reverse() } else { order }
        };
        quick::sort_in_parallel(&mut values, compare, context)?;
        let (mut ranks, mut sorted) = (ChargedVec::filled(0, count, context)?, ChargedVec::new());
        for (step, (value, index)) in values.drain().enumerate() {
            context.pace(step)?;
            if sorted.last() != Some(&value) {
                sorted.push(value, context)?;
            }
            ranks[index] = sorted.len() as u32 - 1;
        }
        let _ = self.sorted.set(sorted);
        Ok(Ranked(ranks))
    }
}

/// The number of values that are before the turn. Rows that come in order of time mostly have that of the last one.
#[inline(always)]
pub(crate) fn turn_near<T>(sorted: &[T], guess: usize, is_before: impl Fn(&T) -> bool) -> usize {
    let is_right = match sorted.split_at_checked(guess) {
        Some((before, after)) => before.last().is_none_or(&is_before) & !after.first().is_some_and(&is_before),
        None => false,
    };
    if is_right { guess } else { sorted.partition_point(is_before) }
}

/// Writes the words of one chunk.
pub struct RankWriter<'a, T> {
    encoder: &'a RankEncoder<T>,
    sorted: &'a [T],
    /// What the last search found.
    turn: usize,
    staged: Vec<T>,
    mark: Reading,
    out: WordsMut<'a>,
}

impl<T: PartialOrd> RankWriter<'_, T> {
    /// For the build side. A value that compares with nothing, as NaN does, can have no match.
    #[inline]
    pub fn insert(&mut self, position: usize, value: Option<T>) {
        let value = value.filter(|value| value.partial_cmp(value).is_some());
        self.out.set(position, if value.is_some() { Ok(self.staged.len() as i64) } else { Err(Mark::Missing) });
        self.staged.extend(value);
    }

    pub fn publish(mut self) -> Result<()> {
        let mut strings = Charge::NONE;
        strings.follow(&mut self.mark, self.out.meter)?;
        strings.keep();
        let charge = Charge::of(self.staged.capacity() * size_of::<T>(), self.out.meter)?;
        let (chunks, count) = &mut *lock(&self.encoder.values);
        self.out.words.iter_mut().for_each(|word| *word += *count as i64);
        *count += self.staged.len();
        chunks.push((self.staged, charge));
        Ok(())
    }

    /// For the probe side: the number of values that are before the turn.
    #[inline]
    pub fn search(&mut self, position: usize, is_before: impl Fn(&T) -> bool) {
        self.turn = turn_near(self.sorted, self.turn, is_before);
        self.out.set(position, Ok(self.turn as i64));
    }
}

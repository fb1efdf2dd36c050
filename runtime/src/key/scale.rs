//! The typed side of an inequality in a join: it turns the values of both sides into ranks.

use std::cmp::Ordering;
use std::sync::{Mutex, OnceLock};

use super::words::{Mark, Words, WordsMut};
use crate::locks::{lock, take};

/// The values of one expression of the build side. Until they are sorted, a word is an index into them.
pub struct Scale<T> {
    descending: bool,
    values: Mutex<Vec<T>>,
    /// Without repeats.
    sorted: OnceLock<Vec<T>>,
}

pub trait Ranks: Sync {
    /// Sorts the values, and gives the rank of each.
    fn ranks(&self) -> Vec<u32>;
}

impl<T: PartialOrd> Scale<T> {
    pub fn new(descending: bool) -> Self {
        Self { descending, values: Mutex::new(Vec::new()), sorted: OnceLock::new() }
    }

    #[inline]
    pub fn writer<'a>(&'a self, out: &'a mut Words, rows: usize) -> ScaleWriter<'a, T> {
        let sorted = self.sorted.get().map_or(&[][..], Vec::as_slice);
        ScaleWriter { scale: self, sorted, staged: Vec::new(), out: out.reset(rows) }
    }
}

impl<T: PartialOrd + Send + Sync> Ranks for Scale<T> {
    fn ranks(&self) -> Vec<u32> {
        let mut values: Vec<_> = take(&self.values).into_iter().zip(0_usize..).collect();
        values.sort_unstable_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal));
        if self.descending {
            values.reverse();
        }
        let (mut ranks, mut sorted) = (vec![0; values.len()], Vec::new());
        for (value, index) in values {
            if sorted.last() != Some(&value) {
                sorted.push(value);
            }
            ranks[index] = sorted.len() as u32 - 1;
        }
        let _ = self.sorted.set(sorted);
        ranks
    }
}

/// Writes the words of one chunk.
pub struct ScaleWriter<'a, T> {
    scale: &'a Scale<T>,
    sorted: &'a [T],
    staged: Vec<T>,
    out: WordsMut<'a>,
}

impl<T: PartialOrd> ScaleWriter<'_, T> {
    /// For the build side. A value that compares with nothing, as NaN does, can have no match.
    #[inline]
    pub fn insert(&mut self, position: usize, value: Option<T>) {
        let value = value.filter(|value| value.partial_cmp(value).is_some());
        self.out.set(position, if value.is_some() { Ok(self.staged.len() as i64) } else { Err(Mark::Missing) });
        self.staged.extend(value);
    }

    pub fn publish(mut self) {
        let mut values = lock(&self.scale.values);
        self.out.words.iter_mut().for_each(|word| *word += values.len() as i64);
        values.append(&mut self.staged);
    }

    /// For the probe side: the number of values that are before the turn.
    #[inline]
    pub fn search(&mut self, position: usize, is_before: impl Fn(&T) -> bool) {
        self.out.set(position, Ok(self.sorted.partition_point(is_before) as i64));
    }
}

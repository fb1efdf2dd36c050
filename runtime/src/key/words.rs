//! One part of a key, for the rows of a chunk.

use std::sync::Arc;

use crate::base::buffers::sized;
use crate::base::simd::widest;
use crate::memory::{Account, Meter};

/// Whether a row has a word. If not, its word is zero.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Mark {
    #[default]
    Present,
    /// The value is `None`.
    Missing,
    /// The value is one that the build side of the join cannot hold.
    Foreign,
}

#[derive(Default)]
pub struct Words {
    words: Vec<i64>,
    /// All `Present` unless `marked`.
    marks: Vec<Mark>,
    marked: bool,
    pub(super) interned: bool,
    /// For what a kernel interns.
    pub(super) account: Option<Arc<Account>>,
    len: usize,
}

impl Words {
    /// Makes room for `len` rows, all present.
    pub(super) fn reset(&mut self, len: usize) -> WordsMut<'_> {
        if std::mem::take(&mut self.marked) {
            self.marks.fill(Mark::Present);
        }
        self.len = len;
        WordsMut {
            words: sized(&mut self.words, len),
            marks: sized(&mut self.marks, len),
            marked: &mut self.marked,
            meter: self.account.as_ref(),
        }
    }

    pub(crate) fn words(&self) -> &[i64] {
        &self.words[..self.len]
    }

    /// `None` if all rows are present.
    pub(crate) fn marks(&self) -> Option<&[Mark]> {
        self.marked.then(|| &self.marks[..self.len])
    }

    pub(super) fn append(&mut self, other: &Self) {
        self.words.extend_from_slice(other.words());
        self.marks.extend_from_slice(&other.marks[..other.len]);
        (self.marked, self.len) = (self.marked | other.marked, self.len + other.len);
    }

    /// Becomes the column that tells `None` from zero: one for a missing value of `other`.
    pub(super) fn flag_missing(&mut self, other: &Self) {
        let flags = self.reset(other.len).words;
        flags.iter_mut().zip(&other.marks).for_each(|(flag, &mark)| *flag = i64::from(mark == Mark::Missing));
    }
}

pub struct WordsMut<'a> {
    pub(crate) words: &'a mut [i64],
    pub(super) marks: &'a mut [Mark],
    pub(super) marked: &'a mut bool,
    pub(super) meter: Meter<'a>,
}

impl WordsMut<'_> {
    #[inline(always)]
    pub(crate) fn set(&mut self, position: usize, word: Result<i64, Mark>) {
        match word {
            Ok(word) => self.words[position] = word,
            Err(mark) => (self.words[position], self.marks[position], *self.marked) = (0, mark, true),
        }
    }

    /// Free of branches, since any row may be missing.
    pub(super) fn mark_missing(&mut self, present: impl Iterator<Item = bool>) {
        let mut are_all_present = true;
        for ((word, mark), is_present) in self.words.iter_mut().zip(&mut *self.marks).zip(present) {
            (*word, *mark) = std::hint::select_unpredictable(is_present, (*word, Mark::Present), (0, Mark::Missing));
            are_all_present &= is_present;
        }
        *self.marked |= !are_all_present;
    }

    /// Replaces each negative word, which is the complement of an index, with the code of that index.
    pub(super) fn translate(&mut self, code: impl Fn(usize) -> u32) {
        self.words.iter_mut().filter(|word| **word < 0).for_each(|word| *word = code(!*word as usize).into());
    }
}

/// The bits of a field that holds numbers up to this one. It has at least one.
pub(crate) fn bits_for(greatest: u64) -> u32 {
    u64::BITS - (greatest | 1).leading_zeros()
}

/// The least and the greatest word.
pub(crate) fn range(words: &[i64]) -> (i64, i64) {
    widest(
        #[inline(always)]
        || {
            let (mut min, mut max) = (i64::MAX, i64::MIN);
            for &word in words {
                (min, max) = (min.min(word), max.max(word));
            }
            (min, max)
        },
    )
}

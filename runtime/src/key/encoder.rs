//! The typed side of one part of a key, as kernels use it.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::encoding::{FindIn, KeyEncoding, Keyed};
use super::words::{Mark, Words, WordsMut};
use crate::base::error::Result;
use crate::typing::missing::Presence;

/// The words of one part of a key. rustc infers its parameters from the kernel that inserts.
pub struct KeyEncoder<C, P> {
    pub(crate) encoding: C,
    presence: PhantomData<P>,
}

impl<C: KeyEncoding, P: Presence> KeyEncoder<C, P> {
    #[inline]
    #[expect(clippy::new_without_default, reason = "only emitted code calls it")]
    pub fn new() -> Self {
        Self { encoding: C::default(), presence: PhantomData }
    }

    #[inline]
    pub fn is_optional(&self) -> bool {
        P::OPTIONAL
    }

    #[inline(always)]
    pub fn writer<'a>(&'a self, out: &'a mut Words, rows: usize) -> KeyWriter<'a, C, P> {
        out.interned = C::INTERNS;
        let WordsMut { words, marks, marked, meter } = out.reset(rows);
        // With the lengths in view, the kernel's loop has no bounds checks.
        let out = WordsMut { words: &mut words[..rows], marks: &mut marks[..rows], marked, meter };
        KeyWriter { encoder: self, staged: C::Staged::default(), is_open: true, out }
    }
}

/// Whether the inputs of a join graph are still being built. The one that is streamed then only looks its keys up.
pub struct BuildPhase {
    is_building: AtomicBool,
}

impl BuildPhase {
    #[expect(clippy::new_without_default, reason = "only emitted code calls it")]
    pub fn new() -> Self {
        Self { is_building: AtomicBool::new(true) }
    }

    pub(crate) fn end_building(&self) {
        self.is_building.store(false, Relaxed);
    }
}

/// Writes the words of one chunk.
pub struct KeyWriter<'a, C: KeyEncoding, P> {
    encoder: &'a KeyEncoder<C, P>,
    staged: C::Staged,
    /// Whether a new value gets a word.
    is_open: bool,
    out: WordsMut<'a>,
}

impl<C: KeyEncoding, P> KeyWriter<'_, C, P> {
    #[inline(always)]
    #[must_use]
    pub fn in_phase(mut self, phase: &BuildPhase) -> Self {
        self.is_open = phase.is_building.load(Relaxed);
        self
    }

    /// For a grouping or the build side of a join. [`Self::publish`] must follow.
    #[inline(always)]
    pub fn insert(&mut self, position: usize, key: Keyed<'_, C, P>) {
        let word = match key.0 {
            Some(item) if C::INTERNS && !self.is_open => {
                self.encoder.encoding.look_up(&mut self.staged, item).ok_or(Mark::Foreign)
            }
            Some(item) => Ok(self.encoder.encoding.stage(&mut self.staged, item)),
            None => Err(Mark::Missing),
        };
        self.out.set(position, word);
    }

    #[inline(always)]
    pub fn publish(mut self) -> Result<()> {
        if self.is_open { self.encoder.encoding.publish(self.staged, &mut self.out) } else { Ok(()) }
    }

    /// As [`Self::insert`], for a key of another type than that of the encoder.
    #[inline(always)]
    pub fn enter<K: FindIn<C>, Q>(&mut self, position: usize, key: Keyed<'_, K, Q>) {
        let word = match key.0 {
            Some(item) if C::INTERNS && self.is_open => {
                K::stage_in(&self.encoder.encoding, &mut self.staged, item).ok_or(Mark::Foreign)
            }
            Some(item) => K::find(&self.encoder.encoding, item).ok_or(Mark::Foreign),
            None => Err(Mark::Missing),
        };
        self.out.set(position, word);
    }

    /// For the probe side of a join.
    #[inline(always)]
    pub fn find<K: FindIn<C>, Q>(&mut self, position: usize, key: Keyed<'_, K, Q>) {
        let word = match key.0 {
            Some(item) => K::find(&self.encoder.encoding, item).ok_or(Mark::Foreign),
            None => Err(Mark::Missing),
        };
        self.out.set(position, word);
    }
}

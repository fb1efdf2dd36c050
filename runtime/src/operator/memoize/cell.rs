//! One row's memoized value, and how a kernel gets it. The value's type decides whether and how it is stored.

use std::convert::identity;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, RwLock, RwLockReadGuard};

use foldhash::quality::FixedState;

use super::erased::{Erased, Erasure};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::read;
use crate::memory::{Meter, block_bytes};
use crate::pipeline::BYTES_IN_HAND;
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm3, Moved, moved};
use crate::value::word::Word;

#[derive(Default)]
pub(crate) struct Cell {
    /// A number needs no allocation while one worker has the cell.
    word: AtomicI64,
    has_word: AtomicBool,
    /// With the bytes that it takes. `None` if the evaluation failed.
    boxed: OnceLock<Option<(Erased, usize)>>,
}

/// A value that may cross an exchange, after a few bytes that tell its type.
struct Encoded(Vec<u8>);

impl Cell {
    pub fn of_encoded(bytes: &[u8]) -> Self {
        let erased = Erasure::default().of().map(|erase| erase(Encoded(bytes.to_vec())));
        let bytes = block_bytes(size_of::<Encoded>()) + block_bytes(bytes.len());
        Self { boxed: OnceLock::from(erased.map(|erased| (erased, bytes))), ..Self::default() }
    }

    pub fn heap(&self) -> usize {
        self.boxed.get().and_then(Option::as_ref).map_or(0, |(_, bytes)| *bytes)
    }
}

/// What the values so far have owned.
#[derive(Default)]
pub(super) struct Weight {
    most_bytes: AtomicUsize,
    needs_drop: AtomicBool,
}

impl Weight {
    #[inline]
    fn note(&self, bytes: usize, needs_drop: bool) {
        if bytes > self.most_bytes.load(Relaxed) || needs_drop != self.needs_drop.load(Relaxed) {
            self.most_bytes.fetch_max(bytes, Relaxed);
            self.needs_drop.store(needs_drop, Relaxed);
        }
    }

    pub fn rows_at_once(&self) -> usize {
        let is_unmeasured = self.needs_drop.load(Relaxed);
        BYTES_IN_HAND.checked_div(self.most_bytes.load(Relaxed)).unwrap_or(if is_unmeasured { 0 } else { usize::MAX })
    }
}

pub struct CellReader<'c> {
    cells: Arc<Vec<Cell>>,
    ids: &'c [u32],
    /// Whether other workers read these cells too.
    is_shared: bool,
    meter: Meter<'c>,
    weight: &'c Weight,
    erasure: Erasure,
    /// For the type of a value that is stored as its bytes.
    encoding: Erasure,
}

impl<'c> CellReader<'c> {
    pub(super) fn new(
        cells: Arc<Vec<Cell>>,
        ids: &'c [u32],
        is_shared: bool,
        meter: Meter<'c>,
        weight: &'c Weight,
    ) -> Self {
        Self { cells, ids, is_shared, meter, weight, erasure: Erasure::default(), encoding: Erasure::default() }
    }

    /// None if it has not been evaluated, or cannot be encoded.
    pub(crate) fn encoded(&self, position: usize) -> &[u8] {
        let filled = self.cells[self.ids[position] as usize].boxed.get().and_then(Option::as_ref);
        filled.and_then(|(erased, _)| erased.get()).map_or(&[], |Encoded(bytes)| bytes)
    }
}

/// A row's cell, with the expression that fills it.
pub struct Lazy<'r, T, F> {
    reader: &'r CellReader<'r>,
    cell: &'r Cell,
    evaluate: F,
    heap: fn(&T) -> usize,
    /// Its text, if it has an `each`.
    each: Option<&'static str>,
}

/// `heap` gives the bytes that the value owns.
#[inline(always)]
pub fn lazy<'r, T, F: Fn() -> Result<T>>(
    reader: &'r CellReader<'r>,
    position: usize,
    evaluate: F,
    heap: fn(&T) -> usize,
    each: Option<&'static str>,
) -> Arm0<Moved<Lazy<'r, T, F>>> {
    moved(Lazy { reader, cell: &reader.cells[reader.ids[position] as usize], evaluate, heap, each })
}

/// A value where a kernel borrows it.
pub enum Memoized<'r, T> {
    Fresh(T),
    Stored(&'r T),
    Locked(RwLockReadGuard<'r, Option<T>>),
}

impl<T> Deref for Memoized<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        match self {
            Self::Fresh(value) => value,
            Self::Stored(value) => value,
            Self::Locked(value) => value.as_ref().expect("a value is locked only while it is there"),
        }
    }
}

impl<'r, T, F: Fn() -> Result<T>> Lazy<'r, T, F> {
    /// Fills the cell with the value in a `wrap`, unless it is filled. `None` if the value must be made afresh.
    fn stored<S: Send + Sync + 'r>(&self, wrap: impl Fn(T) -> S) -> Result<Option<&'r S>> {
        let (Some(erase), mut failure) = (self.reader.erasure.of::<S>(), None) else { return Ok(None) };
        let store = |value: T| {
            let owned = (self.heap)(&value);
            self.reader.weight.note(owned, std::mem::needs_drop::<T>());
            let bytes = block_bytes(size_of::<S>()) + owned;
            self.reader.meter.map_or(Ok(()), |account| account.keep(bytes)).map(|()| (erase(wrap(value)), bytes))
        };
        let fill = || (self.evaluate)().and_then(store).map_err(|error| failure = Some(error)).ok();
        let filled = self.cell.boxed.get_or_init(fill);
        failure.map_or_else(|| Ok(filled.as_ref().and_then(|(erased, _)| erased.get())), Err)
    }

    /// The value, by way of its bytes. Each place that names it may ask for another type.
    pub(crate) fn through(&self, encode: fn(&T, &mut Vec<u8>), decode: fn(&mut &[u8]) -> T) -> Result<T> {
        if !self.reader.encoding.is_static::<T>() {
            return self.afresh();
        }
        let tag = FixedState::default().hash_one(typeid::of::<T>()).to_le_bytes();
        let stored = self.stored(|value| {
            let mut bytes = Vec::with_capacity(3 * tag.len());
            bytes.extend(tag);
            encode(&value, &mut bytes);
            Encoded(bytes)
        })?;
        let own = stored.and_then(|Encoded(bytes)| bytes.strip_prefix(&tag));
        own.map_or_else(|| self.afresh(), |mut bytes| Ok(decode(&mut bytes)))
    }

    fn or_fresh(&self, stored: Option<Memoized<'r, T>>) -> Result<Memoized<'r, T>> {
        stored.map_or_else(|| self.afresh().map(Memoized::Fresh), Ok)
    }

    /// Other expressions are taken to be pure, but an `each` would give its row a second value.
    fn afresh(&self) -> Result<T> {
        let Some(text) = self.each else { return (self.evaluate)() };
        let needs = "is used more than once, so its value must be `Clone + Send + Sync` and borrow nothing";
        Err(Error::new(ErrorKind::InvalidArgument, format!("`{text}` {needs}")))
    }
}

impl<'r, T: Word + 'r, F: Fn() -> Result<T>> Arm0<Moved<Lazy<'r, T, F>>> {
    #[inline(always)]
    pub fn owned(&self) -> Result<T> {
        let lazy = self.get().take();
        let cell = lazy.cell;
        if cell.has_word.load(Relaxed) {
            return Ok(T::from_stored(cell.word.load(Relaxed)));
        }
        if lazy.reader.is_shared {
            return lazy.stored(identity)?.copied().map_or_else(lazy.evaluate, Ok);
        }
        let value = (lazy.evaluate)()?;
        cell.word.store(value.to_stored(), Relaxed);
        cell.has_word.store(true, Relaxed);
        Ok(value)
    }

    #[inline(always)]
    pub fn borrowed(&self) -> Result<Memoized<'r, T>> {
        self.owned().map(Memoized::Fresh)
    }
}

impl<'r, T: Clone + Send + Sync + 'r, F: Fn() -> Result<T>> Arm1<Moved<Lazy<'r, T, F>>> {
    pub fn owned(&self) -> Result<T> {
        let lazy = self.get().take();
        lazy.stored(identity)?.cloned().map_or_else(|| lazy.afresh(), Ok)
    }

    pub fn borrowed(&self) -> Result<Memoized<'r, T>> {
        let lazy = self.get().take();
        lazy.or_fresh(lazy.stored(identity)?.map(Memoized::Stored))
    }
}

/// A value that cannot be cloned is moved out for the first row that needs to own it.
impl<'r, T: Send + Sync + 'r, F: Fn() -> Result<T>> Arm2<Moved<Lazy<'r, T, F>>> {
    pub fn owned(&self) -> Result<T> {
        let lazy = self.get().take();
        let stored = lazy.stored(|value| RwLock::new(Some(value)))?;
        stored.and_then(|value| value.try_write().ok()?.take()).map_or_else(|| lazy.afresh(), Ok)
    }

    pub fn borrowed(&self) -> Result<Memoized<'r, T>> {
        let lazy = self.get().take();
        let locked = lazy.stored(|value| RwLock::new(Some(value)))?.map(read);
        lazy.or_fresh(locked.filter(|value| value.is_some()).map(Memoized::Locked))
    }
}

impl<'r, T, F: Fn() -> Result<T>> Arm3<Moved<Lazy<'r, T, F>>> {
    #[inline(always)]
    pub fn owned(&self) -> Result<T> {
        self.get().take().afresh()
    }

    #[inline(always)]
    pub fn borrowed(&self) -> Result<Memoized<'r, T>> {
        self.owned().map(Memoized::Fresh)
    }
}

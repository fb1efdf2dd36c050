//! Counts the memory that a query holds, for its limit and its profile.
//!
//! Whatever grows with the rows is charged before it is allocated: vectors through `ChargedVec`, and the
//! strings that kernels make through a [`Tally`]. With no limit and no profile, nothing is counted.

pub(crate) mod allowance;
pub(crate) mod available;
pub(crate) mod heap;
pub(crate) mod pages;
pub(crate) mod tally;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use self::allowance::{Allowance, Gauge};
pub(crate) use self::heap::block_bytes;
pub(crate) use self::pages::{reserve_more, reserve_text, reserve_toward, room_toward};
pub(crate) use self::tally::{Reading, Tally};
use crate::base::error::{Error, ErrorKind, Result};

/// The memory of one pipeline's sink.
pub(crate) struct Account {
    pub own: Gauge,
    pub query: Arc<Allowance>,
    /// The part of its own that no [`Charge`] stands for.
    kept: AtomicUsize,
    sink: &'static str,
    pipeline: String,
    /// Ends the message of its error.
    advice: &'static str,
}

/// Where to charge memory, if it is counted.
pub(crate) type Meter<'a> = Option<&'a Arc<Account>>;

impl Account {
    pub fn new(query: &Arc<Allowance>, sink: &'static str, pipeline: String, advice: &'static str) -> Self {
        Self { own: Gauge::default(), query: Arc::clone(query), kept: 0.into(), sink, pipeline, advice }
    }

    fn add(&self, bytes: usize) -> Result<()> {
        if self.query.gauge.add(bytes, self.query.ceiling()) && self.own.add(bytes, usize::MAX) {
            return Ok(());
        }
        let (limit, Self { sink, pipeline, advice, .. }) = (Bytes(self.query.limit), self);
        let (own, bytes) = (Bytes(self.own.held()), Bytes(bytes));
        let place = format!("the memory limit of {limit} was reached in `{sink}` (pipeline {pipeline})");
        Err(Error::new(ErrorKind::MemoryLimit, format!("{place}, which held {own} and needed {bytes} more{advice}")))
    }

    /// Adds bytes that count until [`Self::release_kept`].
    pub fn keep(&self, bytes: usize) -> Result<()> {
        self.add(bytes).map(|()| _ = self.kept.fetch_add(bytes, Relaxed))
    }

    /// Once all that the sink kept has been dropped.
    pub fn release_kept(&self) {
        self.remove(self.kept.swap(0, Relaxed));
    }

    fn remove(&self, bytes: usize) {
        self.query.gauge.remove(bytes);
        self.own.remove(bytes);
    }
}

/// Bytes that count until this is dropped. They stay with the account that was charged first.
#[derive(Default)]
pub(crate) struct Charge {
    account: Option<Arc<Account>>,
    bytes: usize,
}

impl Charge {
    pub const NONE: Self = Self { account: None, bytes: 0 };

    pub fn of(bytes: usize, meter: Meter<'_>) -> Result<Self> {
        let mut charge = Self::NONE;
        charge.set(bytes, meter).map(|()| charge)
    }

    pub fn set(&mut self, bytes: usize, meter: Meter<'_>) -> Result<()> {
        let Some(account) = meter else { return Ok(()) };
        let account = self.account.get_or_insert_with(|| Arc::clone(account));
        match bytes.checked_sub(self.bytes) {
            Some(0) => {}
            Some(more) => account.add(more)?,
            None => account.remove(self.bytes - bytes),
        }
        self.bytes = bytes;
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn add(&mut self, bytes: usize, meter: Meter<'_>) -> Result<()> {
        self.set(self.bytes.saturating_add(bytes), meter)
    }

    /// Follows what this thread has made and dropped since the mark, and moves the mark to now.
    pub fn follow(&mut self, mark: &mut Reading, meter: Meter<'_>) -> Result<()> {
        self.set(self.bytes.saturating_add_signed(mark.advance()), meter)
    }

    /// For memory that lasts as long as its sink.
    pub fn keep(mut self) {
        self.account.take().into_iter().for_each(|account| _ = account.kept.fetch_add(self.bytes, Relaxed));
    }
}

impl Drop for Charge {
    #[inline(never)]
    fn drop(&mut self) {
        self.account.iter().for_each(|account| account.remove(self.bytes));
    }
}

/// A size, for people.
pub(crate) struct Bytes(pub usize);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.max(1).ilog2() / 10).min(3) {
            0 => write!(f, "{} B", self.0),
            power => {
                write!(
                    f,
                    "{:.1} {}",
                    self.0 as f64 / f64::from(1 << (10 * power)),
                    ["KiB", "MiB", "GiB"][power as usize - 1]
                )
            }
        }
    }
}

//! A run's connection to the other processes of its cluster.
//!
//! All processes run the same code, and take the same *steps* in the same order. So whatever decides which step comes
//! next must be known to all.

use std::ops::Range;
use std::panic::RefUnwindSafe;

use super::claims::Claim;
use super::stop::Watch;
use crate::base::error::Result;

/// A sort makes two partitions of each range, and a partition's number is a byte.
pub(crate) const MOST_RANKS: usize = 128;

/// One process among some. As a portion of a source it stands for consecutive rows, which ascend with the rank.
#[derive(Clone, Copy, PartialEq)]
pub struct Portion {
    pub(crate) rank: usize,
    pub(crate) ranks: usize,
}

impl Portion {
    pub(crate) const ALL: Self = Self { rank: 0, ranks: 1 };

    /// Of no more than 2^120.
    pub(crate) fn of_wide(self, len: u128) -> Range<u128> {
        let start = |rank: usize| (len * rank as u128).div_ceil(self.ranks as u128);
        start(self.rank)..start(self.rank + 1)
    }

    pub(crate) fn of(self, len: usize) -> Range<usize> {
        let Range { start, end } = self.of_wide(len as u128);
        start as usize..end as usize
    }
}

/// A cluster, as the settings of a query hold it.
pub(crate) trait Network: Send + Sync + RefUnwindSafe {
    /// Runs a query in its turn, and succeeds only if it does in all processes. A cluster of one gives it no link.
    fn run(&self, watch: Watch, query: &mut dyn FnMut(Option<&dyn Link>) -> Result<()>) -> Result<()>;
}

pub(crate) trait Link: Sync {
    fn process(&self) -> Portion;

    /// The same in all processes, and another in each run.
    fn seed(&self) -> u64;

    /// It also sees the failures of the others.
    fn watch(&self) -> &Watch;

    /// Sends and receives until all processes have sent all that they have for this step.
    fn step(&self, traffic: &mut dyn Traffic) -> Result<()>;

    /// Tells the higher ranks that no row which they make before the next step is needed.
    fn satisfy(&self);

    fn is_satisfied(&self) -> bool;

    /// It is checked when the stage in hand ends, or before the first.
    fn claim(&self, claim: Claim);

    fn take_claims(&self) -> Vec<Claim>;
}

/// What a process sends to the others in one step, and does with what they send. Parcels keep their order.
pub(crate) trait Traffic {
    /// Called only when that process has room, and not again after `None`. A parcel is never empty.
    fn next(&mut self, to: usize) -> Result<Option<Vec<u8>>>;

    fn receive(&mut self, from: usize, parcel: Vec<u8>) -> Result<()>;
}

//! How a `partitioned` query shares out its memory limit.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::base::hash::WordHasher;
use crate::memory::allowance::{Allowance, Ceiling};
use crate::run::context::Context;

/// Its operators may always have this much, since their smallest tables do not shrink with the limit.
const LEAST_OPERATOR_BYTES: usize = 1 << 20;

/// A sort makes two partitions of each range, and a partition's number is a byte.
const FAN_OUTS: [usize; 2] = [8, 128];

/// A smaller block is written and read too slowly, and a larger one leaves the cache.
const BLOCK_BYTES: [usize; 2] = [1 << 13, 1 << 18];
const BATCH_BYTES: [usize; 2] = [1 << 14, 1 << 19];

/// What all exchanges of a run share.
pub(super) struct Sizes {
    pub allowance: Arc<Allowance>,
    /// The most partitions that rows are dealt into at once. Their open blocks take up to an eighth of the limit.
    pub fan_out: usize,
    /// The same for an exchange's own partitions, which all processes of a cluster must agree on.
    pub first_fan_out: usize,
    pub block_bytes: usize,
    /// Of the rows that a worker deals or reads at once.
    pub batch_bytes: usize,
    pub seed: u64,
    /// The bytes in all spill files that are open.
    pub spilled: Arc<AtomicU64>,
}

impl Sizes {
    pub fn new(context: &Context) -> Self {
        let allowance = Arc::clone(&context.meter().expect("a partitioned query has a limit").query);
        let (open, within) = (allowance.limit / 8, |size: usize, [least, most]: [usize; 2]| size.clamp(least, most));
        let fan_out = 1 << within(open / (2 * BLOCK_BYTES[0]), FAN_OUTS).ilog2();
        Self {
            fan_out,
            first_fan_out: fan_out,
            block_bytes: within(open / fan_out, BLOCK_BYTES),
            batch_bytes: within(open / 2 / context.team().threads(), BATCH_BYTES),
            seed: WordHasher::default().seed,
            spilled: Arc::default(),
            allowance,
        }
    }

    /// Each process of a cluster gets the same number of partitions.
    pub fn agree(&mut self, least_fan_out: usize, ranks: usize, seed: u64) {
        (self.first_fan_out, self.seed) = ((least_fan_out / ranks).max(1) * ranks, seed);
        self.block_bytes =
            (self.eighths(1) / self.first_fan_out.max(self.fan_out)).clamp(BLOCK_BYTES[0], BLOCK_BYTES[1]);
    }

    /// This many eighths of the limit.
    pub fn eighths(&self, eighths: usize) -> usize {
        (self.allowance.limit / 8).saturating_mul(eighths).saturating_add(self.allowance.limit % 8)
    }

    pub fn ceiling(&self, eighths: usize) -> Ceiling {
        Ceiling { most: self.eighths(eighths), least: LEAST_OPERATOR_BYTES }
    }

    /// What the keys that filter an exchange may take, and likewise the states that a grouping holds ahead of one.
    pub fn side_bytes(&self) -> usize {
        (self.eighths(1) / 2).max(BATCH_BYTES[0])
    }

    /// Whether a full block can stay in memory. That leaves a task half of the limit.
    pub fn has_room(&self) -> bool {
        self.allowance.lent() <= self.eighths(3) && self.allowance.gauge.held() <= self.eighths(7)
    }

    /// What a task can count on.
    pub fn task_bytes(&self) -> usize {
        let blocks = self.allowance.lent().max(self.eighths(1));
        let others = self.allowance.gauge.held().saturating_sub(self.allowance.lent());
        self.eighths(7).saturating_sub(blocks + others).max(LEAST_OPERATOR_BYTES / 4)
    }
}

//! One run of a stage's pipelines, as the emitted code sees it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::blocks::Partition;
use super::columns::{Rows, Shape};
use super::ranges::Routing;
use super::scan::ExchangeRows;
use super::sink::{ExchangeSink, Feed, PlacedKernel};
use super::sizes::Sizes;
use crate::base::error::Result;
use crate::chunk::Slot;
use crate::memory::allowance::Ceiling;
use crate::operator::limit::Bounds;
use crate::pipeline::{Breaker, Local, Sequence};
use crate::run::context::Context;

/// The rows that a task reads of one exchange.
#[derive(Clone, Copy)]
pub(super) struct Share<'a> {
    pub exchange: usize,
    /// Without that of the hashes.
    pub shapes: &'a [Shape],
    pub partition: &'a Partition,
}

pub struct Task<'a> {
    pub(super) sizes: &'a Sizes,
    pub(super) context: &'a Context<'a>,
    pub(super) shares: &'a [Share<'a>],
    pub(super) feed: Option<&'a Feed<'a>>,
    pub(super) routing: Option<Routing<'a>>,
    pub(super) sequence: &'a Sequence,
    /// No two tasks of a stage have the same.
    pub(super) number: i64,
    /// Whether it runs only because its stage has no rows at all.
    pub(super) is_empty: bool,
    /// Once its sink has a worker, rows may have left it, and it cannot be begun again.
    pub(super) is_committed: AtomicBool,
    /// From then on. It leaves room for what the last pipeline still needs.
    pub(super) ceiling: Ceiling,
}

impl Task<'_> {
    pub fn rows(&self, exchange: usize, slot: Slot) -> ExchangeRows<'_> {
        let share = self.shares.iter().find(|share| share.exchange == exchange).expect("the stage lists its inputs");
        ExchangeRows::new(slot, share.shapes, share.partition, share.partition.morsels(self.sizes, self.context))
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Added to the number of a row in this task, it makes one that no row of another has.
    pub fn first_row(&self) -> i64 {
        self.number << u32::BITS
    }

    /// The sink of the result, whose morsels go on from those of the last task.
    pub fn output<'k>(&'k self, sink: &'k dyn Breaker) -> TaskOutput<'k> {
        TaskOutput { task: self, sink, exchange: None }
    }

    pub(super) fn commit(&self) {
        if !self.is_committed.swap(true, Relaxed) {
            self.sizes.allowance.set(self.ceiling);
        }
    }
}

pub struct TaskOutput<'a> {
    task: &'a Task<'a>,
    sink: &'a dyn Breaker,
    /// In its place.
    exchange: Option<ExchangeSink<'a>>,
}

impl<'a> TaskOutput<'a> {
    /// For a result that every process of a cluster gets.
    #[must_use]
    pub fn or_exchange(self, carry: PlacedKernel<'a, Rows>) -> Self {
        let exchange = self.task.feed.map(|feed| self.task.exchange(carry, Bounds::ALL.limit(feed.most_rows)));
        Self { exchange, ..self }
    }

    fn chosen(&self) -> &dyn Breaker {
        self.exchange.as_ref().map_or(self.sink, |exchange| exchange)
    }
}

impl Breaker for TaskOutput<'_> {
    fn sequence(&self) -> Option<&Sequence> {
        Some(self.task.sequence)
    }

    fn local(&self, context: &Context) -> Box<dyn Local + '_> {
        self.task.commit();
        self.chosen().local(context)
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        self.chosen().finalize(context)
    }
}

//! Splits the rows of a sort by ranges of their keys, so that the sorted parts need no merge.
//!
//! The rows that equal a splitter are a partition of their own. That needs no sorting, and so can be cut anywhere.

use std::sync::{Mutex, RwLock};

use super::blocks::{Buffers, Partition};
use super::columns::Shape;
use super::scan::ExchangeRows;
use super::segment::Dealt;
use super::staged::{Body, Stage};
use super::stages::Run;
use super::task::{Share, Task};
use crate::base::error::Result;
use crate::base::locks::{append, read, take, write};
use crate::chunk::{Chunk, Scratch};
use crate::key::sort::KeyView;
use crate::operator::limit::Bounds;
use crate::pipeline::{Breaker, Flow, Local, Morsel, Sequence};
use crate::run::context::Context;
use crate::sink::relay::Place;

/// What one run of a sort's routing pipeline does.
#[derive(Clone, Copy)]
pub(super) enum Routing<'a> {
    /// It takes the key of one row in `stride`, and picks the splitters between this many ranges.
    Samples {
        stride: usize,
        ranges: usize,
    },
    Deals(&'a Buffers<'a>),
}

impl Run<'_> {
    /// Deals all rows into two partitions per range but the last, by one key in `stride` of the sample.
    pub(super) fn split(
        &self,
        stage: &Stage<'_>,
        route: Body<'_>,
        [sample, all]: [&Partition; 2],
        shapes: &[Shape],
        (stride, ranges): (usize, usize),
        share: f64,
    ) -> Result<Vec<Partition>> {
        let (buffers, routes) = (Buffers::new(self.sizes, shapes, 2 * ranges - 1, true), stage.pipelines.start);
        for (partition, routing, share) in
            [(sample, Routing::Samples { stride, ranges }, 0.0), (all, Routing::Deals(&buffers), share)]
        {
            let (shares, sequence) = (&[Share { exchange: stage.divided[0], shapes, partition }], Sequence::default());
            let task = Task { shares, routing: Some(routing), ..self.task(&sequence) };
            self.perform(route, &task, routes..routes + 1, share)?;
        }
        buffers.finish(&self.context.of(routes))
    }
}

/// rustc infers the type of the key from the kernel.
pub struct Splitters<K> {
    samples: Mutex<Vec<K>>,
    chosen: RwLock<Vec<K>>,
}

/// Takes the keys of a chunk, in order.
pub struct Router<'a, K> {
    splitters: &'a [K],
    partitions: &'a mut Vec<u8>,
    samples: &'a mut Vec<K>,
    /// Zero if it takes no samples.
    stride: usize,
    /// The rows until the next.
    wait: &'a mut usize,
}

impl<K> Router<'_, K> {
    #[inline(always)]
    pub fn offer(&mut self, key: impl KeyView<Key = K>) {
        if self.stride == 0 {
            let below = self.splitters.partition_point(|splitter| key.compare(splitter).is_gt());
            let is_equal = self.splitters.get(below).is_some_and(|splitter| key.compare(splitter).is_eq());
            self.partitions.push((2 * below + usize::from(is_equal)) as u8);
        } else if *self.wait == 0 {
            self.samples.push(key.to_key());
            *self.wait = self.stride - 1;
        } else {
            *self.wait -= 1;
        }
    }
}

type RouteKernel<'a, K> = &'a (dyn Fn(&Chunk, &mut Scratch, &mut Router<'_, K>) -> Result<()> + Sync + 'a);

impl<K: Ord + Send + Sync> Splitters<K> {
    #[expect(clippy::new_without_default, reason = "only emitted code calls it")]
    pub fn new() -> Self {
        Self { samples: Mutex::default(), chosen: RwLock::default() }
    }

    pub fn sink<'a>(
        &'a self,
        task: &'a Task<'a>,
        rows: &'a ExchangeRows<'a>,
        kernel: RouteKernel<'a, K>,
    ) -> RouteSink<'a, K> {
        RouteSink { splitters: self, routing: task.routing.expect("it is a task of the routing"), rows, kernel }
    }
}

pub struct RouteSink<'a, K> {
    splitters: &'a Splitters<K>,
    routing: Routing<'a>,
    rows: &'a ExchangeRows<'a>,
    kernel: RouteKernel<'a, K>,
}

impl<K: Ord + Send + Sync> Breaker for RouteSink<'_, K> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalRoute { sink: self, partitions: Vec::new(), samples: Vec::new(), wait: 0, worker: 0 })
    }

    fn finalize(&self, _: &Context) -> Result<()> {
        let mut samples = take(&self.splitters.samples);
        if let Routing::Samples { ranges, .. } = self.routing {
            samples.sort_unstable();
            let (count, mut position) = (samples.len(), 0);
            // The last key of each range but the last.
            samples.retain(|_| {
                position += 1;
                position * ranges / count > (position - 1) * ranges / count && (position < count || count < ranges)
            });
            samples.dedup();
        }
        *write(&self.splitters.chosen) = samples;
        Ok(())
    }
}

struct LocalRoute<'a, K> {
    sink: &'a RouteSink<'a, K>,
    /// Of each row of the morsel so far.
    partitions: Vec<u8>,
    samples: Vec<K>,
    wait: usize,
    worker: usize,
}

impl<K: Ord + Send + Sync> Local for LocalRoute<'_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, _: &Context) -> Result<Flow> {
        let Self { sink, partitions, samples, wait, worker } = self;
        let stride = if let Routing::Samples { stride, .. } = sink.routing { stride } else { 0 };
        *worker = chunk.worker;
        let splitters = &read(&sink.splitters.chosen);
        (sink.kernel)(chunk, scratch, &mut Router { splitters, partitions, samples, stride, wait })?;
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        if let Routing::Deals(buffers) = self.sink.routing {
            let dealt = Dealt::new(&self.sink.rows.batch(self.worker), &self.partitions, false);
            self.partitions.clear();
            buffers.pass(Place { turn: morsel.number, is_last: true }, Some(dealt), Bounds::ALL, context)?;
        }
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        append(&self.sink.splitters.samples, self.samples);
        Ok(())
    }
}

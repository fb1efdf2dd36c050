//! Scans one side of a join ahead of its turn, so that its keys can filter the scans beneath the other side's breakers.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::filter::keys::{BuiltKeys, KeyFilter};
use super::keyed::BuildSide;
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch};
use crate::key::part::KeyPart;
use crate::pipeline::{Breaker, Flow, Local, Morsel, Scan};
use crate::run::context::Context;
use crate::source::slice::one_row;

/// More keys than this are given up, since they would cost much and reject little.
const MOST_KEYS: usize = 1 << 19;

/// With a filter, a source may have this many rows.
const MOST_FILTERED_ROWS: usize = 1 << 22;

pub struct KeyCollector<'a> {
    side: BuildSide<'a>,
    rows: AtomicUsize,
    most: usize,
}

impl<'a> KeyCollector<'a> {
    /// A scalar subquery's second row gives the keys up, so that rows get through to fail on it.
    pub fn new(key: &[&'a KeyPart<'a>], is_scalar: bool) -> Self {
        let most = if is_scalar { 1 } else { MOST_KEYS };
        Self { side: BuildSide::new(key.to_vec(), &[], false), rows: AtomicUsize::new(0), most }
    }

    /// The source of its pipeline, which stays untouched if it cannot be scanned twice.
    pub fn scan<'s>(&self, source: Scan<'s>, is_filtered: bool) -> Scan<'s> {
        let most = if is_filtered { MOST_FILTERED_ROWS } else { MOST_KEYS };
        match source {
            _ if let Some(rows) = source.indexed().and_then(|indexed| indexed.ahead(most)) => Scan::Resident(rows),
            Scan::Resident(rows) if rows.rows() <= most => source,
            _ => (self.give_up(), one_row().scan()).1,
        }
    }

    pub fn filter<'p>(&'p self, part: usize, value: &'p KeyPart<'p>) -> KeyFilter<'p> {
        self.side.filter(part, value)
    }

    fn give_up(&self) {
        let _ = self.side.keys.set(BuiltKeys::Unknown);
    }
}

impl Breaker for KeyCollector<'_> {
    fn wants_nothing(&self) -> bool {
        self.side.keys.get().is_some()
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalCollector { collector: self, keys: self.side.local() })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let pieces = self.side.pieces.take();
        if self.wants_nothing() { Ok(()) } else { self.side.publish_keys(&pieces, context).map(drop) }
    }
}

struct LocalCollector<'c, 'a> {
    collector: &'c KeyCollector<'a>,
    keys: Box<dyn Local + 'c>,
}

impl Local for LocalCollector<'_, '_> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        if self.collector.rows.fetch_add(chunk.len(), Relaxed) + chunk.len() > self.collector.most {
            self.collector.give_up();
            return Ok(Flow::Finished);
        }
        self.keys.sink(chunk, scratch, context)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        self.keys.end_morsel(morsel, context)
    }

    fn combine(self: Box<Self>, context: &Context) -> Result<()> {
        self.keys.combine(context)
    }
}

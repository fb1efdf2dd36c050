//! Ahead of a `limit N per key`: drops the rows that `N` earlier ones of the same worker have beaten.

use crate::base::error::Result;
use crate::base::hash::WordHasher;
use crate::chunk::{Chunk, Kernel};
use crate::key::group::GroupTable;
use crate::key::group::packing::Packing;
use crate::key::part::KeyPart;
use crate::key::sort::entries::Entries;
use crate::memory::{Charge, Tally};
use crate::operator::limit::Bounds;
use crate::pipeline::{Downstream, Flow, Operator, Stage};
use crate::vector::charged::ChargedVec;

/// With a greater `N`, all rows pass.
const MOST_KEPT: usize = 16;

pub struct TopPerFilter<'a, K> {
    pub key: &'a [&'a KeyPart<'a>],
    pub order: Kernel<'a, Entries<K>>,
    pub bounds: Bounds,
}

impl<K: Ord + Send> Operator for TopPerFilter<'_, K> {
    fn rejects_all(&self) -> bool {
        self.bounds.is_empty()
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        let table = GroupTable::new(WordHasher::default(), Packing::of(self.key));
        let (best, heap, positions) = Default::default();
        Box::new(TopPerFilterStage { operator: self, table, keys: Entries::new(), best, heap, positions })
    }
}

struct TopPerFilterStage<'a, K> {
    operator: &'a TopPerFilter<'a, K>,
    table: GroupTable,
    keys: Entries<K>,
    /// `N` for each group, from the worst to the best.
    best: ChargedVec<Option<K>>,
    heap: Charge,
    positions: Vec<u32>,
}

impl<K: Ord + Send> Stage for TopPerFilterStage<'_, K> {
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let (Self { operator, table, keys, best, heap, positions }, context) = (self, next.context);
        let (kept, mut mark) = (operator.bounds.end, Tally::States.mark());
        if kept > MOST_KEPT {
            return next.push(chunk);
        }
        table.assign(operator.key, chunk, next.scratch, context)?;
        let new = table.len() * kept - best.len();
        best.reserve(new, context)?.resize_with(table.len() * kept, || None);
        let keys = keys.of_each(operator.order, chunk, next.scratch, context)?;
        positions.clear();
        let beats = |key: &K, other: &Option<K>| other.as_ref().is_none_or(|other| key < other);
        for (position, (key, &group)) in keys.zip(table.groups(chunk.len())).enumerate() {
            let best = &mut best[group as usize * kept..][..kept];
            if beats(&key, &best[0]) {
                let mut place = 0;
                while place + 1 < kept && beats(&key, &best[place + 1]) {
                    best.swap(place, place + 1);
                    place += 1;
                }
                best[place] = Some(key);
                positions.push(position as u32);
            }
        }
        if table.is_full(context) {
            table.flush(context)?;
            best.clear();
        }
        heap.follow(&mut mark, context.meter())?;
        chunk.retain(positions);
        next.push(chunk)
    }
}

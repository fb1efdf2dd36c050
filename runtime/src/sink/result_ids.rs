//! The ids of a result's rows, from the end of their pipeline until its columns are gathered.
//!
//! They are stored as narrowly as each piece allows, since fresh memory costs more than the gathering.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::simd::widest;
use crate::chunk::{Chunk, Scratch, Slot};
use crate::encoding::integers::{Offsets, widen, with_offsets};
use crate::memory::Charge;
use crate::pipeline::{Flow, Local, Morsel};
use crate::run::context::{Context, STRIDE};
use crate::vector::morsel_list::MorselList;

pub(crate) struct ResultIds<'a> {
    slots: &'a [Slot],
    pieces: MorselList<NarrowIds>,
}

/// Consecutive rows of one morsel, few enough to work through without a check.
pub(crate) struct NarrowIds {
    pub len: usize,
    columns: Vec<(Slot, Ids)>,
    _charge: Charge,
}

struct Ids {
    least: usize,
    /// None if the ids count up.
    offsets: Option<Offsets>,
}

impl Ids {
    fn new(ids: &[u32]) -> Self {
        widest(
            #[inline(always)]
            || {
                let (mut least, mut greatest, mut strays) = (u32::MAX, 0, 0);
                for (position, &id) in ids.iter().enumerate() {
                    (least, greatest) = (least.min(id), greatest.max(id));
                    strays |= id.wrapping_sub(position as u32) ^ ids[0];
                }
                // The id of the empty group is the greatest, and one more is zero again.
                let counts_up = strays == 0 && least == ids[0];
                let mut offsets = (!counts_up).then(|| Offsets::for_range(least.into(), greatest.into()).0);
                if let Some(offsets) = &mut offsets {
                    with_offsets!(offsets, offsets => {
                        offsets.resize(ids.len(), 0);
                        for (offset, &id) in offsets.iter_mut().zip(ids) {
                            *offset = (id - least) as _;
                        }
                    });
                }
                Self { least: least as usize, offsets }
            },
        )
    }

    fn bytes(&self) -> usize {
        self.offsets.as_ref().map_or(0, |offsets| with_offsets!(offsets, offsets => size_of_val(&offsets[..])))
    }
}

impl NarrowIds {
    fn of(&self, slot: Slot) -> &Ids {
        &self.columns.iter().find(|column| column.0 == slot).expect("the output keeps what it reads").1
    }

    /// Whether its ids in that slot count up from `first`.
    pub fn continues(&self, slot: Slot, first: usize) -> bool {
        matches!(*self.of(slot), Ids { least, offsets: None } if least == first)
    }

    /// Calls `each` with the id and the output of the rows from `start` on.
    #[inline(always)]
    pub fn for_ids<T>(&self, slot: Slot, start: usize, out: &mut [T], each: impl Fn(usize, &mut T)) {
        match *self.of(slot) {
            Ids { least, offsets: None } => (least + start..).zip(out).for_each(|(id, out)| each(id, out)),
            Ids { least, offsets: Some(ref offsets) } => with_offsets!(offsets, offsets => {
                offsets[start..].iter().zip(out).for_each(|(&offset, out)| each(least + widen(offset) as usize, out));
            }),
        }
    }

    /// Sets each output to the item that its row's id points to.
    pub fn pick<T: Copy>(&self, slot: Slot, items: &[T], out: &mut [T]) {
        // An outer join gives its missing rows the id zero, which an empty column does not have.
        let Some(items) = items.get(self.of(slot).least..).filter(|items| !items.is_empty()) else { return };
        match &self.of(slot).offsets {
            None => out.copy_from_slice(&items[..out.len()]),
            Some(offsets) => with_offsets!(offsets, offsets => pick(items, offsets, out)),
        }
    }

    /// Makes `chunk` the rows at these positions.
    pub fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.reset(positions.len());
        for &(slot, _) in &self.columns {
            self.for_ids(slot, positions.start, chunk.add_slot(slot), |id, out| *out = id as u32);
        }
    }
}

/// Eight at a time, so that their bounds are checked together and the loop's own work is spread.
#[inline(never)]
fn pick<T: Copy, O: Copy + Into<u64>>(items: &[T], offsets: &[O], out: &mut [T]) {
    let ((octets, rest), (outs, last)) = (offsets.as_chunks::<8>(), out.as_chunks_mut::<8>());
    for (octet, out) in octets.iter().zip(outs) {
        octet.iter().zip(out).for_each(|(&offset, out)| *out = items[widen(offset) as usize]);
    }
    rest.iter().zip(last).for_each(|(&offset, out)| *out = items[widen(offset) as usize]);
}

impl<'a> ResultIds<'a> {
    pub fn new(slots: &'a [Slot]) -> Self {
        Self { slots, pieces: MorselList::default() }
    }

    pub fn local(&self) -> Box<dyn Local + '_> {
        Box::new(LocalResultIds { shared: self, ids: vec![Vec::new(); self.slots.len()], len: 0 })
    }

    /// In the order of the result.
    pub fn take_pieces(&self) -> Vec<NarrowIds> {
        self.pieces.take()
    }
}

struct LocalResultIds<'p, 'a> {
    shared: &'p ResultIds<'a>,
    /// By slot, of the piece in hand.
    ids: Vec<Vec<u32>>,
    len: usize,
}

impl LocalResultIds<'_, '_> {
    fn end_piece(&mut self, morsel: usize, context: &Context) -> Result<Flow> {
        if self.len > 0 {
            let columns =
                Vec::from_iter(self.shared.slots.iter().zip(&self.ids).map(|(&slot, ids)| (slot, Ids::new(ids))));
            let charge = Charge::of(columns.iter().map(|(_, ids)| ids.bytes()).sum(), context.meter())?;
            self.shared.pieces.push(morsel, NarrowIds { len: std::mem::take(&mut self.len), columns, _charge: charge });
            self.ids.iter_mut().for_each(Vec::clear);
        }
        Ok(Flow::Continue)
    }
}

impl Local for LocalResultIds<'_, '_> {
    fn sink(&mut self, chunk: &Chunk, _: &mut Scratch, context: &Context) -> Result<Flow> {
        self.ids.iter_mut().zip(self.shared.slots).for_each(|(ids, &slot)| ids.extend_from_slice(chunk.ids(slot)));
        self.len += chunk.len();
        if self.len < STRIDE { Ok(Flow::Continue) } else { self.end_piece(chunk.morsel, context) }
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        self.end_piece(morsel.number, context)
    }
}

//! Which rows of its partition a row's aggregate covers.

use std::ops::Range;

use super::measured::Measured;
use super::peers::Boundaries;
use super::runs::{BLOCK, Segments};
use crate::aggregate::slide::Ends;
use crate::base::error::Result;
use crate::chunk::Kernel;
use crate::run::context::{Context, STRIDE};
use crate::typing::probe::{Arm0, Peeled};
use crate::vector::charged::ChargedVec;

#[derive(Clone, Copy)]
pub enum Frame<'a> {
    /// SQL's default: up to the row's last peer.
    Peers,
    /// Offsets from the row, the end excluded.
    Rows(i64, i64),
    Range(Kernel<'a, Vec<Reach>>),
}

/// Beyond every partition, and far from overflow.
const FAR: i64 = 1 << 40;

pub fn row_offset<T: TryInto<i64> + PartialOrd + Default>(rows: T) -> i64 {
    let far = if rows < T::default() { -FAR } else { FAR };
    rows.try_into().map_or(far, |rows| rows.clamp(-FAR, FAR))
}

impl Frame<'_> {
    pub fn rows(start: Option<i64>, end: Option<i64>, inclusive: bool) -> Self {
        Self::Rows(start.unwrap_or(-FAR), end.map_or(FAR, |end| end + i64::from(inclusive)))
    }

    /// For `lag` and `lead`.
    pub fn neighbour(distance: i64, is_before: bool) -> Self {
        let offset = if is_before { -distance } else { distance };
        Self::Rows(offset, offset + 1)
    }

    /// Whether no frame has more than this many rows.
    pub(super) fn is_within(self, rows: usize) -> bool {
        matches!(self, Self::Rows(start, end) if end - start <= rows as i64)
    }

    /// The frames of these positions, counted from `base`. No end of one ever moves back.
    pub(super) fn cover(
        self,
        (positions, base): (Range<usize>, usize),
        layout: &Boundaries,
        reach: impl Fn(usize) -> Reach,
        context: &Context,
    ) -> Result<Cover> {
        let mut frames = ChargedVec::filled([0; 2], positions.len(), context)?;
        let (mut position, mut rest) = (positions.start, &mut frames[..]);
        let ends = |start: usize, end: usize| [(start - base) as u32, (end.max(start) - base) as u32];
        while position < positions.end {
            let partition = layout.partitions.around(position);
            let own = position..partition.end.min(positions.end).min(position + STRIDE);
            let mut out = rest.split_off_mut(..own.len()).expect("the partitions add up");
            if position % CHECKED_ROWS + own.len() >= CHECKED_ROWS {
                context.check()?;
            }
            match self {
                Self::Peers => {
                    while !out.is_empty() {
                        let end = layout.peers.around(own.end - out.len()).end;
                        let peers = out.len() - own.end.saturating_sub(end);
                        out.split_off_mut(..peers).expect("the peers add up").fill(ends(partition.start, end));
                    }
                }
                Self::Rows(first, last) => {
                    let (least, greatest) = ((partition.start - base) as i64, (partition.end - base) as i64);
                    let within = |position: i64| position.max(least).min(greatest) as u32;
                    let rows = out.iter_mut().zip((position - base) as i64..);
                    rows.for_each(|(frame, row)| *frame = [within(row + first), within(row + last.max(first))]);
                }
                Self::Range(_) => {
                    let from = |least: i128| search(partition.clone(), |row| reach(row).own < least);
                    let skip = |row: usize, least: i128| (row..partition.end).find(|&row| reach(row).own >= least);
                    let (mut start, mut end) = (from(reach(position).start), from(reach(position).end));
                    for (frame, row) in out.iter_mut().zip(own.clone()) {
                        start = skip(start, reach(row).start).unwrap_or(partition.end);
                        end = skip(end, reach(row).end).unwrap_or(partition.end);
                        *frame = ends(start, end);
                    }
                }
            }
            position = own.end;
        }
        Cover::new(frames, context)
    }
}

/// About the rows between two looks at whether to stop.
const CHECKED_ROWS: usize = 1 << 12;

/// The first of these rows that is not before the turn.
fn search(mut rows: Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    while !rows.is_empty() {
        let middle = rows.start.midpoint(rows.end);
        if is_before(middle) { rows.start = middle + 1 } else { rows.end = middle }
    }
    rows.start
}

/// The different frames of some consecutive rows.
pub(super) struct Cover {
    pub frames: ChargedVec<Ends>,
    /// The runs of rows that share a frame, unless each has its own.
    pub changes: Option<Segments>,
}

impl Cover {
    /// From the frame of each row.
    fn new(mut frames: ChargedVec<Ends>, context: &Context) -> Result<Self> {
        let (rows, all) = (frames.len(), &mut frames[..]);
        if !all.iter().zip(&all[1..]).fold(false, |repeats, (frame, next)| repeats | (frame == next)) {
            return Ok(Self { frames, changes: None });
        }
        let (mut count, mut last) = (0, None);
        let starts = ChargedVec::from_fn(rows.div_ceil(BLOCK), context, |block| {
            (block * BLOCK..rows.min((block + 1) * BLOCK)).fold(0, |bits, row| {
                let is_new = last.replace(all[row]) != Some(all[row]);
                all[count] = all[row];
                count += usize::from(is_new);
                bits | u64::from(is_new) << (row % BLOCK)
            })
        })?;
        frames.truncate(count);
        Ok(Self { frames, changes: Some(Segments::new(&starts, rows, context)?) })
    }
}

/// A row's key and the keys that bound its frame, the end excluded, on a line that ascends with the rows.
#[derive(Clone, Copy)]
pub struct Reach {
    own: i128,
    start: i128,
    end: i128,
}

/// Where missing keys are on that line. Their frame is their peers.
const MISSING: i128 = i128::MAX - 1;

impl<T: Measured, P> Arm0<Peeled<'_, T, P>> {
    #[inline]
    pub fn reach<const DESCENDING: bool, const NONE_FIRST: bool>(
        &self,
        start: Option<T::Offset>,
        end: Option<T::Offset>,
        inclusive: bool,
    ) -> Reach {
        let place = |offset| match self.get().value {
            Some(key) => {
                key.place(offset, DESCENDING).clamp(2 - MISSING, MISSING - 2) * if DESCENDING { -1 } else { 1 }
            }
            None => MISSING * if NONE_FIRST { -1 } else { 1 },
        };
        let past = i128::from(inclusive || self.get().value.is_none());
        Reach {
            own: place(T::Offset::default()),
            start: start.map_or(i128::MIN, place),
            end: end.map_or(i128::MAX, |end| place(end) + past),
        }
    }
}

//! Which rows of its partition a row's aggregate covers.

use std::ops::Range;

use super::peers::Boundaries;
use crate::base::error::Result;
use crate::chunk::Kernel;
use crate::run::context::Context;
use crate::typing::probe::{Arm0, Peeled};
use crate::value::date::Date;
use crate::value::decimal::{Decimal, Decimal128};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;
use crate::value::word::Word;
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

    /// The different frames of these positions, which are whole partitions, and the index of that of each.
    ///
    /// Frames and reaches count from the first position, and no end of one ever moves back.
    pub(super) fn cover(
        self,
        positions: Range<usize>,
        layout: &Boundaries,
        reaches: &[Reach],
        context: &Context,
    ) -> Result<(ChargedVec<Range<usize>>, ChargedVec<u32>)> {
        let (mut frames, mut indexes) = (ChargedVec::new(), ChargedVec::with_capacity(positions.len(), context)?);
        let (mut start, mut end, mut partition) = (positions.start, positions.start, 0..0);
        let reach = |position: usize| reaches[position - positions.start];
        for position in positions.clone() {
            context.pace(position)?;
            if position >= partition.end {
                partition = layout.partitions.around(position);
            }
            let shifted =
                |offset: i64| (position as i64 + offset).clamp(partition.start as i64, partition.end as i64) as usize;
            let skip = |from: usize, below: i128| {
                (from.max(partition.start)..partition.end).find(|&row| reach(row).own >= below).unwrap_or(partition.end)
            };
            (start, end) = match self {
                Self::Peers => (partition.start, layout.peers.around(position).end),
                Self::Rows(first, last) => (shifted(first), shifted(last)),
                Self::Range(_) => (skip(start, reach(position).start), skip(end, reach(position).end)),
            };
            end = end.max(start);
            let frame = start - positions.start..end - positions.start;
            if frames.last() != Some(&frame) {
                frames.push(frame, context)?;
            }
            indexes.push(frames.len() as u32 - 1, context)?;
        }
        Ok((frames, indexes))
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

/// The key of a `range` frame.
pub trait Measured: Copy {
    type Offset: Copy + Default;

    /// The place of the key plus the offset, or minus it if `back`.
    fn place(self, offset: Self::Offset, back: bool) -> i128;
}

macro_rules! measured {
    ($([$($generics:tt)*] $($key:ty),* => $offset:ty, |$k:ident| $place:expr, |$o:ident| $step:expr;)*) => {$(
        measured!(@each [$($generics)*] $($key),* => $offset, |$k| $place, |$o| $step);
    )*};
    (@each $generics:tt $($key:ty),* => $offset:ty, |$k:ident| $place:expr, |$o:ident| $step:expr) => {$(
        measured!(@one $generics $key => $offset, |$k| $place, |$o| $step);
    )*};
    (@one [$($generics:tt)*] $key:ty => $offset:ty, |$k:ident| $place:expr, |$o:ident| $step:expr) => {
        impl<$($generics)*> Measured for $key {
            type Offset = $offset;

            #[inline]
            fn place(self, $o: $offset, back: bool) -> i128 {
                let $k = self;
                let (place, step) = ($place as i128, $step as i128);
                if back { place.saturating_sub(step) } else { place.saturating_add(step) }
            }
        }
    };
}

measured! {
    [] i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => i64, |key| key, |offset| offset;
    [] Date => i64, |key| key.0, |days| days;
    [] Timestamp, SignedDuration => SignedDuration, |key| key.to_word(), |offset| offset.as_micros();
    [const S: u32] Decimal<S>, Decimal128<S> => Decimal<S>, |key| key.units(), |offset| offset.units();
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Measured for $float {
            type Offset = Self;

            #[inline]
            fn place(self, offset: Self, back: bool) -> i128 {
                let moved = if back { self - offset } else { self + offset };
                // Infinity less infinity would be NaN, which is out of order.
                if moved.is_nan() { self } else { moved }.rank().into()
            }
        }
    )*};
}

floats!(f32, f64);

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

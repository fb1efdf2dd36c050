//! Integer ranges as sources. They are streamed, so they may be longer than memory or a row id.

use std::ops::{Range, RangeInclusive};

use super::custom::Source;
use crate::base::error::Result;
use crate::run::context::Context;

const MORSEL_ROWS: usize = 1 << 13;

pub trait RangeItem: Copy + Send + Sync {
    fn widen(self) -> i128;
    fn narrow(wide: i128) -> Self;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl RangeItem for $integer {
            fn widen(self) -> i128 {
                self as i128
            }

            #[inline(always)]
            fn narrow(wide: i128) -> Self {
                wide as Self
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! ranges {
    ($($range:ident, |$r:ident| $bounds:expr;)*) => {$(
        impl<T: RangeItem + PartialOrd> Source for $range<T> {
            type Row = T;
            type Cursor = Range<i128>;
            type Morsel = (i128, usize);

            fn open(&self, _: &Context) -> Result<Range<i128>> {
                let $r = self;
                Ok($bounds)
            }

            fn claim(&self, rest: &mut Range<i128>, context: &Context) -> Result<Option<(i128, usize)>> {
                let rows = (rest.end - rest.start).min(MORSEL_ROWS.min(context.tuning().morsel_rows) as i128);
                rest.start += rows;
                Ok((rows > 0).then_some((rest.start - rows, rows as usize)))
            }

            fn read(&self, (first, rows): (i128, usize), _: &Context) -> Result<Vec<T>> {
                Ok((0..rows).map(|offset| T::narrow(first + offset as i128)).collect())
            }

            fn max_rows(&self) -> Option<usize> {
                let $r = self;
                { $bounds }.size_hint().1
            }

            fn is_repeatable(&self) -> bool {
                true
            }
        }
    )*};
}

ranges! {
    Range, |range| range.start.widen()..range.end.widen();
    RangeInclusive, |range| range.start().widen()..range.end().widen() + i128::from(!range.is_empty());
}

//! Ranges of integers and dates as sources. They are streamed, so they may be longer than memory or a row id.

use std::ops::{Range, RangeInclusive};

use super::custom::{AsRange, Source};
use crate::base::error::Result;
use crate::run::context::Context;
use crate::typing::probe::{Arm0, Arm1, Moved};
use crate::value::date::Date;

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

impl RangeItem for Date {
    fn widen(self) -> i128 {
        self.0.into()
    }

    #[inline(always)]
    fn narrow(wide: i128) -> Self {
        Self(wide as i32)
    }
}

macro_rules! days {
    ($($range:ident),*) => {$(
        impl Arm0<Moved<$range<Date>>> {
            /// For a range that is unnested. Rust iterates only over those of its own types.
            #[inline]
            pub fn items(&self) -> impl Iterator<Item = Date> + use<> {
                self.get().take().widened().map(Date::narrow)
            }
        }
    )*};
}

days!(Range, RangeInclusive);

impl<R> Arm1<Moved<R>> {
    #[inline(always)]
    pub fn items(&self) -> R {
        self.get().take()
    }
}

trait Widened {
    fn widened(&self) -> Range<i128>;
}

macro_rules! ranges {
    ($($range:ident, |$r:ident| $bounds:expr;)*) => {$(
        impl<T: RangeItem + PartialOrd> Widened for $range<T> {
            fn widened(&self) -> Range<i128> {
                let $r = self;
                $bounds
            }
        }

        impl<T: RangeItem + PartialOrd> Source for $range<T> {
            type Row = T;
            type Cursor = Range<i128>;
            type Morsel = (i128, usize);

            fn open(&self, _: &Context) -> Result<Range<i128>> {
                Ok(self.widened())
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
                self.widened().size_hint().1
            }

            fn is_repeatable(&self) -> bool {
                true
            }

            fn __as_range(&self) -> Option<AsRange<Range<i128>>> {
                Some((self.widened(), std::convert::identity))
            }
        }
    )*};
}

ranges! {
    Range, |range| range.start.widen()..range.end.widen();
    RangeInclusive, |range| range.start().widen()..range.end().widen() + i128::from(!range.is_empty());
}

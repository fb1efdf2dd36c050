//! The states of those built-in aggregates whose rows can be merged in any order.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::{Encode, decode_text, encode_bytes, valid};
use crate::aggregate::Count;
use crate::aggregate::exact::{ExactParts, ExactTotal};
use crate::aggregate::extreme::Extreme;
use crate::aggregate::mean::{FractionAverage, SpanAverage};
use crate::aggregate::moments::{Comoment, Correlation};
use crate::aggregate::sum::{Average, DurationSum, OtherSum, Sum};
use crate::aggregate::total::{FloatTotal, Summand, Total64, Total128};
use crate::base::locks::lock;
use crate::base::raise::panic_text;
use crate::key::sort::order::{ByText, Order, TextKey};
use crate::memory::heap::Measure;
use crate::memory::tally::Tallied;

/// The field after `;` is a marker.
macro_rules! by_fields {
    ($([$($generics:tt)*] $type:ty { $($field:tt),* $(; $marker:ident)? })*) => {$(
        impl<$($generics)*> Encode for $type {
            #[inline]
            fn encode(&self, out: &mut Vec<u8>) {
                $(self.$field.encode(out);)*
            }

            #[inline]
            #[allow(clippy::init_numbered_fields)]
            fn decode(bytes: &mut &[u8]) -> Self {
                Self { $($field: Encode::decode(bytes),)* $($marker: PhantomData)? }
            }
        }
    )*};
}

by_fields! {
    [] Count { 0 }
    [] Total64 { low, carry }
    [] Total128 { low, carry }
    [] FloatTotal { 0 }
    [] DurationSum { 0 }
    [] Comoment { count, means, products }
    [] Correlation { 0 }
    [T: Summand<Total: Encode>] Sum<T> { 0 }
    [T: Summand<Total: Encode>, P] Average<T, P> { total, count; presence }
    [T, P] SpanAverage<T, P> { steps, count; marker }
    [T: Encode, P] FractionAverage<T, P> { sum, count; presence }
    [O: Order<Key: Encode>, P, const MAX: bool] Extreme<O, P, MAX> { best; presence }
}

impl Encode for ExactTotal {
    fn encode(&self, out: &mut Vec<u8>) {
        self.to_parts().encode(out);
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        valid(Self::from_parts(ExactParts::decode(bytes)))
    }
}

/// A panic that waits in it keeps its message.
impl<T: Encode> Encode for OtherSum<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.is_ok().encode(out);
        match &self.0 {
            Ok(sum) => sum.encode(out),
            Err(panic) => encode_bytes(panic_text(&**lock(panic)).unwrap_or("a sum panicked").as_bytes(), out),
        }
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        Self(if bool::decode(bytes) {
            Ok(T::decode(bytes))
        } else {
            Err(Arc::new(Mutex::new(Box::new(String::decode(bytes)))))
        })
    }
}

impl Encode for TextKey {
    fn encode(&self, out: &mut Vec<u8>) {
        encode_bytes(ByText::cell(self).as_bytes(), out);
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        ByText::key(decode_text(bytes))
    }
}

impl<T: ToOwned<Owned: Encode> + ?Sized, M: Measure<T>> Encode for Tallied<T, M> {
    fn encode(&self, out: &mut Vec<u8>) {
        T::to_owned(self).encode(out);
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        Self::from_owned(Encode::decode(bytes))
    }
}

//! A subexpression that names no column.

use std::hash::Hash;
use std::sync::OnceLock;

use super::probe::{Arm0, Arm1, Arm2};
use crate::base::error::Result;
use crate::base::hash::digest;
use crate::value::word::Word;

/// Evaluated once per run, when the first row reaches it.
pub struct Constant<T, F> {
    value: OnceLock<Result<T>>,
    evaluate: F,
}

impl<T, F: Fn() -> Result<T>> Constant<T, F> {
    #[inline]
    pub fn new(evaluate: F) -> Self {
        Self { value: OnceLock::new(), evaluate }
    }

    #[inline]
    pub fn get(&self) -> Result<&T> {
        // Through `dyn`, so that constants of one type share the code of the slow path.
        match self.value.get_or_init(&self.evaluate as &dyn Fn() -> Result<T>) {
            Ok(value) => Ok(value),
            Err(error) => Err(error.clone()),
        }
    }
}

/// A [`Constant`], for code that is not generic.
pub trait Evaluated<T>: Sync {
    /// Its value, if a row has needed that.
    fn evaluated(&self) -> Option<&T>;
}

impl<T: Send + Sync, F: Sync> Evaluated<T> for Constant<T, F> {
    fn evaluated(&self) -> Option<&T> {
        self.value.get()?.as_ref().ok()
    }
}

impl<T: Clone, F: Fn() -> Result<T>> Arm0<&Constant<T, F>> {
    /// For an expression that takes the constant by value.
    #[inline]
    pub fn value(&self) -> Result<T> {
        self.get().get().cloned()
    }
}

impl<T, F: Fn() -> Result<T>> Arm1<&Constant<T, F>> {
    #[inline]
    pub fn value(&self) -> Result<T> {
        (self.get().evaluate)()
    }
}

macro_rules! digests {
    ($($arm:ident[$($bound:tt)*] |$value:pat_param| $digest:expr;)*) => {$(
        impl<T: $($bound)*, F> $arm<&Constant<T, F>> {
            /// If a row has needed it: that by which the processes of a cluster compare their values.
            pub fn digest(&self) -> Option<u64> {
                self.get().value.get()?.as_ref().ok().and_then(|$value| $digest)
            }
        }
    )*};
}

digests! {
    Arm0[Hash] |value| Some(digest(value));
    Arm1[Word] |value| Some(digest(&value.to_word()));
    Arm2[Sized] |_| None;
}

//! Missing values: `?`, three-valued logic, and whether a type is an `Option`.

use super::probe::{Arm0, Arm1, Moved, moved};
use crate::base::error::{Error, Result};

/// Whether a value may be missing.
pub trait Presence: Default + Clone + Send + Sync + 'static {
    const OPTIONAL: bool;
    /// `T` or `Option<T>`.
    type Of<T>;
    /// Optional if either is.
    type Or<Q: Presence>: Presence;

    fn to_option<T>(value: Self::Of<T>) -> Option<T>;
    fn as_option<T>(value: &Self::Of<T>) -> Option<&T>;
    fn from_option<T>(value: Option<T>) -> Self::Of<T>;
}

#[derive(Clone, Default)]
pub struct Required;

#[derive(Clone, Default)]
pub struct Optional;

impl Presence for Required {
    const OPTIONAL: bool = false;
    type Of<T> = T;
    type Or<Q: Presence> = Q;

    #[inline(always)]
    fn to_option<T>(value: T) -> Option<T> {
        Some(value)
    }

    #[inline(always)]
    fn as_option<T>(value: &T) -> Option<&T> {
        Some(value)
    }

    #[inline(always)]
    fn from_option<T>(value: Option<T>) -> T {
        value.expect("a value that is no Option is present")
    }
}

impl Presence for Optional {
    const OPTIONAL: bool = true;
    type Of<T> = Option<T>;
    type Or<Q: Presence> = Self;

    #[inline(always)]
    fn to_option<T>(value: Option<T>) -> Option<T> {
        value
    }

    #[inline(always)]
    fn as_option<T>(value: &Option<T>) -> Option<&T> {
        value.as_ref()
    }

    #[inline(always)]
    fn from_option<T>(value: Option<T>) -> Option<T> {
        value
    }
}

impl<T> Arm0<Moved<Option<T>>> {
    /// The operand of `?`. It comes in a tuple, as a view does.
    #[inline(always)]
    pub fn known(&self) -> (Option<T>,) {
        (self.get().take(),)
    }
}

impl<'a, T> Arm1<Moved<&'a Option<T>>> {
    #[inline(always)]
    pub fn known(&self) -> (Option<&'a T>,) {
        (self.get().take().as_ref(),)
    }
}

impl<'a, T> Arm1<Moved<&&'a Option<T>>> {
    #[inline(always)]
    pub fn known(&self) -> (Option<&'a T>,) {
        (self.get().take().as_ref(),)
    }
}

impl<T> Arm0<Moved<Option<T>>> {
    /// Makes the result of an expression with a `?` an `Option`, without nesting one.
    #[inline(always)]
    pub fn lift(&self) -> Option<T> {
        self.get().take()
    }
}

impl<T> Arm1<Moved<T>> {
    #[inline(always)]
    pub fn lift(&self) -> Option<T> {
        Some(self.get().take())
    }
}

#[diagnostic::on_unimplemented(message = "a condition must be a `bool`, and this is `{Self}`", label = "not a `bool`")]
pub trait Condition: Sized {
    fn truth(self) -> Option<bool>;

    /// Whether a row passes: an unknown condition drops it.
    #[inline(always)]
    fn holds(self) -> bool {
        matches!(self.truth(), Some(true))
    }

    /// Whether it is false, and not merely unknown.
    #[inline(always)]
    fn fails(self) -> bool {
        matches!(self.truth(), Some(false))
    }
}

#[diagnostic::do_not_recommend]
impl Condition for bool {
    #[inline(always)]
    fn truth(self) -> Option<bool> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl Condition for Option<bool> {
    #[inline(always)]
    fn truth(self) -> Self {
        self
    }
}

/// SQL's `AND`, where the left side is not false.
#[inline(always)]
pub fn and(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if right == Some(true) { left } else { right }
}

/// SQL's `OR`, where the left side is not true.
#[inline(always)]
pub fn or(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if right == Some(false) { left } else { right }
}

impl<T, E: Into<Box<dyn std::error::Error + Send + Sync>>> Arm0<Moved<Result<T, E>>> {
    #[inline(always)]
    pub fn or_fail(&self, expression: &str) -> Result<T> {
        self.get().take().map_err(|cause| Error::caused(format!("`{expression}` failed"), cause.into()))
    }
}

impl<'a, T, E: std::fmt::Display> Arm1<Moved<&'a Result<T, E>>> {
    /// For a column, whose error stays where it is. The cause is then its text.
    #[inline(always)]
    pub fn or_fail(&self, expression: &str) -> Result<&'a T> {
        moved(self.get().take().as_ref().map_err(E::to_string)).or_fail(expression)
    }
}

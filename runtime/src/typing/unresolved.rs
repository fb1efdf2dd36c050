//! Keeps one mistake from giving several errors.
//!
//! After a misspelt column, rustc does not know the type that is probed, and would report that several arms apply.
//! These methods take `self`, so they are tried before all arms, and they apply only while the type is unknown.

use super::probe::{Arm0, Moved};

/// No type has it in the end, but rustc cannot rule it out for one that it does not know.
#[diagnostic::on_unimplemented(
    message = "the type of this value must be known here",
    note = "name it, as in `i64::from(..)` or `parse::<i64>()`"
)]
pub trait Unknown {}

#[diagnostic::do_not_recommend]
impl<T: Unknown + ?Sized> Unknown for &T {}

#[diagnostic::do_not_recommend]
impl<T: Unknown> Unknown for Moved<T> {}

#[diagnostic::do_not_recommend]
impl<T: Unknown> Unknown for Option<T> {}

macro_rules! unresolved {
    ($($method:ident)*) => {
        pub trait Unresolved: Sized {$(
            fn $method<Result>(self) -> Result {
                unreachable!("a program with an unknown type does not build")
            }
        )*}
    };
}

unresolved!(equated equated_with_value ordered ordered_right own peel rows see with_names);

impl<X: Unknown> Unresolved for Arm0<X> {}

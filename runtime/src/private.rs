//! What emitted code and this project's tests call. Any release may change it.

pub use pipewright_macros::{__date as date, __dec as dec, __query as query};
#[cfg(feature = "serde")]
pub use serde;

pub use crate::aggregate::Count;
pub use crate::constant::Constant;
pub use crate::context::raise;
pub use crate::driver::pipeline::Pipeline;
pub use crate::filter::Filter;
pub use crate::filter::predicate::Predicate;
pub use crate::group::Grouping;
pub use crate::join::Join;
pub use crate::kernel::{key_kernel, predicate_kernel, project_kernel, sort_kernel, update_kernel};
pub use crate::key::part::KeyPart;
pub use crate::key::space::Space;
pub use crate::limit::{Limit, Window};
pub use crate::print::Layout;
pub use crate::query::{compiled, tuned};
pub use crate::sort::Sort;
pub use crate::table::column::{Choose, Column, Field, NotEncoded, PlainColumn};
pub use crate::tuning::{Strategy, Tuning};
pub use crate::typing::missing::{and, holds, known, or, or_fail};
pub use crate::typing::own::{Target, fitted};
pub use crate::typing::probe::{moved, probe};
pub use crate::value::date::date_literal;
pub use crate::value::like::Pattern;

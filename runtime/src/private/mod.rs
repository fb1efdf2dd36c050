//! What emitted code and this project's tests call. Any release may change it.

pub use pipewright_macros::{__date as date, __dec as dec, __query as query};
#[cfg(feature = "serde")]
pub use serde;

pub use core::option::Option::{None, Some};
pub use core::result::Result::{Err, Ok};

pub use crate::__anonymous_row as anonymous_row;
pub use crate::__if_external as if_external;
pub use crate::aggregate::user::fold;
pub use crate::aggregate::{Count, merge, merge_rows};
pub use crate::constant::Constant;
pub use crate::driver::pipeline::Pipeline;
pub use crate::driver::stop::raise;
#[cfg(feature = "arrow")]
pub use crate::external::field::{Cell, Type, variant};
pub use crate::filter::Filter;
pub use crate::filter::predicate::Predicate;
pub use crate::fixpoint::Fixpoint;
pub use crate::group::Grouping;
pub use crate::inspect::explain::Outline;
pub use crate::join::Join;
pub use crate::join::classes::Classes;
pub use crate::join::graph::{JoinGraph, JoinInput};
pub use crate::join::matcher::{JoinKind, Matcher, at_most_one};
pub use crate::join::probe::Probe;
pub use crate::join::range::Inequality;
pub use crate::kernel::{key_kernel, predicate_kernel, project_kernel, sort_kernel, unnest_kernel, update_kernel};
pub use crate::key::part::KeyPart;
pub use crate::key::scale::Scale;
pub use crate::key::space::{Phase, Space};
pub use crate::limit::{Bounds, Limit};
pub use crate::memoize::{Memoize, lazy};
pub use crate::print::Layout;
pub use crate::query::compiled;
pub use crate::repeat::Repeat;
pub use crate::rules::{self, warnings};
pub use crate::scan::slice::one_row;
pub use crate::scan::transient::TransientRows;
pub use crate::settings::{tuned, watched};
pub use crate::sort::Sort;
pub use crate::sort::contenders::Contenders;
pub use crate::sort::top_per::TopPer;
pub use crate::store::Store;
pub use crate::table::column::{Choice, Choose, Column, NotEncoded, Plain, PlainColumn};
pub use crate::table::gather::Stored;
pub use crate::tuning::{Strategy, Tuning};
pub use crate::typing::checked::checked_constructors as checked;
pub use crate::typing::missing::{and, or};
pub use crate::typing::own::{Target, fitted};
pub use crate::typing::probe::{moved, probe};
pub use crate::typing::unresolved::Unresolved;
pub use crate::value::date::date_literal;
pub use crate::value::like::Pattern;
pub use crate::window::frame::{Frame, row_offset};
pub use crate::window::frames::Frames;
pub use crate::window::peers::Peers;
pub use crate::window::ranking::Ranking;

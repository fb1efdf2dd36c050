//! What emitted code and this project's tests call. Any release may change it.

pub(crate) mod kernels;

pub use pipewright_macros::{
    __date as date, __dec as dec, __query as query, __query_as_written as query_as_written,
    __query_in_stages as query_in_stages,
};
#[cfg(feature = "serde")]
pub use serde;

pub use core::option::Option::{self, None, Some};
pub use core::result::Result::{Err, Ok};

pub use self::kernels::{
    bounds_kernel, carry_kernel, hash_kernel, key_kernel, predicate_kernel, project_kernel, route_kernel, seek_kernel,
    sort_kernel, stage_body, unnest_kernel, update_kernel,
};
pub use crate::__anonymous_row as anonymous_row;
pub use crate::__if_external as if_external;
pub use crate::aggregate::user::fold;
pub use crate::aggregate::{Count, merge, merge_rows};
pub use crate::base::raise::{raise, unmatched};
pub use crate::chunk::Scratch;
pub use crate::exchange::absorb::states_of;
pub use crate::exchange::carried::{AsCells, Carried};
pub use crate::exchange::encode::{Encode, EncodeAs, valid};
pub use crate::exchange::ranges::Splitters;
pub use crate::exchange::staged::{Attempt, Division, First, Retry, Route, Schema, Sides, Stage, Staged};
#[cfg(feature = "arrow")]
pub use crate::files::columns::{Column as BatchColumn, field_of};
#[cfg(feature = "arrow")]
pub use crate::files::exports::BatchRows;
#[cfg(feature = "arrow")]
pub use crate::files::field::{Cell, Codec, Type, variant};
pub use crate::key::encoder::{BuildPhase, KeyEncoder};
pub use crate::key::export::Export;
pub use crate::key::hint::Hint;
pub use crate::key::index::Comparison;
pub use crate::key::part::KeyPart;
pub use crate::key::ranks::RankEncoder;
pub use crate::operator::collect::KeyCollector;
pub use crate::operator::filter::Filter;
pub use crate::operator::filter::predicate::{Deferral, Predicate};
pub use crate::operator::group::Grouping;
pub use crate::operator::join::Join;
pub use crate::operator::join::graph::JoinGraph;
pub use crate::operator::join::graph::early::EarlyJoins;
pub use crate::operator::join::graph::input::{Branch, JoinInput};
pub use crate::operator::join::graph::outer::OuterJoin;
pub use crate::operator::join::matcher::{JoinKind, Matcher, at_most_one};
pub use crate::operator::join::probe::Probe;
pub use crate::operator::join::range::Inequality;
pub use crate::operator::limit::{Bounds, Limit};
pub use crate::operator::memoize::{Memoize, lazy};
pub use crate::operator::numbering::Numbering;
pub use crate::operator::repeat::Repeat;
pub use crate::operator::sort::Sort;
pub use crate::operator::sort::top_per::TopPer;
pub use crate::operator::sort::top_per_filter::TopPerFilter;
pub use crate::operator::store::Store;
pub use crate::operator::store::fixpoint::Fixpoint;
pub use crate::operator::window::frame::{Frame, row_offset};
pub use crate::operator::window::frames::Frames;
pub use crate::operator::window::peers::Peers;
pub use crate::operator::window::ranking::Ranking;
pub use crate::pipeline::Pipeline;
pub use crate::pipeline::freeing::{Dead, Freeing};
#[cfg(feature = "cluster")]
pub use crate::query::cluster::on_cluster_if_partitioned;
pub use crate::query::settings::{spilling, tuned, watched};
pub use crate::query::{compiled, compiled_partitioned};
pub use crate::rules;
pub use crate::rules::warnings;
pub use crate::run::outline::{Outline, Role};
pub use crate::run::tuning::{Strategy, Tuning};
pub use crate::source::lend::Brief;
pub use crate::source::slice::one_row;
pub use crate::source::transient::TransientRows;
pub use crate::table::column::{
    AsItself, AsJson, AsList, AsOption, AsText, Choice, Choose, Column, NotEncoded, Plain, PlainColumn,
};
pub use crate::table::filling::Filling;
pub use crate::table::keyed::column::BlockColumn;
pub use crate::table::keyed::index::{FieldHasher, combined};
pub use crate::table::stored::Stored;
pub use crate::typing::constant::Constant;
pub use crate::typing::leaf::{Leaf, LeafStep, LeafType, always_known};
pub use crate::typing::missing::{Optional, Required, and, or};
pub use crate::typing::own::{Target, fitted};
pub use crate::typing::print::Layout;
pub use crate::typing::probe::{moved, probe};
pub use crate::typing::union::{Unread, united};
pub use crate::typing::unresolved::Unresolved;
pub use crate::value::date::date_literal;
pub use crate::value::duration::SignedDuration;
pub use crate::value::like::Pattern;

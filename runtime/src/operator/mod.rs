//! What rows pass through between a source and the result: streaming operators, and the breakers that end a pipeline.
//!
//! An operator may import only those that come before it in the layer test.

pub(crate) mod collect;
pub(crate) mod filter;
pub(crate) mod group;
pub(crate) mod join;
pub(crate) mod keyed;
pub(crate) mod limit;
pub(crate) mod memoize;
pub(crate) mod numbering;
pub(crate) mod project;
pub(crate) mod repeat;
pub(crate) mod sort;
pub(crate) mod store;
pub(crate) mod unnest;
pub(crate) mod window;

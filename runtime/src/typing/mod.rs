//! Gives plain Rust values their meaning in a query, by their types.
//!
//! The macro sees no types, so it emits the same method call for every value, and rustc picks the
//! method: see [`probe`]. The arms for keys, aggregates, sorting and printing are beside those.

pub(crate) mod arithmetic;
pub(crate) mod bounds;
pub(crate) mod checked;
pub(crate) mod compare;
pub(crate) mod constant;
pub(crate) mod leaf;
pub(crate) mod missing;
pub(crate) mod own;
pub(crate) mod print;
pub(crate) mod probe;
pub(crate) mod text;
pub(crate) mod union;
pub(crate) mod unresolved;
pub(crate) mod view;

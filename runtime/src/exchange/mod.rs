//! Lets a `partitioned` query go past memory.
//!
//! The macro cuts such a query into *stages*. Each but the last ends in an *exchange*, which takes the values that
//! later stages read, and deals them into *partitions*. A partition is a list of *blocks*, in memory or in a spill
//! file. The stage behind an exchange runs the ordinary operators once per *task*: a few partitions that fit together.
//! On a cluster, blocks move between the processes before they are read (`spread`).

pub(crate) mod absorb;
mod blocks;
pub(crate) mod carried;
pub(crate) mod columns;
pub(crate) mod encode;
mod file;
#[cfg(test)]
mod fuzz;
mod hash;
mod memo;
mod pieces;
pub(crate) mod ranges;
pub(crate) mod result;
mod scan;
mod segment;
mod sides;
mod sink;
mod sizes;
pub(crate) mod spread;
pub(crate) mod staged;
pub(crate) mod stages;
pub(crate) mod task;

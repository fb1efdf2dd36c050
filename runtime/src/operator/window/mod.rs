//! Window functions.
//!
//! The rows are numbered by [`Numbering`](crate::operator::numbering::Classes) and sorted by class and
//! order. [`peers`] finds the boundaries in that order, and [`frames`] computes one aggregate over
//! it. A later kernel reads the results by row number, so the rows keep their own order.

pub(crate) mod frame;
pub(crate) mod frames;
mod measured;
pub(crate) mod peers;
pub(crate) mod ranking;
mod results;
mod runs;
mod split;

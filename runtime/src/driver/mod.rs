//! Runs a graph of pipelines. Little here is generic, so it is compiled once.

mod intake;
pub(crate) mod schedule;
pub(crate) mod worker;

//! Runs a graph of pipelines. Little here is generic, so it is compiled once.

pub(crate) mod schedule;
pub(crate) mod worker;

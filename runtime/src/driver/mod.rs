//! Runs a graph of pipelines. Nothing here is generic, so it is compiled once.

pub(crate) mod crew;
pub(crate) mod pipeline;
pub(crate) mod schedule;
mod worker;

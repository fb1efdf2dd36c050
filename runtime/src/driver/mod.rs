//! Runs a graph of pipelines. Little here is generic, so it is compiled once.

pub(crate) mod crew;
mod fan_out;
pub(crate) mod pipeline;
pub(crate) mod schedule;
pub(crate) mod stop;
mod worker;

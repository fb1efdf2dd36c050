//! Shows a query's plan, and what a run of it does.

pub(crate) mod explain;
pub(crate) mod profile;
pub(crate) mod progress;
pub(crate) mod recorder;
pub(crate) mod spans;
mod svg;

//! What one run of a query shares among its threads: settings, the threads themselves, the stop flag and what is measured.

pub(crate) mod claims;
pub(crate) mod context;
pub(crate) mod fan_out;
#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
pub(crate) mod link;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod outline;
pub(crate) mod progress;
pub(crate) mod recorder;
pub(crate) mod settings;
pub(crate) mod spans;
pub(crate) mod stop;
pub(crate) mod team;
pub(crate) mod tuning;

//! What the examples share with the tests and benchmarks.

pub mod tpch;

//! Programs that use the syntax and the public items of the release 8fec154. Never edit them.

// Later releases, compilers and clippies may warn of anything here.
#![allow(warnings, deprecated, clippy::all)]

mod aggregates;
mod clauses;
mod columnar;
mod derives;
mod expressions;
mod joins;
mod names;
mod promises;
mod running;
mod sources;
mod subqueries;
mod support;
mod text_files;
mod traits;
mod values;
mod windows;

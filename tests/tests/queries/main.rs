//! Queries beside their rows. One program, since linking is most of the cost of a small test.

mod aggregates;
mod driver;
mod edge_cases;
mod evaluation;
mod expressions;
mod faults;
mod guest;
mod inspecting;
mod join_order;
mod joins;
mod plans;
mod results;
mod rewrites;
mod shortcuts;
mod sources;
mod sql;
mod strategies;
mod subqueries;
mod tables;
mod unnesting;
mod values;
mod windows;

//! Prints the struct for a Parquet, CSV or NDJSON file.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use pipewright::{Input, describe};

/// Prints the `#[derive(Record)]` struct that reads a file.
#[derive(Parser)]
struct Options {
    /// A Parquet, CSV or NDJSON file, a directory or a glob; standard input without one
    path: Option<PathBuf>,
}

fn main() -> ExitCode {
    match Options::parse().path.map_or_else(|| describe(Input::stdin()), describe) {
        Ok(source) => (print!("{source}"), ExitCode::SUCCESS).1,
        Err(error) => (eprintln!("error: {error}"), ExitCode::FAILURE).1,
    }
}

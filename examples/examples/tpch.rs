//! Generates TPC-H data, and runs the 22 queries on it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use pipewright_examples::tpch::{Database, check, files, queries, scale};

/// Of a result, so that the times stay in view.
const PRINTED_ROWS: usize = 10;

/// Generates TPC-H data, and runs the 22 queries on it.
#[derive(Parser)]
struct Options {
    /// The scale factor; 1 is six million line items [default: 0.1, or 1 with --check]
    #[arg(long, value_parser = scale)]
    scale: Option<f64>,
    /// Reads the Parquet files that `tpchgen-cli parquet` wrote there at that scale, and generates nothing
    #[arg(long, value_name = "DIR")]
    parquet: Option<PathBuf>,
    /// Runs only this query; may be repeated
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=22))]
    query: Vec<u8>,
    /// The number of threads [default: one per core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// Prints each query's pipelines too
    #[arg(long, conflicts_with = "tsv")]
    explain: bool,
    /// Runs each query once more, and prints what its pipelines did
    #[arg(long, conflicts_with = "tsv")]
    profile: bool,
    /// Draws that too, as q01.svg and so on in this directory
    #[arg(long, value_name = "DIR", requires = "profile")]
    svg: Option<PathBuf>,
    /// Runs each query this often, and reports the median time
    #[arg(long, default_value = "1")]
    runs: NonZeroUsize,
    /// Prints only each query's name and median milliseconds, with a tab between them
    #[arg(long)]
    tsv: bool,
    /// Compares the results with the official answers, which are for scale 1
    #[arg(long)]
    check: bool,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<(), Box<dyn std::error::Error>> {
    let scale = options.scale.unwrap_or(if options.check { 1.0 } else { 0.1 });
    if options.check && scale != 1.0 {
        return Err("--check needs --scale 1, since the official answers are for that".into());
    }
    let threads = options.threads.map_or(0, NonZeroUsize::get);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    let files = options.parquet.as_deref().map(|directory| files::Database::open(directory, scale));
    let (db, threads) =
        (if files.is_some() { Database::default() } else { Database::generate(scale) }, rayon::current_num_threads());

    let mut wrong = 0;
    for number in (1..=22).filter(|&number| options.query.is_empty() || options.query.contains(&(number as u8))) {
        let query = match &files {
            Some(files) => files::queries::numbered(number, files, threads),
            None => queries::numbered(number, &db, threads),
        };
        let query = query.ok_or("there is no such query")?;
        let (first, rows) = query.time()?;
        let mut times = vec![first];
        for _ in 1..options.runs.get() {
            times.push(query.time()?.0);
        }
        times.sort();
        let (millis, rows) = (times[times.len() / 2].as_secs_f64() * 1e3, rows.to_string());
        if options.tsv {
            println!("q{number:02}\t{millis:.3}");
        } else {
            println!("Q{number}: {} rows in {millis:.1} ms\n", rows.lines().count() - 2);
            if options.explain {
                println!("{}", query.plan());
            }
            if options.profile {
                let profile = query.measure()?;
                println!("{profile}");
                if let Some(path) = options.svg.as_ref().map(|directory| directory.join(format!("q{number:02}.svg"))) {
                    std::fs::write(&path, profile.to_svg())
                        .map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
                }
            }
            println!("{}", rows.split_inclusive('\n').take(2 + PRINTED_ROWS).collect::<String>());
        }
        if options.check
            && let Err(difference) = check(number, &rows)
        {
            eprintln!("Q{number} differs from the official answer: {difference}");
            wrong += 1;
        }
    }
    if wrong > 0 {
        return Err(format!("{wrong} results differ from the official answers").into());
    }
    if options.check && !options.tsv {
        println!("All results match the official answers.");
    }
    Ok(())
}

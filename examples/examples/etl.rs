//! Turns nested and dirty JSON, such as `examples/data/orders.ndjson`, into Parquet by day, and keeps the rejects.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use pipewright::{CsvStyle, Date, Decimal, Record, Timestamp, ndjson, parquet, partition_by, query};

/// Writes one row for each item of the orders, and a list of the orders that are wrong.
#[derive(Parser)]
struct Options {
    /// An NDJSON file of orders, a directory or a glob
    orders: PathBuf,
    /// A new folder, which gets `items/` and `rejects.csv`
    output: PathBuf,
    /// More than this fail the job
    #[arg(long, default_value_t = 100)]
    max_rejects: usize,
}

#[derive(Record)]
struct Order {
    id: u64,
    placed_at: Timestamp,
    customer: Option<Customer>,
    items: Vec<Item>,
    #[record(line)]
    line: u64,
}

#[derive(Clone, Record)]
struct Customer {
    name: String,
    address: Address,
}

#[derive(Clone, Record)]
struct Address {
    country: String,
}

#[derive(Clone, Record)]
struct Item {
    sku: String,
    quantity: u16,
    price: Decimal<2>,
}

#[derive(Record)]
struct Sold {
    day: Date,
    amount: Decimal<2>,
}

fn run(Options { orders, output, max_rejects }: Options) -> Result<(), Box<dyn Error>> {
    std::fs::create_dir_all(&output)?;
    let mut rejects = Vec::new();
    query! {
        from o in ndjson::<Order>(orders).on_bad_row(|bad| rejects.push(bad)).max_bad_rows(max_rejects)
        from item in o.items
        select
            day: o.placed_at.date(),
            o.id,
            o.line,
            country: o.customer?.address.country,
            item.sku,
            amount: item.price * i64::from(item.quantity),
    }
    .write_parquet(partition_by(output.join("items"), ["day"]))?;

    query! { from bad in &rejects }.write_csv(output.join("rejects.csv"), CsvStyle::Spreadsheet)?;
    rejects.iter().for_each(|bad| eprintln!("rejected: {bad}"));

    let by_day = query! { from s in parquet::<Sold>(output.join("items")) group by s.day select day, amount: sum(s.amount) order by day };
    print!("{}", by_day.run()?);
    Ok(())
}

fn main() -> ExitCode {
    run(Options::parse())
        .map_or_else(|error| (eprintln!("error: {error}"), ExitCode::FAILURE).1, |()| ExitCode::SUCCESS)
}

//! Prints a report on a file of sales, such as `examples/data/sales.csv`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use pipewright::{
    Date, Decimal, Error, External, Field, Format, Record, TextFormat, Unit, csv, dec, ndjson, parquet, query,
};

/// Prints a report on a file of sales.
///
/// Its columns are date, region, product, quantity, unit price, discount (a share, or empty) and
/// channel (shop or online).
#[derive(Parser)]
struct Options {
    /// A CSV, NDJSON or Parquet file, or a glob of them
    path: PathBuf,
    /// Such as windows-1252
    #[arg(long)]
    encoding: Option<String>,
    /// Such as %d/%m/%Y
    #[arg(long)]
    date_format: Option<String>,
    /// A point or a comma
    #[arg(long)]
    decimal_separator: Option<char>,
    /// What stands between the fields of a CSV file
    #[arg(long)]
    separator: Option<char>,
    /// Text that stands for no discount
    #[arg(long)]
    missing: Vec<String>,
}

#[derive(Record)]
struct Sale {
    date: Date,
    region: String,
    product: String,
    quantity: i64,
    unit_price: Decimal<2>,
    discount: Option<Decimal<4>>,
    channel: Channel,
}

#[derive(Clone, Copy, PartialEq, Field)]
enum Channel {
    Shop,
    Online,
}

fn report<F: Format>(sales: External<Sale, F>) -> Result<String, Error> {
    let by_month = query! {
        from s in &sales
        let revenue = (s.quantity * s.unit_price * (1 - s.discount.unwrap_or(dec!(0.0000)))).round::<2>()
        group by rollup(month: s.date.trunc(Unit::Month))
        order by month
        select month: month.map_or("all".to_owned(), |month| format!("{}-{:02}", month.year(), month.month())),
            sales: count(), revenue: sum(revenue), online: sum(revenue where s.channel == Channel::Online)
    };
    let best = query! {
        from s in &sales
        group by s.region, s.product
        select region, product, units: sum(s.quantity), latest: max(s.date)
        order by region, units desc, product
        limit 3 per region
    };
    Ok(format!("{}\n{}", by_month.run()?, best.run()?))
}

fn with_options<F: TextFormat>(sales: External<Sale, F>, options: &Options) -> External<Sale, F> {
    let sales = options.encoding.iter().fold(sales, |sales, encoding| sales.encoding(encoding));
    let sales = options.date_format.iter().fold(sales, |sales, format| sales.date_format(format));
    let sales = options.decimal_separator.into_iter().fold(sales, External::decimal_separator);
    options.missing.iter().fold(sales, |sales, text| sales.missing(text))
}

fn main() -> ExitCode {
    let options = Options::parse();
    let (path, name) = (&options.path, options.path.to_string_lossy().to_lowercase());
    let report = match name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit('.').next() {
        Some("parquet") => report(parquet(path)),
        Some("ndjson" | "jsonl" | "json") => report(with_options(ndjson(path), &options)),
        _ => report(with_options(options.separator.into_iter().fold(csv(path), External::separator), &options)),
    };
    match report {
        Ok(report) => print!("{report}"),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

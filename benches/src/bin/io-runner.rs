//! Gets TPC-H's rows into tables and out to files: the suites `load`, `collect`, `write` and `text`.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use pipewright::{
    CsvStyle, Error, External, Format, ReadRow, Record, Table, WriteRow, csv, date, ndjson, parquet, query,
};
use pipewright_benches::{Columnar, Job, Lap, Outcome, Setting};
use pipewright_examples::tpch::schema::*;

/// Makes an input, outside the time, and then a table of it.
struct Making<I, M>(I, M);

impl<S, T, I, M> Job for Making<I, M>
where
    T: Record + WriteRow + Send,
    I: Fn() -> Outcome<S>,
    M: Fn(S) -> Result<Table<T>, Error>,
{
    fn time(&self) -> Outcome<Lap> {
        let input = self.0()?;
        Ok(Lap::of(|| self.1(input))?)
    }

    fn answer(&self, setting: &Setting) -> Outcome<String> {
        setting.hand_over(self.1(self.0()?)?)
    }
}

/// Its answer is the file that the last run wrote.
struct Writing<W>(PathBuf, W);

impl<W: Fn(&Path) -> Result<(), Error>> Job for Writing<W> {
    fn time(&self) -> Outcome<Lap> {
        // To replace a file is also to free its pages, which no engine is timed for.
        if self.0.exists() {
            std::fs::remove_file(&self.0)?;
        }
        Ok(Lap::of(|| self.1(&self.0))?)
    }

    fn answer(&self, _: &Setting) -> Outcome<String> {
        Ok(format!("{}\n", self.0.display()))
    }
}

fn load<T: ReadRow + WriteRow + Send + 'static, F: Format + Clone + 'static>(source: External<T, F>) -> Box<dyn Job> {
    Box::new(Making(move || Ok(source.clone()), Table::load))
}

fn collect<'a, T: ReadRow + WriteRow + Send + 'a>(setting: &'a Setting, table: &'a str) -> Box<dyn Job + 'a> {
    Box::new(Making(|| setting.rows::<T>(table), |rows: Vec<T>| Ok(rows.into_iter().collect())))
}

fn summarize<F: Format + 'static>(orders: External<Order, F>) -> Box<dyn Job> {
    Box::new(Columnar(query! {
        move from o in orders
        where o.orderdate >= date!(1995-01-01)
        group by o.orderpriority
        select orderpriority, n: count(), most: max(o.totalprice)
    }))
}

fn main() -> Outcome {
    let setting = &Setting::read()?;
    let file = |name| setting.directory.join(name);
    let lineitem = LazyCell::new(|| setting.load::<LineItem>("lineitem").expect("the line items"));
    let lines = || {
        let lineitem = &*lineitem;
        query! { move from l in lineitem }
    };
    setting.serve(|name| {
        Some(match name {
            "load lineitem" => load(parquet::<LineItem>(setting.path("lineitem"))),
            "load orders" => load(parquet::<Order>(setting.path("orders"))),
            "load partsupp" => load(parquet::<PartSupp>(setting.path("partsupp"))),
            "load part" => load(parquet::<Part>(setting.path("part"))),
            "load customer" => load(parquet::<Customer>(setting.path("customer"))),
            "collect lineitem" => collect::<LineItem>(setting, "lineitem"),
            "collect orders" => collect::<Order>(setting, "orders"),
            "write parquet" => {
                let lines = lines();
                Box::new(Writing(file("pipewright.parquet"), move |path: &Path| lines.write_parquet(path)))
            }
            "write csv" => {
                let lines = lines();
                Box::new(Writing(file("pipewright.csv"), move |path: &Path| lines.write_csv(path, CsvStyle::Exact)))
            }
            "csv-load" => load(csv::<Order>(file("orders.csv"))),
            "csv-group" => summarize(csv(file("orders.csv"))),
            "ndjson-load" => load(ndjson::<Order>(file("orders.ndjson"))),
            "ndjson-group" => summarize(ndjson(file("orders.ndjson"))),
            _ => return None,
        })
    })
}

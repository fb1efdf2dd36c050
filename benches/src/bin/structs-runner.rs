//! TPC-H on `Vec`s of structs. A table's name in place of a query's is the least that a scan of it can do.

use pipewright::query;
use pipewright_benches::{Job, Lap, Outcome, Printed, Setting};
use pipewright_examples::tpch::Timed;
use pipewright_examples::tpch::schema::*;
use rayon::prelude::*;

#[path = "../../../examples/src/tpch/queries.rs"]
mod queries;

struct Database {
    region: Vec<Region>,
    nation: Vec<Nation>,
    supplier: Vec<Supplier>,
    customer: Vec<Customer>,
    part: Vec<Part>,
    partsupp: Vec<PartSupp>,
    orders: Vec<Order>,
    lineitem: Vec<LineItem>,
    scale: f64,
}

/// Reads one number of each struct, on all threads.
struct Floor<'a, T, F>(&'a [T], F);

/// A function, so that the closure's argument has a type.
fn floor<'a, T: Sync>(rows: &'a [T], key: impl Fn(&T) -> i64 + Sync + 'a) -> Box<dyn Job + 'a> {
    Box::new(Floor(rows, key))
}

impl<T: Sync, F: Fn(&T) -> i64 + Sync> Floor<'_, T, F> {
    fn sum(&self) -> Outcome<i64> {
        Ok(std::hint::black_box(self.0.par_iter().map(&self.1).reduce(|| 0, i64::wrapping_add)))
    }
}

impl<T: Sync, F: Fn(&T) -> i64 + Sync> Job for Floor<'_, T, F> {
    fn time(&self) -> Outcome<Lap> {
        Lap::of(|| self.sum())
    }

    fn answer(&self, _: &Setting) -> Outcome<String> {
        Ok(format!("{}\n", self.sum()?))
    }
}

fn main() -> Outcome {
    let setting = Setting::read()?;
    macro_rules! serve {
        ($($table:ident.$key:ident)*) => {{
            let db = Database { $($table: setting.rows(stringify!($table))?,)* scale: setting.scale };
            setting.serve(|name| match name {
                $(stringify!($table) => Some(floor(&db.$table, |row| row.$key)),)*
                _ => Some(Box::new(Printed(queries::numbered(name.parse().ok()?, &db, setting.threads)?))),
            })
        }};
    }
    serve!(region.regionkey nation.nationkey supplier.suppkey customer.custkey part.partkey partsupp.partkey
        orders.orderkey lineitem.orderkey)
}

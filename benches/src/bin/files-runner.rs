//! Pipewright's side of `files.py`: runs one job on a file of line items, in a process of its own.

use std::time::{Duration, Instant};

use pipewright::{Error, External, Format, csv, date, parquet, query};
use pipewright_examples::tpch::schema::LineItem;

fn q1<F: Format>(lineitem: External<LineItem, F>) -> Result<String, Error> {
    let summary = query! {
        from l in lineitem
        where l.shipdate <= date!(1998-09-02)
        let discounted = l.extendedprice * (1 - l.discount)
        group by l.returnflag, l.linestatus
        order by returnflag, linestatus
        select (returnflag, linestatus, sum(l.quantity), sum(l.extendedprice), sum(discounted),
            sum(discounted * (1 + l.tax)), avg(l.quantity), avg(l.extendedprice), avg(l.discount), count())
    };
    Ok(summary.run()?.to_string())
}

fn join<F: Format>(lineitem: External<LineItem, F>) -> Result<String, Error> {
    let joined = query! {
        from supplier in 1..=50_000_i64
        join l in lineitem on l.suppkey == supplier
        where l.shipdate.month() == 3 && l.quantity < 5
        select (count(), sum(l.extendedprice), max(l.comment))
    };
    Ok(joined.run()?.to_string())
}

/// The first row that is written is slow, so the others have to wait for their turn.
fn write<F: Format>(lineitem: External<LineItem, F>, target: &str) -> Result<String, Error> {
    let stall = |order: i64, line: i32| {
        if (order, line) == (1, 4) {
            std::thread::sleep(Duration::from_secs(5));
        }
        true
    };
    query! { from l in lineitem where stall(l.orderkey, l.linenumber) && l.shipmode == "AIR" }.write_parquet(target)?;
    Ok(query! { from l in parquet::<LineItem>(target) select (count(), sum(l.extendedprice), first(l.orderkey)) }
        .run()?
        .to_string())
}

fn run<F: Format>(job: &str, lineitem: External<LineItem, F>, path: &str) -> Result<String, Error> {
    match job {
        "q1" => q1(lineitem),
        "join" => join(lineitem),
        _ => write(lineitem, &format!("{path}.written")),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, job, path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: q1|join|write FILE".into());
    };
    let start = Instant::now();
    let rows = if path.ends_with(".csv") { run(job, csv(path), path) } else { run(job, parquet(path), path) }?;
    print!("{} {}\n{rows}", start.elapsed().as_secs_f64(), pipewright_benches::resident_peak()? / 1024);
    Ok(())
}

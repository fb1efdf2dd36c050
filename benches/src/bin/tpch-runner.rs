//! Pipewright's side of `tpch.py`, which asks for one run at a time so that the engines take turns.
//!
//! The arguments are the scale and the number of threads. Each line of input names a query. The
//! answer is a line with its milliseconds and the number of lines of its printed result, and then that result.

use pipewright_examples::tpch::{Database, queries};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, scale, threads] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: SCALE THREADS".into());
    };
    let (db, threads) = (Database::generate(scale.parse()?), threads.parse()?);
    for line in std::io::stdin().lines() {
        let query = match line?.as_str() {
            "5-smallest-first" => Box::new(queries::q5_smallest_first(&db).threads(threads)),
            number => queries::numbered(number.parse()?, &db, threads).ok_or("there is no such query")?,
        };
        let (time, rows) = query.time()?;
        let rows = rows.to_string();
        print!("{} {}\n{rows}", time.as_secs_f64() * 1e3, rows.lines().count());
    }
    Ok(())
}

//! What a keyed table promises of itself: the rate and the longest pause of its writes, its scans, and its memory.

use std::time::{Duration, Instant};

use pipewright::{KeyedTable, Table, query};
use pipewright_benches::{Outcome, resident_bytes};

use crate::{Account, account, ids};

pub fn measure(mut table: KeyedTable<Account>) {
    let rows = table.len() as i64;
    println!("| writes | per second | the longest, ms |\n| --- | ---: | ---: |");
    writes("upserts of a tenth of the rows", &mut table, ids(rows / 10, 1, rows), usize::MAX);
    ids(rows / 20, 2, rows).for_each(|id| drop(table.remove(&id)));
    writes("upserts of new rows, after as many removals", &mut table, rows..rows + rows / 20, usize::MAX);
    let mut copy = table.clone();
    writes("upserts with a snapshot after every 100,000", &mut copy, ids(rows / 10, 3, rows), 100_000);
    writes("upserts with a snapshot after each", &mut copy, ids(2000, 4, rows), 1);
    drop(copy);
    scans(&table);
}

fn writes(job: &str, table: &mut KeyedTable<Account>, ids: impl Iterator<Item = i64>, between_snapshots: usize) {
    let rows = Vec::from_iter(ids.map(|id| account(id, 1)));
    let (count, start, mut longest, mut snapshot) = (rows.len(), Instant::now(), Duration::ZERO, None);
    for (number, row) in rows.into_iter().enumerate() {
        if between_snapshots < usize::MAX && number % between_snapshots == 0 {
            snapshot = Some(table.clone());
        }
        let start = Instant::now();
        table.upsert(row);
        longest = longest.max(start.elapsed());
    }
    println!("| {job} | {:.0} | {:.2} |", count as f64 / start.elapsed().as_secs_f64(), longest.as_secs_f64() * 1e3);
    drop(snapshot);
}

fn median<T>(run: impl Fn() -> T) -> f64 {
    let mut times = [(); 21].map(|()| (Instant::now(), run()).0.elapsed());
    times.select_nth_unstable(10).1.as_secs_f64() * 1e3
}

fn scans(keyed: &KeyedTable<Account>) {
    let plain = Table::from_iter(keyed.iter());
    println!(
        "\n| scan, after a fifth of the rows changed | `KeyedTable`, ms | `Table`, ms | ratio |\n| --- | ---: | ---: | ---: |"
    );
    macro_rules! scan {
        ($name:literal, $a:ident $($clause:tt)*) => {{
            let (ours, theirs) = (query! { from $a in keyed $($clause)* }, query! { from $a in &plain $($clause)* });
            assert_eq!(ours.run().unwrap(), theirs.run().unwrap());
            let (ours, theirs) = (median(|| ours.run()), median(|| theirs.run()));
            println!("| {} | {ours:.1} | {theirs:.1} | {:.2} |", $name, ours / theirs);
        }};
    }
    scan!("sum", a select sum(a.cents));
    scan!("filter", a where a.region == "region 7" && a.cents > 50_000 select (count(), sum(a.customer)));
    scan!("group by text", a group by a.region order by region select (region, sum(a.cents)));
    scan!("join", a join n in 0..1000 on n == a.cents select sum(a.id));
}

fn resident_megabytes() -> Outcome<usize> {
    Ok(resident_bytes()? >> 20)
}

/// Replaces every row with one of a new key, again and again.
pub fn churn(mut table: KeyedTable<Account>) -> Outcome {
    let (rows, mut sizes) = (table.len() as i64, vec![resident_megabytes()?.to_string()]);
    for round in 0..4 {
        for id in round * rows..(round + 1) * rows {
            table.remove(&id);
            table.upsert(account(id + rows, round));
        }
        sizes.push(resident_megabytes()?.to_string());
    }
    println!("Resident MB at first, and each time that all rows have been replaced by new ones: {}", sizes.join(", "));
    Ok(())
}

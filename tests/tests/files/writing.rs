//! What is written reads back, and one query text serves every source.

use std::collections::BTreeSet;
use std::fs;

use pipewright::{
    CsvStyle, Date, Decimal, Decimal128, Record, SignedDuration, Table, Timestamp, arrow, csv, ndjson, parquet, query,
};
use pipewright_tests::shop::{Customer, Order, Status, customers, orders};
use pipewright_tests::{runs, tiny};

use crate::Files;

#[derive(Clone, Debug, Record)]
#[record(rename_all = "camelCase")]
struct Extremes {
    is_set: bool,
    small: i8,
    large: u64,
    single: f32,
    double: Option<f64>,
    money: Decimal<4>,
    total: Decimal128<2>,
    day: Date,
    at: Timestamp,
    gap: SignedDuration,
    text: Option<String>,
}

fn extremes() -> Vec<Extremes> {
    let texts = [None, Some(""), Some(" a,\"b\";\r\n"), Some("NA"), Some("=1+1")];
    let row = |(row, text): (usize, Option<&str>)| Extremes {
        is_set: row % 2 == 0,
        small: [i8::MIN, i8::MAX][row % 2],
        large: [0, u64::MAX][row % 2],
        single: [0.1, f32::MAX, 1e-40][row % 3],
        double: [None, Some(f64::NAN), Some(f64::NEG_INFINITY), Some(1.234), Some(5e-324)][row],
        money: Decimal::from_units([i64::MIN, i64::MAX, -1][row % 3]),
        total: Decimal128::from_units([10_i128.pow(38) - 1, -5][row % 2]),
        day: [Date::MIN, Date::MAX][row % 2],
        at: [Timestamp::MIN, Timestamp::MAX][row % 2],
        gap: SignedDuration::from_micros([i64::MIN, 1][row % 2]),
        text: text.map(str::to_owned),
    };
    texts.into_iter().enumerate().map(row).collect()
}

#[test]
fn every_type_survives_every_format() {
    let files = Files::new();
    for rows in [extremes(), Vec::new()] {
        let all = tiny(query! { from row in &rows });
        all.write_parquet(files.path("a.parquet")).unwrap();
        all.write_csv(files.path("a.csv"), CsvStyle::Exact).unwrap();
        runs(query! { from row in arrow::<Extremes>(all.to_arrow().unwrap()) }).are(&rows);
        runs(query! { from row in parquet::<Extremes>(files.path("a.parquet")) }).are(&rows);
        runs(query! { from row in Table::<Extremes>::load(csv(files.path("a.csv"))).unwrap() }).are(&rows);
    }
    assert!(fs::read_to_string(files.path("a.csv")).unwrap().starts_with("isSet,small,"));
}

#[test]
fn one_query_serves_every_source() {
    let (files, o, c) = (Files::new(), orders(300), customers());
    query! { from o in &o }.write_parquet(files.path("o.parquet")).unwrap();
    query! { from o in &o }.write_csv(files.path("o.csv"), CsvStyle::Exact).unwrap();
    let lines = query! { from c in &c select c.id, c.token, c.name, c.region }.run().unwrap();
    let json = files
        .write("c.ndjson", lines.iter().map(|line| serde_json::to_string(line).unwrap() + "\n").collect::<String>());
    let batches = query! { from c in &c }.to_arrow().unwrap();
    macro_rules! report {
        ($orders:expr, $customers:expr) => {
            query! {
                from o in $orders
                full join c in $customers on o.customer == c.id && o.status != Status::Returned
                order by o.id desc, c.id
                offset 5
                select (o, c.name, o.discount, sum(o.price) over (partition by c.region))
            }
        };
    }
    let expected = report!(&o, &c).run().unwrap();
    runs(report!(parquet::<Order>(files.path("o.parquet")), ndjson::<Customer>(&json))).are(&expected);
    runs(report!(csv::<Order>(files.path("o.csv")), arrow::<Customer>(&batches))).are(&expected);
    runs(report!(arrow::<Order>(&batches[..0]), &c)).are(report!(&o[..0], &c).run().unwrap());
}

#[test]
fn text_stays_text_in_a_spreadsheet() {
    let files = Files::new();
    query! { from (text, n) in &[("=1+1", -1), (" @a", 2), ("a-b", 3)] select text, n }
        .write_csv(files.path("a.csv"), CsvStyle::Spreadsheet)
        .unwrap();
    assert_eq!(
        fs::read_to_string(files.path("a.csv")).unwrap(),
        "\u{FEFF}text,n\r\n\"'=1+1\",-1\r\n\"' @a\",2\r\na-b,3\r\n"
    );
}

#[test]
fn a_write_replaces_its_target_only_when_complete() {
    #[derive(Record)]
    struct Number {
        n: i32,
    }
    let files = Files::new();
    let path = files.write("a.csv", "n\n1\n2\n");
    let failing = query! { from n in 0..50_000 select n: 1 / (n - 40_000) };
    assert!(failing.write_csv(&path, CsvStyle::Exact).is_err() && failing.write_parquet(&path).is_err());
    assert_eq!(
        (fs::read_to_string(&path).unwrap().as_str(), fs::read_dir(files.path("")).unwrap().count()),
        ("n\n1\n2\n", 1)
    );

    query! { from row in csv::<Number>(&path) select n: row.n * 2 }.write_csv(&path, CsvStyle::Exact).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "n\n2\n4\n");
    assert!(failing.write_parquet(files.path("no/such.parquet")).unwrap_err().to_string().starts_with("cannot write"));
}

#[test]
fn a_write_removes_what_a_killed_writer_left() {
    const TARGET: &str = "PIPEWRIGHT_TEST_DYING_WRITER";
    if let Some(path) = std::env::var_os(TARGET) {
        // Like a kill, this runs no destructors.
        let die = |n: i32| -> i32 { std::process::exit(n) };
        query! { from n in 9..10 select n: die(n) }.write_parquet(path).unwrap();
    }
    let files = Files::new();
    let names = || BTreeSet::from_iter(fs::read_dir(files.path("")).unwrap().map(|entry| entry.unwrap().file_name()));
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.arg("a_write_removes_what_a_killed_writer_left").env(TARGET, files.path("a.parquet"));
    assert_eq!((child.output().unwrap().status.code(), names().len()), (Some(9), 1));

    files.write(".pipewright-notes.tmp", "");
    query! { from n in 0..3 select n: n }.write_csv(files.path("b.csv"), CsvStyle::Exact).unwrap();
    assert_eq!(Vec::from_iter(names()), [".pipewright-notes.tmp", "b.csv"]);
}

#[test]
fn a_write_leaves_the_file_of_a_live_writer() {
    let files = Files::new();
    let write = |n: i32| query! { from m in 0..n select m: m }.write_csv(files.path("b.csv"), CsvStyle::Exact).is_ok();
    query! { from n in 1..2 select ok: write(n) }.write_csv(files.path("a.csv"), CsvStyle::Exact).unwrap();
    assert_eq!(fs::read_to_string(files.path("a.csv")).unwrap(), "ok\ntrue\n");
}

#[test]
fn a_batch_of_long_lists_ends_early() {
    let rows = query! { from n in 0..3 select texts: vec!["a".repeat(9 << 20); 1 + n / 3] };
    assert_eq!(Vec::from_iter(rows.to_arrow().unwrap().iter().map(|batch| batch.num_rows())), [2, 1]);
}

#[test]
fn one_column_is_written_under_its_name() {
    #[derive(Clone, Debug, Record)]
    struct Named {
        name: String,
    }
    let (files, customers) = (Files::new(), customers());
    let names = query! { from c in &customers select c.name };
    names.write_csv(files.path("names.csv"), CsvStyle::Exact).unwrap();
    names.write_parquet(files.path("names.parquet")).unwrap();
    assert!(fs::read_to_string(files.path("names.csv")).unwrap().starts_with("name\n"));
    runs(query! { from row in parquet::<Named>(files.path("names.parquet")) select row.name })
        .are(names.run().unwrap());
}

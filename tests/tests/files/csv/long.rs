//! Files that go on after the part from which their spelling is learnt.

use std::fs;
use std::path::Path;

use pipewright::{Date, Decimal, Record, csv, date, dec, query};
use pipewright_tests::{runs, tiny};

use crate::Files;

#[derive(Record)]
struct Row {
    exact: Decimal<3>,
    float: f64,
    day: Date,
}

/// Its first 256 KB have zeros and ISO dates only. The rest starts on line 32.
fn long(rest: &[[&str; 3]]) -> String {
    let start = format!("0\t0\t2024-01-01\t{}\n", "x".repeat(10_000)).repeat(30);
    let rest: String = rest.iter().map(|row| row.join("\t") + "\tx\n").collect();
    format!("exact\tfloat\tday\tpadding\n{start}{rest}")
}

const DAY: &str = "2024-01-01";

#[test]
fn late_numbers_are_read_in_one_spelling() {
    let files = Files::new();
    let read = |rest: &[[&str; 3]]| {
        let path = files.write("a.tsv", long(rest));
        runs(query! { from r in csv::<Row>(path) select (sum(r.exact), sum(r.float)) })
    };
    read(&[["1,5", "0", DAY], ["2,25", "0,5", DAY]]).are([(dec!(3.750), 0.5)]);
    read(&[["1.250", "0", DAY], ["2.5", "1.125", DAY]]).are([(dec!(3.750), 1.125)]);
    read(&[["1,5", "0", DAY], ["1.250", "0", DAY]]).fail_with(
        r#"line 33: "1.250" here and "1,5" on line 32 differ in their decimal separator: say which with `.decimal_separator("#,
    );
    read(&[["0", "1.250", DAY], ["2.000", "0", DAY], ["1,5", "0", DAY]])
        .fail_with(r#"line 34: "1,5" here and "1.250" on line 32"#);

    let path = files.write("b.tsv", long(&[["1.250", "0", DAY], ["0", "1,5", DAY]]));
    runs(query! { from r in csv::<Row>(&path) select sum(r.exact) }).fail_with(r#"line 33: "1,5" here"#);
    runs(query! { from r in csv::<Row>(&path).decimal_separator(',') select sum(r.exact) }).are([dec!(1250.000)]);

    let path = files.write("c.tsv", long(&[["1,5", "0", DAY]]).replacen("\n0", "\n1.250", 1));
    runs(query! { from r in csv::<Row>(&path) select sum(r.exact) }).fail_with(r#""1,5" here and "1.250" on line 2"#);
}

#[test]
fn late_dates_are_read_in_one_order() {
    let files = Files::new();
    let read = |days: [&str; 2]| {
        let path = files.write("a.tsv", long(&days.map(|day| ["0", "0", day])));
        runs(query! { from r in csv::<Row>(path) select max(r.day) })
    };
    read(["25/03/2024", "26/03/2024"]).are([Some(date!(2024 - 03 - 26))]);
    read(["25/03/2024", "03/26/2024"]).fail_with(r#"line 33: "03/26/2024" here and "25/03/2024" on line 32 differ in"#);
}

/// The sum of a file that changes once its first row has been read.
fn sum_during(change: impl Fn(&Path, &str) + Sync) -> Result<Decimal<3>, String> {
    let (files, text) = (Files::new(), long(&[["1", "0", DAY]]));
    let (path, mut sum) = (files.write("a.tsv", &text), None);
    let scanned = tiny(query! { from r in csv::<Row>(&path) select r.exact }).threads(1).for_each(|exact| {
        if sum.is_none() {
            change(&path, &text);
        }
        sum = Some(sum.unwrap_or(dec!(0.000)) + exact);
    });
    scanned.map(|()| sum.unwrap()).map_err(|error| format!("{error}: {:?}", std::error::Error::source(&error)))
}

#[test]
fn a_scan_reads_one_version_of_a_file() {
    let other = |text: &str| text.replace("\n1\t", "\n2\t");
    let replaced = sum_during(|path, text| {
        fs::write(path.with_extension("new"), other(text)).unwrap();
        fs::rename(path.with_extension("new"), path).unwrap();
    });
    assert_eq!(replaced, Ok(dec!(1.000)));

    let shrunk = sum_during(|path, _| fs::write(path, long(&[])).unwrap()).unwrap_err();
    assert!(shrunk.contains("a.tsv") && shrunk.contains("shrank while it was being read"), "{shrunk}");

    let rewritten = sum_during(|path, text| {
        fs::write(path, other(text)).unwrap();
        // The file system's clock may not have ticked since the first write.
        fs::File::options().write(true).open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    });
    assert!(rewritten.unwrap_err().contains("changed while it was being read"));
}

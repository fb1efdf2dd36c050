//! Random columns take every way into a table and a file, and the stock reader checks what was written.

use std::fs::{self, File};
use std::path::Path;

use fastrand::Rng;
use pipewright::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use pipewright::{CsvStyle, Date, Decimal, Record, Table, arrow, csv, parquet, query};
use pipewright_tests::tiny;

use crate::Files;

#[derive(Clone, Debug, PartialEq, Record)]
struct Row {
    flag: Option<bool>,
    small: i32,
    count: u32,
    word: Option<i64>,
    large: u64,
    money: Decimal<2>,
    day: Option<Date>,
    real: f64,
    text: Option<String>,
    name: String,
}

/// Words that rise, repeat in runs, or are drawn from few values or many. Some share of them is missing.
fn column(rows: usize, random: &mut Rng) -> Vec<Option<i64>> {
    let (base, bits, style) = ([0, random.i64(..), i64::MAX - 9][random.usize(..3)], random.u32(..64), random.u8(..4));
    let (gaps, run) = ([0, 0, 1, 9, 10][random.usize(..5)], random.i64(1..300));
    let values = Vec::from_iter((0..random.usize(1..600)).map(|_| random.i64(..) >> bits));
    let mut word = |row: i64| {
        let offset = match style {
            0 => row * run + random.i64(0..3),
            1 => values[(row / run) as usize % values.len()],
            2 => values[random.usize(..values.len())],
            _ => random.i64(..) >> bits,
        };
        (random.u8(..10) >= gaps).then_some(base.wrapping_add(offset))
    };
    (0..rows as i64).map(&mut word).collect()
}

fn random_rows(rows: usize, random: &mut Rng) -> Vec<Row> {
    let columns: [_; 10] = std::array::from_fn(|_| column(rows, random));
    let text = |word: i64| {
        format!(
            "{}{word:x}",
            ["", " ", "é,\"", "a long start that many of the texts share, and then"][word as usize % 4]
        )
    };
    let row = |row: usize| {
        let [flag, small, count, word, large, money, day, real, optional, name] =
            columns.each_ref().map(|words| words[row]);
        Row {
            flag: flag.map(|word| word & 1 == 1),
            small: small.unwrap_or(0) as i32,
            count: count.unwrap_or(0) as u32,
            word,
            large: large.unwrap_or(0) as u64,
            money: Decimal::from_units(money.unwrap_or(-5)),
            day: day.and_then(|word| Date::from_epoch_days((word % 700_000) as i32)),
            real: real.unwrap_or(0) as f64 / 8.0,
            text: optional.map(text),
            name: name.map(text).unwrap_or_default(),
        }
    };
    (0..rows).map(row).collect()
}

fn read_by_stock(path: &Path) -> Vec<Row> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap().build().unwrap();
    query! { from row in arrow::<Row>(Vec::from_iter(reader.map(Result::unwrap))) }.run().unwrap().into_vec()
}

#[test]
fn random_columns_read_back() {
    let (files, mut random) = (Files::new(), Rng::with_seed(14));
    let rounds = std::env::var("FUZZ_FILES").map_or(12, |files| files.parse().unwrap());
    let [of_rows, of_table, of_file] = ["rows", "table", "file"].map(|name| files.path(name));
    for round in 0..rounds {
        let rows = random_rows([random.usize(..40), random.usize(..3000), 17_000][round % 7 / 3], &mut random);
        let table = Table::from_iter(rows.iter().cloned());
        query! { from row in &rows }.write_parquet(&of_rows).unwrap();
        tiny(query! { from row in &table }).write_parquet(&of_table).unwrap();
        query! { from row in parquet::<Row>(&of_table) }.write_parquet(&of_file).unwrap();
        for path in [&of_rows, &of_table, &of_file] {
            assert!(read_by_stock(path) == rows, "{path:?} in round {round}");
            let loaded = Table::<Row>::load(parquet(path)).unwrap();
            assert!(query! { from row in &loaded }.run().unwrap().into_vec() == rows, "{path:?} in round {round}");
        }
        // Statistics that were too narrow would skip these.
        for one in rows.iter().step_by(rows.len() / 3 + 1) {
            let found = query! {
                from row in parquet::<Row>(&of_table)
                where row.small == one.small && row.count == one.count && row.large == one.large
                    && row.money == one.money && row.real == one.real && row.name == one.name
            };
            assert!(found.run().unwrap().iter().any(|row| row == one), "round {round}");
        }

        query! { from row in &rows }.write_csv(&of_rows, CsvStyle::Exact).unwrap();
        tiny(query! { from row in &table }).write_csv(&of_table, CsvStyle::Exact).unwrap();
        assert!(fs::read(&of_rows).unwrap() == fs::read(&of_table).unwrap(), "round {round}");
        let loaded = Table::<Row>::load(csv(&of_table)).unwrap();
        assert!(query! { from row in &loaded }.run().unwrap().into_vec() == rows, "round {round}");
    }
}

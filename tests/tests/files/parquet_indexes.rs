//! Page indexes and Bloom filters spare rows, and hide none.

use std::fs::{self, File};
use std::path::PathBuf;

use pipewright::parquet::arrow::ArrowWriter;
use pipewright::parquet::file::metadata::ParquetMetaDataReader;
use pipewright::parquet::file::properties::WriterProperties;
use pipewright::{Date, Decimal, Record, date, dec, parquet, query};
use pipewright_tests::Strategy::{CodesAsKeys, FileBloomFilter, JoinedSearch, RowsAsKeys, SkippedPages};
use pipewright_tests::runs;

use crate::Files;

#[derive(Clone, Debug, PartialEq, Record)]
struct Event {
    id: i64,
    /// Whole pages of it are missing.
    day: Option<Date>,
    /// Every row group spans its range.
    token: u32,
    name: String,
    kind: String,
    price: Decimal<2>,
}

const ROWS: i64 = 6000;

fn event(id: i64) -> Event {
    let shuffled = id * 2711 % ROWS;
    Event {
        id,
        day: (id / 250 % 3 != 1).then(|| date!(2020 - 01 - 01).add_days(id / 10)),
        token: u32::MAX - shuffled as u32 * 2,
        name: format!("name {shuffled}"),
        kind: format!("kind {}", id % 4),
        price: Decimal::from_units(shuffled * 50),
    }
}

fn written(files: &Files) -> PathBuf {
    let (batches, path) = (query! { from id in 0..ROWS select event(id) }.to_arrow().unwrap(), files.path("a.parquet"));
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(2000))
        .set_data_page_row_count_limit(100)
        .set_write_batch_size(100)
        .set_dictionary_enabled(false)
        .set_bloom_filter_enabled(true);
    let file = File::create(&path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batches[0].schema(), Some(properties.build())).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.close().unwrap();
    path
}

fn ids(test: impl Fn(&Event) -> bool) -> impl Iterator<Item = i64> {
    (0..ROWS).filter(move |&id| test(&event(id)))
}

#[test]
fn pages_are_skipped_by_their_bounds() {
    let (files, mut random) = (Files::new(), fastrand::Rng::with_seed(8));
    let events = parquet::<Event>(written(&files));
    for _ in 0..12 {
        let (low, day) = (random.i64(150..ROWS / 2), date!(2020 - 01 - 01).add_days(random.i64(300..600)));
        runs(query! { from e in events.clone() where e.id >= low && e.day? < day select e.id })
            .are(ids(|e| e.id >= low && e.day.is_some_and(|own| own < day)));
    }
    runs(query! { from e in events.clone() where e.id == 2345 }).are([event(2345)]).using(&[SkippedPages]);
}

#[test]
fn row_groups_are_skipped_by_their_bloom_filters() {
    #[derive(Record)]
    struct Wider {
        id: i64,
        token: i64,
        price: Decimal<4>,
    }

    let files = Files::new();
    let path = written(&files);
    let (events, wider) = (parquet::<Event>(&path), parquet::<Wider>(&path));
    for id in [17, 3000, 5998] {
        let Event { token, name, price, .. } = event(id);
        let (wide_token, fine_price) = (i64::from(token), price * dec!(1.00));
        runs(query! { from e in events.clone() where e.token == token select e.id })
            .are([id])
            .using(&[FileBloomFilter]);
        runs(query! { from e in events.clone() where e.name == name select e.id }).are([id]).using(&[FileBloomFilter]);
        runs(query! { from e in events.clone() where e.price == price select e.id }).are([id]);
        runs(query! { from e in wider.clone() where e.token == wide_token && e.price == fine_price select e.id })
            .are([id]);
    }
}

#[test]
fn a_damaged_page_index_is_ignored() {
    let files = Files::new();
    let path = written(&files);
    let (footer, mut bytes) =
        (ParquetMetaDataReader::new().parse_and_finish(&File::open(&path).unwrap()), fs::read(&path).unwrap());
    for (group, chunk) in footer.unwrap().row_groups().iter().map(|group| group.column(0)).enumerate() {
        let range = if group == 0 { chunk.offset_index_range() } else { chunk.column_index_range() }.unwrap();
        bytes[range.start as usize..range.end as usize].fill(0xFF);
    }
    let path = files.write("b.parquet", bytes);
    runs(query! { from e in parquet::<Event>(&path) where e.id > 1990 && e.id < 2010 select e.id }).are(1991..2010);
}

#[test]
fn the_texts_of_a_file_are_searched_and_grouped_as_a_table_s_are() {
    let files = Files::new();
    let events = parquet::<Event>(written(&files));
    runs(query! { from e in events.clone() where e.name.like("%e 1%7%") select e.id })
        .are(ids(|e| e.name.strip_prefix("name 1").is_some_and(|rest| rest.contains('7'))))
        .using(&[JoinedSearch]);
    let visits = Vec::from_iter((0..ROWS * 3).map(|n| n % ROWS));
    runs(query! {
        from visit in &visits join e in events.clone() on e.id == visit
        group by e.id, e.name, e.kind, e.day select (id, name, kind, day, count())
    })
    .hold((0..ROWS).map(event).map(|e| (e.id, e.name, e.kind, e.day, 3)))
    .using(&[RowsAsKeys, CodesAsKeys]);
}

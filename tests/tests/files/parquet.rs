//! Parquet's codecs, statistics and damage.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Once;

use pipewright::arrow_array::{Array, Float64Array, Int64Array, StringArray, TimestampMillisecondArray, UInt32Array};
use pipewright::parquet::arrow::ArrowWriter;
use pipewright::parquet::basic::{Compression, Encoding};
use pipewright::parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion,
};
use pipewright::{Field, Record, Timestamp, date, parquet, query};
use pipewright_tests::Strategy::Pruned;
use pipewright_tests::runs;

use crate::Files;

impl Files {
    /// With two rows in each row group.
    pub fn parquet(&self, array: impl Array + 'static, properties: WriterPropertiesBuilder) -> PathBuf {
        let (batch, path) = (crate::arrow::batch(array), self.path("a.parquet"));
        let mut writer =
            ArrowWriter::try_new(File::create(&path).unwrap(), batch.schema(), Some(properties.build())).unwrap();
        for start in (0..batch.num_rows()).step_by(2) {
            writer.write(&batch.slice(start, 2.min(batch.num_rows() - start))).and_then(|()| writer.flush()).unwrap();
        }
        writer.close().unwrap();
        path
    }
}

macro_rules! records {
    ($($name:ident: $type:ty),*) => {$(
        #[derive(Record)]
        struct $name {
            value: $type,
        }
    )*};
}
pub(crate) use records;

/// Changes the footer's Thrift, and mends the length after it.
pub fn edit_footer(path: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let bytes = fs::read(path).unwrap();
    let (rest, end) = bytes.split_at(bytes.len() - 8);
    let (data, footer) = rest.split_at(rest.len() - u32::from_le_bytes(*end.first_chunk().unwrap()) as usize);
    let mut footer = footer.to_vec();
    edit(&mut footer);
    fs::write(path, [data, &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()).unwrap();
}

records!(Integer: Option<i64>, Float: f64, Text: String, Time: Timestamp, Countdown: Reversed);

#[derive(Clone, Copy, Debug, PartialEq, Field)]
struct Reversed(i64);

impl PartialOrd for Reversed {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        other.0.partial_cmp(&self.0)
    }
}

#[test]
fn every_codec_and_encoding_reads() {
    let files = Files::new();
    let codecs = [
        Compression::SNAPPY,
        Compression::GZIP(Default::default()),
        Compression::BROTLI(Default::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
    ];
    for (codec, encoding) in codecs
        .into_iter()
        .zip([Encoding::PLAIN, Encoding::DELTA_BINARY_PACKED, Encoding::BYTE_STREAM_SPLIT].into_iter().cycle())
    {
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_dictionary_enabled(false)
            .set_encoding(encoding)
            .set_writer_version(WriterVersion::PARQUET_2_0);
        let path = files.parquet(Int64Array::from(vec![Some(5), None, Some(-6)]), properties);
        runs(query! { from row in parquet::<Integer>(path) select row.value }).are([Some(5), None, Some(-6)]);
    }
}

#[test]
fn statistics_skip_row_groups() {
    let files = Files::new();
    let integers = parquet::<Integer>(files.parquet(
        UInt32Array::from(vec![Some(1), Some(2), None, None, Some(5), Some(u32::MAX)]),
        WriterProperties::builder(),
    ));
    runs(query! { from row in &integers where row.value? > 2 && 5 >= row.value? select row.value })
        .are([Some(5)])
        .using(&[Pruned]);
    runs(query! { from row in &integers where row.value == Some(2) select count() }).are([1]).using(&[Pruned]);
    runs(query! { from row in &integers where row.value? == 4_294_967_295 select count() }).are([1]).using(&[Pruned]);
    let absent = None;
    runs(query! { from row in &integers where row.value == Option::<i64>::or(absent, absent) select count() }).are([2]);

    let texts =
        parquet::<Text>(files.parquet(StringArray::from(vec!["a", "b", "z", "é"]), WriterProperties::builder()));
    runs(query! { from row in &texts where row.value > "z" select row.value }).are(["é"]).using(&[Pruned]);
}

#[test]
fn pruning_loses_no_rows() {
    let files = Files::new();
    let floats = parquet::<Float>(
        files.parquet(Float64Array::from(vec![6.0, f64::NAN, f64::NAN, -0.0]), WriterProperties::builder()),
    );
    runs(query! { from row in &floats where row.value != 6.0 select count() }).are([3]);
    runs(query! { from row in &floats where row.value >= 0.0 select count() }).are([2]);

    let unknown = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None);
    let integers = parquet::<Integer>(files.parquet(Int64Array::from(vec![Some(5), None, Some(6)]), unknown));
    runs(query! { from row in &integers where row.value.is_none() select count() }).are([1]);
    runs(query! { from row in &integers where row.value? > 5 select count() }).are([1]);

    let reversed = parquet::<Countdown>(files.parquet(Int64Array::from(vec![1, 9]), WriterProperties::builder()));
    runs(query! { from row in &reversed where row.value < Reversed(5) select row.value }).are([Reversed(9)]);
}

#[test]
fn a_timestamp_has_its_unit() {
    let files = Files::new();
    let path = files.parquet(TimestampMillisecondArray::from(vec![86_400_000]), WriterProperties::builder());
    runs(query! { from row in parquet::<Time>(path) select row.value }).are([Timestamp::from(date!(1970 - 01 - 02))]);
}

#[test]
fn a_damaged_file_is_an_error_or_has_all_its_rows() {
    let files = Files::new();
    let bytes = fs::read(files.parquet(StringArray::from(vec!["a", "b", "c"]), WriterProperties::builder())).unwrap();
    let rows = |bytes: &[u8]| {
        query! { from row in parquet::<Text>(files.write("b.parquet", bytes)) select row.value }
            .run()
            .map(|rows| rows.len())
    };
    for position in 0..bytes.len() {
        assert!(rows(&bytes[..position]).unwrap_err().to_string().contains("b.parquet: this is no Parquet file"));
        let mut damaged = bytes.clone();
        damaged[position] ^= 0x14;
        assert_eq!(rows(&damaged).unwrap_or(3), 3, "at byte {position}");
    }
}

#[test]
fn conditions_and_keys_are_evaluated_once_per_entry_of_a_dictionary() {
    use pipewright_tests::Strategy::{CodeTable, KeyPerCode};
    use pipewright_tests::shop::{Order, Status, orders};

    let (files, rows, since) = (Files::new(), orders(3000), date!(2024 - 01 - 05));
    let paths = [files.path("a.parquet"), files.path("b.parquet")];
    // Each file meets its values in another order, and so has other codes.
    for (path, rows) in paths.iter().zip(rows.chunks(1500)) {
        query! { from o in rows }.write_parquet(path).unwrap();
    }
    macro_rules! totals {
        ($orders:expr) => {
            query! {
                from o in $orders
                where o.region != "south" && o.placed >= since && o.status != Status::Open && o.quantity > 1
                group by o.region, o.status, month: o.placed.month(), has_note: o.note.is_some()
                select (region, status, month, has_note, count(), max(o.note))
            }
        };
    }
    runs(totals!(parquet::<Order>(&paths))).hold(totals!(&rows).run().unwrap()).using(&[CodeTable, KeyPerCode]);
}

/// The values of a file with three row groups, which `change` meets once the first of them has been read.
fn read_while(change: impl Fn(&Path) + Sync) -> Result<Vec<Option<i64>>, pipewright::Error> {
    let files = Files::new();
    let path = files.parquet(Int64Array::from_iter_values(0..6), WriterProperties::builder());
    // The file system's clock may not tick between two writes.
    File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let once = Once::new();
    let passes = |_: Option<i64>| {
        once.call_once(|| change(&path));
        true
    };
    let rows = query! { from row in parquet::<Integer>(&path) where passes(row.value) select row.value };
    rows.threads(1).run().map(pipewright::Rows::into_vec)
}

#[test]
fn a_scan_reads_the_version_that_it_opened() {
    let old = Vec::from_iter((0..6).map(Some));
    let replace = |path: &Path| query! { from n in 10..16_i64 select value: n }.threads(1).write_parquet(path).unwrap();
    assert_eq!(read_while(replace).unwrap(), old);
    assert_eq!(read_while(|path| fs::remove_file(path).unwrap()).unwrap(), old);
}

#[test]
fn a_change_in_place_is_an_error() {
    let error = read_while(|path| fs::write(path, "PAR1").unwrap()).unwrap_err().to_string();
    assert!(error.contains("a.parquet: the file shrank while it was being read"), "{error}");
    let error = read_while(|path| fs::write(path, fs::read(path).unwrap()).unwrap()).unwrap_err().to_string();
    assert!(error.contains("a.parquet: the file changed while it was being read"), "{error}");
}

#[test]
fn a_row_group_that_is_cut_by_its_bytes_keeps_its_rows() {
    #[derive(Debug, Record)]
    struct Row {
        id: usize,
        text: Option<String>,
        title: String,
        items: Vec<usize>,
    }
    #[derive(Record)]
    struct Narrow {
        items: Vec<u8>,
    }
    let row = |id: usize| Row {
        id,
        text: (id % 5 != 1).then(|| id.to_string().repeat(id % 7 * 20)),
        title: "t".repeat(id % 3 * 30),
        items: vec![id; id % 4],
    };
    let (files, rows) = (Files::new(), Vec::from_iter((0..300).map(row)));
    let batch =
        query! { from row in &rows select row.id, row.text, row.title, row.items }.to_arrow().unwrap().remove(0);
    for (version, has_dictionary) in [(WriterVersion::PARQUET_1_0, true), (WriterVersion::PARQUET_2_0, false)] {
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_dictionary_enabled(has_dictionary)
            .set_dictionary_page_size_limit(300)
            .set_data_page_size_limit(200)
            .set_write_batch_size(2);
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
        writer.write(&batch).unwrap();
        let path = files.write("a.parquet", writer.into_inner().unwrap());
        runs(query! { from row in parquet::<Row>(&path) }).are(&rows);
        runs(query! { from row in parquet::<Row>(&path) select (row.id, row.text, row.title) })
            .are(rows.iter().map(|row| (row.id, &row.text, &row.title)));
        let narrow = pipewright_tests::tiny(query! { from row in parquet::<Narrow>(&path) select row.items });
        assert!(narrow.threads(1).run().unwrap_err().to_string().contains("row 258, column `items`"));
    }
}

#[derive(Record)]
struct Sale {
    day: Option<i64>,
    shop: String,
    note: String,
}

/// Two row groups, of pages with 100 rows. The notes of the page of the days 10 to 19 are no longer text.
fn sales_with_a_damaged_page(files: &Files) -> PathBuf {
    let sale = |n: i64| Sale {
        day: (n % 10 != 9).then_some(n / 10),
        shop: ["north", "south"][n as usize % 2].to_owned(),
        note: format!("note {n:04}"),
    };
    let sales = Vec::from_iter((0..2000).map(sale));
    let batch = query! { from s in &sales select s.day, s.shop, s.note }.to_arrow().unwrap().remove(0);
    let properties = WriterProperties::builder()
        .set_column_dictionary_enabled("note".into(), false)
        .set_max_row_group_row_count(Some(1000))
        .set_data_page_row_count_limit(100)
        .set_write_batch_size(100);
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    let mut bytes = writer.into_inner().unwrap();
    let position = bytes.windows(9).position(|text| text == b"note 0150").unwrap();
    bytes[position] = 0xFF;
    files.write("a.parquet", bytes)
}

#[test]
fn only_the_pages_of_surviving_rows_are_read() {
    let files = Files::new();
    let sales = parquet::<Sale>(sales_with_a_damaged_page(&files));
    runs(query! { from s in &sales where matches!(s.day, Some(9 | 20)) && s.shop == "south" select s.note })
        .are([91, 93, 95, 97, 201, 203, 205, 207].map(|n| format!("note {n:04}")));
    runs(query! { from s in &sales where s.day.is_none() && s.shop == "north" select s.note.len() }).are_empty();
    runs(query! { from s in &sales where s.day? == 12 && s.note != "" select count() })
        .fail_with("a.parquet: this is no Parquet file, or it is truncated or corrupt");
}

#[test]
fn the_keys_of_a_join_skip_row_groups_and_are_tested_on_dictionaries() {
    use pipewright_tests::Strategy::CodeTable;

    let (files, days) = (Files::new(), [120_i64, 199]);
    let sales = parquet::<Sale>(sales_with_a_damaged_page(&files));
    macro_rules! notes {
        ($sales:expr) => {
            query! { from s in $sales join d in &days on s.day? == d group by d select (d, count(), max(s.note)) }
        };
    }
    let expected = [(120, 9, "note 1208"), (199, 9, "note 1998")];
    runs(notes!(&sales)).hold(expected).using(&[Pruned, CodeTable]);
    runs(notes!(sales.clone().without_pruning())).hold(expected);
}

#[test]
fn an_index_outside_its_dictionary_is_an_error() {
    let files = Files::new();
    let batch = crate::arrow::batch(Int64Array::from_iter_values((0..64).map(|n| n % 3)));
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let mut bytes = writer.into_inner().unwrap();
    // Two bits for each index, and one run of eight groups.
    let position = bytes.windows(3).position(|run| run == [2, 8 << 1 | 1, 0b00_10_01_00]).unwrap();
    bytes[position + 2] = 0xFF;
    let values = parquet::<Integer>(files.write("a.parquet", bytes));
    let message = "corrupt: an index lies outside its dictionary";
    runs(query! { from row in &values select sum(row.value) }).fail_with(message);
    runs(query! { from row in &values where row.value? > 1 select count() }).fail_with(message);
}

#[test]
fn a_file_of_which_a_sample_leaves_little_is_built() {
    use pipewright_tests::Strategy::{KeyPerRow, Sampled};

    let files = Files::new();
    let (few, many) = (files.path("few.parquet"), [files.path("a.parquet"), files.path("b.parquet")]);
    query! { from n in 0..1000_i64 select day: Some(n), shop: format!("shop {}", n % 3) }.write_parquet(&few).unwrap();
    for path in &many {
        query! { from n in 0..600_i64 select day: Some(n / 2), note: format!("{}", n / 2) }
            .write_parquet(path)
            .unwrap();
    }
    let shops = query! {
        from a in parquet::<Sale>(&few)
        join b in parquet::<Sale>(&many) on a.day? == b.day?
        where matches!(b.note, "7" | "200")
        group by a.shop, b.note
        select (shop, note, count())
    };
    runs(shops).hold([("shop 1", "7", 4), ("shop 2", "200", 4)]).using(&[Sampled, KeyPerRow]);
}

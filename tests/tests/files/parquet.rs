//! Parquet's codecs, statistics and damage.

use std::fs::File;
use std::path::PathBuf;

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
    fn parquet(&self, array: impl Array + 'static, properties: WriterPropertiesBuilder) -> PathBuf {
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
    let bytes =
        std::fs::read(files.parquet(StringArray::from(vec!["a", "b", "c"]), WriterProperties::builder())).unwrap();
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

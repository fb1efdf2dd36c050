//! Parquet statistics that are wrong, and must not hide rows.

use std::fs::File;
use std::path::{Path, PathBuf};

use pipewright::arrow_array::{
    Array, BinaryArray, Decimal128Array, Float64Array, Int64Array, StringArray, UInt64Array,
};
use pipewright::parquet::arrow::ArrowWriter;
use pipewright::parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use pipewright::parquet::file::properties::WriterProperties;
use pipewright::parquet::file::statistics::Statistics;
use pipewright::{Decimal, Record, dec, parquet, query};
use pipewright_tests::Strategy::Pruned;
use pipewright_tests::runs;

use crate::Files;
use crate::parquet::{edit_footer, records};

records!(Price: Decimal<2>, Signed: i64, Unsigned: u64, Float: f64, Text: String, Blob: Vec<u8>);

impl Files {
    /// One row group, for which `writer` claims these bounds.
    fn claiming(&self, writer: &str, array: impl Array + 'static, bounds: Statistics) -> PathBuf {
        let (batch, path) = (crate::arrow::batch(array), self.path("a.parquet"));
        let properties = WriterProperties::builder().set_created_by(writer.to_owned()).build();
        let mut writer = ArrowWriter::try_new(File::create(&path).unwrap(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();

        let mut footer =
            ParquetMetaDataReader::new().parse_and_finish(&File::open(&path).unwrap()).unwrap().into_builder();
        let mut groups = footer.take_row_groups();
        let chunk = &mut groups[0].columns_mut()[0];
        *chunk = chunk.clone().into_builder().set_statistics(bounds).build().unwrap();
        // A reader finds the last footer.
        let file = File::options().append(true).open(&path).unwrap();
        ParquetMetaDataWriter::new(file, &footer.set_row_groups(groups).build()).finish().unwrap();
        path
    }

    fn prices(&self, writer: &str, cents: &[i128], least: i128, greatest: i128) -> PathBuf {
        let bytes = |cents: i128| Some(cents.to_be_bytes().to_vec().into());
        let bounds = Statistics::fixed_len_byte_array(bytes(least), bytes(greatest), None, Some(0), false);
        self.claiming(writer, Decimal128Array::from(cents.to_vec()).with_precision_and_scale(38, 2).unwrap(), bounds)
    }
}

fn integers(least: i64, greatest: i64) -> Statistics {
    Statistics::int64(Some(least), Some(greatest), None, Some(0), false)
}

fn bytes(least: &str, greatest: &str) -> Statistics {
    Statistics::byte_array(Some(least.into()), Some(greatest.into()), None, Some(0), false)
}

macro_rules! count {
    ($record:ty, $path:expr, $($test:tt)*) => {
        runs(query! { from row in parquet::<$record>(&$path) where row.value $($test)* select count() })
    };
}

#[test]
fn bounds_in_the_wrong_order_are_ignored() {
    let files = Files::new();
    count!(Price, files.prices("any", &[-100, 0], 0, -100), < dec!(0.00)).are([1]);
    count!(Signed, files.claiming("any", Int64Array::from(vec![-1, 1]), integers(1, -1)), < 0).are([1]);
    count!(Unsigned, files.claiming("any", UInt64Array::from(vec![1, u64::MAX]), integers(-1, 1)), > 1).are([1]);
    count!(Text, files.claiming("any", StringArray::from(vec!["a", "é"]), bytes("é", "a")), < "b").are([1]);
    let (blobs, limit) = (|| BinaryArray::from_vec(vec![b"a", b"c"]), &b"b"[..]);
    count!(Blob, files.claiming("any", blobs(), bytes("c", "a")), < limit).are([1]);

    let path = files.claiming("any", UInt64Array::from(vec![1, u64::MAX]), integers(1, -1));
    count!(Unsigned, path, < 1).are([0]).using(&[Pruned]);
}

#[test]
fn writers_are_distrusted_where_they_are_known_to_be_wrong() {
    let files = Files::new();
    for writer in ["parquet-cpp version 1.5.1-SNAPSHOT", "Polars"] {
        count!(Price, files.prices(writer, &[100, 200, 300], 200, 300), <= dec!(1.00)).are([1]);
        count!(Signed, files.claiming(writer, Int64Array::from(vec![1]), integers(1, 1)), > 1)
            .are([0])
            .using(&[Pruned]);
    }
    let path = files.claiming("Polars", UInt64Array::from(vec![0, 5, u64::MAX]), integers(0, 5));
    count!(Unsigned, path, > 5).are([1]);
    let bounds = Statistics::double(Some(2.0), Some(2.0), None, Some(0), false);
    count!(Float, files.claiming("Polars", Float64Array::from(vec![f64::NAN, 1.0, 2.0]), bounds), < 2.0).are([1]);

    for writer in ["parquet-cpp-arrow version 4.0.0", "Polars (python) version 2.2.0 (build 08b2814)"] {
        count!(Price, files.prices(writer, &[200, 300], 200, 300), <= dec!(1.00)).are([0]).using(&[Pruned]);
    }
}

/// Replaces the footer's last field, a list of one order.
fn set_orders(path: &Path, orders: &[u8]) {
    edit_footer(path, |footer| {
        *footer = [footer.strip_suffix(b"\x19\x1C\x1C\0\0\0").unwrap(), orders, b"\0"].concat();
    });
}

#[test]
fn bounds_in_an_unknown_order_are_ignored() {
    let files = Files::new();
    let path = files.claiming("any", Int64Array::from(vec![1, 2, 3]), integers(2, 3));
    set_orders(&path, b"\x19\x1C\xEC\0\0");
    count!(Signed, path, < 2).are([1]);

    let path = files.claiming("any", StringArray::from(vec!["a", "b", "c"]), bytes("b", "c"));
    set_orders(&path, b"");
    count!(Text, path, < "b").are([1]);
    let path = files.claiming("any", Int64Array::from(vec![2, 3]), integers(2, 3));
    set_orders(&path, b"");
    count!(Signed, path, < 2).are([0]).using(&[Pruned]);
}

#[test]
fn pruning_can_be_switched_off() {
    let files = Files::new();
    let path = files.claiming("any", Int64Array::from(vec![1, 2, 3]), integers(2, 3));
    count!(Signed, path, < 2).using(&[Pruned]);
    runs(query! { from row in parquet::<Signed>(&path).without_pruning() where row.value < 2 select row.value })
        .are([1]);
}

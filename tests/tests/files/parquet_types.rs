//! Parquet's own types, and the Arrow schema that may be attached to them.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use pipewright::arrow_array::{
    Array, BinaryArray, BooleanArray, Date64Array, Decimal128Array, DurationMillisecondArray, Int64Array, StringArray,
    TimestampSecondArray,
};
use pipewright::arrow_schema::{DataType, Field, Schema, TimeUnit};
use pipewright::parquet::arrow::arrow_writer::ArrowWriterOptions;
use pipewright::parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter, encode_arrow_schema};
use pipewright::parquet::data_type::{Int96, Int96Type};
use pipewright::parquet::file::metadata::KeyValue;
use pipewright::parquet::file::properties::WriterProperties;
use pipewright::parquet::file::writer::SerializedFileWriter;
use pipewright::parquet::schema::parser::parse_message_type;
use pipewright::{Date, Decimal, Record, SignedDuration, Timestamp, date, dec, parquet, query};
use pipewright_tests::runs;

use crate::Files;
use crate::parquet::{edit_footer, records};

macro_rules! read {
    ($type:ty, $path:expr) => {{
        records!(One: $type);
        let found: pipewright_tests::Runs<$type> = runs(query! { from row in parquet::<One>(&$path) select row.value });
        found
    }};
}

fn attaching(schema: String) -> WriterProperties {
    let entry = KeyValue::new(ARROW_SCHEMA_META_KEY.to_owned(), schema);
    WriterProperties::builder().set_key_value_metadata(Some(vec![entry])).build()
}

fn schema(name: &str, data_type: DataType) -> String {
    encode_arrow_schema(&Schema::new(vec![Field::new(name, data_type, false)]))
}

fn dictionary(values: DataType) -> String {
    schema("Value", DataType::Dictionary(Box::new(DataType::Int8), Box::new(values)))
}

impl Files {
    fn described(&self, array: impl Array + 'static, schema: String) -> PathBuf {
        let (batch, path) = (crate::arrow::batch(array), self.path("a.parquet"));
        let options = ArrowWriterOptions::new().with_properties(attaching(schema)).with_skip_arrow_metadata(true);
        let mut writer =
            ArrowWriter::try_new_with_options(File::create(&path).unwrap(), batch.schema(), options).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        path
    }

    /// One row, whose only value is the start of 9999-12-31, at this depth of definition.
    fn int96(&self, column: &str, depth: i16, schema: String) -> PathBuf {
        let (message, path) =
            (parse_message_type(&format!("message m {{ {column} }}")).unwrap(), self.path("a.parquet"));
        let mut file =
            SerializedFileWriter::new(File::create(&path).unwrap(), message.into(), attaching(schema).into()).unwrap();
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        let value = Int96::from(vec![0, 0, 5_373_484]);
        column.typed::<Int96Type>().write_batch(&[value], Some(&[depth]), Some(&[0])).unwrap();
        column.close().unwrap();
        group.close().unwrap();
        file.close().unwrap();
        path
    }
}

#[test]
fn the_layouts_of_an_attached_schema_are_ignored() {
    let files = Files::new();
    let prices = Decimal128Array::from(vec![150]).with_precision_and_scale(20, 2).unwrap();
    read!(Decimal<2>, files.described(prices, dictionary(DataType::Decimal128(20, 2)))).are([dec!(1.50)]);
    read!(bool, files.described(BooleanArray::from(vec![true, false]), dictionary(DataType::Boolean)))
        .are([true, false]);
    let texts = Vec::from_iter((0..128).map(|n| n.to_string()));
    read!(String, files.described(StringArray::from(texts.clone()), dictionary(DataType::Utf8))).are(texts);
    for unfit in ["?".to_owned(), "AAAA".to_owned(), schema("other", DataType::Duration(TimeUnit::Second))] {
        read!(i64, files.described(Int64Array::from(vec![7]), unfit)).are([7]);
    }
}

#[test]
fn an_attached_schema_gives_units_of_time() {
    let (files, day) = (Files::new(), date!(1970 - 01 - 02));
    let path = files.parquet(TimestampSecondArray::from(vec![86_400]), WriterProperties::builder());
    read!(Timestamp, path).are([Timestamp::from(day)]);
    read!(Date, files.parquet(Date64Array::from(vec![86_400_000]), WriterProperties::builder())).are([day]);
    let path =
        files.described(DurationMillisecondArray::from(vec![2]), dictionary(DataType::Duration(TimeUnit::Millisecond)));
    read!(SignedDuration, path).are([SignedDuration::from_micros(2000)]);
}

/// Polars 2.2 wrote the file. Its column `big` is an `Int128`, for which Arrow has no type.
#[test]
fn a_type_that_arrow_lacks_spoils_no_other_column() {
    #[derive(Record)]
    struct Row {
        id: i64,
        big: i64,
        gap: SignedDuration,
        gaps: Vec<SignedDuration>,
    }
    let files = Files::new();
    let rows = parquet::<Row>(files.write("a.parquet", include_bytes!("data/polars-int128.parquet")));
    let (second, days) = (SignedDuration::from_micros(1_000_000), SignedDuration::from_micros(172_800_000_000));
    runs(query! { from row in &rows select (row.id, row.gap, row.gaps) })
        .are([(1, second, vec![second]), (2, days, vec![])]);
    runs(query! { from row in &rows select row.big }).fail_with("column `big`: it holds FixedSizeBinary(16)");
}

#[test]
fn int96_reaches_the_last_year_at_any_depth() {
    let (files, last) = (Files::new(), Timestamp::from(date!(9999 - 12 - 31)));
    let nanoseconds = DataType::Timestamp(TimeUnit::Nanosecond, None);
    read!(Timestamp, files.int96("required int96 Value;", 0, dictionary(nanoseconds.clone()))).are([last]);
    let list = DataType::List(Arc::new(Field::new("element", nanoseconds, true)));
    let column = "required group Value (LIST) { repeated group list { optional int96 element; } }";
    read!(Vec<Timestamp>, files.int96(column, 2, schema("Value", list))).are([[last]]);
    read!(Vec<Timestamp>, files.int96("repeated int96 Value;", 1, String::new())).are([[last]]);
}

#[test]
fn a_footer_may_leave_its_total_of_rows_at_zero() {
    let files = Files::new();
    let path = files.parquet(BooleanArray::from(vec![true, false, true]), WriterProperties::builder());
    edit_footer(&path, |footer| {
        // A total of three, before a list of two row groups.
        let at = footer.windows(4).position(|bytes| bytes == b"\x16\x06\x19\x2C").unwrap();
        footer[at + 1] = 0;
    });
    read!(bool, path).are([true, false, true]);
    records!(Flag: bool);
    runs(query! { from row in parquet::<Flag>(&path) select count() }).are([3]);
}

#[test]
fn binary_is_text_or_bytes() {
    let files = Files::new();
    for has_dictionary in [true, false] {
        let values = BinaryArray::from(vec![Some(&b"ab"[..]), None, Some(b"\xFF")]);
        let path = files.parquet(values, WriterProperties::builder().set_dictionary_enabled(has_dictionary));
        read!(Option<Vec<u8>>, path).are([Some(vec![97, 98]), None, Some(vec![255])]);
        read!(Option<String>, path).fail_with("row 3, column `value`: the value \"ff\" is not UTF-8");
        read!(Option<Vec<f64>>, path).fail_with("cannot be read as Vec<f64>");
    }
}

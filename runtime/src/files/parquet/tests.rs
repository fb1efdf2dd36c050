//! Our decoder against the stock reader, on random columns and on damaged copies of them.

use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, UInt32Array};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{WriterProperties, WriterVersion};

use super::schema::StoredType;
use super::source::FileBytes;
use super::stock::Chunks;
use crate::files::opened::Opened;

/// The bytes of a file with one column, and its number of rows.
fn random_file(random: &mut fastrand::Rng) -> (Vec<u8>, usize) {
    let (rows, values, missing, run) =
        (random.usize(1..600), 1 << random.u32(..11), random.u8(..3) * 40, random.usize(1..30));
    let mut value = 0;
    let next = |_| {
        value = if random.usize(..run) == 0 { random.i64(0..values) * 1001 - 5000 } else { value };
        (random.u8(..100) >= missing).then_some(value)
    };
    let numbers: Int64Array = (0..rows).map(next).collect();
    let types = [
        DataType::Int32,
        DataType::Int64,
        DataType::Date32,
        DataType::Float64,
        DataType::Utf8,
        DataType::Binary,
        DataType::Decimal128(15, 2),
        DataType::Timestamp(TimeUnit::Millisecond, None),
    ];
    let array = arrow_cast::cast(&numbers, &types[random.usize(..types.len())]).unwrap();
    let batch = RecordBatch::try_from_iter_with_nullable([("a", array, missing > 0 || random.bool())]).unwrap();
    let properties = WriterProperties::builder()
        .set_writer_version(if random.bool() { WriterVersion::PARQUET_1_0 } else { WriterVersion::PARQUET_2_0 })
        .set_write_batch_size(random.usize(1..200))
        .set_data_page_row_count_limit(random.usize(1..400))
        .set_dictionary_page_size_limit(1 << random.u32(6..16));
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    (writer.into_inner().unwrap(), rows)
}

/// What we read, and what the stock reader does.
fn both(bytes: &[u8], rows: Range<usize>, all_rows: usize) -> (Option<ArrayRef>, Option<ArrayRef>) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let source = Arc::new(FileBytes(Arc::new(Opened::new(file.path()).unwrap())));
    let footer = ParquetMetaDataReader::new().parse_and_finish(&*source).unwrap();
    let stored = StoredType::new(footer.file_metadata().schema_descr(), 0, None).unwrap();
    let (chunk, data_type) = (footer.row_group(0).column(0), stored.field.data_type());
    let ours = super::pages::read(&source, chunk, data_type, rows.clone(), all_rows).map(|indexed| {
        let indexes = UInt32Array::new(indexed.indexes.into(), indexed.nulls);
        arrow_cast::cast(&arrow_select::take::take(&indexed.values, &indexes, None).unwrap(), data_type).unwrap()
    });
    let chunks = Chunks { source: &source, footer: &footer, group: 0, stored: &stored };
    let stock = catch_unwind(AssertUnwindSafe(|| chunks.reader(rows.clone(), rows.len()).ok()?.next(rows.len()).ok()));
    (ours, stock.ok().flatten())
}

/// `FUZZ_FILES` sets the number of files.
#[test]
fn agrees_with_the_stock_reader() {
    let files = std::env::var("FUZZ_FILES").map_or(400, |files| files.parse().unwrap());
    let (mut random, mut decoded, mut damaged) = (fastrand::Rng::with_seed(8), 0, 0);
    for _ in 0..files {
        let (mut bytes, all_rows) = random_file(&mut random);
        let start = random.usize(..all_rows);
        for rows in [0..all_rows, start..random.usize(start + 1..=all_rows)] {
            if let (Some(ours), stock) = both(&bytes, rows, all_rows) {
                assert_eq!(Some(ours), stock);
                decoded += 1;
            }
        }
        let footer = u32::from_le_bytes(*bytes[bytes.len() - 8..].first_chunk().unwrap()) as usize + 8;
        for _ in 0..4 {
            let position = random.usize(4..bytes.len() - footer);
            bytes[position] ^= 1 << random.u8(..8);
            if let (Some(ours), Some(stock)) = both(&bytes, 0..all_rows, all_rows) {
                assert_eq!(&ours, &stock);
                damaged += 1;
            }
        }
    }
    assert!(
        decoded > files && damaged > files / 2,
        "our decoder took only {decoded} whole and {damaged} damaged files"
    );
}

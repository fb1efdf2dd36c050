//! A morsel of Parquet or Arrow is bounded in bytes, however large its row group or batch is.

use std::fs::File;
use std::sync::Arc;

use pipewright::__private::{Tuning, tuned};
use pipewright::arrow_array::types::Float32Type;
use pipewright::arrow_array::{Array, ArrayRef, BinaryArray, ListArray, RecordBatch, StringArray};
use pipewright::parquet::arrow::ArrowWriter;
use pipewright::parquet::file::properties::WriterProperties;
use pipewright::{Plan, Query, Record, arrow, parquet, query};
use pipewright_tests::allocator::{Counting, peak};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Each column below decodes to about four times this, or more.
const MOST_BYTES: usize = 1 << 20;

#[derive(Record)]
struct Text {
    value: String,
}

#[derive(Record)]
struct Blob {
    value: Vec<u8>,
}

#[derive(Record)]
struct Vector {
    value: Vec<f32>,
}

#[track_caller]
fn is_bounded<P: Plan<Row = usize>>(query: Query<P>, expected: usize) {
    let tuning = Tuning { block_bytes: 1 << 12, chunk_rows: 16, ..Tuning::default() };
    let (found, bytes) = peak(|| tuned(query, tuning, Arc::default()).threads(1).one().unwrap());
    assert_eq!(found, expected);
    assert!(bytes < MOST_BYTES, "the query held {bytes} bytes");
}

fn batch(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([("value", Arc::new(array) as ArrayRef)]).unwrap()
}

// One test, since the allocator counts the whole process.
#[test]
fn morsels_are_bounded_in_bytes() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.parquet");
    let write = |batch: &RecordBatch| {
        let properties = WriterProperties::builder()
            .set_dictionary_page_size_limit(1 << 14)
            .set_data_page_size_limit(1 << 14)
            .set_write_batch_size(16);
        let file = File::create(&path).unwrap();
        let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties.build())).unwrap();
        writer.write(batch).unwrap();
        assert_eq!(writer.close().unwrap().num_row_groups(), 1);
    };

    // The long texts are together, so that the average of a row would mislead.
    write(&batch(StringArray::from_iter_values(
        (0..40_000).map(|n| if n < 2000 { format!("{n:2000}") } else { String::new() }),
    )));
    is_bounded(query! { from row in parquet::<Text>(&path) select row.value.len() limit 1 }, 2000);
    is_bounded(query! { from row in parquet::<Text>(&path) select sum(row.value.len()) as usize }, 4_000_000);

    write(&batch(BinaryArray::from_iter_values((0..500).map(|n| format!("{n:1000}")))));
    is_bounded(query! { from row in parquet::<Blob>(&path) select sum(row.value.len()) as usize }, 500_000);

    let vector = |n: i16| Some((0..100).map(move |item| Some(f32::from(n + item))));
    let vectors = batch(ListArray::from_iter_primitive::<Float32Type, _, _>((0..4000).map(vector)));
    write(&vectors);
    is_bounded(query! { from row in parquet::<Vector>(&path) select row.value.len() limit 1 }, 100);
    is_bounded(query! { from row in parquet::<Vector>(&path) select sum(row.value.len()) as usize }, 400_000);
    is_bounded(query! { from row in arrow::<Vector>([&vectors]) select sum(row.value.len()) as usize }, 400_000);
}

//! Our decoders against the stock reader, on random columns and on damaged copies of them.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StructArray};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};

use super::file::{OpenFile, Opener};
use super::group::{Place, RowGroup};
use super::source::Fetched;
use crate::base::error::Result;
use crate::chunk::{Buffer, Form};
use crate::files::columns::Column;
use crate::files::field::{Cell, Field, Fields, Kind, Type, Wanted};
use crate::files::format::ColumnBatch;
use crate::files::inputs::{Content, Entry};
use crate::files::request::{Request, Selection};
use crate::typing::leaf::LeafStep;
use crate::value::date::Date;
use crate::value::decimal::{Decimal, Decimal128};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;

/// The bytes of a file with one leaf, which may be inside structs, and the type of a field for its column.
fn random_file(random: &mut fastrand::Rng) -> (Vec<u8>, Type) {
    let most_rows = if random.u8(..8) == 0 { 3000 } else { 600 };
    let (rows, values, run) = (random.usize(1..most_rows), 1 << random.u32(..11), random.usize(1..30));
    let missing = [0, 0, 4, 40, 95, 100][random.usize(..6)];
    let (mut value, mut is_present) = (0, true);
    let next = |_| {
        value = if random.usize(..run) == 0 { random.i64(0..values) * 1001 - 5000 } else { value };
        is_present = if random.usize(..run.div_ceil(4)) == 0 { random.u8(..100) >= missing } else { is_present };
        is_present.then_some(value)
    };
    let numbers: Int64Array = (0..rows).map(next).collect();
    let types = [
        (DataType::Int32, i32::file_type()),
        (DataType::Int64, i64::file_type()),
        (DataType::Int64, f64::file_type()),
        (DataType::UInt32, u32::file_type()),
        (DataType::UInt64, u64::file_type()),
        (DataType::Date32, Date::file_type()),
        (DataType::Float32, f32::file_type()),
        (DataType::Float64, f64::file_type()),
        (DataType::Utf8, String::file_type()),
        (DataType::Binary, String::file_type()),
        (DataType::Decimal128(9, 1), Decimal::<2>::file_type()),
        (DataType::Decimal128(15, 2), Decimal::<2>::file_type()),
        (DataType::Decimal128(30, 2), Decimal128::<2>::file_type()),
        (DataType::Timestamp(TimeUnit::Millisecond, None), Timestamp::file_type()),
        (DataType::Duration(TimeUnit::Microsecond), SignedDuration::file_type()),
        (DataType::Boolean, bool::file_type()),
    ];
    let (data_type, ty) = &types[random.usize(..types.len())];
    let via = if *data_type == DataType::Binary { &DataType::Utf8 } else { data_type };
    let array = arrow_cast::cast(&arrow_cast::cast(&numbers, via).unwrap(), data_type).unwrap();
    let (mut array, mut ty): (ArrayRef, _) =
        (Arc::clone(&array), Type { optional: array.null_count() > 0 || random.bool(), ..ty.clone() });
    for _ in 0..random.usize(..6).saturating_sub(2) {
        let field = arrow_schema::Field::new("a", array.data_type().clone(), array.null_count() > 0 || random.bool());
        let nulls = random.bool().then(|| (0..rows).map(|_| random.usize(..run + 1) > 0).collect());
        ty = Type { optional: nulls.is_some() || random.bool(), ..Type::of_struct(&["a"], vec![("a", ty)]) };
        array = Arc::new(StructArray::new(vec![field].into(), vec![array], nulls));
    }
    let is_nullable = array.null_count() > 0 || random.bool();
    let batch = RecordBatch::try_from_iter_with_nullable([("a", array, is_nullable)]).unwrap();
    let codecs = [Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::SNAPPY, Compression::LZ4_RAW];
    let properties = WriterProperties::builder()
        .set_writer_version(if random.bool() { WriterVersion::PARQUET_1_0 } else { WriterVersion::PARQUET_2_0 })
        .set_compression(codecs[random.usize(..codecs.len())])
        .set_dictionary_enabled(random.u8(..4) > 0)
        .set_write_page_header_statistics(random.bool())
        .set_write_batch_size(random.usize(1..200))
        .set_data_page_row_count_limit(random.usize(1..most_rows))
        .set_dictionary_page_size_limit(1 << random.u32(6..16));
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    (writer.into_inner().unwrap(), ty)
}

fn open(bytes: &[u8], ty: &Type) -> Place {
    let fields = Fields::from_iter([Wanted { field: "a", name: "a".into(), ty: ty.clone(), is_used: false }]);
    let leaf =
        (0..4).rev().find_map(|depth| Selection::leaf(&fields, 0, &vec![LeafStep::Field("a"); depth])).unwrap().0;
    let request = Arc::new(Request { columns: vec![Some(leaf.clone())], ..Request::new(fields, &[leaf]) });
    let entry = Entry::new(String::new(), Content::Memory(Arc::new(bytes.to_vec())), false);
    let file = Opener { request, pool: Arc::default(), prunes: true }.open(&entry).unwrap();
    Place { file: Arc::new(file), group: 0, first_row: 0, fetched: Fetched::default() }
}

/// A word, or else a text.
fn shown(cell: Cell<'_>) -> Option<Result<i128, String>> {
    match cell {
        Cell::Word(word) => Some(Ok(word.into())),
        Cell::Wide(units) => Some(Ok(units)),
        Cell::Float(float) => Some(Ok(float.to_bits().cast_signed().into())),
        Cell::Text(text) => Some(Err(text.into_owned())),
        _ => None,
    }
}

/// A range, a dense or a sparse selection, or any rows in any order.
fn random_ids(rows: u32, random: &mut fastrand::Rng) -> (Vec<u32>, Form) {
    let (start, one_in) = (random.u32(..rows), 1 << random.u32(1..6));
    match random.u8(..3) {
        0 => ((start..=random.u32(start..rows)).collect(), Form::Consecutive(start as usize)),
        1 => ((start..rows).filter(|&id| id == start || random.u32(..one_in) == 0).collect(), Form::Scattered),
        _ => ((0..one_in).map(|_| random.u32(..rows)).collect(), Form::Scattered),
    }
}

/// Reads some rows in each way. `stock` has those of the whole group, of which the batch starts at `first`.
fn compare(
    batch: &ColumnBatch,
    first: usize,
    stock: Option<&Column>,
    ty: &Type,
    random: &mut fastrand::Rng,
) -> Result<()> {
    let (ids, form) = random_ids(batch.rows as u32, random);
    let taken = batch.take(&ids)?.columns.remove(0).unwrap();
    let found = Vec::from_iter((0..ids.len()).map(|row| shown(taken.cell(row))));
    if let Some(stock) = stock {
        assert_eq!(found, Vec::from_iter(ids.iter().map(|&id| shown(stock.cell(first + id as usize)))));
    }
    if let Some(deferred) = batch.deferred(0)
        && !matches!(ty.kind, Kind::Text | Kind::Decimal { wide: true, .. })
    {
        let mut buffer = Buffer::default();
        deferred.gather_words(&ids, form, true, &mut buffer)?;
        let words = buffer.words.iter().zip(buffer.present).map(|(&word, is)| is.then_some(Ok(word.into())));
        assert_eq!(Vec::from_iter(words), found);
    }
    Ok(())
}

/// Reads the file in morsels, and returns whether both readers took it.
fn agree(place: &Place, random: &mut fastrand::Rng) -> bool {
    let (rows, group, ty) = (place.file.rows, RowGroup::new(place.clone()), place.file.ty(0));
    let stock = place.file.read(place, 0, 0..rows).ok();
    let morsel_rows = rows.div_ceil(random.usize(1..5));
    let ours = (0..rows).step_by(morsel_rows).try_for_each(|start| {
        let batch = group.morsel(start..rows.min(start + morsel_rows))?;
        (0..3).try_for_each(|_| compare(&batch, start, stock.as_ref(), ty, random))
    });
    ours.is_ok() && stock.is_some()
}

/// The pages that our decoder takes. Here nothing catches a panic of it.
fn own_pages(file: &OpenFile) -> Option<usize> {
    let (headers, decoder) = (file.headers(0, 0)?, file.decoder(0, 0)?);
    let dictionary = headers.dictionary.and_then(|header| decoder.dictionary(&header));
    Some(headers.data.iter().filter_map(|header| decoder.page(header, || dictionary.clone())).count())
}

/// `FUZZ_FILES` sets the number of files.
#[test]
fn agrees_with_the_stock_reader() {
    let files = std::env::var("FUZZ_FILES").map_or(400, |files| files.parse().unwrap());
    let (mut random, mut decoded, mut damaged) = (fastrand::Rng::with_seed(8), 0, 0);
    for number in 0..files {
        let (mut bytes, ty) = random_file(&mut random);
        let place = open(&bytes, &ty);
        assert!(agree(&place, &mut random), "file {number}");
        decoded += usize::from(own_pages(&place.file) > Some(0));
        let footer = u32::from_le_bytes(*bytes[bytes.len() - 8..].first_chunk().unwrap()) as usize + 8;
        for _ in 0..4 {
            let position = random.usize(4..bytes.len() - footer);
            bytes[position] ^= 1 << random.u8(..8);
            let place = open(&bytes, &ty);
            damaged += usize::from(own_pages(&place.file) > Some(0) && agree(&place, &mut random));
        }
    }
    assert!(
        decoded > files * 2 / 3 && damaged > files / 2,
        "our decoder took only {decoded} whole and {damaged} damaged files"
    );
}

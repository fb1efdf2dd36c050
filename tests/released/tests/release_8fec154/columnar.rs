//! Arrow and Parquet, in and out.

use std::sync::Arc;

use pipewright::arrow_array::types::Int32Type;
use pipewright::arrow_array::*;
use pipewright::arrow_schema::{DataType, TimeUnit};
use pipewright::parquet::arrow::ArrowWriter;
use pipewright::parquet::basic::Compression;
use pipewright::parquet::file::reader::{FileReader, SerializedFileReader};
use pipewright::{
    Date, Decimal, Decimal128, ErrorKind, Record, SignedDuration, Table, Timestamp, arrow, date, dec, parquet, query,
};

use crate::support::*;

#[derive(Clone, Debug, PartialEq, Record)]
struct Everything {
    small: i8,
    large: u64,
    single: f32,
    double: f64,
    price: Decimal<2>,
    total: Decimal128<3>,
    day: Date,
    time: Timestamp,
    wait: SignedDuration,
    flag: bool,
    text: String,
    maybe: Option<i32>,
    list: Vec<Option<i16>>,
}

#[test]
fn every_type_is_written_and_read_back() -> Outcome {
    let rows = vec![Everything {
        small: -128,
        large: u64::MAX,
        single: 0.1,
        double: 0.1,
        price: dec!(-1.50),
        total: Decimal128::from_units(10_i128.pow(30)),
        day: date!(2024-02-29),
        time: at(date!(1969-12-31), 23, 59, 59),
        wait: SignedDuration::from_millis(-1500),
        flag: true,
        text: s("é"),
        maybe: None,
        list: vec![Some(1), None],
    }];
    let written = query! { from r in &rows };
    let batches = written.to_arrow()?;
    let schema = batches[0].schema();
    let types = Vec::from_iter(schema.fields().iter().map(|field| field.data_type().clone()));
    assert_eq!(types[..4], [DataType::Int8, DataType::UInt64, DataType::Float32, DataType::Float64]);
    assert_eq!(types[4..7], [DataType::Decimal128(19, 2), DataType::Decimal128(38, 3), DataType::Date32]);
    assert!(matches!(types[7], DataType::Timestamp(TimeUnit::Microsecond, Some(_))));
    assert_eq!(
        types[8..12],
        [DataType::Duration(TimeUnit::Microsecond), DataType::Boolean, DataType::Utf8, DataType::Int32]
    );
    assert!(matches!(types[12], DataType::List(_)) && schema.field_with_name("maybe")?.is_nullable());
    assert_eq!(query! { from r in arrow::<Everything>(&batches) }.run()?, rows);

    let folder = Folder::new();
    let path = folder.file("all.parquet", "replaced");
    written.write_parquet(&path)?;
    assert_eq!(query! { from r in parquet::<Everything>(&path) }.run()?, rows);
    assert_eq!(Table::load(parquet::<Everything>(&path))?.len(), 1);
    let file = SerializedFileReader::new(std::fs::File::open(&path)?)?;
    assert_eq!(file.metadata().row_group(0).column(0).compression(), Compression::SNAPPY);
    Ok(())
}

#[test]
fn columns_of_other_types_are_read_if_their_values_fit() -> Outcome {
    #[derive(Clone, Debug, PartialEq, Record)]
    struct Wanted {
        whole_number: u8,
        price: Decimal<2>,
        float: f64,
        time: Timestamp,
        day: Date,
        wait: SignedDuration,
        text: String,
        bytes: Vec<u8>,
    }
    let columns: [(&str, ArrayRef); 9] = [
        ("unused", Arc::new(NullArray::new(1))),
        ("bytes", Arc::new(BinaryArray::from_vec(vec![&[0, 255]]))),
        ("Whole Number", Arc::new(Float64Array::from(vec![7.0]))),
        ("PRICE", Arc::new(Int64Array::from(vec![3]))),
        ("float", Arc::new(Decimal128Array::from(vec![125]).with_precision_and_scale(5, 2)?)),
        ("time", Arc::new(TimestampSecondArray::from(vec![90]))),
        ("day", Arc::new(Date64Array::from(vec![86_400_000]))),
        ("wait", Arc::new(DurationMillisecondArray::from(vec![2000]))),
        ("text", Arc::new(BinaryArray::from_vec(vec![b"abc"]))),
    ];
    let read = |changed: &str, to: ArrayRef| {
        let columns = columns.clone().map(|(name, column)| (name, if name == changed { to.clone() } else { column }));
        query! { from w in arrow::<Wanted>([RecordBatch::try_from_iter(columns).unwrap()]) }.one()
    };
    let wanted = Wanted {
        whole_number: 7,
        price: dec!(3.00),
        float: 1.25,
        time: at(date!(1970-01-01), 0, 1, 30),
        day: date!(1970-01-02),
        wait: SignedDuration::from_secs(2),
        text: s("abc"),
        bytes: vec![0, 255],
    };
    let fitting: [(&str, ArrayRef); 5] = [
        ("text", Arc::new(DictionaryArray::<Int32Type>::from_iter(["abc"]))),
        ("text", Arc::new(StringViewArray::from(vec!["abc"]))),
        ("time", Arc::new(TimestampNanosecondArray::from(vec![90_000_000_000]).with_timezone("+02:00"))),
        ("PRICE", Arc::new(Float32Array::from(vec![3.0]))),
        ("Whole Number", Arc::new(Decimal128Array::from(vec![700]).with_precision_and_scale(5, 2)?)),
    ];
    for (name, column) in fitting {
        assert_eq!(read(name, column)?, wanted);
    }
    let unfitting: [(&str, ArrayRef); 5] = [
        ("Whole Number", Arc::new(Int32Array::from(vec![256]))),
        ("Whole Number", Arc::new(Float64Array::from(vec![0.5]))),
        ("Whole Number", Arc::new(Int32Array::from(vec![None]))),
        ("time", Arc::new(TimestampNanosecondArray::from(vec![1]))),
        ("text", Arc::new(BinaryArray::from_vec(vec![&[255]]))),
    ];
    for (name, column) in unfitting {
        assert_eq!(kind(read(name, column)), ErrorKind::InvalidInput, "{name}");
    }
    Ok(())
}

#[test]
fn parquet_files_need_only_the_columns_that_a_query_names() -> Outcome {
    let folder = Folder::new();
    let anonymous = |ids: std::ops::Range<i32>| query! { from n in ids select id: n, total: 10 / n };
    anonymous(1..3).write_parquet(folder.path("a.parquet"))?;
    let batch = RecordBatch::try_from_iter([
        ("Total", Arc::new(Int64Array::from(vec![7, 8])) as ArrayRef),
        ("ID", Arc::new(Int16Array::from(vec![8, 9]))),
    ])?;
    let mut writer = ArrowWriter::try_new(std::fs::File::create(folder.path("b.parquet"))?, batch.schema(), None)?;
    writer.write(&batch)?;
    writer.close()?;

    let totals =
        |name: &str| query! { from o in parquet::<Order>(folder.path(name)) where o.id >= 2 select o.total }.run();
    assert_eq!(totals("*.parquet")?, [5, 7, 8]);
    assert_eq!(kind(Table::load(parquet::<Order>(folder.path("a.parquet")))), ErrorKind::InvalidInput);
    folder.file("corrupt", "PAR1 and nothing else");
    assert_eq!(kind(totals("corrupt")), ErrorKind::InvalidInput);
    assert_eq!([kind(totals("absent")), kind(totals("*.absent"))], [ErrorKind::Io; 2]);

    assert_eq!(kind(anonymous(0..3).write_parquet(folder.path("a.parquet"))), ErrorKind::DivisionByZero);
    assert_eq!(totals("a.parquet")?, [5]);
    let empty = anonymous(0..0).to_arrow()?;
    assert_eq!((empty[0].num_rows(), empty[0].schema().field(1).name().as_str()), (0, "total"));
    Ok(())
}

//! The types of other crates as fields, and the options for times.

use std::net::Ipv4Addr;
use std::sync::Arc;

use pipewright::arrow_array::{Int64Array, RecordBatch, Time32MillisecondArray, TimestampNanosecondArray};
use pipewright::parquet::basic::LogicalType;
use pipewright::parquet::data_type::FixedLenByteArrayType;
use pipewright::parquet::file::reader::{FileReader, SerializedFileReader};
use pipewright::parquet::file::writer::SerializedFileWriter;
use pipewright::parquet::schema::parser::parse_message_type;
use pipewright::{
    CsvStyle, Date, EpochUnit, Input, Record, SignedDuration, Timestamp, arrow, csv, ndjson, parquet, query,
};
use pipewright_tests::runs;
use uuid::Uuid;

use crate::Files;

#[derive(Clone, Debug, Record)]
struct Foreign {
    id: Uuid,
    price: rust_decimal::Decimal,
    day: chrono::NaiveDate,
    at: chrono::DateTime<chrono::Utc>,
    local: Option<chrono::NaiveDateTime>,
    clock: chrono::NaiveTime,
    took: chrono::TimeDelta,
    date: jiff::civil::Date,
    instant: jiff::Timestamp,
    civil: jiff::civil::DateTime,
    time: jiff::civil::Time,
    span: jiff::SignedDuration,
    #[record(text)]
    address: Option<Ipv4Addr>,
}

const ID: &str = "f67e5504-10b1-426f-9247-bb680e5fe0c8";

fn foreign() -> Foreign {
    Foreign {
        id: ID.parse().unwrap(),
        price: "-12.345".parse().unwrap(),
        day: "2024-02-29".parse().unwrap(),
        at: "2024-02-29T10:00:00.25Z".parse().unwrap(),
        local: Some("1969-12-31T23:59:59".parse().unwrap()),
        clock: "23:59:01.5".parse().unwrap(),
        took: chrono::TimeDelta::minutes(-90),
        date: "0001-01-01".parse().unwrap(),
        instant: "2024-03-01T00:00:00Z".parse().unwrap(),
        civil: "2024-03-01T01:02:03".parse().unwrap(),
        time: "00:00:00".parse().unwrap(),
        span: jiff::SignedDuration::from_hours(100),
        address: Some(Ipv4Addr::new(10, 0, 0, 1)),
    }
}

#[test]
fn they_read_back_from_every_format_and_have_their_logical_types() {
    let (files, rows) =
        (Files::new(), [foreign(), Foreign { id: Uuid::nil(), local: None, address: None, ..foreign() }]);
    let all = query! { from r in &rows };
    all.write_parquet(files.path("f.parquet")).and(all.write_ndjson(files.path("f.json"))).unwrap();
    all.write_csv(files.path("f.csv"), CsvStyle::Exact).unwrap();
    runs(query! { from r in parquet::<Foreign>(files.path("f.parquet")) }).are(&rows);
    runs(query! { from r in ndjson::<Foreign>(files.path("f.json")) }).are(&rows);
    runs(query! { from r in csv::<Foreign>(files.path("f.csv")) }).are(&rows);
    runs(query! { from r in arrow::<Foreign>(all.to_arrow().unwrap()) }).are(&rows);
    let (id, day) = (rows[0].id, rows[0].day);
    runs(query! { from r in parquet::<Foreign>(files.path("f.parquet")) where r.id == id && r.day >= day select count() }).are([1]);
    let stored = parquet::<Foreign>(files.path("f.parquet"));
    runs(query! { from a in &stored join b in &rows on a.day == b.day && a.at == b.at && a.id == b.id select count() })
        .are([2]);

    let file = SerializedFileReader::new(std::fs::File::open(files.path("f.parquet")).unwrap()).unwrap();
    let logical =
        |column| file.metadata().file_metadata().schema_descr().column(column).logical_type_ref().cloned().unwrap();
    let micros = pipewright::parquet::basic::TimeUnit::MICROS;
    let (utc, local) = (LogicalType::timestamp(true, micros), LogicalType::timestamp(false, micros));
    let expected = [
        LogicalType::Uuid,
        LogicalType::decimal(18, 38),
        LogicalType::Date,
        utc,
        local,
        LogicalType::time(false, micros),
    ];
    assert_eq!([0, 1, 2, 3, 4, 5].map(logical), expected);

    #[derive(Record)]
    struct Plain {
        id: String,
        clock: SignedDuration,
    }
    let plain =
        query! { from r in parquet::<Plain>(files.path("f.parquet")) where r.id == ID select r.clock.to_string() };
    runs(plain).are(["23:59:01.500000"]);
}

#[test]
fn what_a_file_cannot_hold_exactly_is_an_error() {
    let write = |row: Foreign| query! { from r in [row] }.write_parquet_to(Vec::new()).unwrap_err().to_string();
    let fine = write(Foreign { instant: jiff::Timestamp::from_nanosecond(1).unwrap(), ..foreign() });
    assert!(fine.contains("column `instant`") && fine.contains("finer than the microseconds"), "{fine}");
    assert!(write(Foreign { price: rust_decimal::Decimal::new(1, 20), ..foreign() }).contains("column `price`"));
    let read = |text: &str| runs(query! { from r in csv::<Foreign>(Input::bytes(text)) select (r.id, r.address) });
    read("id,address\n12,\n").fail_with("column `id`: the value \"12\" is no Uuid");
    read(&format!("id,address\n{ID},10.0.0\n")).fail_with("column `address`: the value \"10.0.0\" is no Ipv4Addr");
}

#[derive(Record)]
struct Event {
    at: Timestamp,
    day: Date,
    took: SignedDuration,
}

#[test]
fn an_interval_without_months_is_a_duration() {
    let file = |months: u32| {
        let schema = parse_message_type("message m { required fixed_len_byte_array(12) took (INTERVAL); }").unwrap();
        let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default()).unwrap();
        let (mut group, bytes) = (file.next_row_group().unwrap(), [months, 2, 1500].map(u32::to_le_bytes).concat());
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<FixedLenByteArrayType>().write_batch(&[bytes.into()], None, None).unwrap();
        column.close().and(group.close()).unwrap();
        parquet::<Event>(Input::bytes(file.into_inner().unwrap()))
    };
    runs(query! { from e in file(0) select e.took.to_string() }).are(["48:00:01.500000"]);
    runs(query! { from e in file(1) select e.took }).fail_with("has 1 months");
}

#[test]
fn options_name_the_zone_the_unit_and_the_cut() {
    let rules = jiff::tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let text = |at: &str| csv::<Event>(Input::bytes(format!("at\n{at}\n")));
    let read = |source: pipewright::External<Event, _>| runs(query! { move from e in source select e.at.to_string() });
    read(text("2024-07-01 12:00\n2024-01-01 12:00\n2024-01-01T12:00:00Z").time_zone(rules.clone())).are([
        "2024-07-01 10:00:00",
        "2024-01-01 11:00:00",
        "2024-01-01 12:00:00",
    ]);
    read(text("2024-10-27 02:30").time_zone(rules.clone())).fail_with("showed twice");
    read(text("1700000000500")).fail_with("`.epoch_unit(..)`");
    read(text("1700000000500").epoch_unit(EpochUnit::Milliseconds)).are(["2023-11-14 22:13:20.500000"]);
    read(text("45292.75").serial_dates()).are(["2024-01-01 18:00:00"]);
    read(text("2024-01-01 00:00:00.123456789")).fail_with("`.cut_nanoseconds()`");
    read(text("2024-01-01 00:00:00.123456789").cut_nanoseconds()).are(["2024-01-01 00:00:00.123456"]);

    let columns: [(_, pipewright::arrow_array::ArrayRef); 3] = [
        ("at", Arc::new(TimestampNanosecondArray::from(vec![-1]))),
        ("day", Arc::new(Int64Array::from(vec![86_400]))),
        ("took", Arc::new(Time32MillisecondArray::from(vec![1000]))),
    ];
    let stored = arrow::<Event>([RecordBatch::try_from_iter(columns).unwrap()])
        .cut_nanoseconds()
        .epoch_unit(EpochUnit::Seconds)
        .time_zone(rules);
    runs(query! { from e in stored select format!("{} {} {}", e.at, e.day, e.took) })
        .are(["1969-12-31 22:59:59.999999 1970-01-02 00:00:01"]);
}

//! Structs, lists and maps in Parquet, Arrow and NDJSON.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use pipewright::parquet::file::writer::SerializedFileWriter;
use pipewright::parquet::schema::parser::parse_message_type;
use pipewright::{CsvStyle, Date, Input, Record, Table, arrow, date, ndjson, parquet, query};
use pipewright_tests::{Strategy, runs};
use serde_json::{Value, json};

use crate::Files;

#[derive(Clone, Debug, PartialEq, Record)]
struct Car {
    seats: u8,
    plate: String,
    built: Option<Date>,
}

#[derive(Clone, Debug, PartialEq, Record)]
struct Driver {
    name: String,
    nickname: Option<String>,
    car: Car,
    spare: Option<Car>,
    scores: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq, Record)]
struct Stop {
    city: String,
    minutes: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Record)]
struct Trip {
    id: i64,
    driver: Option<Driver>,
    start: Stop,
    stops: Vec<Stop>,
    convoy: Option<Vec<Option<Driver>>>,
    loads: Vec<Vec<i64>>,
    tags: BTreeMap<String, Option<i64>>,
    legs: Option<Legs>,
}

type Legs = BTreeMap<i32, Vec<Stop>>;

fn trips(count: i64) -> Vec<Trip> {
    let mut random = fastrand::Rng::with_seed(16);
    let stop = |n: i64| Stop { city: format!("city \"{}\"", n % 7), minutes: (n % 3 > 0).then_some(n as i32) };
    let car = |n: i64| Car {
        seats: (n % 5) as u8 + 2,
        plate: format!("P-{n}"),
        built: (n % 4 > 0).then_some(date!(2020 - 02 - 29)),
    };
    let driver = |id: i64, random: &mut fastrand::Rng| {
        (random.u8(..4) > 0).then(|| Driver {
            name: format!("driver {}", id % 11),
            nickname: random.bool().then(|| format!("n{}", id % 2)),
            car: car(id),
            spare: random.bool().then(|| car(id + 1)),
            scores: vec![0.5; random.usize(..3)],
        })
    };
    let trip = |id: i64| Trip {
        id,
        driver: driver(id, &mut random),
        convoy: random.bool().then(|| (0..random.i64(0..4)).map(|n| driver(n, &mut random)).collect()),
        loads: (0..random.i64(0..3)).map(|n| (0..n * 2).collect()).collect(),
        start: stop(id),
        stops: (0..random.i64(0..3)).map(stop).collect(),
        tags: (0..random.i64(0..3)).map(|n| (format!("k{n}"), (n > 0).then_some(id))).collect(),
        legs: random.bool().then(|| (0..random.i32(0..3)).map(|n| (n - 1, vec![stop(id); n as usize])).collect()),
    };
    (0..count).map(trip).collect()
}

fn as_parquet(rows: &[Trip]) -> Input {
    let mut bytes = Vec::new();
    query! { from t in rows }.write_parquet_to(&mut bytes).unwrap();
    Input::bytes(bytes)
}

/// Each query gives from the three formats and from a table what it gives from the structs.
macro_rules! same_everywhere {
    ($rows:ident: $($t:ident { $($clause:tt)* })*) => {
        let mut json = Vec::new();
        query! { from t in &$rows }.write_ndjson_to(&mut json).unwrap();
        let batches = query! { from t in &$rows }.to_arrow().unwrap();
        let files = (parquet::<Trip>(as_parquet(&$rows)), ndjson::<Trip>(Input::bytes(json)), arrow::<Trip>(&batches));
        $(
            let expected = query! { from $t in &$rows $($clause)* }.run().unwrap();
            assert!(!expected.is_empty());
            runs(query! { from $t in &files.0 $($clause)* }).hold(expected.iter());
            runs(query! { from $t in &files.1 $($clause)* }).hold(expected.iter());
            runs(query! { from $t in &files.2 $($clause)* }).hold(expected.iter());
        )*
    };
}

#[test]
fn whole_rows_and_leaves_read_back_from_every_format() {
    let rows = trips(300);
    same_everywhere! { rows:
        t {}
        t { select t.id, seats: t.driver?.car.seats, built: t.driver?.spare?.built, t.start.city, t.start.minutes }
        t { select t.id, lacks: t.driver?.nickname.is_none(), length: t.driver?.nickname?.len(), car: t.driver?.spare }
        t { where t.driver?.car.seats > 3 && t.start.city != "x" group by name: t.driver?.name select name, n: count() }
        t { where t.driver?.nickname == None order by t.driver?.car.plate desc, t.id limit 5 select t.id, s: t.driver?.scores }
        t { from s in t.stops order by s.city, t.id, s.minutes select s, minutes: s.minutes? + 1 }
        t { from s in t.stops from c in t.convoy from n in c?.scores select t.id, s.city, n, none: c?.nickname.is_none() }
        t { left join s in t.stops on s.minutes.is_some() select t.id, s.city, n: (from c in t.convoy select count()) }
        t { from c in t.convoy where c?.spare?.seats > 2 group by plate: c?.car.plate select plate, n: count() }
        t { from l in t.loads from n in l group by t.id select id, n: sum(n) }
        t { from s in t.stops where t.driver.is_some() select t.id, s.city, tag: t.tags.get("k1").copied(), n: t.driver?.car.seats }
    }
}

#[test]
fn leaves_of_structs_in_memory_are_what_rust_gives() {
    let rows = trips(50);
    let expected = rows.iter().map(|t| {
        let driver = t.driver.as_ref();
        (
            driver.map(|d| d.car.seats),
            driver.map(|d| d.nickname.is_none()),
            driver.and_then(|d| d.spare.as_ref()?.built),
        )
    });
    let table = Table::from_iter(rows.clone());
    runs(query! { from t in &rows select (t.driver?.car.seats, t.driver?.nickname.is_none(), t.driver?.spare?.built) })
        .are(expected.clone());
    runs(
        query! { from t in &table select (t.driver?.car.seats, t.driver?.nickname.is_none(), t.driver?.spare?.built) },
    )
    .are(expected);
    let stops = rows.iter().flat_map(|t| &t.stops);
    runs(query! { from t in &table from s in t.stops select (s.city, s.minutes) })
        .are(stops.clone().map(|s| (&s.city, s.minutes)));
    runs(query! { from t in &rows from s in t.stops select ref s.city }).are(stops.map(|s| &s.city));
    let lent: Vec<&str> = query! { from t in &rows select ref t.start.city }.run().unwrap().into_vec();
    assert!(lent.iter().zip(&rows).all(|(city, t)| std::ptr::eq(*city, &*t.start.city)));
}

#[test]
fn leaves_survive_joins_and_subqueries() {
    let (rows, ids) = (trips(60), [3, 4, 5, 900]);
    same_everywhere! { rows:
        t { join n in &ids on n == t.driver?.car.seats as i64 select n, t.id, t.start.city }
        t { let city = t.start.city right join n in &ids on n == t.id select n, city }
        t { where exists(from n in &ids where n == t.start.minutes? as i64) select t.id }
    }
    let file = parquet::<Trip>(as_parquet(&rows));
    let expected = query! { from n in &ids left join t in &rows on n == t.id select n, t.start.city }.run().unwrap();
    runs(query! { from n in &ids left join t in &file on n == t.id select n, t.start.city }).hold(expected);
}

#[test]
fn only_the_leaf_is_decoded_and_it_prunes() {
    #[derive(Clone, Record)]
    struct WrongCar {
        seats: u8,
        plate: i64,
        colour: String,
    }
    #[derive(Clone, Record)]
    struct WrongDriver {
        name: Date,
        car: WrongCar,
    }
    #[derive(Record)]
    struct Wrong {
        driver: Option<WrongDriver>,
        convoy: Option<Vec<Option<WrongDriver>>>,
    }
    let rows = trips(100);
    let seats: i64 = rows.iter().flat_map(|t| &t.driver).map(|d| i64::from(d.car.seats)).sum();
    let (file, mut json) = (parquet::<Wrong>(as_parquet(&rows)), Vec::new());
    query! { from t in &rows }.write_ndjson_to(&mut json).unwrap();
    runs(query! { from t in &file select sum(t.driver?.car.seats as i64) }).are([seats]);
    runs(query! { from t in ndjson::<Wrong>(Input::bytes(json)) select sum(t.driver?.car.seats as i64) }).are([seats]);
    runs(query! { from t in &file where t.driver?.car.seats > 6 select count() }).are([0]).using(&[Strategy::Pruned]);
    let convoys = rows.iter().flat_map(|t| &t.convoy).flatten().flatten().filter(|d| d.car.seats == 2).count();
    runs(query! { from t in &file from d in t.convoy where d?.car.seats == 2 select count() }).are([convoys]);
    runs(query! { from t in &file select t.driver?.car.plate })
        .fail_with("column `driver`: in `car`, in `plate`, it holds");
    runs(query! { from t in &file select t.driver?.car.colour })
        .fail_with("there is no column `colour`; found \"seats\", \"plate\"");
}

#[test]
fn a_missing_value_inside_a_struct_needs_its_own_option() {
    #[derive(Clone, Record)]
    struct Strict {
        nickname: String,
        nick_name2: Option<String>,
    }
    #[derive(Record)]
    struct Row {
        driver: Option<Strict>,
    }
    let file = parquet::<Row>(as_parquet(&trips(40)));
    runs(query! { from t in &file select t.driver?.nickname }).fail_with("in `nickname`, the value is missing");
    runs(query! { from t in &file select t.driver?.nick_name2 })
        .fail_with("in `driver`, there is no column `nick_name2`");
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(tag = "kind")]
enum Event {
    Click { x: i32 },
    Close,
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
struct Meta {
    level: i64,
}

#[derive(Clone, Debug, PartialEq, Record)]
struct Inner {
    #[record(serde)]
    meta: Meta,
}

#[derive(Clone, Debug, PartialEq, Record)]
struct Log {
    any: Value,
    #[record(serde)]
    event: Option<Event>,
    inner: Inner,
    counts: HashMap<String, u8>,
}

#[test]
fn json_values_and_serde_types_are_fields() {
    let text = r#"{"any": {"a": [1, null]}, "event": {"kind": "Click", "x": 3}, "inner": {"meta": {"level": 2}}, "counts": {"a": 1}}
        {"any": "text", "inner": {"meta": {"level": 5}}, "counts": {}}"#;
    let log = |any, event, level, counts| Log { any, event, inner: Inner { meta: Meta { level } }, counts };
    let expected = [
        log(json!({"a": [1, null]}), Some(Event::Click { x: 3 }), 2, HashMap::from([("a".to_owned(), 1)])),
        log(json!("text"), None, 5, HashMap::new()),
    ];
    let (files, all) = (Files::new(), query! { from l in ndjson::<Log>(Input::bytes(text)) });
    all.write_parquet(files.path("l.parquet")).and(all.write_ndjson(files.path("l.ndjson"))).unwrap();
    runs(all).are(&expected);
    runs(query! { from l in parquet::<Log>(files.path("l.parquet")) }).are(&expected);
    runs(query! { from l in ndjson::<Log>(files.path("l.ndjson")) }).are(&expected);
    runs(query! { from l in parquet::<Log>(files.path("l.parquet")) where l.inner.meta.level > 2 select l.inner.meta.level }).are([5]);
    let wrong = ndjson::<Log>(Input::bytes(r#"{"event": {"kind": "Drag"}}"#));
    runs(query! { from l in wrong select l.event }).fail_with("line 1, column `event`: the value");
}

#[test]
fn one_array_is_read_as_its_items() {
    let read = |text: &str| runs(query! { from s in ndjson::<Stop>(Input::bytes(text)) select (s.city, s.minutes) });
    read("\u{FEFF} [\n {\"city\": \"a],\\\"\",\n  \"minutes\": 1},\n {\"city\": \"b\", \"x\": [{}, []]}\n]\n")
        .are([("a],\"", Some(1)), ("b", None)]);
    read("[]").are_empty();
    read("[\n {\"city\": \"a\"},\n\n {\"city\": \"b\", \"minutes\": true}]").fail_with("line 4, column `minutes`");
    read("[{\"city\": \"a\"}, 7]").fail_with("each item must be an object");
    read("[{\"city\": \"a\"}, {\"city\": \"b\"}").fail_with("its array is never closed");
    read("[{\"city\": \"a\"}]\n[{\"city\": \"b\"}]").fail_with("text follows its array");
}

#[test]
fn an_error_names_the_path_to_its_value() {
    let read = |text: &str| {
        runs(query! { from t in ndjson::<Trip>(Input::bytes(text)) select (t.driver?.car.seats, t.stops) })
    };
    read(r#"{"stops": [], "driver": {"car": {"seats": 300}}}"#)
        .fail_with("column `driver.car.seats`: the value \"300\" is out of range");
    read(r#"{"stops": [{"city": "a"}, {}]}"#).fail_with("column `stops`: in a list, there is no column `city`");
    read(r#"{"stops": [], "driver": 5}"#).fail_with("column `driver`: the value \"5\" is no struct");
    let error =
        query! { from t in trips(1) select t.id, t.start }.write_csv_to(Vec::new(), CsvStyle::Exact).unwrap_err();
    assert!(error.to_string().contains("CSV cannot hold the struct `start`"), "{error}");
}

#[test]
fn floats_that_are_no_numbers_are_read_bare_and_written_as_strings() {
    #[derive(Record)]
    struct Reading {
        x: f64,
    }
    let text = "{\"x\": NaN}\n{\"x\": Infinity}\n{\"x\": -Infinity}\n{\"x\": 1e3}\n";
    let (all, mut written) = (query! { from r in ndjson::<Reading>(Input::bytes(text)) select r.x }, Vec::new());
    all.write_ndjson_to(&mut written).unwrap();
    assert_eq!(written, b"{\"x\":\"NaN\"}\n{\"x\":\"Infinity\"}\n{\"x\":\"-Infinity\"}\n{\"x\":1000.0}\n");
    let floats = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1000.0];
    runs(all).are(floats);
    runs(query! { from r in ndjson::<Reading>(Input::bytes(written)) select r.x }).are(floats);
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let deep = format!("{{\"inner\": 1, \"any\": {}{}}}", "[".repeat(200_000), "]".repeat(200_000));
    runs(query! { from l in ndjson::<Log>(Input::bytes(deep)) select l.any })
        .fail_with("is no JSON of up to 128 levels");
    let schema = format!("message m {{ {} required int64 id; {} }}", "required group g {".repeat(130), "}".repeat(130));
    let writer = SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(&schema).unwrap()), Arc::default());
    let file = parquet::<Trip>(Input::bytes(writer.unwrap().into_inner().unwrap()));
    runs(query! { from t in file select count() }).fail_with("nested deeper than the limit of 128 levels");
}

#[test]
fn a_nested_record_may_have_any_name() {
    #[derive(Clone, Record)]
    struct ReportColumns {
        width: i64,
    }
    #[derive(Clone, Record)]
    struct Report {
        columns: ReportColumns,
    }
    let reports = pipewright::ndjson::<Report>(pipewright::Input::bytes(r#"{"columns": {"width": 7}}"#));
    assert_eq!(query! { from r in reports select r.columns.width }.one().unwrap(), 7);
}

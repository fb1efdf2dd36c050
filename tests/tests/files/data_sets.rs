//! Directories, folders that are named `key=value`, columns that only some files have, and bytes in place of files.

use std::io::Write;

use pipewright::{CsvStyle, Date, ErrorKind, Field, Input, Record, csv, date, ndjson, parquet, partition_by, query};
use pipewright_tests::{runs, tiny};

use crate::Files;

#[derive(Clone, Copy, Debug, PartialEq, Field)]
enum Region {
    North,
    South,
}

#[derive(Clone, Debug, PartialEq, Record)]
struct Sale {
    id: i64,
    day: Date,
    region: Region,
    shop: Option<String>,
}

fn ids(source: impl pipewright::Paths) -> pipewright_tests::Runs<i64> {
    runs(query! { from s in csv::<Sale>(source) select s.id })
}

#[test]
fn a_directory_and_a_glob_skip_different_files() {
    let files = Files::new();
    for (id, name) in ["d/_2.csv", "d/a.csv", "d/b/c.csv", "d/_key=1/e.csv", "d/.hidden/f.csv", "d/_temporary/g.csv"]
        .iter()
        .enumerate()
    {
        files.write(name, format!("id\n{id}\n"));
    }
    for marker in ["d/_SUCCESS", "d/_committed_17", "d/.a.csv.crc"] {
        files.write(marker, "\"no data");
    }
    files.write("d/empty.csv", "");
    files.write("d/empty.csv.gz", "");
    ids(files.path("d")).are([3, 1, 2]);
    ids(files.path("d/*")).are([0, 1]);
    ids(files.path("d/**/*")).hold([0, 1, 2, 3]);
    ids(files.path("d/empty.csv")).fail_with("it is empty");
    files.write("none/_SUCCESS", "");
    ids(files.path("none")).fail_with("the directory has no file");
    files.write("d/_delta_log/0.json", "{}");
    ids(files.path("d")).fail_with("Delta or Hudi table");
}

#[test]
fn folders_fill_fields_and_conditions_skip_files_unopened() {
    let files = Files::new();
    files.write("d/day=2024-01-01/Region=north/shop=a%2Fb%20%C3%A9/p.csv", "id\n1\n");
    files.write("d/day=2024-01-02/Region=south/shop=__HIVE_DEFAULT_PARTITION__/p.csv", "id\n2\n");
    files.write("d/day=2024-01-02/Region=south/shop=100%/p.csv", "id\n3\n");
    let all = csv::<Sale>(files.path("d"));
    let rows = [
        (1, "2024-01-01", Region::North, Some("a/b é")),
        (3, "2024-01-02", Region::South, Some("100%")),
        (2, "2024-01-02", Region::South, None),
    ];
    runs(query! { from s in &all select (s.id, s.day.to_string(), s.region, s.shop) }).are(rows);

    files.write("d/day=2023-12-31/Region=south/shop=x/p.csv", "\"damaged");
    let days = [date!(2024 - 01 - 01)];
    runs(query! { from s in &all where s.region == Region::North select s.id }).are([1]);
    runs(query! { from s in &all where s.id > 0 && s.day.year() == 2024 select count() }).are([3]);
    runs(query! { from s in &all where days.contains(&s.day) || s.shop.is_none() select s.id }).are([1, 2]);
    runs(query! { from n in 0..3 join s in &all on s.id == n where s.shop? == "nowhere" select n }).are_empty();
    runs(query! { from s in &all select s.id }).fail_with("day=2023-12-31");
    let profile = query! { from s in &all where s.region == Region::North select s.id }.profile().unwrap().to_string();
    assert!(profile.contains("skipped 3 of 4 files"), "{profile}");

    files.write("e/day=soon/p.csv", "id\n1\n");
    runs(query! { from s in csv::<Sale>(files.path("e")) select s.day })
        .fail_with("folder `day=`: the value \"soon\" is no Date");
}

#[test]
fn a_column_in_the_file_wins() {
    let files = Files::new();
    for (folder, id) in [(1, 20), (2, 10)] {
        files.write(&format!("c/id={folder}/p.csv"), format!("id\n{id}\n"));
        files.write(&format!("j/id={folder}/p.json"), format!("{{\"id\": {id}}}\n"));
        files.write(&format!("p/id={folder}/_SUCCESS"), "");
        query! { from id in [id] select id }.write_parquet(files.path(&format!("p/id={folder}/p.parquet"))).unwrap();
    }
    runs(query! { from s in csv::<Sale>(files.path("c")) where s.id == 10 select s.id }).are([10]);
    runs(query! { from s in ndjson::<Sale>(files.path("j")) where s.id == 10 select s.id }).are([10]);
    runs(query! { from s in parquet::<Sale>(files.path("p")) where s.id == 10 select s.id }).are([10]);
}

#[test]
fn a_partitioned_write_reads_back_in_every_format() {
    let shops = [None, Some(""), Some("../up"), Some("a=b/c%41 é"), Some("__HIVE_DEFAULT_PARTITION__"), Some("NULL")];
    let sale = |id: i64| Sale {
        id,
        day: date!(2024 - 01 - 01),
        region: [Region::North, Region::South][id as usize / 50 % 2],
        shop: shops[id as usize % shops.len()].map(str::to_owned),
    };
    let (files, sales) = (Files::new(), Vec::from_iter((0..200).map(sale)));
    let (all, target) = (tiny(query! { from s in &sales }), |name| partition_by(files.path(name), ["region", "shop"]));
    all.write_parquet(target("p"))
        .and(all.write_ndjson(target("j")))
        .and(all.write_csv(target("c"), CsvStyle::Exact))
        .unwrap();
    runs(query! { from s in parquet::<Sale>(files.path("p")) }).hold(&sales);
    runs(query! { from s in ndjson::<Sale>(files.path("j")) }).hold(&sales);
    runs(query! { from s in csv::<Sale>(files.path("c")) }).hold(&sales);
    let one = std::fs::read_to_string(files.path("c/region=North/shop=..%2Fup/part-00000.csv")).unwrap();
    assert!(one.starts_with("id,day\n2,2024-01-01\n8,2024-01-01\n14,"), "{one}");

    assert!(all.write_parquet(target("p")).unwrap_err().to_string().contains("not an empty folder"));
    let unknown = all.write_parquet(partition_by(files.path("x"), ["year"])).unwrap_err();
    assert!(unknown.to_string().contains("there is no column \"year\""), "{unknown}");
    let failing = query! { from s in &sales select s.region, s.shop, n: 10 / (150 - s.id) };
    assert_eq!(tiny(failing).write_parquet(target("x")).unwrap_err().kind(), ErrorKind::DivisionByZero);
    assert_eq!(std::fs::read_dir(files.path("")).unwrap().count(), 3);
}

#[test]
fn an_optional_column_may_be_in_only_some_files() {
    let files = Files::new();
    files.write("1.csv", "id\n1\n");
    files.write("2.csv", "id,shop\n2,a\n");
    query! { from id in [1] select id }.write_parquet(files.path("1.parquet")).unwrap();
    query! { from id in [2] select id, shop: "a" }.write_parquet(files.path("2.parquet")).unwrap();
    query! { from id in [3] select id, shop: None::<i32> }.write_parquet(files.path("3.parquet")).unwrap();
    runs(query! { from s in csv::<Sale>(files.path("*.csv")) select s.shop }).are([None, Some("a")]);
    runs(query! { from s in parquet::<Sale>(files.path("*.parquet")) select s.shop }).are([None, Some("a"), None]);
    runs(query! { from s in parquet::<Sale>(files.path("*.parquet")) where s.shop? == "a" select s.id }).are([2]);
    runs(query! { from s in csv::<Sale>([files.path("1.csv"), files.path("1.csv")]) limit 1 select s.shop })
        .fail_with("there is no column `shop`");
    runs(query! { from s in parquet::<Sale>(files.path("1.parquet")) select s.shop })
        .fail_with("there is no column `shop`");
}

#[test]
fn keys_of_json_can_be_checked() {
    #[derive(Clone, Record)]
    struct Address {
        zip: Option<String>,
        city: Option<String>,
    }
    #[derive(Record)]
    struct Person {
        nmae: Option<String>,
        age: Option<u8>,
        address: Option<Address>,
    }
    let people =
        || ndjson::<Person>(Input::bytes("{\"name\": \"a\"}\n{\"age\": null, \"address\": {\"city\": \"b\"}}\n"));
    runs(query! { from p in people() select p.nmae }).are([None::<()>; 2]);
    runs(query! { from p in people().check_keys() select (p.age, p.address?.city) })
        .are([(None::<()>, None), (None, Some("b"))]);
    runs(query! { from p in people().check_keys() select p.nmae })
        .fail_with("no object in any file has a key for `nmae`");
    runs(query! { from p in people().check_keys() select p.address?.zip }).fail_with("a key for `address.zip`");
}

#[test]
fn readers_and_writers_stand_for_files() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    query! { from id in 0..3 select id }.write_csv_to(&mut packed, CsvStyle::Exact).unwrap();
    let reader = Input::reader(std::io::Cursor::new(packed.finish().unwrap())).named("upload.csv.gz");
    let once = query! { from s in csv::<Sale>(&reader) select sum(s.id) };
    assert_eq!((once.one().unwrap(), once.one().unwrap_err().kind()), (3, ErrorKind::SpentSource));

    let mut bytes = Vec::new();
    query! { from id in 0..3 select id }.write_parquet_to(&mut bytes).unwrap();
    runs(query! { from s in parquet::<Sale>(Input::reader(std::io::Cursor::new(bytes))) select s.id }).are([0, 1, 2]);

    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> std::io::Result<usize> {
            Err(std::io::ErrorKind::StorageFull.into())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let all = query! { from id in 0..3 select id };
    for failed in [all.write_parquet_to(Full), all.write_ndjson_to(Full), all.write_csv_to(Full, CsvStyle::Exact)] {
        assert_eq!(failed.unwrap_err().kind(), ErrorKind::Io);
    }
}

#[test]
fn a_blank_file_does_not_tell_whether_the_files_have_a_folder_s_column() {
    #[derive(Record)]
    struct Visit {
        id: i64,
        year: i32,
    }
    let files = Files::new();
    for folder in ["csv", "json"] {
        files.write(&format!("{folder}/year=2024/a"), "\n");
    }
    for (id, name) in [(1, "year=2023/a"), (2, "year=2024/b")] {
        files.write(&format!("csv/{name}"), format!("id,year\n{id},2024\n"));
        files.write(&format!("json/{name}"), format!(r#"{{"id": {id}, "year": 2024}}"#));
    }
    runs(query! { from v in csv::<Visit>(files.path("csv")) where v.year == 2024 select v.id }).are([1, 2]);
    runs(query! { from v in ndjson::<Visit>(files.path("json")) where v.year == 2024 select v.id }).are([1, 2]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_glob_takes_names_that_are_not_utf8() {
    let (files, name) = (Files::new(), <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9.csv"));
    for (id, name) in [(1, "d/a.csv"), (2, "d/b/c/d.csv"), (3, "d/b/.e/f.csv"), (5, "d/z.csv")] {
        files.write(name, format!("id\n{id}\n"));
    }
    std::fs::write(files.path("d").join(name), "id\n4\n").unwrap();
    ids(files.path("d/*.csv")).are([1, 4, 5]);
    ids(files.path("d/**/*.csv")).are([1, 2, 4, 5]);
    ids(files.path("*/?/.*/f.csv")).are([3]);
}

//! What `describe` prints is kept in `described/`, and compiled here to read the same data.

use pipewright::{Input, csv, describe, ndjson, parquet, partition_by, query};

use crate::Files;

const CSV: &str = "Report for March\n\nID;Unit price;type;self;2024;Größe \"x\";zip;Day;When;ok;;a b;A B;dup;dup;\"*/ \\ \u{202E}\"\n\
    1;1.249,50 €;a;;1,125;x;01234;25.03.2024;01/02/2024;yes;;1;2;3;4;5\n\
    2;7 €;b;;NA;y;99999;26.03.2024;03/04/2024;no;;1;2;3;4;5\n";

const JSON: &str = r#"{"id": 1, "at": "2024-03-01T10:00:00Z", "user": {"Name": "a", "option": {"on": true}}, "items": [{"n": 1.5}], "mixed": 1}
    {"id": 2, "at": "2024-03-01T11:00:00Z", "user": null, "items": [], "mixed": {"a": 1}, "big": 123456789012345678901, "none": null}"#;

macro_rules! described {
    ($($name:ident)*) => {$(
        #[rustfmt::skip]
        #[allow(dead_code, missing_docs)]
        mod $name {
            include!(concat!("described/", stringify!($name), ".rs"));
        }
    )*};
}

described!(from_csv from_json from_parquet);

#[track_caller]
fn is_kept(name: &str, source: &str) {
    let path = format!("{}/tests/files/described/{name}.rs", env!("CARGO_MANIFEST_DIR"));
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        std::fs::write(&path, source).unwrap();
    }
    assert_eq!(source, std::fs::read_to_string(path).unwrap());
}

#[test]
fn what_it_prints_compiles_and_reads_the_file() {
    is_kept("from_csv", &describe(Input::bytes(CSV)).unwrap());
    assert_eq!(query! { from row in csv::<from_csv::Row>(Input::bytes(CSV)) }.run().unwrap().len(), 2);

    is_kept("from_json", &describe(Input::reader(JSON.as_bytes())).unwrap());
    let (files, rows) = (Files::new(), query! { from row in ndjson::<from_json::Row>(Input::bytes(JSON)) });
    rows.write_parquet(partition_by(files.path("set"), ["id"])).unwrap();

    is_kept("from_parquet", &describe(files.path("set")).unwrap());
    assert_eq!(query! { from row in parquet::<from_parquet::Row>(files.path("set")) }.run().unwrap().len(), 2);
}

#[test]
fn a_file_that_cannot_be_read_is_an_error() {
    let error = |text: &str, name| describe(Input::bytes(text).named(name)).unwrap_err().to_string();
    assert!(error("a,b\n1,2\n3\n", "x.csv").contains("x.csv, line 3"));
    assert!(error("{\"a\": 1}\n{\"a\"", "x").contains("x, line 2"));
    assert!(error("a,b", "x.parquet").contains("no Parquet file"));
    assert!(error("", "x.csv").contains("no header"));
}

#[test]
fn it_gives_no_type_that_could_change_a_value() {
    let source = describe(Input::bytes("weight;phone;n\n1,234;+4912345;+5\n2,500;+4967890;6\n")).unwrap();
    assert!(["weight: String", "phone: String", "n: i64"].iter().all(|field| source.contains(field)), "{source}");
}

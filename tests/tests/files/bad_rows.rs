//! Rows that are set aside, and the fields that hold a row's file and line.

use std::sync::Mutex;

use pipewright::{BadRow, CsvStyle, Date, ErrorKind, Input, Record, Table, csv, ndjson, parquet, query};
use pipewright_tests::{runs, tiny};

use crate::Files;

#[derive(Clone, Debug, Record)]
struct Sale {
    id: i64,
    day: Date,
    note: Option<String>,
}

const DIRTY: &str = "id,day,note\n1,2024-01-01,\"two\nlines\"\nx,2024-01-02,b\n3,2024-02-30,c\n4,2024-01-04\n\n5,2024-01-05,\"e\"e\n6,2024-01-06,\n";

#[test]
fn each_is_reported_with_its_place_its_cause_and_its_text() {
    for threads in [1, 8] {
        let mut bad = Vec::new();
        let source = csv::<Sale>(Input::bytes(DIRTY).named("sales.csv")).on_bad_row(|row| bad.push(row));
        assert_eq!(tiny(query! { from s in source select s.id }).threads(threads).run().unwrap().into_vec(), [1, 6]);
        let places = Vec::from_iter(bad.iter().map(|row| (&*row.file, row.line, row.column.as_deref(), &*row.text)));
        let expected = [
            ("sales.csv", 4, Some("id"), "x,2024-01-02,b"),
            ("sales.csv", 5, Some("day"), "3,2024-02-30,c"),
            ("sales.csv", 6, None, "4,2024-01-04"),
            ("sales.csv", 8, None, "5,2024-01-05,\"e\"e"),
        ];
        assert_eq!(places, expected);
        assert_eq!(bad[0].to_string(), "sales.csv, line 4, column `id`: the value \"x\" is no i64");
        let mut report = Vec::new();
        query! { from row in &bad limit 1 }.write_csv_to(&mut report, CsvStyle::Exact).unwrap();
        assert!(report.starts_with(b"file,line,column,cause,text\nsales.csv,4,id,"));
    }
    let strict = query! { from s in csv::<Sale>(Input::bytes(DIRTY)) select s.id };
    assert!(strict.run().unwrap_err().to_string().contains("line 4, column `id`"));
}

#[test]
fn every_query_sees_the_same_rows_and_a_run_reports_each_once() {
    let lines = Mutex::new(Vec::new());
    let source = csv::<Sale>(Input::bytes(DIRTY)).on_bad_row(|row| lines.lock().unwrap().push(row.line)).separator(',');
    let reported = || std::mem::take(&mut *lines.lock().unwrap());
    assert_eq!((query! { from s in &source select count() }.one().unwrap(), reported()), (2, vec![4, 5, 6, 8]));
    let inner = query! { from s in source.clone() select s.id };
    let thrice =
        query! { from a in &source join b in &source on a.id == b.id join c in &inner on c == a.id select count() };
    assert_eq!((tiny(thrice).one().unwrap(), reported()), (2, vec![4, 5, 6, 8]));
    assert_eq!((Table::load(source.clone()).unwrap().len(), reported().len()), (2, 4));
}

#[test]
fn a_cap_fails_the_run() {
    let source = |most| csv::<Sale>(Input::bytes(DIRTY)).on_bad_row(drop).max_bad_rows(most);
    runs(query! { from s in source(4) select s.id }).are([1, 6]);
    runs(query! { from s in source(2) select s.id }).fail_with("line 6: the header has 3 fields");
    let error = query! { from s in source(0) select s.id }.run().unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().ends_with("more bad rows than the 0 allowed"));
}

#[test]
fn what_is_wrong_with_the_whole_file_stays_an_error() {
    let read = |text: &str| runs(query! { from s in csv::<Sale>(Input::bytes(text)).on_bad_row(drop) select s.id });
    read("id,day,note\n1,01/02/2024,\n").fail_with("may have its day or its month first");
    read("id,day,note\n1,2024-01-01,\"cut\n2,2024-01-01,\n").fail_with("a quote is never closed");
    read("id,note\n1,a\n").fail_with("there is no column `day`");
    read("id,day,note,sum\n1,2024-01-01,,5\n2,2024-01-01,,5\n,,,Total 10\n").are([1, 2]);
}

#[test]
fn good_and_bad_rows_together_are_the_file() {
    #[derive(Clone, Record)]
    struct Part {
        n: u8,
    }
    #[derive(Record)]
    struct Row {
        #[record(line)]
        line: u64,
        text: String,
        parts: Vec<Part>,
    }
    let mut random = fastrand::Rng::with_seed(3);
    let forms = [
        r#"{"text": "a", "parts": [{"n": 1}, {"n": 2}]}"#,
        r#"{"text": "b", "parts": [{"n": 1}, {"n": -2}]}"#,
        r#"{"parts": []}"#,
        "{\"te",
        "7",
        "",
    ];
    let kinds = Vec::from_iter((0..400).map(|_| random.usize(..forms.len() * 2).saturating_sub(forms.len())));
    let text = Vec::from_iter(kinds.iter().map(|&kind| forms[kind])).join("\r\n");
    let lines = |test: fn(usize) -> bool| {
        Vec::from_iter((1..).zip(&kinds).filter(|(_, kind)| test(**kind)).map(|(line, _)| line))
    };
    let bad = Mutex::new(Vec::new());
    let source = ndjson::<Row>(Input::bytes(text)).on_bad_row(|row: BadRow| bad.lock().unwrap().push(row.line));
    runs(query! { from r in &source where r.text == "a" && r.parts.len() == 2 select r.line })
        .are(lines(|kind| kind == 0));
    assert_eq!(*bad.lock().unwrap(), lines(|kind| (1..5).contains(&kind)).repeat(6));
}

#[test]
fn a_field_holds_the_file_or_the_line() {
    #[derive(Record)]
    struct Row {
        id: i64,
        #[record(file)]
        origin: String,
        #[record(line)]
        line: u32,
    }
    let files = Files::new();
    files.write("a.csv", "Title\n\nid,line\n1,\"x\ny\"\n\n2,z\n");
    files.write("b.csv", "id\n3\n");
    files.write("c.csv", "\"never read");
    let all = csv::<Row>(files.path("*.csv"));
    let read =
        query! { from r in &all where !r.origin.ends_with("c.csv") select (r.id, r.origin.ends_with("a.csv"), r.line) };
    runs(read).are([(1, true, 4), (2, true, 7), (3, false, 2)]);
    query! { from id in 10..40 select id }.write_parquet(files.path("n.parquet")).unwrap();
    runs(query! { from r in parquet::<Row>(files.path("n.parquet")) where r.id == 30 select r.line }).are([21]);
}

#[test]
fn a_stray_quote_or_bracket_takes_no_good_rows_with_it() {
    let text = "id,day,note\n1,2024-01-01,\"Ann\n2,2024-01-01,Bob\n3,2024-01-01,\"Di, jr\"\n4,2024-01-01,Ed\n";
    runs(query! { from s in csv::<Sale>(Input::bytes(text)).on_bad_row(drop) select s.id })
        .fail_with("line 2: a quote is not closed on its line");
    let items = |text: &str| runs(query! { from s in ndjson::<Sale>(Input::bytes(text)).on_bad_row(drop) select s.id });
    items("[{\"id\":1},\n{\"tags\":[\"a\"},{\"id\":3},{\"tags\":\"b\"]}]")
        .fail_with("line 2: its brackets do not match");
    items("[{\"note\":\"a},\n{\"id\":3},\n{\"note\":b\"}]").fail_with("line 1: a string is not closed on its line");
}

#[test]
fn a_bad_row_has_no_say_in_the_spelling() {
    #[derive(Clone, Record)]
    struct Price {
        id: i64,
        day: Date,
        amount: f64,
    }
    let of_csv = |bad: &str| {
        let text = format!("id,day,amount\n1,03/04/2024,1.250\n{bad}\n2,04/25/2024,2.500\n");
        runs(query! { from p in csv::<Price>(Input::bytes(text)).on_bad_row(drop) select (p.day.month(), p.amount) })
    };
    for bad in ["3,13/04/2024,\"7,5\",extra", "x,13/04/2024,\"7,5\"", "3,\"a\"b,1"] {
        of_csv(bad).are([(3, 1.25), (4, 2.5)]);
    }
    for bad in [r#"{"id": "x", "day": "2024-01-01", "amount": "7,5"}"#, r#"{"amount": "7,5", "#] {
        let text = format!("{bad}\n{}\n", r#"{"id": 1, "day": "25/04/2024", "amount": "1.250"}"#);
        runs(query! { from p in ndjson::<Price>(Input::bytes(text)).on_bad_row(drop) select p.amount }).are([1.25]);
    }
}

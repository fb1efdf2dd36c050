//! One JSON object per line.

use pipewright::{Date, Decimal, Record, date, dec, ndjson, query};
use pipewright_tests::{Runs, runs};

use crate::Files;

#[derive(Debug, Record)]
struct Event {
    user_id: u64,
    day: Date,
    cost: Option<Decimal<2>>,
    tags: Vec<Option<String>>,
}

fn read(text: &str) -> Runs<Event> {
    let files = Files::new();
    runs(query! { from e in ndjson::<Event>(files.write("events.ndjson", text)) })
}

const LINES: &str = r#"{"user_id":18446744073709551615,"day":"2024-03-04","cost":90071992547409.93,"tags":["a\n\u00e9",null,""]}

{"extra":{"day":1},"tags":[],"Day":"25 Dec 2024","userId":"7"}"#;

#[test]
fn keys_match_by_name_and_numbers_stay_exact() {
    read(&format!("\u{FEFF}{}", LINES.replace('\n', "\r\n"))).are([
        Event {
            user_id: u64::MAX,
            day: date!(2024 - 03 - 04),
            cost: Some(dec!(90071992547409.93)),
            tags: vec![Some("a\né".into()), None, Some(String::new())],
        },
        Event { user_id: 7, day: date!(2024 - 12 - 25), cost: None, tags: vec![] },
    ]);
    read("").are_empty();
}

#[test]
fn an_error_names_the_place_and_the_cause() {
    for (from, to, message) in [
        (r#""7""#, "-7", r#"events.ndjson, line 3, column `user_id`: the value "-7" is out of range for u64"#),
        (r#""7""#, "null", "make the field an `Option`"),
        (r#""7"}"#, r#""7""#, "line 3: each line must be one JSON object"),
        ("userId", "user", r#"line 3: there is no column `user_id`; found "extra", "tags", "Day", "user""#),
        (r#""extra""#, r#""tags""#, "several columns could be `tags`"),
        ("[]", "[{}]", r#"column `tags`: in a list, the value "{}" is no String"#),
    ] {
        read(&LINES.replace(from, to)).fail_with(message);
    }
}

#[derive(Record)]
struct User {
    id: Option<String>,
    amounts: Option<Vec<Decimal<3>>>,
}

fn ids(text: &str) -> Runs<Option<String>> {
    let files = Files::new();
    runs(query! { from u in ndjson::<User>(files.write("a.ndjson", text)) select u.id.map(str::to_owned) })
}

#[test]
fn a_key_stands_for_a_field_throughout_a_file_or_nowhere() {
    ids("{\"_id\":\"65a1\",\"id\":\"u1\"}\n{\"_id\":\"65a2\"}").are([Some("u1"), None]);
    ids("{\"_id\":\"65a1\"}\n{\"id\":\"u2\"}").are([None, Some("u2")]);
    ids("{\"ID\":\"x\"}\n{\"ID\":\"y\",\"id\":\"u2\"}").are([None, Some("u2")]);
    ids("{\"_id\":\"65a1\"}\n{\"_id\":\"65a2\"}").are([Some("65a1"), Some("65a2")]);
    read(&LINES.replace(r#"{"user_id""#, r#"{"userId":1,"user_id""#))
        .fail_with(r#"line 3: there is no column `user_id`, and in this file "userId" is another one"#);
}

#[test]
fn late_keys_must_agree_with_the_first() {
    let long = |members: &str, rest: &str| {
        ids(&(format!("{{{members}\"padding\":\"{}\"}}\n", "x".repeat(140_000)).repeat(2) + rest))
    };
    long(r#""id":"u","#, r#"{"_id":"65a1"}"#).are([Some("u"), Some("u"), None]);
    long(r#""_id":"65a1","#, r#"{"_id":"65a2","id":"u"}"#).fail_with(r#"line 3: "id" here and "_id" on line 1 are"#);
    long("", "{\"ID\":\"x\",\"id\":\"u\"}\n{\"ID\":\"y\"}").fail_with(r#"line 4: "ID" here and "id" on line 3 are"#);
}

#[test]
fn the_items_of_a_list_show_how_numbers_are_spelt() {
    let files = Files::new();
    let path = files.write("a.ndjson", r#"{"amounts":["1.250","1,5"]}"#);
    runs(query! { from u in ndjson::<User>(path) select u.amounts.clone() }).are([Some([dec!(1250.000), dec!(1.500)])]);
}

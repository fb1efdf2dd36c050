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
        ("[]", "[{}]", "has an item that is no String"),
    ] {
        read(&LINES.replace(from, to)).fail_with(message);
    }
}

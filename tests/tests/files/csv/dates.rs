//! Dates and times in a format that the user names.

use pipewright::{Date, Record, Timestamp, csv, date, query};
use pipewright_tests::{Runs, runs};

use crate::Files;

fn instant(text: &str, format: &str) -> Runs<Timestamp> {
    #[derive(Record)]
    struct Event {
        at: Timestamp,
    }
    let files = Files::new();
    let path = files.write("a.csv", format!("at\n\"{text}\"\n"));
    runs(query! { from e in csv::<Event>(path).date_format(format) select e.at })
}

#[test]
fn every_part_of_a_format_is_read() {
    let at = |hour, minute, second, micros: i64| {
        let whole = Timestamp::new(date!(2025 - 03 - 09), hour, minute, second).unwrap();
        Timestamp::from_epoch_micros(whole.epoch_micros() + micros).unwrap()
    };
    let since_1970 = |micros| Timestamp::from_epoch_micros(micros).unwrap();
    for (text, format, expected) in [
        ("2025030917", "%Y%m%d%H", at(17, 0, 0, 0)),
        ("9 Mar 2025, 5 PM", "%d %b %Y, %I %p", at(17, 0, 0, 0)),
        ("09/03/25 17:45", "%d/%m/%y", at(17, 45, 0, 0)),
        ("2503091745", "%y%m%d%H%M", at(17, 45, 0, 0)),
        ("2025-03-09", "%y-%m-%d", at(0, 0, 0, 0)),
        ("09/03/2025 17:45:10.250000", "%d/%m/%Y %H:%M:%S.%f", at(17, 45, 10, 250_000)),
        ("09/03/2025 17:45:10.25", "%d/%m/%Y %T.%f", at(17, 45, 10, 250_000)),
        ("09/03/2025 17:45:10,025", "%d/%m/%Y %T,%f", at(17, 45, 10, 25_000)),
        ("09/03/2025 17:45:10.000007000", "%d/%m/%Y %T.%f", at(17, 45, 10, 7)),
        ("09/03/2025 17:45:10.250000000000", "%d/%m/%Y %T.%f", at(17, 45, 10, 250_000)),
        ("20250309174510250", "%Y%m%d%H%M%S%f", at(17, 45, 10, 250_000)),
        ("09/03/2025 17:45:10 +02:00", "%d/%m/%Y %T %Z", at(15, 45, 10, 0)),
        ("09/03/2025 17:45:10 GMT-0130", "%d/%m/%Y %T %Z", at(19, 15, 10, 0)),
        ("09/03/2025 17:45:10 UTC", "%d/%m/%Y %T %Z", at(17, 45, 10, 0)),
        ("09/03/2025 17:45:10 +0100 CET", "%d/%m/%Y %T %z %Z", at(16, 45, 10, 0)),
        ("09/03/2025 +0100 17:45", "%d/%m/%Y %z", at(16, 45, 0, 0)),
        ("1711360800", "%s", since_1970(1_711_360_800_000_000)),
        ("1711360800 +0200", "%s %z", since_1970(1_711_360_800_000_000)),
        ("-1.25", "%s%.f", since_1970(-1_250_000)),
    ] {
        instant(text, format).are([expected]);
    }
}

#[test]
fn what_a_format_leaves_open_is_an_error() {
    for (text, format, message) in [
        ("09/03/2025 09:45", "%d/%m/%Y %I:%M", "`%I` needs `%p`"),
        ("2025-03-09 09:45", "%Y-%m-%d %I:%M", "`%I` needs `%p`"),
        ("09/03/25", "%d/%m/%Y", r#"line 2, column `at`: the value "09/03/25" is no date in the format"#),
        ("09/03/25", "%d/%m/%Y", "`%y` one of two"),
        ("25-W10-7", "%G-W%V-%u", "`%y` one of two"),
        ("09/03/2012", "%d/%m/%y %H", "`%Y` is a year of four digits"),
        ("1011999", "%d%m%Y", "is no date in the format"),
        ("2025111", "%Y%m%d", "is no date in the format"),
        ("09/03/2025 145", "%d/%m/%Y %H%M", "is no date in the format"),
        ("09/03/2025 17:10", "%d/%m/%Y %H:%S", "is no date in the format"),
        ("09/03/2025 PM", "%d/%m/%Y %p", "is no date in the format"),
        ("09/03/2025 10:00 11:30", "%d/%m/%Y %H:%M", "is no date in the format"),
        ("09/03/2025 10:00+99:00", "%d/%m/%Y", "is no date in the format"),
        ("2025-03-25", "%Y-%d-%m", "is no date in the format"),
        ("09/03/2025 17:45:10 PST", "%d/%m/%Y %T %Z", "has a zone whose name does not tell its offset"),
        ("09/03/2025 17:45:10 Etc/GMT+02", "%d/%m/%Y %T %Z", "has a zone whose name"),
        ("09/03/2025 17:45:10.2500000001", "%d/%m/%Y %T%.f", "is finer than microseconds"),
        ("1711360800000", "%s", "is outside the years 1 to 9999"),
    ] {
        instant(text, format).fail_with(message);
    }
}

#[test]
fn a_date_needs_no_zone_and_drops_no_hour() {
    #[derive(Record)]
    struct Day {
        day: Date,
    }
    let files = Files::new();
    let read = |text: &str, format: &str| {
        let path = files.write("a.csv", format!("day\n{text}\n"));
        runs(query! { from d in csv::<Day>(path).date_format(format) select d.day })
    };
    read("Sun Mar 09 00:00:00 PST 2025", "%a %b %d %T %Z %Y").are([date!(2025 - 03 - 09)]);
    read("09/03/0025", "%d/%m/%Y").are([Date::new(25, 3, 9).unwrap()]);
    read("2025030917", "%Y%m%d%H").fail_with("has a time of day");
}

//! CSV as people save it.

mod dates;
mod layout;
mod long;

use std::io::Write;

use pipewright::{Csv, Date, Decimal, External, Field, Record, Timestamp, csv, date, dec, query};
use pipewright_tests::{Runs, runs};

use crate::Files;

#[derive(Debug, Record)]
struct Sale {
    day: Date,
    unit_price: Decimal<2>,
    note: Option<String>,
    units: Option<i32>,
}

type Source = External<Sale, Csv>;

fn read_with(bytes: impl AsRef<[u8]>, options: impl Fn(Source) -> Source) -> Runs<Sale> {
    let files = Files::new();
    runs(query! { from s in options(csv(files.write("sales.csv", bytes))) })
}

fn read(bytes: impl AsRef<[u8]>) -> Runs<Sale> {
    read_with(bytes, |source| source)
}

fn clean() -> [Sale; 2] {
    [
        Sale {
            day: date!(2024 - 03 - 04),
            unit_price: dec!(1234.50),
            note: Some("café".to_owned()),
            units: Some(1000),
        },
        Sale { day: date!(2024 - 12 - 25), unit_price: dec!(-0.05), note: None, units: None },
    ]
}

const CLEAN: &str = "day,unit_price,note,units\n2024-03-04,1234.50,café,1000\n2024-12-25,-0.05,,\n";

#[test]
fn saved_files_give_the_clean_rows() {
    let utf16: Vec<u8> =
        format!("\u{FEFF}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    read(utf16).are(clean());
    for text in [
        CLEAN,
        &CLEAN.replace(',', "|").replace('\n', "\r"),
        &CLEAN.replace(',', ", "),
        &CLEAN.replace('\n', ",,\r\n"),
        "\u{FEFF}\"day\",Unit Price,NOTE,Units\r\n2024/03/04,\"1,234.5\",café,\"1,000\"\r\n25 Dec 2024,-.05,,NA",
        "Sales \"2024\"\nday\n\nextra;units;note;Unit-Price;Day\nx;1.000;café;1.234,50;04.03.2024\n;;;;\n\nx;null;;−0,05;25.12.2024\n\n",
        "day,unit_price,note,units\n3/4/2024,1 234.500,café,1000.0\n12/25/2024 12:00 AM,-5e-2,,#N/A\n",
        "sep=,\nday,unit_price,note,units\n04/03/2024,+1234.5,café, 1000 \n25/12/2024,(0.05),,\n",
    ] {
        read(text).are(clean());
    }
}

#[test]
fn what_is_ambiguous_names_its_option() {
    let dates = "day,unit_price,note,units\n04/03/2024,1,,\n";
    read(dates).fail_with(r#"sales.csv, line 2, column `day`: the value "04/03/2024" may have its day or its month first: say how with `.date_format("#);
    read_with(CLEAN.replace("2024-03-04", "04/03/24").replace("2024-12-25", "25/12/24"), |source| {
        source.date_format("%d/%m/%y")
    })
    .are(clean());
    read(CLEAN.replace("2024-03-04", "04/03/24")).fail_with(".date_format(");

    let numbers = "day;unit_price;note;units\n2024-03-04;1.230;;\n";
    read(numbers).fail_with(".decimal_separator(");
    read_with(numbers, |source| source.decimal_separator(',')).are([Sale {
        day: date!(2024 - 03 - 04),
        unit_price: dec!(1230.00),
        note: None,
        units: None,
    }]);

    let legacy: Vec<u8> = CLEAN.chars().map(|character| character as u8).collect();
    read(&legacy).fail_with(".encoding(");
    read_with(&legacy, |source| source.encoding("windows-1252")).are(clean());

    read(CLEAN.replace(',', ":")).fail_with(".separator(");
    read_with(CLEAN.replace(',', ":"), |source| source.separator(':')).are(clean());
    read(CLEAN.replace(",,\n", ",-,-\n")).fail_with(".missing(");
    read_with(CLEAN.replace(",,\n", ",-,-\n"), |source| source.missing("-")).are(clean());
}

#[test]
fn an_error_names_the_place_and_the_cause() {
    for (from, to, message) in [
        (
            "-0.05",
            "0.055",
            r#"line 3, column `unit_price`: the value "0.055" has more decimal places than Decimal<2> holds"#,
        ),
        ("-0.05", "", "make the field an `Option`"),
        ("1000", "3000000000", "is out of range for i32"),
        ("1000", "1.23457E+5", "may have lost digits"),
        ("2024-12-25", "2024-02-30", "is no date that exists"),
        ("units", "count", r#"there is no column `units`; found "day", "unit_price", "note", "count""#),
        ("day,", "Day,DAY,", "several columns could be `day`"),
        (",,\n", "", "line 3: the header has 4 fields, and this row has 2"),
        ("café", "a,b", "line 2: the header has 4 fields, and this row has 5"),
        ("café", "\"caf", "line 2: a quote is never closed"),
        (CLEAN, "", "it is empty"),
    ] {
        read(CLEAN.replace(from, to)).fail_with(message);
    }
}

#[derive(Debug, Record)]
struct Note {
    id: u8,
    note: Option<String>,
}

#[test]
fn quotes_hold_line_ends_wherever_a_morsel_ends() {
    let files = Files::new();
    for padding in 0..40 {
        let path = files.write(
            "notes.csv",
            format!("id,note\n{}0,5\" pipe\n1,\"x\n2,\"\"y\"\"\"\n3,\n4,\"\"", "\n".repeat(padding)),
        );
        runs(query! { from n in csv::<Note>(path) select n.note }).are([
            Some("5\" pipe"),
            Some("x\n2,\"y\""),
            None,
            Some(""),
        ]);
    }
}

#[test]
fn only_named_columns_are_decoded_or_needed() {
    let files = Files::new();
    runs(query! { from s in csv::<Sale>(files.write("a.csv", "units,day\n1,never\n2,\n")) select sum(s.units) })
        .are([3]);
}

#[test]
fn a_glob_reads_each_file_by_its_own_header_and_compression() {
    let files = Files::new();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"note;id\nb;2\n").unwrap();
    let (gzip, zstd) = (gzip.finish().unwrap(), zstd::encode_all(&b"id,note\n3,c\n"[..], 1).unwrap());
    let paths =
        [files.write("1.csv", "id,note\n1,a\n"), files.write("2.csv.gz", &gzip), files.write("3.csv.zst", &zstd)];
    runs(query! { from n in csv::<Note>(files.path("*.csv*")) select n.id }).are([1, 2, 3]);
    runs(query! { from n in csv::<Note>(&paths[1..]) select n.id }).are([2, 3]);
    runs(query! { from n in csv::<Note>(files.path("*.tsv")) }).fail_with("no file matches");
    runs(query! { from n in csv::<Note>(files.path("4.csv")) }).fail_with("cannot read");
    for (name, bytes) in [("short.gz", gzip), ("short.zst", zstd)] {
        runs(query! { from n in csv::<Note>(files.write(name, &bytes[..bytes.len() - 3])) }).fail_with("cannot read");
    }
}

#[test]
fn a_record_past_the_limit_is_refused() {
    let files = Files::new();
    let path = files.write("long.csv", format!("id,note\n1,a\n2,\"{}", "x\n".repeat(9 << 20)));
    let error = query! { from n in csv::<Note>(path) select count() }.one().unwrap_err().to_string();
    assert!(error.contains("line 3: a record is longer than the limit of 16 MB"), "{error}");
}

#[test]
fn fields_may_be_the_users_own_types() {
    #[derive(Clone, Copy, Debug, Field)]
    enum State {
        InStock,
        #[record(rename = "gone")]
        SoldOut,
    }

    #[derive(Clone, Copy, Debug, Field)]
    struct Id(u16);
    #[derive(Record)]
    struct Item {
        #[record(rename = "№")]
        id: Id,
        state: Option<State>,
        seen: Timestamp,
        is_new: bool,
    }
    let files = Files::new();
    let text = "№,state,seen,is new\n1,IN STOCK,2024-03-04T10:00:00+01:00,Yes\n2,gone,4 March 2024 9:00,0\n3,NA,2024-03-04 09:00Z,FALSE\n";
    let nine = Timestamp::new(date!(2024 - 03 - 04), 9, 0, 0).unwrap();
    runs(query! { from i in csv::<Item>(files.write("a.csv", text)) where i.seen == nine
    select (i.id, i.state, i.is_new) })
    .are([(Id(1), Some(State::InStock), true), (Id(2), Some(State::SoldOut), false), (Id(3), None, false)]);
    runs(query! { from i in csv::<Item>(files.write("b.csv", text.replace("gone", "lost"))) select i.state })
        .fail_with(r#""lost" is none of InStock, gone"#);
}

#[test]
fn marks_that_carry_meaning_tell_variants_apart() {
    #[derive(Clone, Copy, Debug, Field)]
    enum Label {
        A,
        #[record(rename = "B+")]
        BPlus,
        #[record(rename = "B-")]
        BMinus,
        CDeveloper,
        Yes,
        InStore,
        Tls12,
        #[record(rename = "15 mg")]
        Dose,
        #[record(rename = "<5")]
        Few,
        #[record(rename = "$")]
        Dollar,
    }
    #[derive(Record)]
    struct Row {
        label: Label,
    }
    let files = Files::new();
    let read = |text: &str| {
        runs(query! { from r in csv::<Row>(files.write("a.csv", format!("label\n{text}\n"))) select r.label })
    };
    read("a\nb+\nB −\nYes.\nyes!\nin-store\nIn - Store\nTLS 1.2\n15mg\n< 5").are([
        Label::A,
        Label::BPlus,
        Label::BMinus,
        Label::Yes,
        Label::Yes,
        Label::InStore,
        Label::InStore,
        Label::Tls12,
        Label::Dose,
        Label::Few,
    ]);
    for text in ["A+", "A-", "A#", "A*", "-A", "!A", "B", "C# developer", "Yes?", "1.5 mg", "-15 mg", ">5", "5", "€"]
    {
        read(text).fail_with(&format!("line 2, column `label`: the value {text:?} is none of"));
    }
}

#[test]
fn a_name_of_marks_alone_matches_no_other() {
    #[derive(Record)]
    struct Row {
        #[record(rename = "#")]
        number: u8,
    }
    let files = Files::new();
    runs(query! { from r in csv::<Row>(files.write("a.csv", "%,name\n5,a\n")) select r.number })
        .fail_with("there is no column `#`");
}

#[test]
fn a_query_runs_inside_tokio() {
    for mut builder in [tokio::runtime::Builder::new_current_thread(), tokio::runtime::Builder::new_multi_thread()] {
        builder.build().unwrap().block_on(async { read(CLEAN).are(clean()) });
    }
}

#[test]
fn files_that_are_read_at_once_keep_their_order() {
    #[derive(Record)]
    struct Line {
        n: i64,
    }
    let (files, mut next) = (Files::new(), 0..);
    for (file, rows) in [90, 0, 3, 200, 1].into_iter().enumerate() {
        let lines = String::from_iter(next.by_ref().take(rows).map(|n| format!("{n}\n")));
        files.write(&format!("{file}.csv"), format!("n\n{lines}"));
    }
    let (lines, all) = (csv::<Line>(files.path("*.csv")), Vec::from_iter(0..next.start));
    runs(query! { from l in &lines select (collect(l.n), last(l.n)) }).are([(&all, all.last())]);
    runs(query! { from l in &lines select row_number() over () - l.n }).are(all.iter().map(|_| 1));
    files.write("5.csv", "n\n1\nx\n");
    runs(query! { from l in &lines select sum(l.n) }).fail_with("5.csv, line 3");
}

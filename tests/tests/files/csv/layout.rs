//! Which line is the header, and which lines are rows.

use pipewright::{CsvStyle, Date, Decimal, Record, csv, dec, query};
use pipewright_tests::{Runs, runs};

use crate::Files;

#[derive(Debug, Record)]
struct Person {
    id: u8,
    name: String,
}

fn people(text: &str) -> Runs<(u8, String)> {
    let files = Files::new();
    runs(query! { from p in csv::<Person>(files.write("a.csv", text)) select (p.id, p.name.to_owned()) })
}

#[test]
fn a_row_with_the_name_of_the_only_field_is_no_header() {
    #[derive(Record)]
    struct Post {
        tags: String,
    }
    let files = Files::new();
    let read = |text| runs(query! { from p in csv::<Post>(files.write("a.csv", text)) select p.tags });
    read("tags\nrust|go\nhtml|tags\ncss|js\n").are(["rust|go", "html|tags", "css|js"]);
    read("tags\ngo\nhtml;tags\n").are(["go", "html;tags"]);
    read("tags\nrust,go\nhtml,tags\n").fail_with("line 2: the header has 1 fields, and this row has 2");
    for titled in
        ["Tags\nid,tags\n1,a\n", "Tags\n\nid;tags\n1;a\n", "Tags;\nid;tags\n1;a\n", "tags,2,\nid,tags,x\n1,a,b\n"]
    {
        read(titled).are(["a"]);
    }
}

#[test]
fn text_that_looks_like_a_header_reads_back() {
    let files = Files::new();
    for name in ["x;id;name", "x\nid|name|y\n", "id\tname\tz"] {
        let rows = [(1_u8, "a"), (2, name)];
        query! { from (id, name) in &rows select id, name }.write_csv(files.path("a.csv"), CsvStyle::Exact).unwrap();
        people(&std::fs::read_to_string(files.path("a.csv")).unwrap()).are(rows);
    }
}

#[test]
fn a_second_header_hides_no_rows() {
    #[derive(Record)]
    struct Employee {
        id: u8,
        name: String,
        desk: u8,
    }
    let files = Files::new();
    let read = |text| runs(query! { from e in csv::<Employee>(files.write("a.csv", text)) select e.id });
    // Lines 3 and 4 are both wrong, and threads may come upon either first.
    read("id,name\n1,a\nid,name,city\n2,b,c\n").fail_with("the header has 2 fields, and this row has 3");
    read("id,name\n1,a\nid,name,desk\n2,b,7\n").fail_with("the header has 2 fields, and this row has 3");
    read("id,name\n1,summary\n\nid,name,desk\n2,b,7\n").are([2]);
}

#[test]
fn only_spaces_after_the_headers_separators_are_padding() {
    people("id,name,\"city, state, zip\"\n1,  indented,x\n").are([(1, "  indented")]);
    people("id, name, \"city,state\"\n1,  padded, \"x,y\"\n").are([(1, "padded")]);
}

#[test]
fn a_last_column_needs_no_name() {
    people("id,name,\n1,a,note\n").are([(1, "a")]);
    people("id,name,,\n1,a,,note\n2,b,,\n").are([(1, "a"), (2, "b")]);
    people("id,name,\n1,a\n2,b,\n").are([(1, "a"), (2, "b")]);
    people("id,name,\n1,a\n2,Smith, J\n").fail_with("line 3: the header has 2 fields, and this row has 3");
}

#[test]
fn an_empty_field_too_many_is_an_error_unless_all_rows_have_it() {
    #[derive(Record)]
    struct Gift {
        amount: u32,
    }
    let files = Files::new();
    let read = |rows| {
        let path = files.write("a.csv", format!("name,amount,note\n{rows}"));
        runs(query! { from g in csv::<Gift>(path) select g.amount })
    };
    read("Ada,1,250,\n").fail_with(
        r#"line 2: the header has 3 fields, and this row has 4: "Ada,1,250,"; a value with the separator in it needs quotes"#,
    );
    read("Ada,1,250,\nBob,2,500,\nCy,7,\n").fail_with("line 2: the header has 3 fields, and this row has 4");
    read("Bob,5,,\nCy,7,x,\nAda,1,250,,\n").fail_with("line 4: the header has 3 fields, and this row has 5");
    read("Bob,5,,\n\nCy,7,x,\n").are([5, 7]);
}

#[derive(Record)]
struct Entry {
    day: Date,
    amount: Decimal<2>,
}

#[derive(Record)]
struct Line {
    day: String,
    amount: Decimal<2>,
}

#[derive(Record)]
struct Amount {
    amount: Decimal<2>,
}

const LEDGER: &str = "Day,Memo,Amount\n2024-03-04,rent,800.00\n2024-03-05,fee,0.25\n";

#[test]
fn a_total_in_the_last_row_is_not_summed() {
    let files = Files::new();
    for last in [
        "Total,,800.25",
        "Total,,800.25\r\n,,\r\n\r\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n,,\n",
        "Grand total,2 items,800.25\n",
        ",Total:,800.25\n",
    ] {
        let path = files.write("a.csv", format!("{LEDGER}{last}"));
        runs(query! { from e in csv::<Entry>(&path) select sum(e.amount) }).fail_with("a.csv, line 4: the last row, ");
        runs(query! { from l in csv::<Line>(&path) select sum(l.amount) }).fail_with("looks like a total");
        runs(query! { from a in csv::<Amount>(&path) select count() }).fail_with("looks like a total");
    }
    runs(query! { from e in csv::<Entry>(files.write("a.csv", format!("{LEDGER}Total,,800.25"))) select e.day })
        .fail_with(r#"line 4, column `day`: the value "Total" looks like the label of a total"#);
    let paths = [files.write("1.csv", format!("{LEDGER}Yhteensä,,800.25\n")), files.write("2.csv", LEDGER)];
    runs(query! { from a in csv::<Amount>(&paths) select sum(a.amount) })
        .fail_with(r#"1.csv, line 4: the last row, "Yhteensä,,800.25", looks like a total of the others: delete it, or read the column "Day" as text"#);
    runs(query! { from l in csv::<Line>(&paths) where l.day != "Yhteensä" select sum(l.amount) }).are([dec!(1600.50)]);
}

#[test]
fn a_last_row_that_is_data_is_read() {
    let files = Files::new();
    for text in [
        format!("{LEDGER}2024-03-06,,1.00\n"),
        format!("{LEDGER}N/A,,1.00\n"),
        format!("{LEDGER}2024-03-06,Total,1.00\n"),
        format!("{LEDGER}2024-03-06,\"see\nTotal,,5\",1.00\n"),
        "Firm,Memo,Amount\nShell,,800.00\nBP,x,0.25\nTotal,,1.00\n".to_owned(),
        "Day,Memo,Amount\n2024-03-04,,800.00\nlater,,0.25\nsoon,,1.00\n".to_owned(),
    ] {
        runs(query! { from a in csv::<Amount>(files.write("a.csv", text)) select sum(a.amount) }).are([dec!(801.25)]);
    }
}

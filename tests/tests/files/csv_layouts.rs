//! Other quoting, footers, amounts of money, and the layouts that take an option.

use pipewright::{Csv, Date, Decimal, External, Input, Quoting, Record, SignedDuration, csv, query};
use pipewright_tests::{Runs, runs};

#[derive(Record)]
struct Item {
    id: i64,
    name: String,
    price: Option<Decimal<2>>,
}

fn items(text: &str) -> External<Item, Csv> {
    csv(Input::bytes(text))
}

fn names(source: External<Item, Csv>) -> Runs<String> {
    runs(query! { move from i in source select i.name })
}

fn prices(source: External<Item, Csv>) -> Runs<String> {
    runs(
        query! { move from i in source select format!("{} {}", i.id, i.price.map_or("-".to_owned(), |price| price.to_string())) },
    )
}

#[test]
fn tab_separated_values_may_keep_their_quotes() {
    names(items("id\tname\n1\t\"Red\" Door\n2\t\"Blue\"\n")).are(["\"Red\" Door", "\"Blue\""]);
    names(items("id\tname\n2\t\"Blue\"\n")).are(["Blue"]);
    names(items("id\tname\n2\t\"Blue\"\n3\t\"5 inch\n").quoting(Quoting::Off)).are(["\"Blue\"", "\"5 inch"]);
    names(items("id\tname\n3\t\"5 inch\n")).fail_with("`.quoting(..)`");
    names(items("id\tname\n1\t\"Red\" Door\n2\t\"a \"\"b\"\"\"\n")).fail_with("line 2: text follows a closing quote");
    names(items("id\tname\n1\t\"a \\\"big\\\" box\"\n")).fail_with("`.quoting(Quoting::Backslash)` or");
    names(items("id,name\n1,\"Red\" Door\n")).fail_with("`.quoting(..)`");
}

#[test]
fn a_backslash_escapes_only_where_nothing_else_fits() {
    names(items("id,name\n1,\"a \\\"big\\\", box\"\n2,\"c:\\\\d\\e\"\n3,\"5\\\"\"\n")).are([
        "a \"big\", box",
        "c:\\d\\e",
        "5\"",
    ]);
    names(items("id,name\n1,\"c:\\dir\\\"\n2,\"\\\\host\"\n3,a\\b\n")).are(["c:\\dir\\", "\\\\host", "a\\b"]);
    names(items("id,name\n2,\"\\\\host\"\n").quoting(Quoting::Backslash)).are(["\\host"]);
}

#[test]
fn quoting_that_shows_late_must_agree_with_the_rows_before() {
    let last = |head: &str, row: &str| {
        let text =
            format!("{head}{}{row}", head.lines().nth(1).map_or(String::new(), |it| format!("{it}\n")).repeat(40_000));
        query! { move from i in items(&text) where i.id == 2 select i.name }.one().map_err(|error| error.to_string())
    };
    assert_eq!(last("id,name\n1,\"a plain one\"\n", "2,\"a \\\"big\\\" box\"\n").unwrap(), "a \"big\" box");
    assert_eq!(last("id\tname\n1\ta plain one\n", "2\t\"Red\" Door\n").unwrap(), "\"Red\" Door");
    let (plain, late) = ("1,a plain one\n".repeat(90_000), "2,\"a \\\"big\\\" box\"\n");
    let mixed = query! { from i in items(&format!("id,name\n1,\"a\\\\b\"\n{plain}{late}")) select max(i.name) };
    assert!(mixed.one().unwrap_err().to_string().contains("differ in how they are quoted"));
}

#[test]
fn shorter_lines_after_a_blank_one_are_a_footer() {
    let rows = "id,name,price\n1,a,1.50\n\n2,b,2\n";
    for footer in [
        "\nClosing balance,3.50\n",
        "\r\n\r\nThank you\r\n\r\nPage 1 of 1",
        ",,\nEnd of statement\n\n",
        "\nEnd of statement",
    ] {
        prices(items(&format!("{rows}{footer}"))).are(["1 1.50", "2 2.00"]);
    }
    for cut in ["3,c", "\n3,c", "\n3", "\n3,c\n", "Closing balance\n"] {
        prices(items(&format!("{rows}{cut}"))).fail_with("the header has 3 fields");
    }
    prices(items(&format!("{rows}\nClosing balance,,3.50\n"))).fail_with("`.skip_footer(..)`");
    prices(items(&format!("{rows}\nClosing balance,,3.50\nBye\n\n")).skip_footer(2)).are(["1 1.50", "2 2.00"]);
    prices(items(&format!("{rows}Total,,3.50")).skip_footer(1)).are(["1 1.50", "2 2.00"]);
    names(items("id,price,name\n1,2,\"a\n\nb c\"\n")).are(["a\n\nb c"]);
}

#[test]
fn other_layouts_name_their_option() {
    let both = ["1 1.50", "2 -"];
    let units = "id,name,price\nno.,,EUR\n1,a,1.50\n2,b,\n";
    prices(items(units)).fail_with("`.skip_after_header(1)`");
    prices(items(units).skip_after_header(1)).are(both);
    let headless = "1;a;1,50\n2;b;\n";
    prices(items(headless)).fail_with("`.without_header()`");
    prices(items(headless).without_header()).are(both);
    prices(items("1,a,1.50,9\n").without_header()).fail_with("the struct has 3 fields, and this row has 4");
    let comments = "# id,name,price and more\nid,name,price\n1,a,1.50\n# it's,\"odd\n2,b,\n#";
    prices(items(&comments.replace('"', ""))).fail_with("`.comment('#')`");
    prices(items(comments).comment('#')).are(both);
    names(items("id,name\n1,\"a\n#b\"\n").comment('#')).are(["a\n#b"]);
    let short = "id,name,price\n1,a,1.50\n2,b\n";
    prices(items(short)).fail_with("`.short_rows()`");
    prices(items(short).short_rows()).are(both);
    prices(items("id,name,price\n1\n").short_rows()).fail_with("this row has 1");
}

#[test]
fn an_amount_may_have_one_currency() {
    prices(items("id,price\n1,\"$1,249.50\"\n2,\"-$1,700.00\"\n3,($5)\n4,7\n")).are([
        "1 1249.50",
        "2 -1700.00",
        "3 -5.00",
        "4 7.00",
    ]);
    prices(items("id;price\n1;12,50 €\n2;-1.000,00\u{A0}€\n")).are(["1 12.50", "2 -1000.00"]);
    prices(items("id,price\n1,$5\n2,6\n3,€5\n"))
        .fail_with("line 4: \"€5\" here and \"$5\" in the bytes, line 2 are in two currencies");
    prices(items("id,price\n1,5 kg\n")).fail_with("is no Decimal<2>");
}

#[test]
fn iso_durations_months_and_serial_dates_are_read() {
    #[derive(Record)]
    struct Job {
        took: SignedDuration,
        month: Date,
    }
    let jobs = |text: &str| csv::<Job>(Input::bytes(text));
    let read =
        |source: External<Job, Csv>| runs(query! { move from j in source select format!("{} {}", j.took, j.month) });
    read(jobs("took,month\nPT5400S,2024-03\n-P1DT0.5S,2024-12\n").date_format("%Y-%m"))
        .are(["01:30:00 2024-03-01", "-24:00:00.500000 2024-12-01"]);
    read(jobs("took,month\n-1 day +23:00:00,2024-03-01\n2 days,2024-03-01\n"))
        .are(["-01:00:00 2024-03-01", "48:00:00 2024-03-01"]);
    read(jobs("took,month\nP1M,2024-03-01\n")).fail_with("is no duration");
    read(jobs("took,month\nPT1H,45292\n")).fail_with("`.serial_dates()`");
    read(jobs("took,month\nPT1H,45292\nPT1H,2024-02-01\n").serial_dates())
        .are(["01:00:00 2024-01-01", "01:00:00 2024-02-01"]);
}

#[test]
fn nothing_is_lost_or_guessed_around_units_and_money() {
    #[derive(Clone, pipewright::Record)]
    struct Price {
        id: i64,
        amount: pipewright::Decimal<2>,
    }
    let source = |text: &str| pipewright::csv::<Price>(pipewright::Input::bytes(text));
    runs(query! { from p in source("id,amount\n\n,\n1,5\n2,6\n").skip_after_header(1) select p.id }).are([1, 2]);
    runs(query! { from p in source("id,amount\n1,€1.250\n2,€900\n") select p.amount }).fail_with("`.decimal_separator");
}

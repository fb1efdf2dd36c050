//! CSV and NDJSON, in and out.

use pipewright::{
    Csv, CsvStyle, Date, Decimal, Error, ErrorKind, External, Ndjson, Record, SignedDuration, Table, Timestamp, csv,
    date, dec, ndjson, query,
};

use crate::support::*;

#[derive(Clone, Debug, PartialEq, Record)]
struct Sale {
    name: Option<String>,
    amount: Option<Decimal<2>>,
    day: Date,
    time: Timestamp,
    paid: bool,
    wait: SignedDuration,
    ratio: f64,
    tags: Vec<String>,
}

type Amount = (Option<String>, Option<Decimal<2>>);

fn amounts(source: External<Sale, Csv>) -> Result<Vec<Amount>, Error> {
    Ok(query! { from r in source select (r.name, r.amount) }.run()?.into_vec())
}

fn amount(name: &str, amount: Decimal<2>) -> Amount {
    (Some(s(name)), Some(amount))
}

#[test]
fn separators_headers_encodings_and_compression_are_found() -> Outcome {
    let folder = Folder::new();
    let utf16 = Vec::from_iter("\u{FEFF}name,amount\na,1\n".encode_utf16().flat_map(u16::to_le_bytes));
    let files: [(&str, &[u8]); 9] = [
        ("comma.csv", b"name,amount\na,1\n"),
        ("semicolon.csv", b"Amount;other;NAME\r\n1;x;a\r\n"),
        ("tab.csv", b"name\tamount\na\t1"),
        ("bar.csv", b"name|amount\n\"a\"|1\n"),
        ("title.csv", b"Sales in March\n\nName,Amount\n\na,1\n\n"),
        ("mark.csv", b"\xEF\xBB\xBFname,amount\na,1\n"),
        ("utf16.csv", &utf16),
        ("a.csv.gz", b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xcb\x4b\xcc\x4d\xd5\x49\xcc\xcd\x2f\xcd\x2b\
            \xe1\x4a\xd4\x31\xe4\x02\x00\x0d\x18\x9b\x7c\x10\x00\x00\x00"),
        ("a.csv.zst", b"\x28\xb5\x2f\xfd\x20\x10\x81\x00\x00name,amount\na,1\n"),
    ];
    for (name, contents) in files {
        assert_eq!(amounts(csv(folder.file(name, contents)))?, [amount("a", dec!(1.00))], "{name}");
    }
    let odd = csv(folder.file("odd.csv", b"name:amount\n\xE9:1.250\n-:?\n"));
    let told = odd.separator(':').encoding("windows-1252").decimal_separator(',').missing("-").missing("?");
    assert_eq!(amounts(told)?, [amount("é", dec!(1250.00)), (None, None)]);
    Ok(())
}

#[test]
fn numbers_and_missing_values_are_read_as_people_spell_them() -> Outcome {
    let folder = Folder::new();
    let read = |rows: &str| amounts(csv(folder.file("a.csv", format!("name,amount\n{rows}\n"))));
    for text in ["1,234.5", "1.234,5", "1 234,5", "1.2345e3"] {
        assert_eq!(read(&format!("a,\"{text}\""))?, [amount("a", dec!(1234.50))], "{text}");
    }
    assert_eq!(
        read("a,(5)\nb,5-\nc,1.230")?,
        [amount("a", dec!(-5.00)), amount("b", dec!(-5.00)), amount("c", dec!(1.23))]
    );
    assert_eq!(kind(amounts(csv(folder.file("b.csv", "name;amount\na;1.230\n")))), ErrorKind::InvalidInput);
    for text in ["NA", "N/A", "#N/A", "NULL", "None"] {
        assert_eq!(read(&format!("{text},{text}"))?, [(Some(s(text)), None)]);
    }
    assert_eq!(
        read("\"\",3\n,1\n\"a,\"\"\nb\",2")?,
        [amount("", dec!(3.00)), (None, Some(dec!(1.00))), amount("a,\"\nb", dec!(2.00))]
    );
    for rows in ["a,1\nb\nc,3", "a,1\nb,2,3\nc,3", "a,1\n\"b,2", "a,many", "a,0.125"] {
        assert_eq!(kind(read(rows)), ErrorKind::InvalidInput, "{rows}");
    }
    Ok(())
}

#[test]
fn dates_and_booleans_are_read_as_people_spell_them() -> Outcome {
    let folder = Folder::new();
    let file = |day: &str, time: &str, paid: &str| {
        csv::<Sale>(folder.file("a.csv", format!("day;time;paid\n{day};{day} {time};{paid}\n")))
    };
    let read = |source: External<Sale, Csv>| query! { from r in source select (r.day, r.time, r.paid) }.one();
    let day = date!(2024-03-25);
    let time = at(day, 17, 45, 10);
    for text in [
        "2024-03-25",
        "2024/03/25",
        "20240325",
        "25.03.2024",
        "25 Mar 2024",
        "March 25, 2024",
        "25/03/2024",
        "03/25/2024",
    ] {
        assert_eq!(read(file(text, "17:45:10", "true"))?, (day, time, true), "{text}");
    }
    for (yes, no) in [("TRUE", "False"), ("yes", "NO"), ("t", "F"), ("Y", "n"), ("1", "0")] {
        assert_eq!(read(file("2024-03-25", "19:45:10+02:00", yes))?, (day, time, true));
        assert_eq!(read(file("2024-03-25", "17:45:10Z", no))?, (day, time, false));
    }
    assert_eq!(read(file("25/03/24", "17:45:10", "y").date_format("%d/%m/%y"))?, (day, time, true));
    assert_eq!(kind(read(file("04/03/2024", "17:45:10", "y"))), ErrorKind::InvalidInput);
    Ok(())
}

#[test]
fn paths_are_globs_or_lists_and_are_read_by_each_run() -> Outcome {
    let folder = Folder::new();
    let source = csv::<Sale>(folder.path("**/*.csv"));
    assert_eq!(kind(amounts(source.clone())), ErrorKind::Io);
    let (b, a) = (folder.file("x/b[1].csv", "amount,name\n2,b\n"), folder.file("x/a.csv", "name,amount\na,1\n"));
    assert_eq!(amounts(source)?, [amount("a", dec!(1.00)), amount("b", dec!(2.00))]);
    assert_eq!(amounts(csv([&b, &a]))?, [amount("b", dec!(2.00)), amount("a", dec!(1.00))]);
    assert_eq!(amounts(csv(a.to_str().unwrap()))?, [amount("a", dec!(1.00))]);
    assert_eq!(kind(amounts(csv(folder.path("absent.csv")))), ErrorKind::Io);
    Ok(())
}

#[test]
fn ndjson_has_an_object_on_each_line() -> Outcome {
    let folder = Folder::new();
    let file = |text: &str| ndjson::<Sale>(folder.file("a.ndjson", text));
    let read =
        |source: External<Sale, Ndjson>| query! { from r in source select (r.name, r.amount, r.day, r.tags) }.run();
    let day = date!(2024-03-25);
    let lines = concat!(
        r#"{"name":"a\n","amount":1.5,"day":"2024-03-25","tags":["x","y"],"other":{"a":[1]}}"#,
        "\n",
        r#"{"tags":[],"day":"2024-03-25","name":null}"#,
    );
    assert_eq!(
        read(file(lines))?,
        [(Some(s("a\n")), Some(dec!(1.50)), day, vec![s("x"), s("y")]), (None, None, day, vec![])]
    );
    let spelt = file(r#"{"Name":"-","Amount":"1.250","Day":"25/03/24","Tags":[]}"#);
    let spelt = spelt.encoding("utf-8").missing("-").decimal_separator(',').date_format("%d/%m/%y");
    assert_eq!(read(spelt)?, [(None, Some(dec!(1250.00)), day, vec![])]);
    assert!(read(file(""))?.is_empty() && Table::load(file(""))?.is_empty());
    assert_eq!([kind(read(file(r#"{"tags":[]}"#))), kind(read(file(r#"{"day":"#)))], [ErrorKind::InvalidInput; 2]);
    Ok(())
}

#[test]
fn csv_is_written_for_programs_or_for_people() -> Outcome {
    let (folder, day) = (Folder::new(), date!(2024-03-25));
    let path = folder.path("out.csv");
    let (time, wait) = (at(day, 1, 2, 3), SignedDuration::from_millis(-1500));
    let rows = [Some(" a,\"b\"\n"), Some(""), Some("=1+1"), None]
        .map(|name| (name.map(s), dec!(-1.50), day, time, true, wait, 0.1));
    query! { from r in &rows select name: r.0, amount: r.1, day: r.2, time: r.3, paid: r.4, wait: r.5, ratio: r.6 }
        .write_csv(&path, CsvStyle::Exact)?;
    let back = query! { from r in csv::<Sale>(&path)
        select (r.name, r.amount.unwrap(), r.day, r.time, r.paid, r.wait, r.ratio) };
    assert_eq!(back.run()?, rows);

    let cells = query! { from (id, text) in &[(1, Some("=1+1")), (2, Some("")), (3, None)] select id, text };
    cells.write_csv(&path, CsvStyle::Exact)?;
    assert_eq!(std::fs::read_to_string(&path)?, "id,text\n1,=1+1\n2,\"\"\n3,\n");
    cells.write_csv(&path, CsvStyle::Spreadsheet)?;
    let written = std::fs::read_to_string(&path)?;
    assert_eq!(written.replace('"', ""), "\u{FEFF}id,text\r\n1,'=1+1\r\n2,\r\n3,\r\n");
    assert_eq!(kind(cells.write_csv(path.join("below a file.csv"), CsvStyle::Exact)), ErrorKind::Io);
    Ok(())
}

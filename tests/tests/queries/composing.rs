//! Queries as sources, results that borrow, and functions over any source.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use pipewright::{Error, ErrorKind, KeyedTable, Plan, Query, Record, RowSource, Table, arrow, query, stream};
use pipewright_tests::{Batches, runs, tiny};

#[derive(Clone, Debug, PartialEq, Record)]
struct Invoice {
    #[record(key)]
    id: u32,
    customer: u32,
    cents: i64,
}

#[derive(Debug, PartialEq)]
struct Customer {
    id: u32,
    name: String,
    address: Address,
    tags: Vec<String>,
}

#[derive(Debug, PartialEq)]
struct Address {
    city: String,
}

struct Store {
    invoices: Vec<Invoice>,
    customers: HashMap<u32, Customer>,
}

fn store() -> Store {
    let customer = |id| Customer {
        id,
        name: format!("c{id}"),
        address: Address { city: format!("town {}", id % 2) },
        tags: vec![format!("t{id}")],
    };
    Store {
        invoices: (0..100).map(|id| Invoice { id, customer: id % 4, cents: id.into() }).collect(),
        customers: (0..3).map(|id| (id, customer(id))).collect(),
    }
}

fn billable(store: &Store, least: i64) -> Query<impl Plan<Row = (&Invoice, &Customer)>> {
    query! {
        move from i in &store.invoices
        join (id, c) in &store.customers on id == i.customer
        where i.cents >= least
        select ref (i, c)
    }
}

#[test]
fn a_query_is_a_source() {
    let store = store();
    runs(query! { from (i, c) in billable(&store, 90) group by c.name select (name, sum(i.cents)) }).hold([
        ("c0", 188),
        ("c1", 190),
        ("c2", 282),
    ]);
    runs(query! { from (i, _) in billable(&store, 0) order by i.cents desc limit 2 select i.id }).are([98, 97]);
    let shared = billable(&store, 96);
    runs(query! { from (a, _) in &shared join (b, _) in &shared on a.id + 1 == b.id select (a.id, b.id) })
        .hold([(96, 97), (97, 98)]);
    runs(query! { from i in &store.invoices where exists(from (b, _) in &shared where b.id == i.id) select i.id })
        .are([96, 97, 98]);
    runs(
        query! { from i in &store.invoices where i.id > 97 left join (b, c) in &shared on b.id == i.id select c?.name },
    )
    .hold([Some("c2"), None]);
    runs(query! { from n in 0..2_u32 union all (from (i, _) in &shared select i.id) }).hold([0, 1, 96, 97, 98]);
}

#[test]
fn its_rows_keep_their_order_through_several_queries() {
    let words = query! { from n in 0..300 where n % 3 > 0 select format!("{n}") union all (from n in 0..2 select "x") };
    let long = query! { from word in &words where word.len() != 2 select word, length: word.len() };
    let expected = || (0..300).filter(|n| n % 3 > 0 && !(10..100).contains(n)).map(|n| n.to_string());
    runs(query! { from row in &long select row.word }).are(expected().chain(["x".into(), "x".into()]));
    runs(query! { from row in &long offset 7 limit 3 select row.word }).are(expected().skip(7).take(3));
    let mut seen = Vec::new();
    tiny(query! { from row in &long where row.length == 3 select row.word }).for_each(|word| seen.push(word)).unwrap();
    assert!(seen.into_iter().eq(expected().skip(6)));
}

#[test]
fn the_outer_query_stops_and_limits_it() {
    let endless = query! { from n in 0..u64::MAX select n * 2 };
    runs(query! { from n in &endless where n % 3 == 0 limit 3 }).are([0, 6, 12]);
    let counted = query! { from n in &endless select count() }.timeout(Duration::from_millis(20));
    assert_eq!(counted.one().unwrap_err().kind(), ErrorKind::TimedOut);

    let sorted = query! { from n in 0..1_000_000 order by n desc };
    let error = query! { from n in &sorted select count() }.memory_limit(1 << 20).one().unwrap_err();
    assert!(error.kind() == ErrorKind::MemoryLimit && error.to_string().contains("(pipeline 1.1)"), "{error}");
    let texts = query! { from n in 0..10_000 select format!("{n:1000}") };
    let kept = query! { from text in &texts order by text.len() select text.len() }.memory_limit(4 << 20);
    assert_eq!(kept.run().unwrap_err().kind(), ErrorKind::MemoryLimit);

    let failing = query! { from n in 0..50 select 10 / (n - 40) };
    runs(query! { from n in &failing select sum(n) }).fail_with("division by zero in `10 / (n - 40)`: 10 / 0");
}

#[test]
fn plans_and_profiles_show_both() {
    let inner = query! { from n in 0..10 group by odd: n % 2 select sum(n) };
    let outer = query! { from total in &inner where total > 20 };
    let expected = "\
pipeline 1.1
  scan n in 0..10
  group by n % 2: sum(n)
pipeline 1.2, after 1.1
  scan the result of 1
  output
pipeline 1, after 1.2
  scan total in &inner
  filter total > 20
  output
";
    assert_eq!(outer.explain().to_string(), expected);
    let profile = outer.profile().unwrap();
    assert!(["10 out  scan n in", "2 in, 1 out  filter total"].iter().all(|line| profile.to_string().contains(line)));
    assert!(profile.to_svg().contains("pipeline 1.2"));
    let mut shares = Vec::new();
    outer.on_progress(|share| shares.push(share)).run().unwrap();
    assert!(shares.len() > 3 && shares.is_sorted());
}

#[test]
fn a_result_borrows_from_its_sources() {
    struct Line<'a> {
        name: &'a str,
        city: String,
    }
    let store = store();
    let (invoice, customer) = billable(&store, 98).one().unwrap();
    assert!(std::ptr::eq(invoice, &store.invoices[98]) && std::ptr::eq(customer, &store.customers[&2]));

    let row =
        query! { from (i, c) in billable(&store, 98) select ref i.id, c.name, c.address.city, twice: i.cents * 2 };
    let row = (row.one().unwrap(), drop(row)).0;
    let (id, name, city): (u32, &str, &str) = (row.id, row.name, row.city);
    assert!(std::ptr::eq(name, &*customer.name) && (id, city, row.twice) == (98, "town 0", 196));

    let tags: Vec<&str> =
        query! { from c in store.customers.values() from t in c.tags select ref t order by t }.run().unwrap().into();
    assert_eq!(tags, ["t0", "t1", "t2"]);
    let line = query! { from c in store.customers.values() where c.id == 1 select ref Line { name: c.name, city: c.address.city } };
    assert_eq!(line.one().map(|line| (line.name, line.city)).unwrap(), ("c1", "town 1".into()));

    let outer = query! {
        from i in &store.invoices
        where i.id >= 98
        left join (id, c) in &store.customers on id == i.customer
        order by i.id
        select ref (c, c.address.city)
    };
    let outer: Vec<(Option<&Customer>, Option<&str>)> = outer.run().unwrap().into();
    assert_eq!(outer, [(Some(customer), Some("town 0")), (None, None)]);

    let large = query! { from i in &store.invoices where i.cents > 97 select ref i };
    let again: Vec<&Invoice> = query! { from i in large where i.id == 99 select ref i }.run().unwrap().into();
    assert!(std::ptr::eq(again[0], &store.invoices[99]));
}

#[test]
fn tables_lend_their_text() {
    #[derive(Clone, Record)]
    struct Note {
        #[record(key)]
        id: u8,
        text: Option<String>,
        list: Vec<u8>,
    }
    let notes = [Note { id: 1, text: Some("a".into()), list: vec![2] }];
    let (table, keyed, map) =
        (Table::from_iter(notes.clone()), KeyedTable::from_iter(notes), BTreeMap::from([(1, 'x')]));
    let rows: [(u8, Option<&str>, &[u8]); 2] = [
        query! { from n in &table select ref (n.id, n.text, n.list) }.one().unwrap(),
        query! { from n in &keyed select ref (n.id, n.text, n.list) }.one().unwrap(),
    ];
    assert_eq!(rows, [(1, Some("a"), &[2][..]); 2]);
    assert_eq!(query! { from entry in &map select ref entry }.one().unwrap(), (&1, &'x'));
    assert_eq!(query! { from n in &table group by n.id select ref (id, count()) }.one().unwrap(), (1, 1));
}

#[test]
fn one_function_takes_any_source() {
    fn largest(invoices: impl RowSource<Row = Invoice>) -> Result<Vec<(u32, i64)>, Error> {
        let count = query! { from i in &invoices select count() }.one();
        let rows = query! { from i in invoices order by i.cents desc limit 1 select (i.id, *count.as_ref().unwrap()) };
        tiny(rows).run().map(Vec::from)
    }
    let rows = store().invoices;
    let (table, batches) = (Table::from_iter(rows.clone()), query! { from i in &rows }.to_arrow().unwrap());
    let results = [
        largest(&rows),
        largest(&rows[..]),
        largest(&table),
        largest(KeyedTable::from_iter(rows.clone())),
        largest(arrow(&batches)),
        largest(Batches(&rows)),
        largest(query! { from i in &rows }),
    ];
    assert!(results.into_iter().all(|result| result.unwrap() == [(99, 100)]));
    assert_eq!(largest(stream(rows.clone())).unwrap_err().kind(), ErrorKind::SpentSource);
}

//! The forms of `select`, and the ways to run a query.

use pipewright::{ErrorKind, Plan, Query, Record, query, stream};
use pipewright_tests::shop::{Order, orders};
use pipewright_tests::{runs, tiny};

#[derive(Debug, PartialEq, Record)]
struct Summary {
    region: String,
    total: i64,
    rank: u64,
    note: Option<String>,
    label: &'static str,
}

fn summaries(orders: Vec<Order>, least: i64) -> Query<impl Plan<Row = Summary>> {
    query! {
        move from o in orders
        group by o.region
        let total = count()
        select Summary { region, total, rank: 0, note: None, label: "all" }
        where total >= least && rank < u64::MAX
        order by region
        limit 1
    }
}

#[test]
fn a_function_returns_a_query_of_its_own_struct() {
    let total = orders(50).iter().filter(|o| o.region == "east").count() as i64;
    let query = summaries(orders(50), 1);
    let rows = std::thread::spawn(move || query.run().unwrap()).join().unwrap();
    assert_eq!(rows, [Summary { region: "east".to_owned(), total, rank: 0, note: None, label: "all" }]);
}

#[test]
fn selected_expressions_stay_in_scope() {
    let orders = orders(20);
    runs(query! { from o in &orders select o.id, twice: o.id * 2 where o.id < 2 order by twice desc
    select (id, o.id * 2) })
    .are([(1, 2), (0, 0)]);
    runs(query! { from o in &orders[..1] group by o.placed.year() select o.placed.year() })
        .are([orders[0].placed.year()]);
    runs(query! { from n in &[1, 2] select n: n + 1 where n + 1 > 3 select n }).are([3]);
}

#[test]
fn rows_print_and_serialize() {
    let rows =
        query! { from (n, text) in &[(1.5, Some("a\u{1b}[2J")), (-20.0, None)] select n, r#type: text }.run().unwrap();
    assert_eq!(rows.to_string(), "  n | type\n----+-----------\n1.5 | a\\u{1b}[2J\n-20 | None\n");
    assert_eq!(serde_json::to_string(&rows[1..]).unwrap(), r#"[{"n":-20.0,"type":null}]"#);
    assert_eq!(format!("{:?}", rows[1].clone()), "Row { n: -20.0, type: None }");
}

#[test]
fn one_wants_exactly_one_row() {
    for size in [0, 2] {
        assert_eq!(query! { from n in 0..size }.one().unwrap_err().kind(), ErrorKind::RowCount);
    }
}

#[test]
fn for_each_streams_in_order() {
    for threads in [1, 2, 8] {
        let mut seen = Vec::new();
        tiny(query! { from n in 0..3000 where n % 50 < 3 }).threads(threads).for_each(|n| seen.push(n)).unwrap();
        assert!(seen.into_iter().eq((0..3000).filter(|n| n % 50 < 3)));
        let mut rows = 0;
        tiny(query! { from a in 0..40 full join b in 20..70 on a == b select (a, b) })
            .threads(threads)
            .for_each(|_| rows += 1)
            .unwrap();
        assert_eq!(rows, 70);
    }
}

#[test]
fn results_are_sources() {
    let rows = orders(100);
    let whole = query! { from o in &rows }.to_table().unwrap();
    let anonymous = query! { from o in &whole select o.id, o.region }.to_table().unwrap();
    let earlier = query! { from r in &anonymous where r.id >= 98 }.run().unwrap();
    runs(query! { from r in &earlier select r.region }).are([&rows[98].region, &rows[99].region]);
}

#[test]
fn a_spent_stream_is_an_error() {
    let query = query! { from n in stream(0..3) select count() };
    assert_eq!(query.one().unwrap(), 3);
    assert_eq!(query.one().unwrap_err().kind(), ErrorKind::SpentSource);
}

#[test]
fn any_struct_literal_takes_columns() {
    #[derive(Debug, Default)]
    struct Partial {
        id: i64,
        region: String,
        rank: u8,
    }

    #[derive(Debug)]
    struct Name(#[allow(dead_code)] String);
    let (orders, id) = (orders(3), 100);
    let region = || orders[2].region.clone();
    runs(query! { from o in &orders select Partial { id: o.id, region: o.region, ..Partial::default() } where id > 1 })
        .are([Partial { id: 2, region: region(), rank: 0 }]);
    runs(
        query! { from o in &orders[2..] select Some((Name(o.region), Partial { id, region: o.region, rank: 1 }.rank)) },
    )
    .are([Some((Name(region()), 1))]);
}

#[test]
fn a_key_keeps_its_written_form_and_anonymous_rows_are_keys() {
    let pairs =
        query! { from o in &[(1, 2), (1, 3)] group by o.0, b: o.1 select a: o.0, b order by o.1 desc select a, one: 1 }
            .run()
            .unwrap();
    assert_eq!(query! { from p in &pairs distinct }.run().unwrap().len(), 1);
}

#[test]
fn none_or_one_row_the_first_row_and_a_page() {
    let up_to = |end: u64| pipewright_tests::tiny(query! { from n in 0..end where n % 3 == 2 });
    assert_eq!([2, 3].map(|end| up_to(end).optional().unwrap()), [None, Some(2)]);
    assert_eq!(up_to(u64::MAX).optional().unwrap_err().kind(), pipewright::ErrorKind::RowCount);
    assert_eq!([2, u64::MAX].map(|end| up_to(end).first().unwrap()), [None, Some(2)]);
    for (offset, limit) in [(0, 0), (0, 5), (31, 40), (98, 5), (100, 1), (usize::MAX, usize::MAX)] {
        let page = up_to(300).page(offset, limit).unwrap();
        assert_eq!((page.rows.into_vec(), page.total), ((2..300).step_by(3).skip(offset).take(limit).collect(), 100));
    }
    assert_eq!(serde_json::to_string(&up_to(9).page(1, 1).unwrap()).unwrap(), r#"{"rows":[5],"total":3}"#);
}

#[test]
fn the_first_error_of_the_closure_stops_the_query() {
    let (endless, mut seen) = (pipewright_tests::tiny(query! { from n in 0..u64::MAX }), Vec::new());
    let outcome = endless
        .try_for_each(|n| if n < 30 { (seen.push(n), Ok(())).1 } else { Err(std::io::ErrorKind::WriteZero.into()) });
    assert_eq!(outcome.map_err(|error: std::io::Error| error.kind()), Err(std::io::ErrorKind::WriteZero));
    assert!(seen.into_iter().eq(0..30));
    let failed = query! { from n in 0..3 select 1 / n }.try_for_each(|_| Ok::<_, pipewright::Error>(()));
    assert_eq!(failed.unwrap_err().kind(), pipewright::ErrorKind::DivisionByZero);
}

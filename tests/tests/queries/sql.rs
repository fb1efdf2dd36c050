//! The things that SQL says.

use pipewright::query;
use pipewright_tests::runs;

struct Sale {
    region: &'static str,
    year: i32,
    amount: Option<i64>,
}

fn sales() -> Vec<Sale> {
    let rows = [("north", 1, Some(5)), ("north", 2, Some(7)), ("south", 1, None), ("west", 2, Some(0))];
    rows.map(|(region, year, amount)| Sale { region, year, amount }).into()
}

#[test]
fn a_sum_with_a_question_mark_is_missing_without_values() {
    let sales = sales();
    runs(query! { from s in &sales group by s.region select (region, sum(s.amount), sum(s.amount)?) }).hold([
        ("north", 12, Some(12)),
        ("south", 0, None),
        ("west", 0, Some(0)),
    ]);
    runs(query! { from s in &sales group by s.region where sum(s.amount)? < 1 select region }).are(["west"]);
    runs(query! { from s in &sales where s.year > 2 select sum(s.year)? }).are([None::<i64>]);
    runs(query! { from s in &sales select (sum(s.year where s.year > 2)?, sum(s.year)? + 1) })
        .are([(None::<i64>, Some(7))]);
    runs(query! { from s in &sales select sum(s.amount) over (partition by s.region)? }).are([
        Some(12),
        Some(12),
        None,
        Some(0),
    ]);
}

#[test]
fn grouping_sets_are_those_that_are_named() {
    let sales = sales();
    let expected = [
        (Some("north"), Some(1), 1),
        (Some("north"), Some(2), 1),
        (Some("south"), Some(1), 1),
        (Some("west"), Some(2), 1),
        (None, Some(1), 2),
        (None, Some(2), 2),
        (None, None, 4),
    ];
    runs(query! {
        from s in &sales group by grouping sets ((s.region, s.year), (s.year), ()) select (region, year, count())
    })
    .hold(expected);
    runs(query! {
        from s in &sales group by sets ((s.region, s.year), (s.year), ()) select (s.region, s.year, count())
    })
    .hold(expected);
}

#[test]
fn a_function_named_sets_stays_a_function() {
    let sets = |(a, b): (i32, i32), c: i32, (): ()| (a + b + c) % 2;
    runs(query! { from (a, b) in &[(1, 1), (1, 2), (3, 3)] group by sets((a, b), (a), ()) select count() })
        .hold([1, 2]);
}

#[test]
fn an_option_meets_its_value_in_a_set_operation() {
    let sales = sales();
    runs(query! { from n in &[7_i64, 8] select n union (from s in &sales select s.amount) }).hold([
        None,
        Some(0),
        Some(5),
        Some(7),
        Some(8),
    ]);
    runs(query! { from s in &sales select s.amount intersect (from n in &[7_i64, 8] select n) }).are([Some(7)]);
    runs(query! { from n in &[7_i64, 8] select n except (from s in &sales select s.amount) }).are([Some(8)]);
}

#[test]
fn an_escape_character_makes_a_wildcard_plain() {
    let texts = ["50%", "50", "5_0", "500", "5!0"];
    runs(query! { from t in &texts where t.like("%!%" escape '!') }).are(["50%"]);
    runs(query! { from t in &texts where t.like("5!_0" escape '!') }).are(["5_0"]);
    runs(query! { from t in &texts where t.like("5!!_" escape '!') }).are(["5!0"]);
    runs(query! { from t in &texts where t.like("5!_") }).are(["5!0"]);
}

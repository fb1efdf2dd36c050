//! The aggregates that SQLite cannot check, and the types of their results.

use std::time::Duration;

use pipewright::{Aggregate, Decimal128, dec, query};
use pipewright_tests::shop::{Order, Status, orders};
use pipewright_tests::{for_each_source, runs};

pub struct Product;

impl Aggregate for Product {
    type Input = i64;
    type State = i64;
    type Output = i64;

    fn empty(&self) -> i64 {
        1
    }

    fn update(&self, state: &mut i64, value: &i64) {
        *state *= value;
    }

    fn merge(&self, state: &mut i64, other: i64) {
        *state *= other;
    }

    fn finish(&self, state: i64) -> i64 {
        state
    }
}

struct Joined(String);

impl Aggregate for Joined {
    type Input = str;
    type State = Vec<String>;
    type Output = String;

    fn empty(&self) -> Vec<String> {
        Vec::new()
    }

    fn update(&self, state: &mut Vec<String>, value: &str) {
        state.push(value.to_owned());
    }

    fn merge(&self, state: &mut Vec<String>, other: Vec<String>) {
        state.extend(other);
    }

    fn finish(&self, state: Vec<String>) -> String {
        state.join(&self.0)
    }
}

#[test]
#[expect(clippy::type_complexity, reason = "the type is what is tested")]
fn a_result_is_an_option_only_where_there_may_be_none() {
    let orders = orders(1);
    let _: (
        i64,
        i64,
        Decimal128<2>,
        f64,
        i32,
        Option<f64>,
        Option<i32>,
        String,
        Option<i64>,
        Vec<String>,
        bool,
        f64,
        Option<f64>,
    ) = query! {
        from o in &orders
        group by o.region
        select (count(), sum(o.quantity), sum(o.price), avg(o.price), min(o.quantity), max(o.discount), min(o.quantity
            where o.id > 5),
            first(o.region), arg_max(o.id, o.discount), collect(o.note), any(o.id > 0), median(o.id), stddev(o.id))
    }
    .one()
    .unwrap();
    runs(query! { from o in &orders[..0]
    select (count(), sum(o.price), avg(o.id), min(o.region), all(o.id > 0), collect(o.id)) })
    .are([(0, dec!(0.00), None::<f64>, None::<String>, true, [0; 0])]);
}

#[test]
fn picks_follow_the_order_of_the_rows_or_their_own() {
    let rows = orders(400);
    let of = |status| {
        let group: Vec<&Order> = rows.iter().filter(|o| o.status == status).collect();
        let cheapest = group.iter().min_by_key(|o| o.quantity).unwrap();
        let latest = group.iter().max_by_key(|o| o.placed).unwrap();
        (
            status,
            &group[0].note,
            group[group.len() - 1].id,
            &cheapest.note,
            latest.id,
            Vec::from_iter(group.iter().filter_map(|o| o.customer)),
        )
    };
    for_each_source!(orders = rows => runs(query! {
        from o in orders
        group by o.status
        select (status, first(o.note), last(o.id), arg_min(o.note, o.quantity), last(o.id
            order by o.placed), collect(o.customer))
    })
    .hold([Status::Open, Status::Paid, Status::Returned].map(of)));
}

#[test]
fn quantiles_interpolate() {
    let share = 0.25;
    runs(
        query! { from n in &[7, 1, 10, 4] select (median(n), quantile(n, share), quantile(n, 0.0), quantile(n, 1.0)) },
    )
    .are([(Some(5.5), Some(3.25), Some(1.0), Some(10.0))]);
    runs(query! { from d in &[dec!(1.50), dec!(1.50), dec!(4.00)] select median(distinct d) }).are([Some(2.75)]);
    runs(query! { from n in &[1] select quantile(n, 1.5) }).fail_with("between 0 and 1");
}

#[test]
fn moments_are_stable_far_from_zero() {
    let rounded = |x: Option<f64>| x.map(|x| (x * 1e4).round() / 1e4);
    runs(query! {
        from n in 0..101
        let x = 1e9 + f64::from(n)
        select (rounded(variance(x)), rounded(stddev(x)), rounded(corr(x, -n)), corr(x, 1), variance(x where n == 0))
    })
    .are([(Some(858.5), Some(29.3002), Some(-1.0), None::<f64>, None::<f64>)]);
}

#[test]
fn user_aggregates_take_distinct_where_and_order() {
    let (words, joined) = (["b", "c", "a", "b", "dd"], Joined("-".to_owned()));
    runs(query! { from w in &words select aggregate(joined, w where w.len() == 1 order by w desc) }).are(["c-b-b-a"]);
    runs(query! { from w in &words select aggregate(distinct Joined("+".into()), w order by w) }).are(["a+b+c+dd"]);
    runs(query! { from n in 1..=20_i64 group by odd: n % 2 select (odd, aggregate(Product, n)) })
        .hold([(0, 3_715_891_200_i64), (1, 654_729_075)]);
}

#[test]
fn a_filter_guards_its_argument() {
    runs(query! { from d in &[0, 4, 4, 2] select (sum(8 / d where d != 0), count(distinct 8 / d where d != 0)) })
        .are([(8, 2)]);
}

#[test]
fn other_types_sum_and_compare_by_their_own_rules() {
    let waits = [Duration::from_secs(2), Duration::from_secs(5)];
    runs(query! { from w in &waits select (sum(w), max((w, "x"))) })
        .are([(Duration::from_secs(7), Some((waits[1], "x")))]);
}

#[test]
fn subtotals_are_told_from_missing_keys() {
    let rows = [(Some("a"), 1, 10), (None, 1, 20)];
    runs(query! { from (x, y, n) in &rows group by cube(x, y) select (x, is_total(x), y, sum(n)) }).hold([
        (Some("a"), false, Some(1), 10),
        (None, false, Some(1), 20),
        (None, true, Some(1), 30),
        (Some("a"), false, None, 10),
        (None, false, None, 20),
        (None, true, None, 30),
    ]);
    runs(query! { from (x, y, _) in &rows[..0] group by rollup(x, y) select (y, count()) }).are([(None::<i32>, 0)]);
    runs(query! { from (x, y, _) in &rows[..0] group by y, rollup(x) select count() }).are_empty();
}

//! Kinds of wrong answer that other engines have shipped.

use pipewright::{Decimal, Timestamp, Unit, dec, query};
use pipewright_tests::runs;

use crate::aggregates::Product;

#[test]
fn missing_join_keys_do_not_match() {
    let rows = [(Some(1), None), (Some(2), Some(5)), (None, None)];
    runs(query! { from a in &rows join b in &rows on a.0 == b.0 && a.1 == b.1 select a }).hold([(Some(2), Some(5))]);
}

#[test]
fn a_decorrelated_aggregate_of_no_rows_has_its_empty_value() {
    let (customers, orders) = ([1_i64, 2], [1_i64, 1]);
    runs(query! { from c in &customers select (c, (from o in &orders where o == c select count())) })
        .are([(1, 2), (2, 0)]);
    runs(query! { from c in &customers select (from o in &orders where o == c select aggregate(Product, o + 2)) })
        .are([9, 1]);
}

#[test]
fn a_filter_stays_out_of_an_outer_join() {
    let (left, right) = ([1, 2], [(1, 5)]);
    runs(query! { from l in &left left join r in &right on r.0 == l where r.1.is_none() select l }).hold([2]);
    runs(query! { from l in &left left join r in &right on r.0 == l && r.1 > 9 select (l, r.1) })
        .hold([(1, None::<i32>), (2, None)]);
}

#[test]
fn a_filter_stays_out_of_an_asof_join() {
    runs(query! { from t in &[5] asof join q in &[(1, 100), (4, 50)] on q.0 <= t where q.1 > 60 select q.1 })
        .are_empty();
}

#[test]
fn a_filter_stays_above_a_limit_and_a_window() {
    runs(query! { from x in &[40, 10, 30, 20] order by x limit 2 where x > 10 }).are([20]);
    runs(query! { from (t, x) in &[(3, 1), (1, 9), (2, 4)] let total = sum(x) over (order by t) where t == 3
    select total })
    .are([14]);
}

#[test]
fn guards_come_first() {
    runs(query! { from d in &[0, 4] where d != 0 && 8 / d > 1 }).are([4]);
    let (n, absent) = (std::hint::black_box(0), std::hint::black_box(None::<i32>));
    runs(query! { from x in &[1, 200] where n != 0 && x > 100 / n }).are_empty();
    runs(query! { from x in &[1, 200] where absent.is_some() && x > absent.unwrap() }).are_empty();
    runs(query! { from x in &[1, 200] join y in &[2] on x == y where x > 100 / n select x }).are_empty();
    runs(query! { from x in &[1, 200] join y in &[1] on x == y where x > 100 / n select x })
        .fail_with("division by zero in `100 / n`");
    runs(query! { from d in &[0, 4] join k in &[4] on k == d where 8 / d > 1 select d }).are([4]);
}

#[test]
fn a_subquery_fails_only_for_a_row_that_asks() {
    let inner = [(1, 10), (9, 20), (9, 30)];
    runs(query! { from k in &[1, 2] select (from i in &inner where i.0 == k select i.1) }).are([Some(10), None]);
    runs(query! { from k in &[9] select (from i in &inner where i.0 == k select i.1) }).fail_with("more than one row");
}

#[test]
fn products_and_sums_do_not_wrap() {
    runs(query! { from o in &[(100_000_i32, 100_000_i32)] select sum(o.0 * o.1) }).fail_with("overflow in `o.0 * o.1`");
    runs(query! { from n in &[1_500_000_000_i32; 2] select sum(n) }).are([3_000_000_000_i64]);
    runs(query! { from n in &[i64::MAX, 1, -1] select sum(n) }).are([i64::MAX]);
    runs(query! { from n in &[i64::MAX, 1] select sum(n) }).fail_with("overflow in `sum(n)`");
    runs(query! { from d in &[Decimal::<2>::from_units(i64::MAX / 100)] select d * dec!(2.00) }).fail_with("overflow");
}

#[test]
fn the_widest_keys_join() {
    let keys = [i64::MIN, 0, i64::MAX];
    runs(query! { from a in &keys join b in &keys on a == b select b }).hold(keys);
    runs(query! { from a in &keys group by a select a }).hold(keys);
}

#[test]
fn top_n_puts_missing_values_last() {
    let values = [None, Some(3), None, Some(1)];
    for (limit, expected) in [(3, 3), (9, 4), (0, 0)] {
        runs(query! { from v in &values order by v limit limit }).are(&[Some(1), Some(3), None, None][..expected]);
    }
}

#[test]
fn zeros_and_nans_are_one_key_each() {
    runs(query! { from x in &[0.0, -0.0, f64::NAN, -f64::NAN, 1.0] group by x select (x, count()) }).hold([
        (0.0, 2),
        (f64::NAN, 2),
        (1.0, 1),
    ]);
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let values = order.map(|index| [3.0, f64::NAN, 8.0][index]);
        runs(query! { from x in &values select (max(x), min(x)) }).are([(Some(f64::NAN), Some(3.0))]);
    }
}

#[test]
fn the_sum_of_missing_values_is_zero_at_any_size() {
    for size in [1, 2, 8, 1023, 1024, 1025, 9000] {
        runs(query! { from v in vec![None::<i32>; size] group by key: 1 select sum(v) }).are([0]);
    }
}

#[test]
fn time_buckets_before_1970_round_down() {
    let at = Timestamp::from_epoch_micros(-1_000_000).unwrap();
    runs(query! { from t in &[at] select t.trunc(Unit::Minute).to_string() }).are(["1969-12-31 23:59:00"]);
}

#[test]
fn an_empty_list_unnests_to_no_rows() {
    runs(query! { from o in &[(1, vec![7, 8]), (2, vec![])] from l in o.1 select (o.0, l) }).hold([(1, 7), (1, 8)]);
}

#[test]
fn bag_operations_keep_multiplicity() {
    let (a, b) = ([4, 4, 4, 5], [4, 6]);
    runs(query! { from n in &a except all (from n in &b) }).hold([4, 4, 5]);
    runs(query! { from n in &a intersect all (from n in &b) }).hold([4]);
}

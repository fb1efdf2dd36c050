//! What is particular to joins in Rust: the types of their keys, and whole rows.

use std::net::Ipv4Addr;
use std::time::Duration;

use pipewright::{dec, query};
use pipewright_tests::shop::{customers, orders};
use pipewright_tests::{for_each_source, runs};

#[test]
fn keys_of_different_types_join() {
    runs(query! { from a in &[-1_i8, 7] join b in &[u64::MAX, 7] on a == b select b }).are([7]);
    runs(query! { from a in &[dec!(1.50), dec!(2.00)] join b in &[2_i32] on a == b select a }).are([dec!(2.00)]);
    runs(query! { from a in &["x", "y"] join b in &[Some("y".to_owned()), None] on a == b select a }).are(["y"]);
    runs(query! { from a in &[Ipv4Addr::LOCALHOST] join b in &[Ipv4Addr::LOCALHOST] on a == b select count() })
        .are([1]);
}

#[test]
fn nan_is_a_key_in_on_but_not_in_where() {
    let values = [f64::NAN, 1.0];
    runs(query! { from a in &values join b in &values on a == b select count() }).are([2]);
    runs(query! { from a in &values from b in &values where a == b select count() }).are([1]);
    runs(query! { from a in &values join b in &values on a <= b select count() }).are([1]);
}

#[test]
fn an_outer_joined_row_is_an_option() {
    let (o, c) = (orders(30), customers());
    let customer = |id: Option<u32>| c.iter().find(|c| Some(c.id) == id.map(i64::from));
    for_each_source!(orders = o, customers = c => runs(query! {
        from o in orders left join c in customers on o.customer == c.id
            select (o.id, c.is_none(), c, c.map(|c| c.id), c.name?.len())
    })
    .hold(o.iter().map(|o| (o.id, customer(o.customer))).map(|(id, c)| (id, c.is_none(), c, c.map(|c| c.id),
        c.map(|c| c.name.len())))));
}

#[test]
fn a_computed_column_is_not_evaluated_for_a_missing_row() {
    runs(query! { from n in &[0, 2] left join d in (from d in &[0, 2] where d > 0
    select d, text: (8 / d).to_string()) on d.d == n select d.text })
    .hold([None, Some("4")]);
}

#[test]
fn ranges_search_any_ordered_type() {
    let networks = [("10.0.0.0", "10.255.255.255"), ("10.1.0.0", "10.1.0.9")]
        .map(|(a, b)| (a.parse::<Ipv4Addr>().unwrap(), b.parse::<Ipv4Addr>().unwrap()));
    let hosts = [Ipv4Addr::new(10, 1, 0, 9), Ipv4Addr::new(10, 2, 0, 0), Ipv4Addr::LOCALHOST];
    runs(query! { from h in &hosts join (low, high) in &networks on low <= h && h <= high group by h select count() })
        .hold([1, 2]);
    runs(query! { from a in &[dec!(1.5)] join b in &[dec!(1.49), dec!(1.51)] on a < b select b }).are([dec!(1.51)]);
}

#[test]
fn a_bound_that_overflows_fails_only_where_it_was_written() {
    let (times, others) = ([i64::MAX, 5], [(4_i64, i64::MAX), (6, 0)]);
    runs(query! { from t in &times join (u, _) in &others on u >= t - 1 && u <= t + 1 select u }).hold([4, 6]);
    runs(query! { from t in &times join (u, _) in &others on u <= t && u <= t + 1 select u })
        .fail_with("overflow in `t + 1`");
}

#[test]
fn an_asof_join_takes_the_nearest_row_that_passes() {
    let quotes = [(1, 'a'), (3, 'b'), (4, 'c')];
    runs(query! { from (t, not) in &[(4, 'c'), (0, 'x')] left asof join (at, q) in &quotes on at <= t && q != not
    select q })
    .hold([Some('b'), None]);
}

#[test]
fn computed_lists_and_subqueries_unnest() {
    let lines = ["a b", "", "c"];
    runs(query! { from l in &lines from (i, w) in l.split_whitespace().enumerate() select (i, w) }).hold([
        (0, "a"),
        (1, "b"),
        (0, "c"),
    ]);
    runs(query! { from o in &[(1, vec![7]), (2, vec![])] left join l in o.1 on true select (o.0, l) })
        .hold([(1, Some(7)), (2, None)]);
    runs(query! { from n in 1..3 from m in (from m in 0..9 where m > n order by m limit 2) select (n, m) }).hold([
        (1, 2),
        (1, 3),
        (2, 3),
        (2, 4),
    ]);
}

#[test]
fn a_left_join_that_is_grouped_by_its_key_aggregates_first() {
    let (all_orders, customers) = (orders(600), [customers(), customers()[..5].to_vec()].concat());
    for orders in [&all_orders[..], &all_orders[..9], &[]] {
        macro_rules! same {
            ($c:ident $o:ident, $is_early:literal, $on:expr, $($rest:tt)*) => {
                let early = query! { from $c in &customers left join $o in orders on $on $($rest)* };
                let late = query! { from $c in &customers left join $o in orders on $on offset 0 $($rest)* };
                let groupings = |plan: pipewright::Explain| plan.to_string().matches("group by").count();
                assert_eq!(groupings(early.explain()), groupings(late.explain()) + usize::from($is_early));
                runs(early).hold(late.run().unwrap());
            };
        }
        same!(c o, true, o.customer == c.id && o.quantity > 3,
            group by c.id, c.name
            select (id, name, count(), count(o.note), avg(o.quantity), min(o.note), max(o.discount)));
        same!(c o, true, o.region == c.region && o.token == c.token,
            group by c.token, c.region select (token, region, max(o.price), count()));
        same!(c o, false, o.customer == c.id, group by c.id select (id, max(o.quantity.unwrap_or(7))));
        same!(c o, false, o.customer == c.id, group by c.id select (id, avg(c.id), count(o.id)));
        same!(c o, false, o.customer == c.id, group by c.id, o.status select (id, status, count()));
        same!(c o, false, o.customer == c.id && o.id > c.id, group by c.id select (id, count(o.id)));
        same!(c o, false, o.customer == c.id, group by c.id select (id, count(o.id where o.note.is_none())));
    }
}

#[test]
fn rows_that_a_left_join_drops_are_not_summed() {
    let spans = [(1, Duration::from_secs(1)), (9, Duration::MAX), (9, Duration::MAX)];
    runs(query! { from id in &[0, 1] left join (owner, span) in &spans on owner == id group by id select sum(span) })
        .hold([Duration::ZERO, Duration::from_secs(1)]);
}

#[test]
fn an_outer_join_reads_every_kind_of_empty_subquery() {
    let (none, some) = (orders(0), orders(5));
    for (rows, kept) in [(&none, 5), (&some, 0)] {
        macro_rules! is_missing {
            ($o:ident, $($rest:tt)*) => {
                for_each_source!(orders = rows => runs(query! {
                    from id in &[1_i64, 2]
                    left join e in (from $o in orders limit kept $($rest)*) on e.id == id
                    select e.x.is_none()
                })
                .are([true, true]));
            };
        }
        is_missing!(o, select o.id, x: sum(o.quantity) over (partition by o.customer));
        is_missing!(o, select o.id, x: lag(o.quantity) over (order by o.id));
        is_missing!(o, select o.id, x: rank() over (partition by o.customer order by o.price));
        is_missing!(o, group by o.id, o.status select id, x: status);
        is_missing!(o, select o.id, x: o.note distinct);
        is_missing!(o, order by o.price limit 1 per o.customer select o.id, x: o.note);
    }
}

#[test]
fn an_as_of_join_takes_the_last_of_equal_rows_behind_and_the_first_ahead() {
    let quotes = Vec::from_iter((0..60).map(|n| (n % 2, [3, 7, 9][n % 3], n)));
    let quotes = &pipewright_tests::Batches(&quotes);
    runs(query! { from t in &[5, 7] asof join q in quotes on q.1 <= t select (t, q.2) }).hold([(5, 57), (7, 58)]);
    runs(query! { from t in &[5, 7] asof join q in quotes on q.0 == 0 && t > q.1 select q.2 }).hold([54, 54]);
    runs(query! { from t in &[5, 7] asof join q in quotes on q.1 >= t select (t, q.2) }).hold([(5, 1), (7, 1)]);
    runs(query! { from t in &[(1, 7)] left asof join q in quotes on q.0 == t.0 && t.1 < q.1 select q.2 })
        .are([Some(5)]);
}

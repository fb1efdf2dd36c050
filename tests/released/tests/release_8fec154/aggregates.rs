//! `group by` and the aggregates, with the types of their results.

use pipewright::{Aggregate, Decimal128, ErrorKind, dec, query};

use crate::support::*;

pub struct Product;

impl Aggregate for Product {
    type Input = i32;
    type State = i64;
    type Output = i64;

    fn empty(&self) -> i64 {
        1
    }

    fn update(&self, state: &mut i64, value: &i32) {
        *state *= i64::from(*value);
    }

    fn merge(&self, state: &mut i64, other: i64) {
        *state *= other;
    }

    fn finish(&self, state: i64) -> i64 {
        state
    }
}

struct Joined(&'static str);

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
        state.join(self.0)
    }
}

struct Dot;

impl Aggregate for Dot {
    type Input = (i32, i32);
    type State = i32;
    type Output = i32;

    fn empty(&self) -> i32 {
        0
    }

    fn update(&self, state: &mut i32, (a, b): &(i32, i32)) {
        *state += a * b;
    }

    fn merge(&self, state: &mut i32, other: i32) {
        *state += other;
    }

    fn finish(&self, state: i32) -> i32 {
        state
    }
}

fn near(found: Option<f64>, wanted: f64) -> bool {
    (found.unwrap() - wanted).abs() < 1e-9
}

#[test]
fn a_group_has_plain_results() -> Outcome {
    let (orders, share) = (orders(), 0.25);
    let r = query! {
        from o in &orders
        group by o.region
        let rows = count()
        where rows > 1 && sum(o.total) > 0
        select region,
            counts: (rows, count(o.discount), count(where o.total > 10), count(distinct o.placed.year())),
            sums: (sum(o.total), sum(o.id as u8), sum(o.discount), sum(distinct o.id / 3),
                sum(o.total where o.discount? > 0.5)),
            revenue: sum(o.price),
            picks: (min(o.total), max(o.region), first(o.id), last(o.id), arg_min(o.id, o.total),
                arg_max(o.id, o.total)),
            ordered: (first(o.id order by o.total), last(o.id order by o.price desc)),
            optional: (min(o.discount), max(o.id where o.id > 9), first(o.discount), avg(o.discount)),
            middles: (avg(o.total), median(o.total), quantile(o.total, share)),
            spread: (stddev(o.total), variance(o.total), corr(o.total, -o.total)),
            truths: (any(o.total > 20), all(o.total > 20)),
            lists: (collect(o.discount order by o.id), collect(distinct o.region),
                collect(o.id order by o.id desc where o.id > 1))
    }
    .one()?;
    assert_eq!(r.region, s("north"));
    assert_eq!(r.counts, (3_i64, 2_i64, 2_i64, 2_i64));
    assert_eq!(r.sums, (60_i64, 8_u64, 1.0_f64, 1_i64, 20_i64));
    let revenue: Decimal128<2> = r.revenue;
    assert_eq!(revenue, dec!(5.75));
    assert_eq!(r.picks, (10_i32, s("north"), 1, 4, 3, 1));
    assert_eq!(r.ordered, (3, 4));
    assert_eq!(r.optional, (Some(0.25), None, None, Some(0.5)));
    assert_eq!(r.middles, (20.0_f64, 20.0_f64, 15.0_f64));
    assert!(near(r.spread.0, 10.0) && near(r.spread.1, 100.0) && near(r.spread.2, -1.0));
    assert_eq!(r.truths, (true, false));
    assert_eq!(r.lists, (vec![0.25, 0.75], vec![s("north")], vec![4, 3]));
    Ok(())
}

#[test]
fn without_group_by_there_is_one_row_even_of_nothing() -> Outcome {
    let totals = |rows: &[i32]| {
        query! {
            from n in rows
            select (
                (count(), sum(n), any(n > 1), all(n > 1), collect(n order by n), aggregate(Product, n)),
                (min(n), max(n), first(n), last(n), arg_min(n, -n), arg_max(n, -n), avg(n), median(n),
                    quantile(n, 1.0)),
                stddev(n).is_some(),
            )
        }
        .one()
    };
    let none = (None, None, None, None, None, None, None, None, None);
    assert_eq!(totals(&[])?, ((0, 0, false, true, vec![], 1), none, false));
    let some = (Some(1), Some(4), Some(4), Some(1), Some(4), Some(1), Some(2.5), Some(2.5), Some(4.0));
    assert_eq!(totals(&[4, 1])?, ((2, 5, true, false, vec![1, 4], 4), some, true));
    Ok(())
}

#[test]
fn sums_and_quantiles_have_limits() -> Outcome {
    let totals = |rows: &[i64], share: f64| query! { from n in rows select (sum(n), quantile(n, share)) }.one();
    assert_eq!(totals(&[1, 2], 0.0)?, (3, Some(1.0)));
    assert_eq!(kind(totals(&[i64::MAX, 1], 0.5)), ErrorKind::Overflow);
    assert_eq!(kind(totals(&[1], 1.5)), ErrorKind::InvalidArgument);
    Ok(())
}

#[test]
fn keys_are_named_and_groups_are_grouped_again() -> Outcome {
    let orders = orders();
    let rows = query! {
        from o in &orders
        group by o.region, year: o.placed.year(), cheap: o.discount? > 0.3 || o.id == 3
        select o.region, year, cheap, total: sum(o.total)
        group by cheap
        order by cheap
        select (cheap, count(), max(total), min(year))
    };
    assert_eq!(rows.run()?, [(Some(true), 3, 50, 2024), (None, 1, 30, 2024)]);
    Ok(())
}

#[test]
fn rollup_and_cube_add_subtotals() -> Outcome {
    let rows = [(Some('a'), 1, 10), (None, 1, 20)];
    let rollup = query! {
        from (x, y, n) in &rows
        group by one: y, rollup(x, tens: n / 10)
        select (one, x, is_total(x), tens, min(n))
    };
    assert_eq!(
        sorted(rollup.run()?),
        [
            (1, None, false, None, Some(20)),
            (1, None, false, Some(2), Some(20)),
            (1, None, true, None, Some(10)),
            (1, Some('a'), false, None, Some(10)),
            (1, Some('a'), false, Some(1), Some(10)),
        ]
    );
    let cube = query! { from (x, y, n) in &rows group by cube(x, y) select (x, is_total(x), y, sum(n)) };
    assert_eq!(
        sorted(cube.run()?),
        [
            (None, false, None, 20),
            (None, false, Some(1), 20),
            (None, true, None, 30),
            (None, true, Some(1), 30),
            (Some('a'), false, None, 10),
            (Some('a'), false, Some(1), 10),
        ]
    );
    Ok(())
}

#[test]
fn users_write_aggregates() -> Outcome {
    let (rows, dashed) = ([("b", Some(2), 1), ("c", None, 2), ("a", Some(3), 3), ("b", Some(4), 4)], Joined("-"));
    let row = query! {
        from (word, n, m) in &rows
        select (
            aggregate(Product, n),
            aggregate(&dashed, word where m > 1 order by word desc),
            aggregate(distinct Joined("+"), word order by word),
            aggregate(Dot, (m, m + 1)),
        )
    };
    assert_eq!(row.one()?, (24, s("c-b-a"), s("a+b+c"), 40));
    Ok(())
}

#[test]
fn a_grouping_may_have_256_sets() -> Outcome {
    let sets = query! {
        from (a, b, c, d, e, f, g, h) in &[(1, 2, 3, 4, 5, 6, 7, 8)]
        group by cube(a, b, c, d, e, f, g, h)
        select rows: count()
        select sum(rows)
    };
    assert_eq!(sets.one()?, 256);
    Ok(())
}

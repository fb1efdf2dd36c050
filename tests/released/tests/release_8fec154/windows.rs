//! Window functions and frames.

use pipewright::{ErrorKind, SignedDuration, date, dec, query};

use crate::aggregates::Product;
use crate::support::*;

#[test]
fn window_functions_keep_the_order_of_the_rows() -> Outcome {
    let rows = [('a', 30), ('b', 5), ('a', 10), ('a', 10), ('a', 20)];
    let ranks = query! {
        from (k, n) in &rows
        select (
            row_number() over (),
            row_number() over (partition by k order by n),
            rank() over (partition by k order by n),
            dense_rank() over (partition by k order by n),
            ntile(2) over (order by n desc, k),
            lag(n) over (partition by k order by n),
            lag(n, 2) over (),
            lead(n) over (),
            lead(n, 2) over (partition by k, n > 0),
        )
    };
    assert_eq!(
        ranks.run()?,
        [
            (1_i64, 4_i64, 4_i64, 3_i64, 1_i64, Some(20), None, Some(5), Some(10)),
            (2, 1, 1, 1, 2, None, None, Some(10), None),
            (3, 1, 1, 1, 1, None, Some(30), Some(10), Some(20)),
            (4, 2, 1, 1, 2, Some(10), Some(5), Some(20), None),
            (5, 3, 3, 2, 1, Some(10), Some(10), None, None),
        ]
    );
    assert_eq!(kind(query! { from n in &[1] select ntile(0) over () }.run()), ErrorKind::InvalidArgument);
    Ok(())
}

#[test]
fn frames_count_rows() -> Outcome {
    let before = 1;
    let sums = query! {
        from n in &[1, 2, 2, 4]
        select [
            sum(n) over (),
            sum(n) over (order by n),
            sum(n) over (order by n rows -before..=0),
            sum(n) over (order by n rows ..=0),
            sum(n) over (order by n rows ..0),
            sum(n) over (order by n rows 1..),
            sum(n) over (order by n rows ..),
            sum(n) over (rows -1..2),
        ]
    };
    assert_eq!(
        sums.run()?,
        [[9, 1, 1, 1, 0, 8, 9, 3], [9, 5, 3, 3, 1, 6, 9, 5], [9, 5, 4, 5, 3, 4, 9, 8], [9, 9, 6, 9, 5, 0, 9, 6]]
    );
    Ok(())
}

#[test]
fn a_range_counts_in_the_units_of_its_key() -> Outcome {
    let hour = SignedDuration::from_hours(1);
    let counts = query! {
        from n in &[0_i32, 1, 3]
        let day = date!(2024-02-28).add_days(n as i64)
        let time = at(date!(2024-01-01), n as u32, 0, 0)
        let price = dec!(0.50) * n as i64
        select [
            count() over (order by n range -1_i64..=0),
            count() over (order by day range -2..=0),
            count() over (order by time range SignedDuration::ZERO..=hour),
            count() over (order by n as f64 range -0.5..=2.0),
            count() over (order by price range dec!(-1.00)..),
            count() over (order by n desc range ..0),
        ]
    };
    assert_eq!(counts.run()?, [[1, 1, 2, 2, 3, 2], [2, 2, 1, 2, 3, 1], [1, 2, 1, 1, 2, 0]]);
    Ok(())
}

#[test]
fn any_aggregate_is_a_window_and_where_qualifies() -> Outcome {
    let (picks, middles, spread, others) = query! {
        from n in &[1, 2, 2, 5]
        select n,
            picks: (min(n) over (), max(n) over (), first(n) over (), last(n) over (), arg_min(n, -n) over (),
                arg_max(n, -n) over ()),
            middles: (avg(n) over (), median(n) over (), quantile(n, 1.0) over ()),
            spread: [variance(n) over (), stddev(n) over (), corr(n, n) over ()],
            others: (
                count(distinct n) over (),
                sum(n where n > 1) over (),
                any(n > 4) over (),
                all(n > 4) over (),
                collect(n) over (rows -1..=0),
                aggregate(Product, n) over (),
            )
        where rank() over (order by n desc) == 1
        select (picks, middles, spread, others)
    }
    .one()?;
    assert_eq!(picks, (Some(1), Some(5), Some(1), Some(5), Some(5), Some(1)));
    assert_eq!(middles, (Some(2.5), Some(2.0), Some(5.0)));
    assert_eq!(spread.map(|x| (x.unwrap() * 1000.0).round()), [3000.0, 1732.0, 1000.0]);
    assert_eq!(others, (3, 9, true, false, vec![2, 5], 20));
    Ok(())
}

#[test]
fn windows_make_keys_and_see_groups() -> Outcome {
    let sessions = query! {
        from time in &[0, 20, 120, 130, 300]
        let starts = (lag(time) over (order by time)).is_none_or(|previous| time - previous > 30)
        group by session: count(where starts) over (order by time)
        order by session
        select (session, sum(count()) over (order by session), session * 10 / first(session) over (order by session)?)
    };
    assert_eq!(sessions.run()?, [(1, 2, Some(10)), (2, 4, Some(20)), (3, 5, Some(30))]);
    Ok(())
}

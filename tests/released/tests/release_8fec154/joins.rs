//! Joins and unnesting.

use pipewright::{dec, query};

use crate::support::*;

#[test]
fn keys_of_different_types_join_and_none_never_matches() -> Outcome {
    let left = [(Some(1_u8), s("a"), dec!(1.5), 10), (None, s("a"), dec!(1.5), 20), (Some(2), s("b"), dec!(2.0), 30)];
    let right = [(1_i64, "a", dec!(1.50), 11), (2, "b", dec!(2.00), 29), (1, "a", dec!(1.51), 12)];
    let third = [(Some(1_u8), 'x'), (None, 'y'), (Some(2), 'z')];
    let rows = query! {
        from l in &left
        join r in &right on l.0 == r.0 && l.1 == r.1 && r.2 == l.2 && l.3 < r.3
        from t in &third
        where t.0? == l.0?
        join u in &third on u.0 == t.0
        from n in 0..2
        select (l.3, r.3, u.1, n)
    };
    assert_eq!(sorted(rows.run()?), [(10, 11, 'x', 0), (10, 11, 'x', 1)]);
    Ok(())
}

#[test]
fn outer_joins_make_columns_optional() -> Outcome {
    let (orders, names) = (orders(), [(1, "one"), (2, "two"), (9, "nine")]);
    let left = query! {
        from (id, name) in &names
        left join o in &orders on o.id == id && o.total > 30
        select (id, o.is_none(), o.is_some(), o.region, o.discount)
        order by id
    };
    assert_eq!(
        left.run()?,
        [(1, true, false, None, None), (2, false, true, Some(s("south")), Some(0.5)), (9, true, false, None, None)]
    );
    let right = query! { from o in &orders right join n in &names on o.id == n.0 select (o.total, n.0) };
    assert_eq!(sorted(right.run()?), [(None, 9), (Some(30), 1), (Some(50), 2)]);
    let full = query! {
        from (a, ours) in &[(1, 10), (2, 20), (3, 30)]
        full join (b, theirs) in &[(1, 10), (2, 21), (4, 40)] on a == b
        where !ours.same_as(theirs)
        select (a.or(b), ours, theirs)
    };
    assert_eq!(
        sorted(full.run()?),
        [(Some(2), Some(20), Some(21)), (Some(3), Some(30), None), (Some(4), None, Some(40))]
    );
    Ok(())
}

#[test]
fn inequalities_make_a_range_join() -> Outcome {
    let bands = [(0, 9, 'a'), (5, 19, 'b')];
    let rows = query! {
        from n in &[7, 12, 30]
        left join (low, high, band) in &bands on low <= n && n <= high
        join least in &[10, 20] on least > n - 15
        where least == 20
        select (n, band)
    };
    assert_eq!(sorted(rows.run()?), [(7, Some('a')), (7, Some('b')), (12, Some('b')), (30, None)]);
    Ok(())
}

#[test]
fn an_as_of_join_takes_the_nearest_match() -> Outcome {
    let trades = [("X", 1), ("X", 7), ("X", 10), ("Y", 6)];
    let quotes = [("X", 7), ("X", 2), ("X", 12), ("Y", 5)];
    let rows = query! {
        from t in &trades
        asof join back in &quotes on back.0 == t.0 && back.1 <= t.1
        left asof join before in &quotes on before.0 == t.0 && t.1 > before.1
        left asof join ahead in &quotes on ahead.0 == t.0 && ahead.1 >= t.1
        left asof join after in &quotes on after.1 > t.1
        select (t.1, back.1, before.1, ahead.1, after.1)
    };
    assert_eq!(
        sorted(rows.run()?),
        [(6, 5, Some(5), None, Some(7)), (7, 7, Some(2), Some(7), Some(12)), (10, 7, Some(7), Some(12), Some(12))]
    );
    Ok(())
}

#[test]
fn a_later_from_unnests_lists_iterators_and_subqueries() -> Outcome {
    struct Basket {
        id: i32,
        lines: Vec<Line>,
    }
    struct Line {
        words: String,
        quantity: i32,
    }
    let baskets =
        [Basket { id: 1, lines: vec![Line { words: s("a b"), quantity: 2 }] }, Basket { id: 2, lines: vec![] }];
    let rows = query! {
        from b in &baskets
        from l in b.lines
        from word in l.words.split(' ')
        from n in 0..l.quantity
        from m in (from m in &[(1, 5), (1, 6), (2, 7)] where m.0 == b.id select max(m.1))
        select (b.id, word, n, m)
    };
    assert_eq!(
        sorted(rows.run()?),
        [(1, s("a"), 0, Some(6)), (1, s("a"), 1, Some(6)), (1, s("b"), 0, Some(6)), (1, s("b"), 1, Some(6))]
    );
    Ok(())
}

#[test]
fn a_subquery_is_joined_and_an_option_is_unnested() -> Outcome {
    let names = std::collections::HashMap::from([(1, 'a'), (3, 'c')]);
    let rows = query! {
        from (_, key, _) in &[('x', 1, 0), ('y', 2, 0), ('z', 3, 0)]
        join small in (from (n,) in &[(1,), (2,)] select n, ten: n * 10) on small.n == key
        from name in names.get(&key)
        select (small.ten, name)
    };
    assert_eq!(rows.one()?, (10, 'a'));
    Ok(())
}

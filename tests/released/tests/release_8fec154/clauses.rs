//! The clauses over one table, and the set operations.

use pipewright::{Plan, Query, query};

use crate::support::*;

#[test]
fn named_columns_make_anonymous_rows() -> Outcome {
    let (orders, least) = (orders(), 15);
    let rows = query! {
        from o in &orders
        where o.total > least
        let double = o.total * 2
        select o.id, o.region, double, next: o.id + 1, o.discount,
        where o.id != 4 && next > 0
        order by double desc,
        limit 5
    }
    .run()?;
    assert_eq!((rows[0].id, &rows[0].region, rows[0].double, rows[0].next), (2, &s("south"), 100, 3));
    assert_eq!(
        rows.to_string(),
        "id | region | double | next | discount\n\
         ---+--------+--------+------+---------\n \
          2 | south  |    100 |    3 |      0.5\n \
          1 | north  |     60 |    2 |     None\n"
    );
    Ok(())
}

#[test]
fn structs_and_whole_rows_are_selected() -> Outcome {
    #[derive(Debug, PartialEq)]
    struct Summary {
        region: String,
        total: i32,
        note: Option<String>,
    }
    fn summaries(orders: &[Order], most: i32) -> Query<impl Plan<Row = Summary>> {
        query! {
            move from o in orders
            let total = o.total + 1
            where o.id <= most
            select Summary { region: o.region, total, note: Some(o.region) }
        }
    }
    let orders = orders();
    assert_eq!(summaries(&orders, 1).one()?, Summary { region: s("north"), total: 31, note: Some(s("north")) });
    assert_eq!(query! { from o in &orders where o.id == 2 }.one()?, orders[1]);
    assert_eq!(query! { from o in &orders offset 1 limit 3 offset 1 select o }.run()?, orders[2..].to_vec());
    Ok(())
}

#[test]
fn a_sort_is_stable_and_puts_none_last_unless_told() -> Outcome {
    let rows = [(1, Some(2)), (2, None), (3, Some(1)), (4, Some(2))];
    let orders = query! {
        from (id, n) in &rows
        select (
            collect(id order by n),
            collect(id order by n desc),
            collect(id order by n asc nulls first),
            collect(id order by n desc nulls last, id desc),
        )
    };
    assert_eq!(orders.one()?, (vec![3, 1, 4, 2], vec![1, 4, 3, 2], vec![2, 3, 1, 4], vec![4, 1, 3, 2]));
    let twice = query! { from r in &rows order by r.0 desc order by r.1 desc nulls first select r.0 };
    assert_eq!(twice.run()?, [2, 4, 1, 3]);
    Ok(())
}

#[test]
fn a_match_picks_sort_keys_for_a_page() -> Outcome {
    enum Key {
        Total,
        Scaled(i32),
        Region,
        Area,
    }
    let orders = orders();
    let page = |key: Key, page: usize| {
        query! {
            from o in &orders
            order by match key {
                Key::Total => o.total desc,
                Key::Scaled(sign) if sign != 0 => o.total * sign,
                | Key::Region | Key::Area => (o.region, o.id desc),
                _ => o.discount nulls first,
            }, o.id
            offset page * 3
            limit 1 + 2
            select o.id
        }
        .run()
    };
    assert_eq!(page(Key::Total, 0)?, [2, 1, 4]);
    assert_eq!(page(Key::Total, 1)?, [3]);
    assert_eq!(page(Key::Scaled(1), 0)?, [3, 4, 1]);
    assert_eq!(page(Key::Scaled(0), 0)?, [1, 3, 2]);
    assert_eq!(page(Key::Area, 0)?, [4, 3, 1]);
    Ok(())
}

#[test]
fn limit_per_keeps_the_first_rows_of_each_key() -> Outcome {
    let rows = [('a', 0, 5), ('b', 0, 1), ('a', 0, 9), ('a', 1, 2), ('a', 0, 7)];
    let best = query! {
        from (a, b, sold) in &rows
        order by match a { 'b' => 1, _ => 0 } desc, sold desc
        limit 2 per a, b
        select sold
    };
    assert_eq!(best.run()?, [1, 9, 7, 2]);
    Ok(())
}

#[test]
fn none_and_all_nans_are_one_key() -> Outcome {
    let floats = [Some(f64::NAN), None, Some(0.0), Some(f64::INFINITY), Some(-0.0), None, Some(-f64::NAN), Some(-1.0)];
    let rows = query! { from x in &floats select x distinct order by x }.run()?;
    assert!(matches!(rows[..], [Some(-1.0), Some(0.0), Some(f64::INFINITY), Some(nan), None] if nan.is_nan()));
    Ok(())
}

#[test]
fn set_operations_count_duplicates_only_with_all() -> Outcome {
    let (a, b) = ([1, 1, 1, 2, 2, 3], [1, 1, 2, 4]);
    assert_eq!(sorted(query! { from n in &a union (from n in &b) }.run()?), [1, 2, 3, 4]);
    assert_eq!(sorted(query! { from n in &a intersect (from n in &b) }.run()?), [1, 2]);
    assert_eq!(sorted(query! { from n in &a except (from n in &[1, 4]) }.run()?), [2, 3]);
    let bags = query! { from n in &a intersect all (from n in &b) union all (from n in &a except all (from n in &b)) };
    assert_eq!(sorted(bags.run()?), [1, 1, 1, 2, 2, 3]);
    let by_name = query! {
        from n in &[1] select a: n, b: n * 10
        union all (from n in &[2] select b: n * 10, a: n)
        order by a
        select (a, b)
    };
    assert_eq!(by_name.run()?, [(1, 10), (2, 20)]);
    Ok(())
}

#[test]
fn selected_names_and_expressions_stay_in_scope() -> Outcome {
    #[derive(Debug, Default, PartialEq)]
    struct Total {
        region: String,
        total: i64,
        note: Option<char>,
    }
    let orders = orders();
    let totals = query! {
        from o in &orders
        group by o.region
        select o.region, revenue: sum(o.total)
        order by sum(o.total)
        select Total { region, total: revenue, ..Total::default() }
    };
    assert_eq!(
        totals.run()?,
        [Total { region: s("south"), total: 50, note: None }, Total { region: s("north"), total: 60, note: None }]
    );
    Ok(())
}

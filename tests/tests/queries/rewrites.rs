//! Rewrites keep the promises about guards and failures. The comparison with SQLite checks their rows.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pipewright::{Record, Table, query};
use pipewright_tests::Strategy::{GroupedEarly, HintDropped, KeyPerRow, Pruned, RowsAsKeys};
use pipewright_tests::{for_each_source, runs};

#[test]
fn a_second_key_fails_only_for_a_pair_that_meets_the_first() {
    let (left, right) = ([(1, 5), (2, i32::MAX)], [(1, 6), (1, 7), (3, 0)]);
    runs(query! { from a in &left join b in &right on a.0 == b.0 && a.1 + 1 == b.1 select b.1 }).are([6]);
    let right = [(1, 6), (2, 0)];
    runs(query! { from a in &left join b in &right on a.0 == b.0 && a.1 + 1 == b.1 select b.1 }).fail_with("overflow");
}

#[test]
fn a_pair_that_meets_both_arms_of_an_or_is_one_row() {
    let (left, right) = ([(1, 1), (2, 9), (9, 3), (8, 8)], [(1, 1), (2, 2), (3, 3)]);
    runs(query! { from a in &left join b in &right on a.0 == b.0 || a.1 == b.1 select (a.0, b.0) }).hold([
        (1, 1),
        (2, 2),
        (9, 3),
    ]);
}

#[test]
fn an_or_joins_values_that_have_no_hash() {
    #[derive(PartialEq)]
    struct Code(u8);
    struct Row {
        id: i32,
        code: Code,
    }
    let rows = [(1, 1), (2, 1), (3, 2)].map(|(id, code)| Row { id, code: Code(code) });
    runs(query! { from a in &rows join b in &rows on a.id == b.id || a.code == b.code select count() }).are([5]);
}

#[test]
fn an_as_of_join_takes_a_tolerance() {
    let (trades, quotes) = ([3, 10, 21], [1, 2, 20, 30]);
    let expected = [(3, Some(2)), (10, None), (21, Some(20))];
    runs(query! { from t in &trades left asof join q in &quotes on q <= t && t - q <= 4 select (t, q) }).hold(expected);
    runs(query! { from t in &trades left asof join q in &quotes on q <= t && q >= t - 4 select (t, q) }).hold(expected);
    runs(query! { from t in &trades left asof join q in &quotes on q <= t && t != 10 select (t, q) }).hold(expected);
}

#[test]
fn a_condition_on_a_key_goes_beneath_its_grouping_and_an_unused_aggregate_does_not_run() {
    let (rows, calls) = (Vec::from_iter((0..100).map(|n| (n % 10, n))), AtomicUsize::new(0));
    let counted = |n: i32| calls.fetch_add(1, Relaxed) as i32 * n;
    let query = query! {
        from g in (from (k, n) in &rows group by k select k, total: sum(n), middle: median(counted(n)))
        where g.k == 7
        select g.total
    };
    let plan = query.explain().to_string();
    assert!(plan.find("== 7") < plan.find("group by"), "{plan}");
    runs(query).are([520]);
    assert_eq!(calls.into_inner(), 0);
}

#[test]
fn a_with_that_has_two_users_runs_its_calls_once() {
    let calls = AtomicUsize::new(0);
    let counted = |n: i32| (calls.fetch_add(1, Relaxed), n).1;
    let pairs = query! {
        with numbers = (from n in 0..10 select n, m: counted(n))
        from a in numbers join b in numbers on a.m == b.m select count()
    };
    assert_eq!((pairs.one().unwrap(), calls.load(Relaxed)), (10, 10));
}

#[test]
fn a_quadratic_plan_says_so() {
    let rows = [1, 2];
    let crossed = query! { from a in &rows from b in &rows select (a, b) }.explain().to_string();
    assert!(crossed.contains("cross join"), "{crossed}");
    let looped = query! { from a in &rows left join b in &rows on a * b == 2 select (a, b) }.explain().to_string();
    assert!(looped.contains("nested loop"), "{looped}");
}

#[test]
fn a_scalar_filters_a_scan_unless_it_has_a_second_row() {
    let (sales, days) = ([(1, 10), (2, 20), (3, 40)], [(1, 7), (2, 8), (3, 8)]);
    let total = |months: &[i32]| {
        let months = months.to_vec();
        runs(query! {
            from s in &sales join d in &days on s.0 == d.0
            where d.1 == (from m in &months select m)?
            select sum(s.1)
        })
    };
    total(&[8]).are([60]);
    total(&[]).are([0]);
    total(&[1, 2]).fail_with("more than one row");
}

#[test]
fn a_joined_tables_text_is_interned_once_per_row() {
    let names = [Some("a"), None, Some("b"), Some("a"), Some("")].map(|name| name.map(String::from));
    let (names, sales) = (Vec::from_iter(names.into_iter().enumerate()), Vec::from_iter((0..4000).map(|n| n % 4)));
    runs(query! { from s in &sales join n in &names on s == n.0 group by name: n.1 select (name, count()) })
        .hold([(Some("a"), 2000), (None, 1000), (Some("b"), 1000)])
        .using(&[KeyPerRow]);
    // The last name would fail, and no row reaches it.
    runs(query! {
        from s in &sales join n in &names on s == n.0 group by initial: n.1?[..1].to_owned() select (initial, count())
    })
    .hold([(Some("a"), 2000), (None, 1000), (Some("b"), 1000)]);
}

#[test]
fn a_joins_keys_skip_the_zones_of_a_clustered_column() {
    #[derive(Record)]
    struct Stock {
        day: Option<i32>,
    }
    let stock = Table::from_iter((0..40_000).map(|n| Stock { day: (n % 2 == 0).then_some(n / 8 - 100) }));
    let days = [-100_i64, 411, 412, 4899, 7000];
    runs(query! { from s in &stock join d in &days on s.day == d group by d select (d, count()) })
        .hold([(-100, 4), (411, 4), (412, 4), (4899, 4)])
        .using(&[Pruned]);
}

#[test]
fn a_unique_text_stands_for_its_row_and_a_repeated_one_does_not() {
    #[derive(Record)]
    struct Person {
        login: String,
        email: String,
    }
    let person = |n: i32| Person { login: format!("user {n}"), email: format!("{n}@example.org") };
    let groups = |people: Table<Person>| {
        runs(query! { from p in &people group by p.login, p.email select n: count() select (count(), max(n)) })
    };
    groups((0..70_000).map(person).collect()).are([(70_000, Some(1))]).using(&[RowsAsKeys]);
    groups((0..70_000).chain([7]).map(person).collect()).are([(70_000, Some(2))]);
}

#[test]
fn the_last_joins_condition_is_tested_before_a_join_that_multiplies() {
    let rows = Vec::from_iter((0..2000).map(|id| (id, if id % 10 == 0 { 0 } else { id })));
    let query = query! {
        from a in &rows join b in &rows on b.1 == a.1 join c in &rows on c.0 == a.0 && c.1 < a.1 select count()
    };
    let profile = query.profile().unwrap().to_string();
    assert!(profile.contains("0 in, 0 out  - probe b"), "{profile}");
    runs(query).are([0]);
}

#[test]
fn a_second_key_that_fails_on_rows_without_a_pair_is_dropped() {
    let (left, right) = ([(1, 5), (2, i32::MAX), (1, 6), (4, 1)], [(1, 6), (1, 7), (3, 0), (4, 9)]);
    runs(query! { from a in &left join b in &right on a.0 == b.0 && a.1 + 1 == b.1 select (a.1, b.1) })
        .hold([(5, 6), (6, 7)]);
    runs(query! { from b in &right full join a in &left on a.0 == b.0 && a.1 + 1 == b.1 select (a.1, b.1) })
        .hold(
            [(5, 6), (6, 7), (i32::MAX, -1), (1, -1), (-1, 0), (-1, 9)]
                .map(|(a, b)| (Some(a).filter(|&a| a >= 0), Some(b).filter(|&b| b >= 0))),
        )
        .using(&[HintDropped]);
    runs(query! { from a in &left join b in &right on a.0 - b.0 == 0 && a.1 + 1 == b.1 select (a.1, b.1) })
        .hold([(5, 6), (6, 7)])
        .using(&[HintDropped]);
}

#[test]
fn a_join_that_multiplies_rows_groups_them_first() {
    #[derive(Clone, Record)]
    struct Sale {
        day: Option<i64>,
        shop: String,
        amount: i64,
    }
    #[derive(Clone, Record)]
    struct Offer {
        day: i64,
        id: i64,
    }
    for (sales, offers) in [(900, 120), (120, 900)] {
        let sale = |n: i64| Sale { day: (n % 7 > 0).then_some(n % 5), shop: format!("shop {}", n % 2), amount: n };
        let sales = Vec::from_iter((0..sales).map(sale));
        let offers = Vec::from_iter((0..offers).map(|n| Offer { day: n % 4, id: n % 3 }));
        let mut expected = BTreeMap::<_, (i64, i64)>::new();
        for (sale, offer) in sales.iter().flat_map(|sale| offers.iter().map(move |offer| (sale, offer))) {
            if sale.day == Some(offer.day) {
                let group = expected.entry((offer.id, &sale.shop)).or_default();
                *group = (group.0 + 1, group.1 + sale.amount);
            }
        }
        let total = expected.values().fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1));
        for_each_source!(sales = sales, offers = offers => {
            runs(query! {
                from o in offers join s in sales on s.day == o.day
                group by o.id, s.shop select ((id, shop), (count(), sum(s.amount)))
            })
            .hold(&expected)
            .using(&[GroupedEarly]);
            let all = query! { from o in offers join s in sales on s.day == o.day select (count(), sum(s.amount)) };
            assert!(all.profile().unwrap().to_string().contains("to group before the join"));
            runs(all).are([total]).using(&[GroupedEarly]);
        });
    }
}

#[test]
fn a_row_without_a_group_may_stand_before_the_first_group() {
    let (outer, inner) = ([7, 1], [1, 1]);
    let counts = query! { from o in &outer select o, n: (from i in &inner where i == o select count()) };
    assert_eq!(counts.run().unwrap().iter().map(|row| row.n).collect::<Vec<_>>(), [0, 2]);
    runs(query! { from o in &outer order by o select (o, (from i in &inner where i == o select count())) })
        .are([(1, 2), (7, 0)]);
    #[derive(Clone, Debug, PartialEq, Record)]
    struct Count {
        n: i64,
    }
    let table = query! { from o in &outer select Count { n: (from i in &inner where i == o select count()) } }
        .to_table()
        .unwrap();
    runs(query! { from row in &table select row.n }).are([0, 2]);
}

#[test]
fn a_join_key_may_be_computed_from_the_key_of_a_group() {
    let (words, lengths) = (["a", "bb", "bb", "ccc"], [2_usize, 9]);
    runs(query! {
        from g in (from w in &words group by w select w, n: count()) join l in &lengths on g.w.len() == l select g.n
    })
    .are([2]);
    let (optional, plain) = ([Some(1), None, Some(1)], [1, 2]);
    runs(query! {
        from g in (from o in &optional group by o select o, n: count())
        join p in &plain on g.o == p where g.o? == p select g.n
    })
    .are([2]);
    runs(query! {
        from r in (from w in &words select w, n: row_number() over (partition by w))
        join l in &lengths on r.w.len() == l select r.n
    })
    .hold([1, 2]);
}

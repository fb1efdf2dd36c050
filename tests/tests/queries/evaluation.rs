//! How often, and for which rows, an expression runs.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use pipewright::{Date, Decimal, ErrorKind, Plan, Query, SignedDuration, Timestamp, date, dec, query};
use pipewright_tests::{Batches, runs, tiny};

/// Counts its calls.
#[derive(Default)]
struct Calls(AtomicI64);

impl Calls {
    fn fresh(&self) -> i64 {
        self.0.fetch_add(1, SeqCst)
    }

    fn of<T>(&self, value: T) -> T {
        self.fresh();
        value
    }

    /// Asserts the calls of one run with the usual thresholds, and of one with tiny ones. Gives the rows of the first.
    #[track_caller]
    fn are<P: Plan>(&self, expected: i64, query: Query<P>) -> Vec<P::Row> {
        self.0.store(0, SeqCst);
        let rows = query.run().unwrap().into_vec();
        assert_eq!(self.0.swap(0, SeqCst), expected, "{}", query.explain());
        assert_eq!(tiny(query).threads(8).run().unwrap().len(), rows.len());
        assert_eq!(self.0.swap(0, SeqCst), expected, "with tiny thresholds");
        rows
    }
}

fn distinct<T: Ord>(values: impl IntoIterator<Item = T>) -> usize {
    BTreeSet::from_iter(values).len()
}

#[test]
#[allow(
    unsafe_code,
    clippy::undocumented_unsafe_blocks,
    reason = "each block reads an address that its guard vouches for"
)]
fn an_unsafe_block_stays_behind_its_guards() {
    struct Row {
        valid: bool,
        address: usize,
        id: i64,
    }
    static MINUS_ONE: i64 = -1;
    let address = std::ptr::from_ref(&MINUS_ONE).expose_provenance();
    let row = |id| Row { valid: id % 100 != 0, address: if id % 100 == 0 { 0 } else { address }, id };
    let (rows, ids, null, never) = (Vec::from_iter((0..20_000).map(row)), [-1_i64, 1, 2], 0_usize, false);
    let few = &rows[..300];

    runs(query! { from r in &rows where r.valid && unsafe { *(r.address as *const i64) } > 0 select r.id }).are_empty();
    runs(query! { from r in few where never && r.id > unsafe { *(null as *const i64) } select r.id }).are_empty();
    runs(query! { from r in few where r.id < 0 && i64::abs(unsafe { (null as *const i64).read() }) > 0 select r.id })
        .are_empty();
    // The rule for a part of `on` that names one table, for keys and for ranges does not hold here.
    runs(query! { from n in &ids join r in few on n == r.id && unsafe { *(r.address as *const i64) } < 0 select r.id })
        .hold([1, 2]);
    runs(query! { from n in &ids from r in few where n > 5 && n == unsafe { *(r.address as *const i64) } select n })
        .are_empty();
    runs(
        query! { from n in &ids join r in few on r.valid && n == unsafe { *(r.address as *const i64) } select count() },
    )
    .are([297]);
    runs(query! {
        from n in &ids left join r in few on (n < -5 || r.valid) && n > unsafe { *(r.address as *const i64) }
        select count(r.id)
    })
    .are([594]);
    runs(
        query! { from n in &ids where n > 5 && exists(from r in few where unsafe { *(r.address as *const i64) } > 0) },
    )
    .are_empty();
    runs(unsafe {
        query! { from r in &rows where r.valid && *(r.address as *const i64) > 0 select r.id }
    })
    .are_empty();
}

#[test]
fn each_runs_a_call_for_every_row() {
    struct Job {
        n: i32,
        id: i64,
        state: Arc<Mutex<i32>>,
    }
    let calls = Calls::default();
    let jobs = calls.are(
        50,
        query! { from n in 0..50 select Job { n, id: each calls.fresh(), state: each Arc::new(Mutex::new(0)) } },
    );
    assert_eq!(distinct(jobs.iter().map(|job| job.id)), 50);
    assert!(jobs.iter().zip(0..).all(|(job, n)| job.n == n && Arc::strong_count(&job.state) == 1));

    let lists = calls.are(10, query! { from n in 0..5 select (0..n).map(|_| each calls.fresh()).collect::<Vec<_>>() });
    assert_eq!(distinct(lists.concat()), 10);
    assert_eq!(calls.are(100, query! { from n in 0..100 where each calls.fresh() % 2 == 0 }).len(), 50);
    assert_eq!(
        calls.are(60, query! { from a in 0..6 from b in 0..10 where each calls.fresh() < 7 select (a, b) }).len(),
        7
    );
    assert_eq!(distinct(calls.are(9, query! { from n in 0..9 select format!("#{}", each calls.fresh()) })), 9);
    calls.are(20, query! { from n in 0..10 select a: sum(each calls.fresh()), b: sum(each calls.fresh()) });
    calls.are(20, query! { from n in 0..10 select a: each calls.fresh() let b = each calls.fresh() select (a, b) });
    calls.are(30, query! { from n in 0..30 order by each calls.fresh() desc limit 2 per n % 3 });
    calls.are(30, query! { from n in 0..30 select rank() over (order by each calls.fresh()) });

    let half = query! { from n in 0..10_000 where each fastrand::f64() < 0.5 select count() }.one().unwrap();
    assert!((4000..6000).contains(&half));
}

#[test]
fn a_value_belongs_to_the_row_where_it_is_written() {
    let calls = Calls::default();
    let rows = calls.are(4, query! { from a in 0..4 let id = each calls.fresh() from b in 0..5 select (a, id) });
    assert_eq!((rows.len(), distinct(rows)), (20, 4));
    let rows =
        calls.are(20, query! { from a in 0..4 from b in 0..5 let id = each calls.fresh() from c in 0..3 select id });
    assert_eq!((rows.len(), distinct(rows)), (60, 20));
    calls.are(3, query! { from a in 0..4 let id = calls.of(a) from b in 0..a select (id, b) });
    calls.are(
        5,
        query! { from a in 0..40 join s in (from b in 0..5 select b, id: calls.of(b)) on a % 5 == s.b select s.id },
    );
    let rows = calls.are(2, query! {
        from a in 0..40 left join s in (from b in 3..9 select b, id: calls.of(b).to_string()) on a % 5 == s.b select s.id
    });
    assert_eq!(rows.iter().flatten().count(), 16);
}

#[test]
fn a_name_is_evaluated_once_per_row() {
    #[derive(Clone, Debug, PartialEq)]
    struct Event {
        user: String,
        at: i64,
    }
    let (calls, lines) = (Calls::default(), Vec::from_iter((0..200).map(|n| format!("u{} {}", n % 7, n * 37 % 200))));
    let parse = |line: &str| {
        let (user, at) = calls.of(line).split_once(' ')?;
        Some(Event { user: user.to_owned(), at: at.parse().ok()? })
    };

    let ids = calls
        .are(100, query! { from n in 0..100 select id: calls.of(n) * 0 + 100 - each calls.0.load(SeqCst) order by id });
    assert!(ids.is_sorted_by_key(|row| row.id));
    let latest = calls.are(200, query! {
        from line in Batches(&lines) let e = parse(line) where e.is_some() order by e?.at desc limit 1 per e?.user select e
    });
    assert_eq!(Vec::from_iter(latest.iter().flatten().map(|event| event.at)), [199, 198, 197, 196, 195, 194, 193][..]);
    calls.are(200, query! { from line in &lines let e = parse(line).unwrap() where e.at > 9 select (e.user, e.at) order by e.at limit 3 });
    calls.are(200, query! { from n in 0..200 let x = calls.of(n) select (sum(x), max(x), count(distinct x)) });
    calls.are(200, query! { from n in 0..200 let x = calls.of(n) select lag(x) over (partition by x % 3 order by x) });
    calls.are(200, query! { from l in &lines select user: calls.of(l).to_uppercase().split(' ').next() order by user });
    calls.are(
        9,
        query! { from n in 0..9 select Event { user: calls.of(n).to_string(), at: n } where user != "3" order by user },
    );
    calls.are(
        9,
        query! { from n in 0..9 select Event { user: n.to_string(), at: calls.of(n).into() } order by at desc },
    );
    calls.are(9, query! { from n in 0..9 let x = calls.of(n) group by rollup(x) select (x, count()) });
    calls.are(9, query! { from n in 0..9 let x = calls.of(n) where x > 2 where exists(from m in 0..9 where m < x order by m limit 2) select x });
    calls.are(9, query! { from n in 0..9 let x = calls.of(n) join m in 0..9 on m < x select (m, x) });
    calls.are(
        81,
        query! { from n in 0..9 select (from m in 0..9 let x = calls.of(n * m) where x > 2 && x < 30 select count()) },
    );

    // It is as late as its first use, and a value that cannot be cloned is moved out.
    calls.are(3, query! { from n in 0..200 let x = calls.of(n) order by n limit 3 where x >= 0 select x });
    calls.are(0, query! { from n in 0..200 let x = calls.of(n) select n });
    calls.are(
        9,
        query! { from n in 0..9 let x = Mutex::new(calls.of(n)) where *x.lock().unwrap() > 2 order by n select x },
    );
}

#[test]
fn a_value_that_cannot_be_stored_is_made_afresh() {
    struct Pair<'a>(&'a str, &'a str);
    fn pair(text: &str) -> Pair<'_> {
        Pair(&text[..1], &text[2..])
    }
    #[derive(Debug)]
    struct Named {
        name: &'static str,
    }
    let (texts, name) = (["b 1", "a 2", "c 3"].map(String::from), |n: usize| ["z", "y"][n]);
    for_each_source_of(&texts);
    runs(
        query! { from n in 0..2 let shared = Rc::new(n + 1) where **shared > 0 order by **shared desc select **shared },
    )
    .are([2, 1]);
    runs(query! { from n in 0..2 select Named { name: name(n) } order by name })
        .are([Named { name: "y" }, Named { name: "z" }]);
    runs(query! { from n in 0..2 let long = &name(n).repeat(2) where long.len() == 2 order by long select long })
        .are(["yy", "zz"]);

    fn for_each_source_of(texts: &[String]) {
        runs(query! { from t in Batches(texts) let p = pair(t) where p.1 != "3" order by p.0 select p.1 })
            .are(["2", "1"]);
        runs(query! { from t in texts let p = t.split_once(' ') where p?.1 != "3" order by p?.0 select p?.1 })
            .are([Some("2"), Some("1")]);
        runs(query! { from t in texts let words = t.split(' ') where words.clone().count() == 2 select words.clone().next() })
            .are([Some("b"), Some("a"), Some("c")]);
    }
}

#[test]
fn methods_of_our_types_fail_with_an_error() {
    macro_rules! fails {
        ($kind:ident: $($expression:tt)*) => {
            let (day, at, price) = (date!(2024-01-31), Timestamp::MAX, Decimal::<2>::from_units(i64::MIN));
            let rows = [(0_i64, i64::MAX, day, at, price, SignedDuration::from_micros(i64::MIN))];
            let error = query! { from (zero, huge, day, at, price, gap) in &rows select $($expression)* }.run().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::$kind, "{error}");
        };
    }
    fails!(DivisionByZero: price.div_round::<2>(zero));
    fails!(DivisionByZero: [price].map(|price| price.div_round::<2>(dec!(0.0))));
    fails!(DivisionByZero: dec!(1).div_round::<2>(0));
    fails!(Overflow: (price.round::<1>(), price.abs()));
    fails!(Overflow: price.round::<4>());
    fails!(Overflow: day.add_days(huge));
    fails!(Overflow: Date::add_months(day, huge));
    fails!(Overflow: [at].iter().map(|at| at.add_days(1)).max());
    fails!(Overflow: at.add_months(1));
    fails!(Overflow: at + SignedDuration::from_secs(1));
    fails!(Overflow: at - gap);
    fails!(Overflow: SignedDuration::from_days(huge));
    fails!(Overflow: gap.abs());
    fails!(Overflow: -gap);
    fails!(Overflow: gap * 2);
    fails!(Overflow: gap + gap);
    runs(query! { from n in 0..2 select sum(SignedDuration::from_micros(i64::MAX - n)) })
        .fail_with("overflow in `sum(");
    runs(query! { from n in &[9_999_999] select date!(2024-01-01).add_days(n) })
        .fail_with("overflow in `date!(2024-01-01).add_days(n)`");
    assert!(std::panic::catch_unwind(|| Date::MAX.add_days(1)).is_err());
}

#[test]
fn other_types_keep_their_methods_of_those_names() {
    #[derive(Clone, Debug)]
    struct Big(Box<i64>);
    impl Big {
        fn abs(self) -> i64 {
            self.0.abs()
        }

        fn round(&self) -> i64 {
            *self.0 + 1
        }

        fn from_days(days: i64) -> SignedDuration {
            SignedDuration::from_secs(days)
        }
    }
    let big = Big(Box::new(-3));
    runs(query! { from n in &[-1.5_f64] select (n.abs(), n.round(), [big.clone()].map(|big| big.round() + big.abs() + n as i64)) })
        .are([(1.5, -2.0, [0])]);
    runs(query! { from n in &[2] select (Big::from_days(n).as_secs(), std::time::Duration::from_secs(n as u64).as_secs(), big.round() + n) })
        .are([(2, 2, 0)]);
}

#[test]
#[expect(deprecated, reason = "the order of the clauses is warned of")]
fn an_offset_after_a_limit_skips_the_limited_rows() {
    runs(query! { from n in 0..99 order by n limit 10 offset 8 }).are([8, 9]);
}

#[test]
fn few_named_values_are_alive_at_once() {
    struct Handle(Arc<()>);
    let (open, most) = (Arc::new(()), AtomicI64::new(0));
    let note = |handle: &Handle| most.fetch_max(Arc::strong_count(&handle.0) as i64, SeqCst) >= 0;
    let make = |_: i32| Handle(Arc::clone(&open));
    let query = query! { from n in 0..5000 let handle = make(n) where note(&handle) select count(where note(&handle)) };
    assert_eq!(query.threads(1).one().unwrap(), 5000);
    assert_eq!(most.into_inner(), 9);
}

#[test]
fn a_value_with_each_is_never_made_again() {
    struct Unique(i64);
    let calls = Calls::default();
    let arms = query! {
        from n in 0..900 let arm = if each calls.fresh() % 3 == 0 { "a" } else { "b" }
        where arm == "a" group by arm select (arm, count())
    };
    assert_eq!(calls.are(900, arms), [("a".to_owned(), 300)]);
    let twice = query! { from n in 0..3 let t = Unique(each calls.fresh()) select u: t.0, t }.run();
    assert_eq!(twice.err().map(|error| error.kind()), Some(ErrorKind::InvalidArgument));
}

#[test]
fn each_runs_for_every_outer_row_and_in_a_source() {
    let calls = Calls::default();
    let picks = calls.are(4, query! { from a in 0..4 select (from b in 0..1 select each calls.fresh()) });
    assert_eq!(distinct(picks.into_iter().flatten()), 4);
    let kept = query! { from a in 0..10 where exists(from b in 0..1 where each calls.fresh() % 2 == 0) };
    assert_eq!(calls.are(10, kept).len(), 5);
    assert_eq!(distinct(calls.are(3, query! { from a in 0..3 from x in [each calls.fresh()] select x })), 3);
}

#[test]
fn a_method_with_one_of_our_names_may_have_an_open_type() {
    #[derive(Clone, Copy)]
    struct Own(i32);
    impl Own {
        fn abs<T: From<i32>>(&self) -> T {
            self.0.abs().into()
        }

        fn from_secs<T: From<i32>>(count: i32) -> T {
            count.into()
        }
    }
    let (rows, wide) = ([Own(-2)], |n: i64| n);
    runs(query! { from a in &rows select (wide(a.abs()), wide(Own(a.0).abs()), wide(Own::from_secs(a.0))) })
        .are([(2, 2, -2)]);
}

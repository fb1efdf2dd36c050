//! What a `Table` does beyond a slice: it skips zones, and a result's columns are gathered from it.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use pipewright::__private::{Tuning, tuned};
use pipewright::{Decimal, Plan, Query, Record, Table, query};
use pipewright_tests::Strategy::*;
use pipewright_tests::shop::{customers, orders};
use pipewright_tests::{TINY, runs};

#[derive(Clone, Debug, Record)]
struct Reading {
    at: Option<i64>,
    serial: u64,
    level: f64,
}

#[test]
fn zones_are_skipped_only_if_none_of_their_rows_can_pass() {
    let reading = |n: i64| Reading {
        at: (n % 9 > 0 && n / 4096 != 2).then_some(n - 100),
        serial: (1 << 63) - 9000 + n as u64,
        level: (n - 15_000) as f64,
    };
    let table: Table<_> = (0..30_000).map(reading).collect();
    let count = |test: &dyn Fn(Reading) -> bool| [(0..30_000).map(reading).map(test).filter(|&passes| passes).count()];
    for edge in [-200, 3995, 3996, 20_000, 29_899] {
        runs(query! { from r in &table where r.at? > edge select count() }).are(count(&|r| r.at > Some(edge)));
        runs(query! { from r in &table where r.at? == edge select count() })
            .are(count(&|r| r.at == Some(edge)))
            .using(&[Pruned]);
    }
    runs(query! { from r in &table where r.serial >= 1 << 63 select count() }).are([21_000]);
    runs(query! { from r in &table where r.level < -12_000.0 select count() }).are([3000]);
}

/// The gathered table has the rows that `run` gives, can be queried, and can grow.
#[track_caller]
fn check<P: Plan<Row: Record + Debug + Clone>>(mut query: Query<P>) {
    pipewright_tests::start_threads();
    let texts = |rows: &[P::Row]| std::collections::BTreeSet::from_iter(rows.iter().map(|row| format!("{row:?}")));
    for tuning in [Tuning::default(), TINY] {
        let strategies = Arc::<Mutex<_>>::default();
        query = tuned(query, tuning, Arc::clone(&strategies));
        let (mut table, rows) = (query.to_table().unwrap(), query.run().unwrap().into_vec());
        assert!(strategies.lock().unwrap().contains(&GatheredColumns));
        table.extend(rows.iter().cloned());
        let both = query! { from row in &table }.run().unwrap();
        assert_eq!((both.len(), texts(&both[..rows.len()])), (rows.len() * 2, texts(&rows)));
        assert_eq!(texts(&both[rows.len()..]), texts(&rows));
    }
}

#[derive(Clone, Debug, Record)]
struct Line {
    id: i64,
    price: Decimal<2>,
    note: Option<String>,
    discount: Option<f64>,
    name: Option<String>,
    r#type: Option<i64>,
}

#[derive(Clone, Debug, Record)]
struct Total {
    note: Option<String>,
    initial: String,
    discount: Option<f64>,
    orders: i64,
    mean: Option<f64>,
}

#[test]
fn a_table_is_gathered_from_columns_keys_and_aggregates() {
    let orders: Table<_> = orders(400).into_iter().collect();
    for (customers, most) in [(customers(), 400), (customers(), 3), (customers(), 0), (Vec::new(), 9)] {
        let customers: Table<_> = customers.into_iter().collect();
        let lines = query! {
            from o in &orders left join c in &customers on o.customer == c.id where o.id < most
            select Line { id: o.id, price: o.price, note: o.note, discount: o.discount, name: c.name, r#type: c.token }
        };
        let table = lines.to_table().unwrap();
        let names = query! { from l in &table where l.name? > "customer 2" group by l.name select (name, count()) };
        runs(names).hold(
            query! { from l in lines.run().unwrap() where l.name? > "customer 2" group by l.name
            select (name, count()) }
            .run()
            .unwrap(),
        );
        check(lines);
        check(query! {
            from o in &orders where o.id < most group by o.note, initial: o.region.to_uppercase(), o.discount
            select Total { note, initial, discount, orders: count(), mean: avg(o.discount) }
        });
    }
}

#[test]
fn distinct_strings_are_shared_or_copied() {
    #[derive(Clone, Debug, Record)]
    struct Text {
        text: Option<String>,
    }

    let texts: Table<_> = (0..70_000).map(|n| Text { text: (n % 50 > 0).then(|| n.to_string()) }).collect();
    check(query! { from t in &texts select Text { text: t.text } });
    check(query! { from t in &texts offset 40 limit 20 select Text { text: t.text } });
}

#[test]
fn a_column_that_comes_whole_is_shared_until_either_table_grows() {
    let (mut table, customers): (Table<_>, Table<_>) =
        (orders(400).into_iter().collect(), customers().into_iter().collect());
    let (before, strategies) = (format!("{table:?}"), Arc::<Mutex<_>>::default());
    let lines = query! {
        from o in &table left join c in &customers on o.customer == c.id
        select Line { id: o.id, price: o.price, note: o.note, discount: o.discount, name: c.name, r#type: c.token }
    };
    let (rows, mut lines) = (lines.run().unwrap(), tuned(lines, TINY, Arc::clone(&strategies)).to_table().unwrap());
    assert!(strategies.lock().unwrap().contains(&SharedColumn));
    let copy = lines.clone();
    lines.push(Line { id: i64::MIN, note: Some("new".into()), ..rows[0].clone() });
    assert_eq!(format!("{table:?}"), before);
    table.extend(orders(900));
    assert_eq!(format!("{copy:?}"), format!("{rows:?}"));

    let reversed = query! { from l in &copy order by l.id desc select Line {
        id: l.id, price: l.price, note: l.note, discount: l.discount, name: l.name, r#type: l.r#type,
    } };
    assert_eq!(format!("{:?}", reversed.to_table().unwrap()), format!("{:?}", reversed.run().unwrap()));
}

#[test]
fn columns_with_known_bounds_share_a_word_of_a_key() {
    let rows = orders(1500);
    let table: Table<_> = rows.iter().cloned().collect();
    macro_rules! same {
        ($o:ident $($clauses:tt)*) => {
            runs(query! { from $o in &table $($clauses)* })
                .hold(query! { from $o in &rows $($clauses)* }.run().unwrap())
                .using(&[PackedKey])
        };
    }
    same!(o group by o.region, o.customer select (region, customer, count()));
    same!(o group by o.note, o.token, o.discount, o.placed, o.price
        select (note, token, discount, placed, price, count()));
    same!(o group by rollup(o.region, o.customer) select (region, customer, count()));
    same!(o where o.id < 0 group by rollup(o.region, o.customer) select (region, customer, count()));
}

#[test]
fn text_is_keyed_by_its_row_only_beside_a_unique_column() {
    #[derive(Clone, Record)]
    struct Person {
        id: i64,
        shuffled: i32,
        nearly: i32,
        name: Option<String>,
    }

    // The last person is the first again, but for two of the columns.
    let person = |n: i32| Person {
        id: n.into(),
        shuffled: n * 7919 % 80_021,
        nearly: n % 80_000 * 2,
        name: (n % 50 != 1).then(|| (n % 80_000).to_string()),
    };
    let people: Table<_> = (0..=80_000).map(person).collect();
    let visits = [0_i64, 80_000, 1, 7, 0, 51, 7];
    let counts = [(Some("0"), 2), (Some("0"), 1), (None, 1), (Some("7"), 2), (None, 1)];
    runs(query! { from v in &visits join p in &people on p.id == v group by p.name, p.id select (name, count()) })
        .hold(counts)
        .using(&[RowsAsKeys]);
    runs(
        query! { from v in &visits join p in &people on p.id == v group by p.shuffled, p.name select (name, count()) },
    )
    .hold(counts)
    .using(&[RowsAsKeys]);
    runs(query! { from v in &visits join p in &people on p.id == v group by p.nearly, p.name select (name, count()) })
        .hold([(Some("0"), 3), (None, 1), (Some("7"), 2), (None, 1)]);
    runs(query! {
        from a in &people join b in &people on b.nearly == a.nearly where a.id == 0
        group by a.id, b.name select (name, count())
    })
    .hold([(Some("0"), 2)]);
}

#[test]
fn floats_keep_their_bits() {
    let levels = [0.0, -0.0, f64::NAN, -f64::NAN, f64::MIN_POSITIVE / 2.0];
    let table: Table<_> = levels.iter().map(|&level| Reading { at: None, serial: 0, level }).collect();
    runs(query! { from r in &table select r.level.to_bits() }).are(levels.map(f64::to_bits));
}

#[test]
fn a_record_may_hold_itself() {
    #[derive(Clone, pipewright::Record)]
    struct Tree {
        children: Vec<Tree>,
        links: Vec<Link>,
    }
    #[derive(Clone, pipewright::Record)]
    struct Link {
        to: Option<Tree>,
    }
    let leaf = || Tree { children: Vec::new(), links: vec![Link { to: None }] };
    let trees = pipewright::Table::from_iter([Tree { children: vec![leaf(), leaf()], links: Vec::new() }, leaf()]);
    assert_eq!(*query! { from t in &trees select (t.children.len(), t.links.len()) }.run().unwrap(), [(2, 0), (0, 1)]);
}

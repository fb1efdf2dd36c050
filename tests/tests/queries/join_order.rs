//! However inner joins are written, they give the same rows, and the runtime finds a good order.

use pipewright::{Plan, Query, query, stream};
use pipewright_tests::Strategy::*;
use pipewright_tests::shop::{customers, orders};
use pipewright_tests::{for_each_source, runs, tiny};

#[test]
fn any_order_of_a_cycle_gives_the_same_rows() {
    let (o, c, regions) = (orders(600), customers(), ["east", "west", "übersee", "nowhere"]);
    let pairs = o.iter().flat_map(|o| c.iter().map(move |c| (o, c)));
    let expected: Vec<_> = pairs
        .filter(|(o, c)| o.customer == Some(c.id as u32) && o.region == c.region && regions.contains(&&*c.region))
        .filter(|(o, c)| i64::from(o.quantity) < c.id)
        .map(|(o, c)| (o.id, &c.name, &c.region))
        .collect();
    assert!(expected.len() > 20);
    macro_rules! check {
        ($($a:ident $b:ident)*) => {
            runs(query! {
                $(from $a in &$b)*
                where o.customer? == c.id as u32 && c.region == r && o.region == r && (o.quantity as i64) < c.id
                select (o.id, c.name, r)
            })
            .hold(&expected)
        };
    }
    for_each_source!(o = o, c = c => {
        check!(o o c c r regions);
        check!(c c r regions o o);
    });
    check!(r regions c c o o).using(&[Reordered]);
}

/// The most rows that any operator passed on.
fn widest(query: Query<impl Plan>) -> usize {
    let profile = query.profile().unwrap().to_string().replace(',', "");
    let words: Vec<_> = profile.split_whitespace().collect();
    words.windows(2).filter(|pair| pair[1] == "out").map(|pair| pair[0].parse().unwrap()).max().unwrap()
}

#[test]
fn no_needless_product_is_made() {
    let sides = Vec::from_iter((0..3000).map(|id| (id, id % 3)));
    let links = Vec::from_iter((0..20_000).map(|n| (n % 3000, n * 7 % 3000)));
    let crossed =
        query! { from a in &sides from b in &sides from l in &links where l.0 == a.0 && l.1 == b.0 select count() };
    assert_eq!(widest(crossed), links.len());
    let many_to_many = query! {
        from a in &sides join b in &sides on b.1 == a.1 join l in &links on l.0 == a.0 && l.1 == b.0 select count()
    };
    assert_eq!(widest(many_to_many), links.len());
}

#[test]
fn a_large_input_of_which_little_is_left_is_built() {
    let (lines, heads) = (Vec::from_iter((0..4000).map(|n| (n / 2, n % 1000 == 1))), Vec::from_iter(0..2000));
    let joined = query! { from l in &lines join h in &heads on h == l.0 where l.1 select h };
    let wide = pipewright::__private::Tuning { chunk_rows: 16, ..pipewright_tests::TINY };
    let strategies = std::sync::Arc::<std::sync::Mutex<_>>::default();
    assert_eq!(pipewright::__private::tuned(joined, wide, strategies.clone()).run().unwrap(), [0, 500, 1000, 1500]);
    assert!(strategies.lock().unwrap().contains(&Sampled));
}

#[test]
fn a_compound_key_is_addressed_by_its_most_telling_part() {
    let (rows, heavy) =
        (Vec::from_iter((0..300).map(|n| (n / 3, n % 3))), Vec::from_iter((0..300).map(|n| (n.max(99), n.min(99)))));
    runs(query! { from a in &rows join b in &rows on (a.0, a.1) == (b.0, b.1) select b })
        .hold(&rows)
        .using(&[PartlyDirectJoin]);
    runs(query! { from a in &heavy left join b in &heavy on (a.0, a.1) == (b.0, b.1) select b })
        .hold(heavy.iter().map(Some))
        .using(&[HashJoin]);
}

#[test]
fn an_input_that_may_be_endless_or_may_fail_is_not_built() {
    let many = Vec::from_iter(0..500_u64);
    let endless = query! { from n in stream(0_u64..) join m in &many on m == n limit 2 select m };
    assert_eq!(tiny(endless).run().unwrap(), [0, 1]);
    runs(query! { from n in &[0, 1] from m in &many where m > 500 && 1 / n > 0 select count() }).are([0]);
}

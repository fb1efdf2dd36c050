//! Real limits, with the usual thresholds.

use std::sync::Mutex;

use pipewright::{Error, ErrorKind, Plan, Query, query};

use crate::events;

const LIMIT: usize = 2 << 20;
const ROWS: i64 = 240_000;

/// The rows of a query that the limit makes spill.
fn spilled<P: Plan>(query: Query<P>) -> Vec<P::Row> {
    let query = query.threads(3).memory_limit(LIMIT);
    let profile = query.profile().unwrap().to_string();
    assert!(profile.lines().next().unwrap().contains("spilled"), "{profile}");
    query.run().unwrap().into_vec()
}

fn refusal(query: Query<impl Plan>) -> String {
    let error: Error = query.memory_limit(LIMIT).run().map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MemoryLimit);
    error.to_string()
}

#[test]
fn one_key_may_have_half_the_rows() {
    let events = events(ROWS);
    let groups = query! { partitioned from e in &events group by e.user select n: count(), id: first(e.id) select (max(n), count()) };
    assert_eq!(spilled(groups), [(Some(ROWS / 2 + 4), 24_001)]);
    let joined =
        query! { partitioned from e in &events left join o in &events on e.user? as i64 == o.id select count(o.note) };
    assert_eq!(spilled(joined), [ROWS / 10 * 9]);

    let (sorted, mut rows) =
        (query! { partitioned from e in &events order by e.user select (e.user, e.id) }, Vec::new());
    sorted.memory_limit(LIMIT).for_each(|(user, id)| rows.push((user.is_none(), user, id))).unwrap();
    assert!(rows.len() == events.len() && rows.is_sorted());
}

#[test]
fn what_cannot_be_split_says_why() {
    let events = events(ROWS);
    let message =
        refusal(query! { partitioned from e in &events group by e.user select n: collect(e.note).len() select max(n) });
    assert!(
        message.contains("in `group by e.user: collect(e.note)`") && message.contains("rows have one key"),
        "{message}"
    );
    let message =
        refusal(query! { partitioned from e in &events select n: rank() over (order by e.note) select max(n) });
    assert!(message.contains("it has no key"), "{message}");
    let message = refusal(query! { partitioned from e in &events order by e.note select e.note });
    assert!(message.contains("`for_each`"), "{message}");
    let message = refusal(query! { from e in &events group by e.id select count() });
    assert!(message.contains("`partitioned`"), "{message}");
}

#[test]
fn progress_moves_to_the_end() {
    let shares = Mutex::new(Vec::new());
    let query =
        query! { partitioned from n in 0..ROWS group by k: n * 7919 % ROWS select k order by k offset 1_000_000 };
    query.memory_limit(LIMIT).on_progress(|share| shares.lock().unwrap().push(share)).run().unwrap();
    let shares = shares.into_inner().unwrap();
    assert!(
        shares.is_sorted() && shares.len() > 10 && shares.windows(2).all(|pair| pair[1] - pair[0] < 0.7),
        "{shares:?}"
    );
}

#[test]
fn any_query_frees_what_nothing_reads_any_more() {
    let numbers = Vec::from_iter((0..ROWS).map(|n| n * 7919 % ROWS));
    let peak = |profile: pipewright::Profile| {
        let text = profile.to_string();
        text.split("peak ").nth(1).unwrap().split_once(" MiB").unwrap().0.parse::<f64>().unwrap()
    };
    let two =
        query! { from a in &numbers group by a select b: a + count() group by b select c: b + count() select sum(c) };
    let five = query! {
        from a in &numbers group by a select b: a + count() group by b select c: b + count()
        group by c select d: c + count() group by d select e: d + count() group by e select f: e + count() select sum(f)
    };
    let (two, five) = (peak(two.threads(1).profile().unwrap()), peak(five.threads(1).profile().unwrap()));
    assert!(five < two * 1.1, "two groupings take {two} MiB, and five {five}");
}

#[test]
fn a_named_value_does_not_keep_a_partition_from_being_split() {
    let label = |n: i64| format!("{n:0600}");
    let query = query! { partitioned from n in 0..20_000_i64 let text = label(n) group by n
        select least: min(text), most: max(text) select count(where least == most)
    };
    assert_eq!(query.memory_limit(2 * LIMIT).one().unwrap(), 20_000);
}

#[test]
fn a_page_and_a_profile_do_not_hold_the_result() {
    let sorted =
        query! { partitioned from n in 0..ROWS let key = n * 7919 % ROWS order by key select format!("{key:09}") };
    let sorted = sorted.memory_limit(LIMIT);
    let page = sorted.page(2000, 1).unwrap();
    assert_eq!((page.rows.into_vec(), page.total), (vec!["000002000".to_owned()], ROWS as usize));
    assert!(sorted.profile().unwrap().to_string().contains("spilled"));
}

//! Rust's patterns and kinds of text, and nested results.

use std::borrow::Cow;
use std::sync::Arc;

use pipewright::{Record, date, query};
use pipewright_tests::{for_each_source, runs};

#[derive(Clone, Debug)]
enum Status {
    Draft,
    Paid { at: u32, by: String },
    Void(Option<String>),
}

#[derive(Clone, Debug, Record)]
struct Invoice {
    id: u32,
    email: String,
    status: Status,
    range: (i32, i32),
    note: Option<String>,
}

fn invoices() -> Vec<Invoice> {
    let paid = |at, by: &str| Status::Paid { at, by: by.into() };
    let statuses =
        [Status::Draft, paid(5, "card"), Status::Void(Some("twice".into())), paid(0, "cash"), Status::Void(None)];
    let invoice = |(status, id): (_, u32)| Invoice {
        id,
        email: if id == 2 { "none".into() } else { format!("u{id}@d{}", id % 2) },
        status,
        range: (id as i32, 9),
        note: (id > 2).then(|| format!("n{id}")),
    };
    statuses.into_iter().zip(0..).map(invoice).collect()
}

#[test]
fn where_let_keeps_the_rows_that_match() {
    let rows = invoices();
    for_each_source!(all = rows => {
        runs(query! { from i in all where let Status::Paid { at, by } = i.status select (at + 1, by) })
            .are([(6, "card"), (1, "cash")]);
        runs(query! { from i in all where i.id > 0 && let Status::Paid { at, by } = i.status && at > 0 && 10 / at == 2 && by == "card" select i.id })
            .are([1]);
    });
    runs(query! { from i in &rows where let Status::Void(why) = i.status select why }).are([Some("twice"), None]);
    runs(query! { from i in &rows where let Status::Void(Some(why)) | Status::Paid { by: why, .. } = i.status select why })
        .are(["card", "twice", "cash"]);
    runs(query! { from i in &rows where let Some(note) = i.note && let Some((_, domain)) = i.email.split_once('@') select (note, domain) })
        .are([("n3", "d1"), ("n4", "d0")]);
    runs(query! { from i in &rows where let n @ 2.. = i.note?.len() && let Status::Void(_) = i.status select n })
        .are([2]);
    let borrowed: Vec<&str> =
        query! { from i in &rows where let Status::Paid { by, .. } = i.status select ref by }.run().unwrap().into();
    assert_eq!(borrowed, ["card", "cash"]);
}

#[test]
fn its_names_work_in_later_clauses() {
    let (rows, times) = (invoices(), [(5, 'a'), (0, 'b'), (7, 'c')]);
    runs(query! { from i in &rows where let Status::Paid { at, .. } = i.status join (time, mark) in &times on time == at select (i.id, mark) })
        .hold([(1, 'a'), (3, 'b')]);
    runs(query! { from (time, mark) in &times left join p in (from i in &rows where let Status::Paid { at, by } = i.status select at, by) on p.at == time select (mark, p.by) })
        .hold([('a', Some("card")), ('b', Some("cash")), ('c', None)]);
    runs(query! { from (time, mark) in &times where exists(from i in &rows where let Status::Paid { at, .. } = i.status && at == time) select mark })
        .are(['a', 'b']);
    runs(query! { from i in &rows where let Status::Paid { at, by } = i.status group by first: &by[..1] select (first, sum(at)) })
        .are([("c", 5)]);
    runs(query! { from i in &rows from (time, _) in &times where let Status::Paid { at, .. } = i.status && (at == time || at + 2 == time) select time })
        .hold([5, 7, 0]);
    runs(query! { from i in &rows where let Status::Paid { at, .. } = i.status && rank() over (order by at) == 1 select i.id })
        .are([3]);
}

#[test]
fn let_takes_patterns_and_types() {
    let rows = invoices();
    runs(query! { from i in &rows where i.id < 3 let (user, domain) = i.email.split_once('@').unwrap_or((i.email, "")) select (domain, user) })
        .are([("d0", "u0"), ("d1", "u1"), ("", "none")]);
    runs(
        query! { from i in &rows let (low, _) = i.range let (a, (b, ..)) = (low, (i.id, 2, 3)) where a == 4 select b },
    )
    .are([4]);
    runs(query! { from i in &rows let Invoice { id, email: to, .. } = i where id == 0 select to }).are(["u0@d0"]);
    runs(query! {
        from i in &rows
        let email: &str = i.email
        let owned: String = i.email
        let wide: u64 = i.id.into()
        let parts: Vec<_> = email.split('@').collect()
        where wide == 1
        select (owned, parts.len())
    })
    .are([("u1@d1", 2)]);
}

#[test]
fn an_alias_may_be_a_pattern() {
    struct Id(u32);

    let (rows, ids, nested) = (invoices(), [Id(4), Id(9)], [((1, "a".to_owned()), 2.5)]);
    for_each_source!(all = rows => {
        runs(query! { from Invoice { id, note, range: (_, high), .. } in all where id > 3 select (note, high) }).are([(Some("n4"), 9)]);
        runs(query! { from Id(wanted) in &ids left join Invoice { id, email, .. } in all on id == wanted select email })
            .hold([Some("u4@d0"), None]);
    });
    runs(query! { from Id(n) in &ids where exists(from self::Invoice { id, .. } in &rows where id == n) select n })
        .are([4]);
    runs(query! { from ((n, text), _) in &nested select (n, text) }).are([(1, "a")]);
    let lists = [vec![Id(1), Id(2)]];
    runs(query! { from list in &lists from Id(n) in list select n }).are([1, 2]);
}

#[test]
fn all_kinds_of_text_meet() {
    struct Person {
        shared: Arc<str>,
        boxed: Box<str>,
        cow: Cow<'static, str>,
        plain: String,
        nick: Option<Arc<str>>,
    }
    let person = |name: &'static str| Person {
        shared: name.into(),
        boxed: name.into(),
        cow: name.into(),
        plain: name.into(),
        nick: (name == "bo").then(|| name.into()),
    };
    let (people, wanted, shared) = ([person("ada"), person("bo")], "bo".to_owned(), Arc::<str>::from("bo"));
    let kept: Arc<str> = query! { from p in &people where p.shared == "bo" select p.shared }.one().unwrap();
    let grouped: Box<str> =
        query! { from p in &people where p.boxed == wanted group by p.boxed select boxed }.one().unwrap();
    assert!(Arc::ptr_eq(&kept, &people[1].shared) && &*grouped == "bo");
    runs(query! {
        from p in &people
        where p.plain == shared && p.shared == shared && "b" < p.boxed && p.cow >= wanted && p.nick? != "x"
        where p.shared == p.plain && p.plain <= p.boxed && p.cow == p.shared && p.nick? == p.cow
        where p.shared.like("b%") && p.boxed.like("_o") && p.cow.like(p.shared) && p.plain.like(shared)
        select (p.plain.as_str().len(), p.shared.as_str(), p.nick?.as_str())
    })
    .are([(2, "bo", Some("bo"))]);
    runs(query! { from p in &people join q in &people on p.shared == q.plain && p.cow == q.boxed select count() })
        .are([2]);
    runs(query! { from p in &people left join q in &people on q.nick == p.plain select q.plain })
        .hold([None, Some("bo")]);
    runs(query! { from p in &people join q in &people on p.shared < q.plain select (p.plain, q.plain) })
        .are([("ada", "bo")]);
    runs(query! { from p in &people where exists(from q in &people where q.nick == p.boxed) select p.plain })
        .are(["bo"]);
}

#[test]
fn borrowed_lists_and_ranges_of_dates_are_sources() {
    let (list, start, end) = (Cow::from(&[1, 2][..]), date!(2024 - 02 - 28), date!(2024 - 03 - 01));
    runs(query! { from n in &list }).are([1, 2]);
    runs(query! { from day in start..=end select day.day() }).are([28, 29, 1]);
    let stays = [(start, end), (end, start)];
    runs(query! { from (first, last) in &stays from night in first..last select night.day() }).are([28, 29]);
}

#[test]
fn a_result_may_be_nested() {
    let (customers, bills) = ([(1, "ada"), (2, "bo")], [(1, 10, 5), (1, 11, 7), (1, 12, 9), (1, 13, 2)]);
    let nested = query! {
        from (id, name) in &customers
        order by id
        select customer: { id, name },
            last: collect(from (of, number, cents) in &bills where of == id order by number desc limit 3 select number, cents)
    };
    let expected = serde_json::json!([
        {"customer": {"id": 1, "name": "ada"}, "last": [{"number": 13, "cents": 2}, {"number": 12, "cents": 9}, {"number": 11, "cents": 7}]},
        {"customer": {"id": 2, "name": "bo"}, "last": []},
    ]);
    assert!(runs(nested).results.into_iter().all(|rows| serde_json::to_value(rows.unwrap()).unwrap() == expected));

    let grouped =
        query! { from b in &bills group by of: b.0 select collect({ number: b.1, big: b.2 > 5 } order by b.2) };
    assert_eq!(serde_json::to_string(&grouped.one().unwrap()[0]).unwrap(), r#"{"number":13,"big":false}"#);
    runs(
        query! { from (id, _) in &customers select collect(from b in &bills where b.0 == id order by b.2 select b.2) },
    )
    .hold([vec![2, 5, 7, 9], vec![]]);
    runs(query! { from (id, _) in &customers select collect(from b in &bills where b.2 > id * 4 order by b.2 desc select b.2) })
        .hold([vec![9, 7, 5], vec![9]]);
    runs(query! { from n in 0..3 select { n, twice: n * 2 } where twice > 2 select n }).are([2]);
}

#[test]
fn a_direction_is_chosen_at_run_time() {
    enum Sort {
        Name,
        Size(bool),
    }
    let files = [("b", Some(1)), ("c", None), ("a", Some(2))];
    for (reversed, expected) in [(false, ["b", "a", "c"]), (true, ["a", "b", "c"])] {
        runs(query! { from (name, size) in &files order by size desc if reversed select name }).are(expected);
        runs(query! { from (name, size) in &files order by size desc if reversed limit 1 select name })
            .are([expected[0]]);
        let sort = Sort::Size(reversed);
        runs(query! { from (name, size) in &files order by match sort { Sort::Name => name, Sort::Size(down) => size desc if down } select name })
            .are(expected);
    }
    let (sort, reversed) = (Sort::Name, true);
    runs(query! { from (name, size) in &files order by match sort { Sort::Name => name desc if reversed, _ => size } select name })
        .are(["c", "b", "a"]);
}

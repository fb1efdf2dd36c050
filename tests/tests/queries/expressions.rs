//! Expressions are Rust, with `?` and checked arithmetic.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use pipewright::{ErrorKind, query};
use pipewright_tests::runs;

/// Neither `Clone` nor a `Record`.
struct Person {
    name: String,
    age: Option<u8>,
    address: Address,
    tags: Vec<String>,
}

struct Address {
    city: String,
}

impl Person {
    fn initial(&self) -> Option<char> {
        self.name.chars().next()
    }
}

fn people() -> [Person; 2] {
    [("Ada", Some(36), "London", "a b"), ("Bo", None, "Oslo", "")].map(|(name, age, city, tags)| Person {
        name: name.to_owned(),
        age,
        address: Address { city: city.to_owned() },
        tags: tags.split_whitespace().map(str::to_owned).collect(),
    })
}

#[test]
fn rows_have_methods_and_nested_fields() {
    let people = people();
    runs(query! { from p in &people select (p.initial(), p.address.city, p.tags, p.tags.first(), p.name[..1]) })
        .are([(Some('A'), "London", vec!["a", "b"], Some("a"), "A"), (Some('B'), "Oslo", vec![], None, "B")]);
}

#[test]
fn closures_patterns_and_blocks_shadow_columns() {
    let people = people();
    runs(query! {
        from p in &people
        let name = p.name
        select (
            p.tags.iter().any(|p| p == "a"),
            match p.age { Some(name) if name > 1 => name, _ => name.len() as u8 },
            { let mut name = name.len(); for p in 0..2 { name += p; } name },
            if let Some(p) = p.age && p > 1 { p } else { 0 },
        )
    })
    .are([(true, 36, 4, 36), (false, 2, 3, 0)]);
}

#[test]
fn macros_see_columns() {
    macro_rules! twice {
        (of $value:expr) => {
            $value * 2
        };
    }
    let (people, mark) = (people(), '!');
    runs(query! {
        from p in &people
        let name = p.name
        let width = p.address.city.len()
        where matches!(p.age, Some(age) if age as usize > width)
        select (format!("{name:>width$}{mark} {}", p.address.city), vec![width; 2], twice!(of p.name.len()))
    })
    .are([("   Ada! London", [6, 6], 6)]);
}

#[test]
fn a_nested_query_sees_columns() {
    runs(query! { from n in &[2_i64, 3] select query! { from m in 0..n select sum(m) }.one().or_fail() }).are([1, 3]);
}

#[test]
fn unknowns_combine_as_in_sql() {
    let values = [Some(true), Some(false), None];
    let pairs = || values.iter().flat_map(|&a| values.map(|b| (a, b)));
    let and = |a, b| if a == Some(false) || b == Some(false) { Some(false) } else { Option::and(a, b) };
    let not = |a: Option<bool>| a.map(|a| !a);
    let rows: Vec<_> = pairs().collect();
    runs(query! { from (a, b) in &rows select (a? && b?, a? || b?, !a?, if a? { 1 } else { 0 }) })
        .are(pairs().map(|(a, b)| (and(a, b), not(and(not(a), not(b))), not(a), i32::from(a == Some(true)))));
}

#[test]
fn a_question_mark_never_nests_options_and_is_rusts_own_in_a_closure() {
    let (people, least, wanted) = (people(), Some(3), Some("Ada".to_owned()));
    runs(query! { from p in &people
    select (p.age?.checked_sub(40), p.age? + least?, p.name == wanted?,
        p.age.and_then(|age| Some(age.checked_add(1)? / 2))) })
    .are([(None::<u8>, Some(39), Some(true), Some(18)), (None, None, Some(false), None)]);
}

#[test]
fn arithmetic_is_checked_everywhere() {
    runs(query! { from n in &[200_u8] select [n].iter().map(|n| n + 100).sum::<u8>() })
        .fail_with("overflow in `n + 100`");
    runs(query! { from n in &[i32::MIN] select -n }).fail_with("overflow in `-n`");
    runs(query! { from n in &[40] select 1_i32 << n }).fail_with("overflow");
    runs(query! { from n in &[0] select 1 % n }).fail_with("division by zero in `1 % n`");
    runs(query! { from n in &[0.0] select 1.0 / n }).are([f64::INFINITY]);
}

#[test]
fn or_fail_keeps_the_cause() {
    let error = query! { from t in &["1", "x"] select t.parse::<i32>().or_fail() }.run().unwrap_err();
    assert_eq!(
        (error.kind(), error.to_string().as_str()),
        (ErrorKind::Custom, "`t.parse::<i32>()` failed: invalid digit found in string")
    );
    assert!(std::error::Error::source(&error).unwrap().is::<std::num::ParseIntError>());
}

#[test]
fn a_call_that_names_no_column_runs_once() {
    let calls = AtomicUsize::new(0);
    let prices = || (calls.fetch_add(1, SeqCst), HashMap::from([(1, "one".to_owned())])).1;
    assert_eq!(query! { from n in 0..5000 select count(prices().get(&n)) }.one().unwrap(), 1);
    assert_eq!(calls.load(SeqCst), 1);
    let (name, names) = (" ADA ".to_owned(), ["Bo".to_owned()]);
    runs(query! {
        from p in people()
        where p.name.to_lowercase() == name.to_lowercase().trim() || names.iter().any(|name| name == p.name)
        select (p.name.like(format!("{}%", "A")), name, names[p.tags.len() / 3])
    })
    .are([(true, " ADA ", "Bo"), (false, " ADA ", "Bo")]);
}

#[test]
fn clause_words_are_names_too() {
    let (limit, offset, from) = (1, 1, [7, 8, 9]);
    runs(query! { from select in from.to_vec() let order = select order by order desc offset offset limit limit })
        .are([8]);
}

#[test]
fn a_query_works_in_generic_code_and_in_macros() {
    fn most_common<T: Clone + Ord + std::hash::Hash + Send + Sync>(items: &[T]) -> T {
        query! { from item in items group by item order by count() desc limit 1 select item }.one().unwrap()
    }
    assert_eq!(most_common(&["a", "b", "b"]), "b");

    macro_rules! above {
        ($rows:expr, $least:expr) => {
            query! { from n in $rows where n > 2 * $least }
        };
    }
    runs(above!(&[3, 4, 5], 1 + 1)).are([5]);
}

#[test]
fn the_arguments_of_any_macro_are_expressions_of_the_query() {
    macro_rules! entry {
        ($key:literal : $($format:tt)*) => { ($key, format!($($format)*)) };
    }
    let (rows, name) = ([(10, Some(1)), (7, None)], "outer");
    runs(query! { from o in &rows select vec![rows.iter().map(|o| o.0).sum::<i32>() + o.1?; 1] })
        .are([Some([18]), None]);
    runs(query! { from o in &rows select vec![o.0 * i32::MAX; 2] }).fail_with("overflow");
    runs(query! { from o in &rows[..1] let name = o.0 select entry!('k': "{name} {other}", other = o.0 + 1) })
        .are([('k', "10 11")]);
    assert_eq!(name, "outer");
}

#[test]
fn a_column_compares_with_an_owned_value() {
    #[derive(PartialEq)]
    enum State {
        Open,
        Held(String),
    }
    let rows =
        [("b".to_owned(), State::Open, Some("x".to_owned())), ("B".to_owned(), State::Held(String::new()), None)];
    let (least, nick) = ("a".to_owned(), Some("x".to_owned()));
    runs(query! { from (name, state, n) in &rows
    select (state == State::Open, name >= least, name < name.to_lowercase(), n == nick) })
    .are([(true, true, false, true), (false, false, true, false)]);
}

#[test]
fn a_named_condition_means_what_it_did() {
    runs(query! { from n in &[Some(0), Some(2), None] let big = n? > 1 select (!big, big || n.is_none()) }).are([
        (Some(true), Some(false)),
        (Some(false), Some(true)),
        (None, Some(true)),
    ]);
}

#[test]
fn a_function_passed_by_name_stays_behind_its_guards() {
    let divides = |n: i32| 8 / n > 0;
    runs(query! { from k in &[1] join o in &[(0, Some(0)), (1, Some(4))] on o.0 == k where o.1.is_some_and(divides)
    select k })
    .are([1]);
}

#[test]
fn constants_may_borrow_temporaries_and_lock() {
    let (words, allowed) = ("A,B".to_owned(), std::sync::RwLock::new(vec!["a"]));
    runs(query! {
        from w in &["a", "b", "c"]
        where words.to_lowercase().split(',').collect::<Vec<_>>().contains(&w) && allowed.read().unwrap().contains(&w)
        where w == str::from_utf8(&words.to_lowercase().into_bytes()[..1]).unwrap()
        select w.to_owned() + &words
    })
    .are(["aA,B"]);
}

#[test]
fn or_fail_takes_a_column() {
    let lines: [std::io::Result<String>; 2] = [Ok("a".to_owned()), Err(std::io::Error::other("torn"))];
    runs(query! { from l in &lines where l.is_ok() select l.or_fail() }).are(["a"]);
    runs(query! { from l in &lines select l.or_fail() }).fail_with("`l` failed: torn");
}

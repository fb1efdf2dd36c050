//! Expressions: Rust, missing values and checked arithmetic.

use std::collections::HashMap;
use std::error::Error as _;

use pipewright::{Decimal, ErrorKind, SignedDuration, Unit, date, dec, query};

use crate::support::*;

/// Neither `Clone` nor a `Record`.
struct Person {
    name: String,
    nick: Option<String>,
    age: Option<u8>,
    address: Address,
    tags: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Address {
    city: String,
}

impl Person {
    fn initial(&self) -> Option<char> {
        self.name.chars().next()
    }
}

fn people() -> [Person; 2] {
    [
        Person {
            name: s("Ada"),
            nick: Some(s("A")),
            age: Some(36),
            address: Address { city: s("London") },
            tags: vec![s("a"), s("b")],
        },
        Person { name: s("Bo"), nick: None, age: None, address: Address { city: s("Oslo") }, tags: vec![] },
    ]
}

#[test]
fn an_expression_sees_views_and_a_result_owns() -> Outcome {
    fn seen(_: &Person, name: &str, nick: Option<&str>, age: Option<u8>, address: &Address, tags: &[String]) -> usize {
        name.len() + nick.map_or(0, str::len) + usize::from(age.unwrap_or(0)) + address.city.len() + tags.len()
    }
    let people = people();
    let row = query! {
        from p in &people
        limit 1
        select (seen(p, p.name, p.nick, p.age, p.address, p.tags), p.initial(),
            p.address.city, p.nick, p.address, p.tags, vec![p.name])
    };
    assert_eq!(
        row.one()?,
        (48, Some('A'), s("London"), Some(s("A")), Address { city: s("London") }, vec![s("a"), s("b")], vec![s("Ada")])
    );
    let keys = query! { from p in &people group by p.address order by address desc select address };
    assert_eq!(keys.run()?, [Address { city: s("Oslo") }, Address { city: s("London") }]);
    Ok(())
}

#[test]
fn expressions_are_rust() -> Outcome {
    macro_rules! twice {
        ($value:expr) => {
            $value * 2
        };
    }
    const BONUS: usize = 100;
    let (people, mark, name) = (people(), '!', "shadowed");
    let scores = HashMap::from([("Ada", 7)]);
    let rows = query! {
        from p in &people
        let name = p.name
        let width = p.address.city.len()
        where matches!(name, "Ada" | "Bo") && (1..=9).contains(&width) && [4, 6].contains(&width) && name < "a"
        select (
            p.tags.iter().any(|p| p == "a"),
            match p.age { Some(name) if name > 1 => name, _ => name.len() as u8 },
            { let mut sum = BONUS; for p in 0..3 { sum += p; } sum + width },
            if let Some(age) = p.age && age > 1 { age / 5 } else { 0 },
            format!("{name:>width$}{mark} {}", p.address.city),
            twice!(width),
            name[..1],
            scores.get(name).copied(),
            std::cmp::max(width, 5).min(9),
            [width, 1],
            "12".parse::<usize>().unwrap() % width,
            (width << 1 | 1) ^ unsafe { std::num::NonZero::new_unchecked(width / width + 1) }.get(),
        )
    };
    assert_eq!(
        rows.run()?,
        [
            (true, 36, 109, 7, s("   Ada! London"), 12, s("A"), Some(7), 6, [6, 1], 0, 15),
            (false, 2, 107, 0, s("  Bo! Oslo"), 8, s("B"), None, 5, [4, 1], 0, 11),
        ]
    );
    Ok(())
}

#[test]
fn unknowns_combine_as_in_sql() -> Outcome {
    let (t, f) = (Some(true), Some(false));
    let pairs = [(t, None), (f, None), (None, t), (None, f), (None, None), (t, t)];
    let rows = query! {
        from (a, b) in &pairs
        select (a? && b?, a? || b?, !a?, if a? { 1 } else { 0 }, a? == b?, a.same_as(b), a != Some(true))
    };
    assert_eq!(
        rows.run()?,
        [
            (None, t, f, 1, None, false, false),
            (f, None, t, 0, None, false, true),
            (None, t, None, 0, None, false, true),
            (f, None, None, 0, None, false, true),
            (None, None, None, 0, None, true, true),
            (t, t, f, 1, t, true, false),
        ]
    );
    let numbers = query! {
        from (id, n) in &[(1, Some(1_u8)), (2, None), (3, Some(255)), (4, None)]
        where n? != 1 || id == 2
        select (n? / 2, n.map(|n| n.checked_add(1)?.checked_add(1)), n.unwrap_or(0))
    };
    assert_eq!(numbers.run()?, [(None, None, 0), (Some(127), Some(None), 255)]);
    Ok(())
}

#[test]
fn like_minds_case_and_has_no_escape_character() -> Outcome {
    let cases = [
        ("xaébx", "%a_b%", true),
        ("ab", "a_b", false),
        ("Ab", "a%", false),
        ("", "%", true),
        ("a%", r"a\%", false),
        (r"a\bc", r"a\%", true),
        (r"a\b", r"a\_", true),
    ];
    let rows =
        query! { from (text, pattern, wanted) in &cases select (text.like(pattern) == wanted, text.like(r"a\%")) };
    assert_eq!(rows.run()?, [false, false, false, false, false, true, true].map(|constant| (true, constant)));
    Ok(())
}

#[test]
fn integer_and_decimal_arithmetic_is_checked() -> Outcome {
    let compute = |operation: char, a: i32, b: i32| {
        query! {
            from (a, b) in &[(a, b)]
            select match operation {
                '+' => a + b,
                '-' => a - b,
                '*' => a * b,
                '/' => a / b,
                '%' => a % b,
                'n' => -a,
                'c' => [a].iter().map(|a| a + b).sum::<i32>(),
                'w' => a.wrapping_add(b),
                _ => (Decimal::<2>::from_units(i64::MAX) * a as i64 > 0) as i32,
            }
        }
        .one()
    };
    let (min, max) = (i32::MIN, i32::MAX);
    for (operation, a, b) in
        [('+', max, 1), ('-', min, 1), ('*', max, 2), ('/', min, -1), ('n', min, 0), ('c', max, 1), ('d', 2, 0)]
    {
        assert_eq!(kind(compute(operation, a, b)), ErrorKind::Overflow, "{operation}");
    }
    assert_eq!([kind(compute('/', 1, 0)), kind(compute('%', 1, 0))], [ErrorKind::DivisionByZero; 2]);
    assert_eq!(
        [compute('/', 7, 2)?, compute('%', -7, 2)?, compute('w', max, 1)?, compute('d', 1, 0)?],
        [3, -1, min, 1]
    );
    Ok(())
}

#[test]
fn value_types_work_in_queries() -> Outcome {
    let orders = orders();
    let row = query! {
        from o in &orders
        where o.placed < date!(2024-02-01) && o.price >= dec!(1.5)
        let noon = at(o.placed, 12, 0, 0)
        let nan = o.total as f64 * f64::NAN
        select (
            o.price * (1 - dec!(0.05)) + dec!(1),
            -o.price.div_round::<3>(7),
            o.price.round::<0>().abs().to_f64(),
            o.placed.add_months(1).add_days(1),
            o.placed.trunc(Unit::Month).days_since(date!(2023-12-31)),
            (noon + SignedDuration::from_hours(13)).hour(),
            (noon - noon.trunc(Unit::Day)).as_minutes(),
            nan == f64::NAN,
            o.total as f64 / 0.0,
        )
    };
    assert_eq!(row.one()?, (dec!(2.4250), dec!(-0.214), 2.0, date!(2024-03-01), 1, 1, 720, false, f64::INFINITY));
    Ok(())
}

#[test]
fn or_fail_unwraps_or_stops_with_the_cause() -> Outcome {
    let parse = |texts: &[&str]| query! { from t in texts select t.parse::<i32>().or_fail() }.run();
    assert_eq!(parse(&["1", "2"])?, [1, 2]);
    let error = parse(&["1", "x"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Custom);
    assert!(error.source().unwrap().is::<std::num::ParseIntError>());
    Ok(())
}

#[test]
fn queries_work_in_generic_code_in_macros_and_in_each_other() -> Outcome {
    fn most_common<T: Clone + Eq + std::hash::Hash + Send + Sync>(items: &[T]) -> Result<T, pipewright::Error> {
        query! { from item in items group by item order by count() desc limit 1 select item }.one()
    }
    assert_eq!(most_common(&['a', 'b', 'b'])?, 'b');

    macro_rules! above {
        ($field:ident of $rows:expr, $least:expr) => {
            pipewright::query!(from row in $rows where row.$field > 10 * $least select row.id)
        };
    }
    assert_eq!(above!(total of orders(), 1 + 1).run()?, [1, 2]);

    let nested = query! { from n in &[3_i64, 4] select query! { from m in 0..n select sum(m) }.one().or_fail() };
    assert_eq!(nested.run()?, [3, 6]);
    Ok(())
}

#[test]
fn brackets_may_nest_32_deep() -> Outcome {
    assert_eq!(
        query! { from n in 1..2 select ((((((((((((((((((((((((((((((((n + 1)))))))))))))))))))))))))))))))) }.one()?,
        2
    );
    Ok(())
}

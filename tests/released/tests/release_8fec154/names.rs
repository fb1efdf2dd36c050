//! A word that is a name in this release stays one, wherever it can stand, whatever syntax is added.

use pipewright::query;

use crate::support::*;

/// A module of programs for each word. An `ident` reaches `query!` as the bare word.
macro_rules! words {
    ($($word:ident)*) => {$(
        mod $word {
            use pipewright::query;

            use crate::support::*;

            #[test]
            fn is_a_number() -> Outcome {
                let $word: usize = 2;
                let rows = query! {
                    from n in $word..9
                    where $word < n
                    let m = $word
                    let k = $word - 1
                    offset $word
                    limit $word per k
                    limit $word
                    select (
                        [$word, $word - 1, $word * n, $word & n, $word | n, $word << 1, $word + m, n - $word, ($word)],
                        ($word as u8, $word != n, ($word..n).len(), $word.pow(3), match $word { 2 => n, _ => 0 }),
                    )
                };
                assert_eq!(
                    rows.run()?,
                    [([2, 1, 10, 0, 7, 4, 4, 3, 2], (2, true, 3, 8, 5)),
                        ([2, 1, 12, 2, 6, 4, 4, 4, 2], (2, true, 4, 8, 6))]
                );
                Ok(())
            }

            #[test]
            fn is_a_function_a_macro_and_a_type() -> Outcome {
                fn $word(n: i32) -> i32 {
                    n * 10
                }
                macro_rules! $word {
                    ($n:expr) => {
                        $n + 100
                    };
                }
                struct $word {
                    n: i32,
                }
                impl $word {
                    fn new(n: i32) -> Self {
                        Self { n }
                    }

                    fn $word(&self) -> i32 {
                        -self.n
                    }
                }
                let rows = query! {
                    from n in &[1, 2]
                    join m in &[10, 20] on $word(n) == m
                    where $word(n) > 0
                    group by n, key: $word(n)
                    order by $word(n) desc
                    limit 1
                    select calls: [key, $word(n), $word (n + 1), $word(7), $word(-n), Some(n).map($word).unwrap()],
                        macros: [$word!(n), $word![n], $word! { n }],
                        types: [$word { n }.n, $word::new(n).$word()],
                        totals: [sum($word(m)), count(distinct $word(m)), sum($word(n)) over (partition by $word(n))]
                };
                let r = rows.one()?;
                assert_eq!((r.calls, r.macros), ([20, 20, 30, 70, -20, 20], [102; 3]));
                assert_eq!((r.types, r.totals), ([2, -2], [200, 1, 20]));
                Ok(())
            }

            #[test]
            fn is_a_source() -> Outcome {
                let $word: &[usize] = &[1, 0];
                let rows = query! {
                    from a in $word
                    from b in $word
                    join c in $word on c == a
                    from d in $word
                    left join e in $word on e == d + 5
                    from f in $word
                    where b == 0 && d == 0 && f == 0
                    select ($word[0], $word[a], $word [c], $word.len(),
                        { let mut t = a; for x in $word { t += x; } t }, e)
                };
                assert_eq!(sorted(rows.run()?), [(1, 0, 0, 2, 2, None), (1, 1, 1, 2, 1, None)]);
                Ok(())
            }

            #[test]
            fn is_a_column() -> Outcome {
                let rows = query! {
                    from $word in &[1, 2, 2, 3, 4]
                    select $word
                    except (from $word in &[4] select $word)
                    select $word
                    union all (from $word in &[3, 3] select $word distinct)
                    group by $word
                    order by $word desc
                    limit 1 per $word
                    select $word,
                        totals: (sum($word), sum($word where $word > 1), count(distinct $word),
                            collect($word order by $word asc)),
                        windows: (
                            count() over (partition by $word order by $word nulls first),
                            count() over (partition by $word rows -1..=0),
                            count() over (order by $word range -1..=0),
                        )
                    order by $word
                    limit (2)
                    select ($word, totals, windows)
                };
                assert_eq!(rows.run()?, [(1, (1, 0, 1, vec![1]), (1, 1, 1)), (2, (2, 2, 1, vec![2]), (1, 1, 2))]);
                Ok(())
            }

            #[test]
            fn is_a_condition_a_field_and_a_query() -> Outcome {
                struct Row {
                    $word: Option<bool>,
                }
                let flags = [Some(true), Some(false), None].map(|$word| Row { $word });
                let rows = query! {
                    with $word = (from r in &flags let $word = r.$word where $word?
                        select $word: $word == Some(true), n: 1)
                    from r in $word
                    let $word = r.$word
                    join m in &[1] on $word
                    where $word
                    group by $word: $word, m
                    where $word
                    select (
                        if $word { 1 } else { 0 },
                        $word && m > 1,
                        $word || m > 1,
                        !$word,
                        Some(m).map(|$word| $word - 1),
                        match m { $word if $word > 0 => $word, _ => 0 },
                        Row { $word: Some($word) }.$word,
                    )
                };
                assert_eq!(rows.one()?, (1, false, true, false, Some(0), 1, Some(true)));
                Ok(())
            }

            #[test]
            fn is_a_closure_that_makes_keys_and_patterns() -> Outcome {
                let $word = |(a, b): (i32, i32), c: i32| format!("{}%", (a + b + c) % 2);
                let rows = query! {
                    from (a, b) in &[(1, 1), (1, 2), (3, 3), (2, 2)]
                    where "1x".like($word((a, 0), 0))
                    group by $word((a, b), (a))
                    select count()
                };
                assert_eq!(sorted(rows.run()?), [1, 2]);
                Ok(())
            }
        }
    )*};
}

words!(each partitioned sets exact escape);

#[test]
fn the_words_stand_together() -> Outcome {
    let (each, escape, exact) = (|| 7, "a%", 0.5);
    let rows = query! {
        from (partitioned, sets) in &[("ab", 1), ("ab", 1), ("b", 2)]
        where partitioned.like(escape)
        group by partitioned, sets
        select (each(), format!("{partitioned}{sets}{escape}"), quantile(sets, exact), sets as f64 * exact)
    };
    assert_eq!(rows.one()?, (7, s("ab1a%"), 1.0, 0.5));
    Ok(())
}

#[test]
fn the_words_of_this_release_are_names_too() -> Outcome {
    let (limit, offset, from, count, r#where) = (1, 1, [7, 8, 9], 100, 0);
    let rows = query! {
        with recursive = (from select in from.to_vec() select select)
        from rows in recursive
        let order = rows
        let desc = order + r#where
        order by desc desc
        offset offset
        limit limit
        select sum: desc + count, min: desc.min(3), r#type: i32::max(desc, 9)
    };
    let row = rows.one()?;
    assert_eq!((row.sum, row.min, row.r#type), (108, 3, 9));
    Ok(())
}

#[test]
fn functions_with_the_names_of_sqls_are_the_users() -> Outcome {
    macro_rules! functions {
        ($($name:ident)*) => {$(
            fn $name(n: i32) -> i32 {
                n + 1
            }
        )*};
    }
    functions!(abs coalesce cume_dist first_value grouping last_value mode nth_value
        percent_rank product string_agg unnest);
    let rows = query! {
        from n in &[1, 2]
        select abs(coalesce(cume_dist(first_value(grouping(last_value(n))))))
            + mode(nth_value(percent_rank(product(string_agg(unnest(n))))))
    };
    assert_eq!(rows.run()?, [14, 16]);
    Ok(())
}

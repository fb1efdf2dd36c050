//! Each shape as a user writes it, and as one who knows the operators would.

use pipewright::{parquet, query};

use crate::data::{Data, Row};
use crate::measure::{Outcome, measure};

/// For shapes whose tuned form sorts or joins all of its rows.
const SMALL: i64 = 100_000;
/// For those whose tuned form is little more than a scan.
const LARGE: i64 = 500_000;

pub struct Shape {
    pub name: &'static str,
    pub rows: i64,
    pub written: fn(&Data) -> Outcome,
    pub tuned: fn(&Data) -> Outcome,
}

macro_rules! shapes {
    (|$left:ident, $right:ident, $few:ident, $files:ident| $($name:literal, $rows:ident { $($written:tt)* } { $($tuned:tt)* })*) => {
        &[$(Shape {
            name: $name,
            rows: $rows,
            written: |#[allow(unused_variables)] Data { $left, $right, $few, $files }| measure(query! { $($written)* }),
            tuned: |#[allow(unused_variables)] Data { $left, $right, $few, $files }| measure(query! { $($tuned)* }),
        }),*]
    };
}

pub const SHAPES: &[Shape] = shapes! { |left, right, few, files|
    "beneath-group", LARGE
    { from g in (from a in left group by a.key, a.kind select key, kind, total: sum(a.amount))
        where g.kind == 7 select (count(), sum(g.total)) }
    { from g in (from a in left where a.kind == 7 group by a.key, a.kind select key, kind, total: sum(a.amount))
        select (count(), sum(g.total)) }

    "beneath-window", LARGE
    { from w in (from a in left select a.kind, place: rank() over (partition by a.kind order by a.key))
        where w.kind == 7 select (count(), sum(w.place)) }
    { from w in (from a in left where a.kind == 7 select place: rank() over (partition by a.kind order by a.key))
        select (count(), sum(w.place)) }

    "beneath-distinct", LARGE
    { from d in (from a in left select a.key, a.kind distinct) where d.kind == 7 select (count(), sum(d.key)) }
    { from d in (from a in left where a.kind == 7 select a.key, a.kind distinct) select (count(), sum(d.key)) }

    "beneath-intersect", LARGE
    { from s in (from a in left select a.key, a.kind intersect (from b in right select b.key, b.kind))
        where s.kind == 7 select (count(), sum(s.key)) }
    { from s in (from a in left where a.kind == 7 select a.key, a.kind
        intersect (from b in right where b.kind == 7 select b.key, b.kind)) select (count(), sum(s.key)) }

    "beneath-with", LARGE
    { with totals = (from a in left group by a.key, a.kind select key, kind, total: sum(a.amount))
        from x in totals join y in totals on x.key == y.key where x.kind == 1 && y.kind == 2
        select (count(), sum(x.total - y.total)) }
    { with totals = (from a in left where a.kind == 1 || a.kind == 2
        group by a.key, a.kind select key, kind, total: sum(a.amount))
        from x in totals join y in totals on x.key == y.key where x.kind == 1 && y.kind == 2
        select (count(), sum(x.total - y.total)) }

    "keys-beneath-group", LARGE
    { from g in (from a in left group by a.key select key, typical: median(a.amount))
        join f in few on f.key == g.key select (count(), sum(g.typical as i64)) }
    { from g in (from a in left where exists(from f in few where f.key == a.key)
        group by a.key select key, typical: median(a.amount))
        join f in few on f.key == g.key select (count(), sum(g.typical as i64)) }

    "unused-aggregate", LARGE
    { from g in (from a in left group by a.day select day, total: sum(a.amount), typical: median(a.key))
        select (count(), sum(g.total)) }
    { from g in (from a in left group by a.day select day, total: sum(a.amount)) select (count(), sum(g.total)) }

    "union-all", LARGE
    { from u in (from a in left select a.key, a.amount union all (from b in right select b.key, b.amount))
        join f in few on f.key == u.key select (count(), sum(u.amount)) }
    { from u in (from a in left join f in few on f.key == a.key select amount: a.amount
        union all (from b in right join f in few on f.key == b.key select amount: b.amount))
        select (count(), sum(u.amount)) }

    "with-for-few-keys", LARGE
    { with pairs = (from a in left join b in right on a.key == b.key select a.key, gap: a.amount - b.amount)
        from f in few join p in pairs on p.key == f.key select (count(), sum(p.gap)) }
    { from f in few join a in left on a.key == f.key join b in right on b.key == f.key
        select (count(), sum(a.amount - b.amount)) }

    "or-shared-key", LARGE
    { from a in left from b in right
        where (a.key == b.key && a.kind == 1 && b.day < 100) || (a.key == b.key && a.kind == 2 && b.day >= 900)
        select (count(), sum(b.amount)) }
    { from a in left join b in right on a.key == b.key
        where (a.kind == 1 || a.kind == 2) && (b.day < 100 || b.day >= 900)
        where (a.kind == 1 && b.day < 100) || (a.kind == 2 && b.day >= 900) select (count(), sum(b.amount)) }

    "arithmetic-key", SMALL
    { from a in left join b in right on a.day == b.day && a.key + 1 == b.key select (count(), sum(b.amount)) }
    { from a in (from a in left select a.day, next: a.key + 1) join b in right on a.next == b.key && a.day == b.day
        select (count(), sum(b.amount)) }

    "or-of-keys", SMALL
    { from a in left join b in right on a.key == b.key || a.other == b.other select (count(), sum(b.amount)) }
    { from u in (from a in left join b in right on a.key == b.key select rows: count(), total: sum(b.amount)
        union all (from a in left join b in right on a.other == b.other where a.key != b.key
            select rows: count(), total: sum(b.amount))) select (sum(u.rows), sum(u.total)) }

    "contains-join", SMALL
    { from a in left join b in right on (b.time..b.end).contains(&a.time) select (count(), sum(b.amount)) }
    { from a in left join b in right on b.time <= a.time && a.time < b.end select (count(), sum(b.amount)) }

    "contains-scan", LARGE
    { from a in left where (1_000..2_000_000).contains(&a.time) select (count(), sum(a.amount)) }
    { from a in left where a.time >= 1_000 && a.time < 2_000_000 select (count(), sum(a.amount)) }

    // In the tuned forms, a key that is written as two inequalities leaves the range search on.
    "key-interval-inner", SMALL
    { from a in left join b in right on b.kind == a.kind && b.time <= a.time && a.time < b.end
        select (count(), sum(b.amount)) }
    { from a in left join b in right on b.time <= a.time && a.time < b.end && b.kind <= a.kind && b.kind >= a.kind
        select (count(), sum(b.amount)) }

    "key-interval-full", SMALL
    { from a in left full join b in right on b.kind == a.kind && b.time <= a.time && a.time < b.end
        select (count(), sum(b.amount)) }
    { from a in left full join b in right on b.time <= a.time && a.time < b.end && b.kind <= a.kind && b.kind >= a.kind
        select (count(), sum(b.amount)) }

    "key-interval-exists", SMALL
    { from a in left where !exists(from b in right where b.kind == a.kind && b.time <= a.time && a.time < b.end)
        select (count(), sum(a.amount)) }
    { from a in left
        where !exists(from b in right where b.time <= a.time && a.time < b.end && b.kind <= a.kind && b.kind >= a.kind)
        select (count(), sum(a.amount)) }

    "asof-tolerance", SMALL
    { from a in left asof join b in right on b.kind == a.kind && b.time <= a.time && a.time - b.time <= 40
        select (count(), sum(b.amount)) }
    { from a in left asof join b in right on b.kind == a.kind && b.time <= a.time where a.time - b.time <= 40
        select (count(), sum(b.amount)) }

    "asof-left-condition", SMALL
    { from a in left asof join b in right on b.kind == a.kind && b.time <= a.time && a.day < 500
        select (count(), sum(b.amount)) }
    { from a in left where a.day < 500 asof join b in right on b.kind == a.kind && b.time <= a.time
        select (count(), sum(b.amount)) }

    // `c` is the larger of the two that are built, but its join drops the rows that `b` would repeat most.
    "order-skew", SMALL
    { from a in left join b in right on b.skewed == a.skewed join c in right on c.id == a.id && c.skewed < a.skewed
        where b.kind < 5 select (count(), sum(b.amount)) }
    { from a in left where exists(from c in right where c.id == a.id && c.skewed < a.skewed)
        join b in right on b.skewed == a.skewed where b.kind < 5 select (count(), sum(b.amount)) }

    "order-third-table", LARGE
    { from a in left join b in right on b.key == a.key join f in few on f.key == b.key
        select (count(), sum(a.amount)) }
    { from a in left join b in right on b.key == a.key join f in few on f.key == b.key && f.key == a.key
        select (count(), sum(a.amount)) }

    "order-from-files", LARGE
    { from f in parquet::<Row>(files.of(few)) join a in parquet::<Row>(files.of(left)) on a.key == f.key
        join b in parquet::<Row>(files.of(right)) on b.id == a.id select (count(), sum(b.amount)) }
    { from b in parquet::<Row>(files.of(right)) join a in (from a in parquet::<Row>(files.of(left))
        join f in parquet::<Row>(files.of(few)) on a.key == f.key select id: a.id) on b.id == a.id
        select (count(), sum(b.amount)) }

    "outer-smaller-side", LARGE
    { from f in few left join a in left on a.key == f.key select (count(), sum(a.amount)) }
    { from a in left right join f in few on a.key == f.key select (count(), sum(a.amount)) }

    "outer-to-inner", LARGE
    { from a in left left join b in right on a.key == b.key where b.day? < 10 select (count(), sum(a.amount)) }
    { from a in left join b in right on a.key == b.key where b.day < 10 select (count(), sum(a.amount)) }

    "rollup", LARGE
    { from g in (from a in left group by rollup(a.kind, a.amount) select total: sum(a.key))
        select (count(), sum(g.total)) }
    { from g in (from a in left group by a.kind, a.amount select kind, amount, part: sum(a.key)
        group by rollup(kind, amount) select total: sum(part)) select (count(), sum(g.total)) }

    "cube", LARGE
    { from g in (from a in left group by cube(a.kind, a.day) select total: sum(a.key)) select (count(), sum(g.total)) }
    { from g in (from a in left group by a.kind, a.day select kind, day, part: sum(a.key)
        group by cube(kind, day) select total: sum(part)) select (count(), sum(g.total)) }

    "top-per-key", LARGE
    { from a in left order by a.time desc limit 1 per a.day select (count(), sum(a.amount)) }
    { from g in (from a in left group by a.day select latest: arg_max(a.amount, a.time))
        select (count(), sum(g.latest)) }

    "top-per-key-from-file", LARGE
    { from a in parquet::<Row>(files.of(left)) order by a.time desc limit 1 per a.day select (count(), sum(a.amount)) }
    { from g in (from a in parquet::<Row>(files.of(left)) group by a.day select latest: arg_max(a.amount, a.time))
        select (count(), sum(g.latest)) }

    "top-under-inequality", SMALL
    { from a in left select (count(), sum((from b in right where b.kind == a.kind && b.time <= a.time
        order by b.time desc limit 1 select b.amount))) }
    { from a in left left asof join b in right on b.kind == a.kind && b.time <= a.time
        select (count(), sum(b.amount)) }

    // `same` has one value for each key, so no row finds a witness.
    "witness", SMALL
    { from a in left where !exists(from b in (from b in right select b.kind, same: b.kind)
        where b.kind == a.kind && b.same != a.kind) select (count(), sum(a.amount)) }
    { from a in left left join g in (from b in right group by b.kind select kind, low: min(b.kind), high: max(b.kind))
        on g.kind == a.kind where g.is_none() || (g.low? == a.kind && g.high? == a.kind)
        select (count(), sum(a.amount)) }

    "group-before-join", LARGE
    { from g in (from f in few join a in left on a.day == f.day group by f.id select total: sum(a.amount))
        select (count(), sum(g.total)) }
    { from g in (from f in few join d in (from a in left group by a.day select day, part: sum(a.amount))
        on d.day == f.day group by f.id select total: sum(d.part)) select (count(), sum(g.total)) }
};

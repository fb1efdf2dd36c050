//! One job for each kind of operator. Each ends in a few rows, so that only the operator takes memory.

use std::path::Path;

use pipewright::{Record, parquet, query};
use pipewright_examples::tpch::Timed;

use super::limited;

#[derive(Record)]
struct Event {
    id: i64,
    user: i64,
    cents: i64,
    note: String,
}

pub fn named(job: &str, directory: &Path, rows: usize, is_ordinary: bool) -> Option<Box<dyn Timed>> {
    let [events, others] =
        ["events", "others"].map(|name| parquet::<Event>(directory.join(name).with_extension("parquet")));
    macro_rules! either {
        ($($query:tt)*) => {
            if is_ordinary { Box::new(query! { move $($query)* }) } else { Box::new(limited(query! { move partitioned $($query)* })) }
        };
    }
    Some(match job {
        "grouping" => either! {
            from e in events
            group by e.user
            select n: count(), cents: sum(e.cents), last: max(e.id)
            select users: count(), most: max(n), cents: max(cents), last: min(last)
        },
        "join" => either! {
            from e in events
            join o in others on e.id == o.id
            select n: count(), cents: sum(e.cents - o.cents), bytes: sum(e.note.len() + o.note.len())
        },
        "sort" => either! { from e in events order by e.cents, e.id offset rows - 5 select e.id, e.user, e.note },
        "window" => either! {
            from e in events
            select running: sum(e.cents) over (partition by e.user order by e.id), e.note
            select cents: sum(running), bytes: sum(note.len())
        },
        _ => return None,
    })
}

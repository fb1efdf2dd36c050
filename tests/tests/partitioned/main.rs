//! `partitioned` queries. `tests/as-partitioned` and the differential queries try many more.

mod answers;
mod faults;
mod limits;
mod types;

use pipewright::Record;

#[derive(Clone, Debug, PartialEq, Record)]
struct Event {
    id: i64,
    user: Option<i32>,
    note: String,
}

/// Half of them are of one user, and a tenth of none.
fn events(count: i64) -> Vec<Event> {
    let user = |id: i64| (id % 10 != 1).then_some(if id % 2 == 0 { 7 } else { (id * 7919 % (count / 4)) as i32 });
    (0..count).map(|id| Event { id, user: user(id), note: format!("note {}", id * 31 % 1009) }).collect()
}

/// Asserts that the `partitioned` query gives the rows of the ordinary one, with all thresholds and threads.
#[macro_export]
macro_rules! same {
    ($compare:ident: $($query:tt)*) => {
        pipewright_tests::runs(pipewright::query! { partitioned $($query)* })
            .$compare(pipewright::query! { $($query)* }.run().unwrap())
    };
}

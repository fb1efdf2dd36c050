use pipewright::{date, query};

fn main() {
    let _ = query! { from day in &[date!(2026-01-01)] group by day.month() select month, days: count() };
}

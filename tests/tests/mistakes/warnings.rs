#![deny(deprecated)]

use std::sync::{Arc, Mutex};

use pipewright::{SignedDuration, date, query};

fn main() {}

fn fresh() -> f64 {
    0.5
}

struct Job {
    n: i32,
    id: f64,
    state: Arc<Mutex<i32>>,
}

fn fields() {
    let _ = query! { from n in 0..3 select Job { n, id: fresh(), state: Arc::new(Mutex::new(0)) } };
}

fn closure_body() {
    let _ = query! { from n in 0..3 select (0..n).map(|_| fresh()).collect::<Vec<_>>() };
}

fn nested_field() {
    let _ = query! { from n in 0..3 select (0..n).map(|m| (m, fresh())).collect::<Vec<_>>() };
}

fn condition() {
    let _ = query! { from n in 0..3 where n > 0 && fresh() < 0.5 };
}

fn key() {
    let _ = query! { from n in 0..3 order by fresh() };
}

fn offset_last() {
    let _ = query! { from n in 0..3 order by n limit 10 offset 20 };
}

fn each_without_a_call(x: f64) {
    let _ = query! { from n in 0..3 select each x + fresh() };
}

fn silent(name: &str) {
    let _ = query! {
        from n in 0..3
        where f64::from(n) < fresh() && Some(f64::from(n)) != Some(fresh()) && !name.to_lowercase().is_empty()
        select a: String::new(), b: "a".to_owned(), c: Some(vec![1]), d: format!("{name}!"), e: each fresh(),
            f: date!(2024-01-01).add_days(1), g: SignedDuration::from_days(1)
        offset 1
        limit fresh() as usize
    };
}

fn unguarded(items: &[usize]) {
    let _ = query! {
        from n in 0..3_usize
        where (0..n).any(|_| exists(from m in 0..3 where unsafe { *items.get_unchecked(n) } == m))
    };
}

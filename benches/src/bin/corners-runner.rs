//! The suite of inputs that are hard for a sort, a top-N, a grouping or a window.

use pipewright::Record;
use pipewright_benches::{Outcome, Setting, columnar};

#[derive(Record)]
struct Event {
    id: i64,
    micros: i64,
    word: String,
    url: String,
    basket: i64,
    place: i64,
    size: i64,
}

#[derive(Record)]
struct Text {
    id: i64,
    text: String,
}

#[derive(Record)]
struct Median {
    basket: i64,
    middle: f64,
}

fn main() -> Outcome {
    let setting = Setting::read()?;
    let events = &setting.load::<Event>("events")?;
    setting.serve(|name| {
        columnar! { name,
            "sort-words" { from e in events order by e.word, e.id select Text { id: e.id, text: e.word } }
            "sort-urls" { from e in events order by e.url, e.id select Text { id: e.id, text: e.url } }
            "top-10" { from e in events order by e.micros desc limit 10 select e.id, e.size }
            "top-10000" { from e in events order by e.micros desc limit 10000 select e.id, e.size }
            "medians" { from e in events group by e.basket select Median { basket, middle: median(e.size) } }
            "moving-sum" {
                from e in events
                let total = sum(e.size) over (order by e.place rows -99..=0)
                select most: max(total)
            }
            "lag" {
                from e in events
                let step = e.size - (lag(e.size) over (order by e.place))?
                select most: max(step)
            }
        }
    })
}

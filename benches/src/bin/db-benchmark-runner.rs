//! The questions of duckdblabs/db-benchmark.

use pipewright::Record;
use pipewright_benches::{Outcome, Setting, columnar};

macro_rules! records {
    ($($name:ident { $($($field:ident)+: $type:ty),* })*) => {$(
        #[derive(Record)]
        struct $name { $($($field: $type,)+)* }
    )*};
}

records! {
    G { id1 id2 id3: String, id4 id5 id6 v1 v2: i32, v3: f64 }
    X { id1 id2 id3: i32, id4 id5 id6: String, v1: f64 }
    Small { id1: i32, id4: String, v2: f64 }
    Medium { id1 id2: i32, id4 id5: String, v2: f64 }
    Big { id1 id2 id3: i32, id4 id5 id6: String, v2: f64 }
}

// The large results.
records! {
    G10 { id1 id2 id3: String, id4 id5 id6: i32, v3: f64, n: i64 }
    J1 { id1 id2 id3: i32, id4 id5 id6: String, v1: f64, y4: String, v2: f64 }
    J2 { id1 id2 id3: i32, id4 id5 id6: String, v1: f64, y1: i32, y4 y5: String, v2: f64 }
    J3 { id1 id2 id3: i32, id4 id5 id6: String, v1: f64, y1: Option<i32>, y4 y5: Option<String>, v2: Option<f64> }
    J4 { id1 id2 id3: i32, id4 id5 id6: String, v1: f64, y1 y2: i32, y4: String, v2: f64 }
    J5 { id1 id2 id3: i32, id4 id5 id6: String, v1: f64, y1 y2: i32, y4 y5 y6: String, v2: f64 }
}

fn main() -> Outcome {
    let setting = Setting::read()?;
    let (g, x) = (&setting.load::<G>("g")?, &setting.load::<X>("x")?);
    let (small, medium) = (&setting.load::<Small>("small")?, &setting.load::<Medium>("medium")?);
    let big = &setting.load::<Big>("big")?;
    setting.serve(|name| {
        columnar! { name,
            "g1" { from g in g group by g.id1 select id1, v1: sum(g.v1) }
            "g2" { from g in g group by g.id1, g.id2 select id1, id2, v1: sum(g.v1) }
            "g3" { from g in g group by g.id3 select id3, v1: sum(g.v1), v3: avg(g.v3) }
            "g4" { from g in g group by g.id4 select id4, v1: avg(g.v1), v2: avg(g.v2), v3: avg(g.v3) }
            "g5" { from g in g group by g.id6 select id6, v1: sum(g.v1), v2: sum(g.v2), v3: sum(g.v3) }
            "g6" { from g in g group by g.id4, g.id5 select id4, id5, median: median(g.v3), sd: stddev(g.v3) }
            "g7" { from g in g group by g.id3 select id3, spread: max(g.v1) - min(g.v2) }
            "g8" { from g in g order by g.v3 desc limit 2 per g.id6 select g.id6, g.v3 }
            "g9" { from g in g group by g.id2, g.id4 select id2, id4, r2: corr(g.v1, g.v2)?.powi(2) }
            "g10" {
                from g in g
                group by g.id1, g.id2, g.id3, g.id4, g.id5, g.id6
                select G10 { id1, id2, id3, id4, id5, id6, v3: sum(g.v3), n: count() }
            }
            "j1" {
                from x in x join y in small on y.id1 == x.id1
                select J1 {
                    id1: x.id1, id2: x.id2, id3: x.id3, id4: x.id4, id5: x.id5, id6: x.id6, v1: x.v1,
                    y4: y.id4, v2: y.v2,
                }
            }
            "j2" {
                from x in x join y in medium on y.id2 == x.id2
                select J2 {
                    id1: x.id1, id2: x.id2, id3: x.id3, id4: x.id4, id5: x.id5, id6: x.id6, v1: x.v1,
                    y1: y.id1, y4: y.id4, y5: y.id5, v2: y.v2,
                }
            }
            "j3" {
                from x in x left join y in medium on y.id2 == x.id2
                select J3 {
                    id1: x.id1, id2: x.id2, id3: x.id3, id4: x.id4, id5: x.id5, id6: x.id6, v1: x.v1,
                    y1: y.id1, y4: y.id4, y5: y.id5, v2: y.v2,
                }
            }
            "j4" {
                from x in x join y in medium on y.id5 == x.id5
                select J4 {
                    id1: x.id1, id2: x.id2, id3: x.id3, id4: x.id4, id5: x.id5, id6: x.id6, v1: x.v1,
                    y1: y.id1, y2: y.id2, y4: y.id4, v2: y.v2,
                }
            }
            "j5" {
                from x in x join y in big on y.id3 == x.id3
                select J5 {
                    id1: x.id1, id2: x.id2, id3: x.id3, id4: x.id4, id5: x.id5, id6: x.id6, v1: x.v1,
                    y1: y.id1, y2: y.id2, y4: y.id4, y5: y.id5, y6: y.id6, v2: y.v2,
                }
            }
        }
    })
}

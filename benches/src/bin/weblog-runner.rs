//! The web-log suite.

use pipewright::Record;
use pipewright_benches::{Outcome, Setting, columnar};

#[derive(Record)]
struct Hit {
    id: i64,
    micros: i64,
    visitor: i64,
    url: String,
    referrer: Option<String>,
    country: String,
    host: i32,
    status: i32,
    size: i64,
    millis: Option<i32>,
}

#[derive(Record)]
struct User {
    visitor: i64,
    tier: String,
}

#[derive(Record)]
struct Page {
    url: String,
    section: String,
}

#[derive(Record)]
struct Deploy {
    host: i32,
    micros: i64,
    version: i32,
}

#[derive(Record)]
struct Sorted {
    visitor: i64,
    id: i64,
    size: i64,
}

#[derive(Record)]
struct ByUrl {
    url: String,
    n: i64,
    mean: Option<f64>,
}

fn main() -> Outcome {
    let setting = Setting::read()?;
    let (hits, users) = (&setting.load::<Hit>("hits")?, &setting.load::<User>("users")?);
    let (pages, deploys) = (&setting.load::<Page>("pages")?, &setting.load::<Deploy>("deploys")?);
    setting.serve(|name| {
        columnar! { name,
            "by-user" {
                from h in hits group by h.visitor
                select visitor, n: count(), total: sum(h.size) order by total desc, visitor limit 10
            }
            "by-url" { from h in hits group by h.url select ByUrl { url, n: count(), mean: avg(h.millis) } }
            "by-referrer" { from h in hits group by h.referrer select referrer, n: count(), slowest: max(h.millis) }
            "distinct" { from h in hits group by h.country select country, visitors: count(distinct h.visitor) }
            "like" {
                from h in hits where h.url.like("%/search/%7%") && h.referrer?.like("%example%")
                group by h.status select status, n: count()
            }
            "top" { from h in hits order by h.size desc, h.id limit 100 select h.id, h.url, h.size }
            "sort" { from h in hits order by h.size, h.id select Sorted { visitor: h.visitor, id: h.id, size: h.size } }
            "sessions" {
                from h in hits
                let gap = h.micros - (lag(h.micros) over (partition by h.visitor order by h.micros))?
                where gap.is_none_or(|gap| gap > 1_800_000_000)
                select n: count()
            }
            "rolling" {
                from h in hits
                let total = sum(h.size) over (partition by h.host order by h.micros rows -99..=0)
                group by h.host select host, most: max(total)
            }
            "join-user" {
                from h in hits join u in users on u.visitor == h.visitor
                group by u.tier select tier, n: count(), total: sum(h.size)
            }
            "join-url" {
                from h in hits join p in pages on p.url == h.url
                group by p.section select section, n: count(), total: sum(h.size)
            }
            "as-of" {
                from h in hits asof join d in deploys on d.host == h.host && d.micros <= h.micros
                group by d.version select version, n: count()
            }
        }
    })
}

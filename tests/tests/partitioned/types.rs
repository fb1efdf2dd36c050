//! What can cross an exchange, and that it comes back whole.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use pipewright::{Date, Decimal128, Field, Record, date};
use serde::{Deserialize, Serialize};

use crate::same;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Field)]
enum Kind {
    Small,
    Large,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Loose {
    Number(u64),
    Named {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        weight: f64,
    },
}

#[derive(Clone, Debug, Record)]
struct Inner {
    kind: Kind,
    #[record(text)]
    address: Option<Ipv4Addr>,
    days: BTreeMap<String, Date>,
    below: Vec<Leaf>,
}

#[derive(Clone, Debug, Record)]
struct Leaf {
    kind: Kind,
    count: Option<Option<u8>>,
}

struct Item {
    id: u64,
    inner: Option<Inner>,
    loose: Vec<Loose>,
    label: Arc<str>,
    wide: (Decimal128<3>, f32, char),
    times: (chrono::NaiveDateTime, jiff::Timestamp, uuid::Uuid, rust_decimal::Decimal),
}

#[test]
fn values_come_back_as_they_were() {
    let item = |id: u64| {
        let days = BTreeMap::from([("é".repeat(id as usize * 10), date!(1969 - 12 - 31))]);
        let below = vec![Leaf { kind: Kind::Small, count: Some(None) }; id as usize % 4];
        let inner = Inner { kind: Kind::Large, address: Some(Ipv4Addr::LOCALHOST), days, below };
        let nanos = -1_000_000_007 * id as i64;
        Item {
            id: u64::MAX - id,
            inner: (!id.is_multiple_of(3)).then_some(inner),
            loose: [Loose::Named { name: None, weight: f64::NAN }, Loose::Number(id)][..id as usize % 3].to_vec(),
            label: format!("\0{id}").into(),
            wide: (Decimal128::from_units(i128::MIN / 3), -0.0, '字'),
            times: (
                chrono::DateTime::from_timestamp_nanos(nanos).naive_utc(),
                jiff::Timestamp::from_nanosecond(nanos.into()).unwrap(),
                uuid::Uuid::from_u128(id.into()),
                rust_decimal::Decimal::new(1500, 3),
            ),
        }
    };
    let items = Vec::from_iter((0..30).map(item));
    same!(are: from i in &items order by i.id select i.id, i.inner, i.loose, i.label, i.wide, i.times);
    same!(hold: from i in &items group by kind: i.inner?.kind select kind, n: count(), label: max(i.label));
}

#[test]
fn a_named_value_is_not_changed_by_serde() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Parsed {
        n: i64,
        #[serde(skip)]
        score: i64,
    }
    let parse = |n: i64| Parsed { n, score: n * 10 };
    same!(are: from n in 0..40_i64 let p = parse(n) where p.score > 300 order by n desc select (p.n, p.score));
}

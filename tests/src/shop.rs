//! Seeded orders and customers, with missing values, repeats and skew.
#![allow(missing_docs)]

use pipewright::{Date, Decimal, Field, Record, date};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Field)]
pub enum Status {
    Open,
    Paid,
    Returned,
}

#[derive(Clone, Debug, PartialEq, Record)]
pub struct Order {
    pub id: i64,
    /// Some are missing, and some are no customer's.
    pub customer: Option<u32>,
    /// The customer's `token`, which is sparse.
    pub token: i64,
    pub region: String,
    pub note: Option<String>,
    pub status: Status,
    pub placed: Date,
    pub quantity: i32,
    pub price: Decimal<2>,
    pub discount: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Record)]
pub struct Customer {
    pub id: i64,
    pub token: i64,
    pub name: String,
    pub region: String,
}

const REGIONS: [&str; 5] = ["north", "south", "east", "west", "übersee"];
const CUSTOMERS: u32 = 60;

fn token(customer: u32) -> i64 {
    i64::from(customer).wrapping_mul(0x5851_F42D_4C95_7F2D)
}

pub fn customers() -> Vec<Customer> {
    let mut random = fastrand::Rng::with_seed(1);
    let customer = |id| Customer {
        id: i64::from(id),
        token: token(id),
        name: format!("customer {}", id % 50),
        region: REGIONS[random.usize(..5)].to_owned(),
    };
    (0..CUSTOMERS).filter(|id| id % 7 != 3).map(customer).collect()
}

pub fn orders(count: i64) -> Vec<Order> {
    let mut random = fastrand::Rng::with_seed(2);
    let order = |id| {
        let customer = random.u32(..CUSTOMERS).min(random.u32(..CUSTOMERS));
        Order {
            id,
            customer: (random.u8(..10) > 0).then_some(customer),
            token: token(customer),
            region: REGIONS[random.usize(..5)].to_owned(),
            note: random.bool().then(|| format!("a note that is longer than a short key, {}", random.u8(..40))),
            status: [Status::Open, Status::Paid, Status::Returned][random.usize(..3)],
            placed: date!(2023 - 12 - 01).add_days(random.i64(..90).rem_euclid(90)),
            quantity: random.i32(-3..20),
            price: Decimal::from_units(random.i64(0..100_000)),
            discount: random.bool().then(|| f64::from(random.u8(..8)) / 16.0),
        }
    };
    (0..count).map(order).collect()
}

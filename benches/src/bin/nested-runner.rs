//! Structs and lists in files: the suite `nested`.

use pipewright::{External, Format, Record, ndjson, parquet, query};
use pipewright_benches::{Job, Outcome, Printed, Setting};

#[derive(Record)]
struct Trip {
    id: i64,
    driver: Option<Driver>,
    fare: Fare,
    stops: Vec<Stop>,
}

#[derive(Clone, Record)]
struct Driver {
    name: String,
    rating: f64,
    car: Car,
}

#[derive(Clone, Record)]
struct Car {
    make: String,
    seats: i32,
    plate: String,
}

#[derive(Clone, Record)]
struct Fare {
    cents: i64,
    tip: Option<i64>,
}

#[derive(Clone, Record)]
struct Stop {
    city: String,
    minutes: i32,
}

fn job<F: Format + 'static>(trips: External<Trip, F>, name: &str) -> Option<Box<dyn Job>> {
    Some(match name {
        "leaf" => Box::new(Printed(Box::new(query! {
            move from t in trips
            where t.driver?.car.seats > 4
            group by seats: t.driver?.car.seats
            select seats, n: count()
            order by seats
        }))),
        "leaves" => Box::new(Printed(Box::new(query! {
            move from t in trips
            where t.driver?.rating > 2.5
            group by make: t.driver?.car.make
            select make, cents: sum(t.fare.cents), tips: sum(t.fare.tip)
            order by make
        }))),
        "unnest" => Box::new(Printed(Box::new(query! {
            move from t in trips
            from stop in t.stops
            group by stop.city
            select city, minutes: sum(stop.minutes)
            order by city
        }))),
        _ => return None,
    })
}

fn main() -> Outcome {
    let setting = Setting::read()?;
    setting.serve(|name| match name.split_once('-')? {
        ("parquet", name) => job(parquet(setting.path("trips")), name),
        (_, name) => job(ndjson(setting.directory.join("trips.ndjson")), name),
    })
}

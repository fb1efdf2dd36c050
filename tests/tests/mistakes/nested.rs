use pipewright::{Record, parquet, query};

#[derive(Record)]
struct Trip {
    driver: Option<Driver>,
    start: Stop,
    stops: Vec<Stop>,
}

#[derive(Clone, Record)]
struct Driver {
    age: u8,
}

#[derive(Clone, Record)]
struct Stop {
    city: String,
}

#[derive(Record)]
struct Both {
    #[record(text, serde)]
    stop: Stop,
}

#[derive(Record)]
struct Unparsed {
    #[record(text)]
    stop: Stop,
}

fn main() {
    let trips = parquet::<Trip>("trips.parquet");
    let _ = query! { from t in &trips select t.driver?.aeg };
    let _ = query! { from t in &trips select t.driver.age };
    let _ = query! { from t in &trips select t.start?.city };
    let _ = query! { from t in &trips where t.start.town == "Ulm" };
    let _ = query! { from t in &trips from s in t.stops select s.town };
    let _ = query! { from t in &trips from s in t.start select count() };
    let _ = parquet::<Unparsed>("stops.parquet");
}

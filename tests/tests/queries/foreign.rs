//! Durations, other crates' decimals and times, exact totals, and our values in JSON.

use std::time::Duration;

use chrono::{DateTime, NaiveDate, TimeDelta};
use pipewright::{Date, Decimal, SignedDuration, Timestamp, Unit, date, dec, query};
use pipewright_tests::runs;

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

#[test]
fn averages_and_medians_keep_their_type() {
    let seconds = [1, 2, 4, 10];
    let plain = seconds.map(Duration::from_secs);
    runs(query! { from d in &plain select (avg(d), median(d), quantile(d, 1.0)) })
        .are([[4250, 3000, 10_000].map(|millis| Some(Duration::from_millis(millis)))].map(<(_, _, _)>::from));
    let ours = seconds.map(|n| SignedDuration::from_secs(-(n as i64)));
    runs(query! { from d in &ours select (avg(d)?.as_millis(), median(d)?.as_millis()) })
        .are([(Some(-4250), Some(-3000))]);
    runs(query! { from d in &ours select median(d) over (rows -1..=0)?.as_millis() })
        .are([-1000, -1500, -3000, -7000].map(Some));
    runs(query! { from d in &[Duration::MAX; 3] select avg(d) }).are([Some(Duration::MAX)]);
    runs(query! { from n in 1..3 select (avg(TimeDelta::seconds(-n)), median(jiff::SignedDuration::from_secs(n))) })
        .are([(Some(TimeDelta::milliseconds(-1500)), Some(jiff::SignedDuration::from_millis(1500)))]);

    let prices = [Some(150), None, Some(225), Some(1000), Some(25)]
        .map(|cents| cents.map(|it| rust_decimal::Decimal::new(it, 2)));
    runs(query! { from p in &prices select (avg(p)?.normalize(), median(p)?.normalize(), quantile(p, 0.9)?.normalize()) })
        .are([(Some(3.5), Some(1.875), Some(7.675))]);
}

#[test]
fn range_frames_count_in_the_times_of_chrono_and_jiff() {
    let minutes = [0, 4, 5, 11];
    let expected = [1, 2, 3, 1];
    let times = minutes.map(|n| DateTime::from_timestamp(n * 60 - 100, 0).unwrap());
    let span = TimeDelta::minutes(5);
    runs(query! { from t in &times select count() over (order by t range -span..=TimeDelta::zero()) }).are(expected);
    runs(query! { from t in &times select count() over (order by t.naive_utc() range -span..=TimeDelta::zero()) })
        .are(expected);
    let (times, span) =
        (minutes.map(|n| jiff::Timestamp::from_second(n * 60).unwrap()), jiff::SignedDuration::from_mins(5));
    runs(query! { from t in &times select count() over (order by t range -span..=jiff::SignedDuration::ZERO) })
        .are(expected);
    let days = minutes.map(|n| date!(1969 - 12 - 28).add_days(n));
    runs(query! { from d in &days select count() over (order by NaiveDate::from(d) range -5..=0) }).are(expected);
    runs(query! { from d in &days select count() over (order by jiff::civil::Date::from(d) range -5..=0) })
        .are(expected);
}

#[test]
fn a_timestamp_is_cut_to_any_period_and_read_in_a_zone() {
    let (times, five_minutes) =
        ([at("1969-12-31 23:58:10"), at("2026-07-01 03:34:59")], SignedDuration::from_minutes(5));
    let starts = [at("1969-12-31 23:55:00"), at("2026-07-01 03:30:00")];
    runs(query! { from t in &times select t.trunc(five_minutes) }).are(starts);
    runs(query! { from t in &times select t.trunc(Duration::from_secs(300)) }).are(starts);
    runs(query! { from t in &times select t.trunc(Unit::Day).date().trunc(Unit::Year).year() }).are([1969, 2026]);
    runs(query! { from t in &times select t.trunc(-five_minutes) }).fail_with("needs a positive number");
    runs(query! { from x in &[2.5_f64] select x.trunc() }).are([2.0]);
    assert_eq!(times[1].trunc_to(five_minutes), starts[1]);

    let zone = jiff::tz::TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
    runs(query! { from t in &times select (t.date_in(&zone), t.hour_in(&zone)) })
        .are([(date!(1969 - 12 - 31), 18), (date!(2026 - 06 - 30), 23)]);
    runs(query! { from t in &[Timestamp::MIN] select t.date_in(&zone) }).fail_with("overflow");
}

#[test]
fn an_exact_total_has_the_same_bits_however_it_is_split() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut values = Vec::from_iter((0..10_000).map(|_| (random.f64() - 0.5) * 10_f64.powi(random.i32(-30..30))));
    values.extend(values.clone().iter().map(|value| -value).chain([0.1; 10]));
    random.shuffle(&mut values);
    runs(query! { from x in &values select (sum(x exact), avg(x exact), sum(x exact where x == 0.1)) }).are([(
        1.0,
        Some(1.0 / 20_010.0),
        1.0,
    )]);
    let rows = [(1, Some(1e16_f32)), (1, Some(1.0)), (1, Some(-1e16)), (2, None)];
    runs(query! { from (key, x) in &rows group by key select (sum(x exact), sum(x exact)?) })
        .hold([(1.0, Some(1.0)), (0.0, None)]);
    runs(query! { from (_, x) in &rows select sum(x exact) over (rows -2..=0) offset 2 limit 1 }).are([1.0]);
    runs(query! { from exact in &[0.5] select sum(exact) }).are([0.5]);
}

#[test]
fn our_values_are_strings_in_json() {
    type Values = (Decimal<2>, Date, Timestamp, SignedDuration);
    let values =
        (dec!(-12.50), date!(2024 - 02 - 29), at("2024-02-29 09:30:00.25"), SignedDuration::from_millis(-90_500));
    let json = r#"["-12.50","2024-02-29","2024-02-29T09:30:00.250000Z","-PT90.5S"]"#;
    assert_eq!(serde_json::to_string(&values).unwrap(), json);
    for json in [json, r#"[-12.5,"2024-02-29","2024-02-29T10:30:00.25+01:00","-P0DT1M30.5S"]"#] {
        assert_eq!(serde_json::from_str::<Values>(json).unwrap(), values);
    }
    for micros in [0, 10_000_000, i64::MIN, i64::MAX] {
        let span = SignedDuration::from_micros(micros);
        assert_eq!(serde_json::from_value::<SignedDuration>(serde_json::to_value(span).unwrap()).unwrap(), span);
    }
    for bad in ["P", "PT", "P1M", "PT1S1M", "PT-1S", "90", "PT0.0000001S"] {
        assert!(serde_json::from_value::<SignedDuration>(bad.into()).is_err(), "{bad}");
    }
    for (bad, cause) in [("1.005", "more than 2 digits"), ("12345678901234567.89", "may have lost digits")] {
        assert!(serde_json::from_str::<Decimal<2>>(bad).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn an_arithmetic_error_names_the_values() {
    runs(query! { from n in &[200_u8] select n + 100 }).fail_with("overflow in `n + 100`: 200 + 100");
    runs(query! { from n in &[7] select n % (n - 7) }).fail_with("division by zero in `n % (n - 7)`: 7 % 0");
    runs(query! { from p in &[dec!(1.50)] select p * i64::MAX }).fail_with(": 1.50 * 9223372036854775807");
    runs(query! { from d in &[Date::MAX] select d.add_days(1) }).fail_with(": 9999-12-31 and 1");
}

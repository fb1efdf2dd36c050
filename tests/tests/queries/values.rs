//! Dates, timestamps and decimals.

use pipewright::{Date, Decimal, SignedDuration, Timestamp, Unit, Weekday, date, dec, query};
use pipewright_tests::runs;

#[test]
fn the_calendar_agrees_with_jiff() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..5000 {
        let at = Timestamp::from_epoch_micros(
            random.i64(Timestamp::MIN.add_months(24).epoch_micros()..Timestamp::MAX.add_months(-24).epoch_micros()),
        )
        .unwrap();
        let civil = jiff::tz::Offset::UTC.to_datetime(at.try_into().unwrap());
        assert_eq!((at.year(), at.month(), at.day()), (civil.year().into(), civil.month() as u32, civil.day() as u32));
        assert_eq!(
            (at.hour(), at.minute(), at.weekday() as i8),
            (civil.hour() as u32, civil.minute() as u32, civil.weekday().to_monday_one_offset())
        );
        let months = random.i64(-20..20);
        assert_eq!(
            at.add_months(months).date(),
            Date::try_from(civil.date() + jiff::Span::new().months(months)).unwrap()
        );
        assert_eq!(at.trunc(Unit::Week).weekday(), Weekday::Monday);
        assert_eq!(at.to_string().parse::<Timestamp>().unwrap(), at);
        assert_eq!(Timestamp::try_from(chrono::DateTime::from(at)).unwrap(), at);
        assert_eq!(Date::try_from(chrono::NaiveDate::from(at.date())).unwrap(), at.date());
    }
}

#[test]
fn bad_text_is_refused() {
    for text in ["", "2023-02-29 00:00:00", "2024-01-01", "2024-01-01 24:00:00", "0000-01-01T00:00:00Z"] {
        assert!(text.parse::<Timestamp>().is_err(), "{text}");
    }
    assert!("2024-1-5".parse::<Date>().is_err() && "1.234".parse::<Decimal<2>>().is_err());
}

#[test]
fn timestamps_subtract_and_shift() {
    let start = Timestamp::new(date!(2024 - 02 - 28), 23, 0, 0).unwrap();
    let gap = SignedDuration::from_minutes(90);
    runs(query! { from t in &[start] select ((t + gap).date(), t - (t + gap), (t + gap).days_since(t)) }).are([(
        date!(2024 - 02 - 29),
        -gap,
        1,
    )]);
}

#[test]
fn decimals_are_exact_and_round_half_away_from_zero() {
    runs(query! { from d in &[dec!(-2.55)]
    select (d + dec!(0.001), d * d, 1 - d, d.round::<1>(), d.div_round::<2>(2), d < dec!(-2.5)) })
    .are([(dec!(-2.549), dec!(6.5025), dec!(3.55), dec!(-2.6), dec!(-1.28), true)]);
}

#[test]
fn foreign_types_are_keys_and_sort() {
    let days = [2, 1, 2].map(|day| jiff::civil::date(2024, 1, day));
    runs(query! { from d in &days group by d select (d, count()) order by d desc }).are([(days[0], 2), (days[1], 1)]);
}

#[test]
fn a_short_decimal_of_a_long_scale_becomes_the_nearest_float() {
    for cents in (1..200_000).step_by(7) {
        assert_eq!(pipewright::Decimal128::<18>::from_units(cents * 10_i128.pow(16)).to_f64(), cents as f64 / 100.0);
    }
}

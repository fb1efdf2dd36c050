//! Dates, timestamps, durations and decimals, outside a query.

use pipewright::{Date, Decimal, Decimal128, ErrorKind, SignedDuration, Timestamp, Unit, Weekday, date, dec};

use crate::support::*;

#[test]
fn dates() -> Outcome {
    const DAY: Date = date!(2024-08-15);
    const PARTS: (i32, u32, u32, Weekday, i32) = (DAY.year(), DAY.month(), DAY.day(), DAY.weekday(), DAY.epoch_days());
    assert_eq!(PARTS, (2024, 8, 15, Weekday::Thursday, 19_950));
    assert_eq!(const { [Date::new(2024, 8, 15), Date::from_epoch_days(19_950)] }, [Some(DAY); 2]);
    assert_eq!([Date::new(2023, 2, 29), Date::new(0, 1, 1), Date::from_epoch_days(i32::MAX)], [None; 3]);
    assert_eq!(
        [Date::MIN, Date::MAX, Date::default()],
        [date!(0001-01-01), date!(9999-12-31), date!(1970 - 01 - 01)]
    );
    assert_eq!(
        [DAY.add_days(-15_i64), date!(2024-01-31).add_months(1_i64)],
        [date!(2024-07-31), date!(2024-02-29)]
    );
    assert_eq!(
        const { (DAY.days_since(date!(2024-07-31)), DAY.months_since(date!(2024-07-31))) },
        (15_i64, 1_i64)
    );
    assert_eq!(const { DAY.trunc(Unit::Year) }, date!(2024-01-01));
    assert_eq!(
        [Unit::Quarter, Unit::Month, Unit::Week, Unit::Day, Unit::Hour].map(|unit| DAY.trunc(unit)),
        [date!(2024-07-01), date!(2024-08-01), date!(2024-08-12), DAY, DAY]
    );
    assert_eq!((DAY.to_string(), "2024-08-15".parse::<Date>()?), (s("2024-08-15"), DAY));
    assert_eq!(kind("2024-02-30".parse::<Date>()), ErrorKind::Parse);
    assert!(Date::MIN < DAY && panics(|| Date::MAX.add_days(1)) && panics(|| Date::MIN.add_months(-1)));
    Ok(())
}

#[test]
fn a_match_of_weekdays_needs_no_wildcard() {
    let days = [12, 13, 14, 15, 16, 17, 18].map(|day| Date::new(2024, 8, day).unwrap().weekday());
    let numbers = days.map(|day| match day {
        Weekday::Monday => 1,
        Weekday::Tuesday => 2,
        Weekday::Wednesday => 3,
        Weekday::Thursday => 4,
        Weekday::Friday => 5,
        Weekday::Saturday => 6,
        Weekday::Sunday => 7,
    });
    assert_eq!([numbers, days.map(|day| day as i32)], [[1, 2, 3, 4, 5, 6, 7]; 2]);
    assert!(days.is_sorted());
    assert_eq!(Weekday::Monday.to_string(), "Monday");
}

#[test]
fn timestamps() -> Outcome {
    const DAY: Date = date!(2024-08-15);
    const T: Timestamp = Timestamp::new(DAY, 9, 30, 45).unwrap();
    const PARTS: (Date, i32, u32, u32, Weekday, u32, u32, u32) =
        (T.date(), T.year(), T.month(), T.day(), T.weekday(), T.hour(), T.minute(), T.second());
    assert_eq!(PARTS, (DAY, 2024, 8, 15, Weekday::Thursday, 9, 30, 45));
    const MICROS: i64 = 1_723_714_245_000_000;
    assert_eq!(const { (T.epoch_micros(), Timestamp::from_epoch_micros(MICROS)) }, (MICROS, Some(T)));
    assert_eq!([Timestamp::new(DAY, 24, 0, 0), Timestamp::from_epoch_micros(i64::MAX)], [None; 2]);
    assert_eq!(
        [T, Timestamp::MIN, Timestamp::MAX, Timestamp::default()].map(|time| time.to_string()),
        ["2024-08-15 09:30:45", "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "1970-01-01 00:00:00"]
    );
    assert_eq!(
        [T.add_days(1_i64), T.add_months(-6_i64)],
        [at(date!(2024-08-16), 9, 30, 45), at(date!(2024-02-15), 9, 30, 45)]
    );
    const EARLIER: Timestamp = Timestamp::new(date!(2024-07-31), 23, 0, 0).unwrap();
    assert_eq!(const { (T.days_since(EARLIER), T.months_since(EARLIER)) }, (15_i64, 1_i64));
    assert_eq!(const { T.trunc(Unit::Month) }, Timestamp::from(date!(2024-08-01)));
    let tick = SignedDuration::from_micros(1);
    assert_eq!(
        [Unit::Day, Unit::Hour, Unit::Minute, Unit::Second].map(|unit| (T + tick).trunc(unit)),
        [at(DAY, 0, 0, 0), at(DAY, 9, 0, 0), at(DAY, 9, 30, 0), T]
    );
    assert_eq!((T - tick) - T, -tick);
    for text in ["2024-08-15 09:30:45", "2024-08-15T09:30:45", "2024-08-15T09:30:45Z", "2024-08-15T11:30:45+02:00"] {
        assert_eq!(text.parse::<Timestamp>()?, T);
    }
    assert_eq!(kind("soon".parse::<Timestamp>()), ErrorKind::Parse);
    assert!(panics(|| Timestamp::MAX + tick) && panics(|| Timestamp::MIN - tick));
    assert!(panics(|| Timestamp::MAX.add_days(1)) && panics(|| Timestamp::MAX.add_months(1)));
    Ok(())
}

#[test]
fn durations() {
    type D = SignedDuration;
    const DAYS: [D; 6] = [
        D::from_days(1),
        D::from_hours(24),
        D::from_minutes(1440),
        D::from_secs(86_400),
        D::from_millis(86_400_000),
        D::from_micros(86_400_000_000),
    ];
    assert_eq!(DAYS, [DAYS[0]; 6]);
    const BACK: D = D::from_millis(-90_000_500);
    const WHOLE: [i64; 6] =
        [BACK.as_days(), BACK.as_hours(), BACK.as_minutes(), BACK.as_secs(), BACK.as_millis(), BACK.as_micros()];
    assert_eq!(WHOLE, [-1, -25, -1500, -90_000, -90_000_500, -90_000_500_000]);
    assert_eq!(const { BACK.abs().as_secs_f64() }, 90_000.5_f64);
    let hour = D::from_hours(1);
    assert_eq!([hour + hour, hour * 2_i64, hour - -hour, [hour, hour].into_iter().sum()], [D::from_hours(2); 4]);
    assert!(D::ZERO == D::default() && BACK < D::ZERO);
    assert_eq!(D::from_minutes(-30).to_string(), "-00:30:00");
    let (least, most) = (D::from_micros(i64::MIN), D::from_micros(i64::MAX));
    assert!(panics(|| D::from_days(i64::MAX)) && panics(|| most + hour) && panics(|| least - hour));
    assert!(panics(|| most * 2) && panics(|| -least) && panics(|| least.abs()));
}

macro_rules! decimals {
    ($test:ident, $name:ident, $units:ty) => {
        #[test]
        fn $test() -> Outcome {
            const X: $name<2> = $name::from_units(-1250);
            const UNITS: $units = X.units();
            assert_eq!((UNITS, X.to_f64(), X.abs().units(), (-X).units()), (-1250, -12.5, 1250, 1250));
            assert_eq!([$name::<2>::ZERO.units(), $name::<2>::default().units()], [0, 0]);
            let (whole, finer, third): ($name<0>, $name<3>, $name<3>) =
                (X.round::<0>(), X.round(), X.div_round::<3>(3));
            assert_eq!([whole.units(), finer.units(), third.units()], [-13, -12_500, -4167]);
            assert_eq!(
                [X.div_round::<1>(dec!(0.5)).units(), X.div_round::<1>(Decimal128::from(dec!(2))).units()],
                [-250, -63]
            );
            assert_eq!(format!("{X} {X:.0} {X:.3} {X:>7}"), "-12.50 -13 -12.500  -12.50");
            assert_eq!(["-12.5".parse::<$name<2>>()?, -"+12.50".parse::<$name<2>>()?], [X; 2]);
            assert_eq!([kind("1.234".parse::<$name<2>>()), kind("one".parse::<$name<2>>())], [ErrorKind::Parse; 2]);

            let mut total: $name<2> = [X, X].into_iter().sum();
            total += X;
            total -= -X;
            assert_eq!(total.units(), -5000);

            let with_integers: [$name<2>; 6] = [X + 1, X - 1, X * 2, 1 + X, 1 - X, 2 * X];
            assert_eq!(with_integers.map($name::units), [-1150, -1350, -2500, -1150, 1350, -2500]);
            assert!(total == -50 && -50 == total && X < 0 && 0 > X);
            let (narrow, wide) = (dec!(0.125), Decimal128::from(dec!(0.125)));
            let (sums, product): ([$name<3>; 2], $name<5>) = ([X + narrow, X - narrow], X * narrow);
            assert_eq!((sums.map($name::units), product.units()), ([-12_375, -12_625], -156_250));
            let (sums, product): ([Decimal128<3>; 2], Decimal128<5>) = ([X + wide, X - wide], X * wide);
            assert_eq!((sums.map(Decimal128::units), product.units()), ([-12_375, -12_625], -156_250));
            assert!(X == dec!(-12.5) && X == Decimal128::from(dec!(-12.500)) && X < narrow && X < wide);

            let (least, most) = ($name::<2>::from_units(<$units>::MIN), $name::<2>::from_units(<$units>::MAX));
            assert!(panics(|| most + 1) && panics(|| least - 1) && panics(|| most * 2) && panics(|| -least));
            assert!(panics(|| least.abs()) && panics(|| most.round::<3>()) && panics(|| X.div_round::<2>(0)));
            Ok(())
        }
    };
}

decimals!(narrow_decimals, Decimal, i64);
decimals!(wide_decimals, Decimal128, i128);

#[test]
fn decimal_literals_and_widths() -> Outcome {
    const LITERALS: (Decimal<0>, Decimal<2>, Decimal<3>, Decimal<18>) =
        (dec!(7), dec!(-0.05), dec!(1_000.250), dec!(0.000000000000000001));
    assert_eq!([LITERALS.0.units(), LITERALS.1.units(), LITERALS.2.units(), LITERALS.3.units()], [7, -5, 1_000_250, 1]);
    assert_eq!(Decimal::try_from(Decimal128::from(dec!(1.50)))?.units(), 150);
    assert_eq!(kind(Decimal::try_from(Decimal128::<2>::from_units(i128::MAX))), ErrorKind::Overflow);
    Ok(())
}

#[test]
fn chrono_converts() -> Outcome {
    use chrono::{DateTime, FixedOffset, NaiveDate, Utc};

    let (day, theirs) = (date!(2024-08-15), NaiveDate::from_ymd_opt(2024, 8, 15).unwrap());
    assert_eq!((NaiveDate::from(day), Date::try_from(theirs)?), (theirs, day));
    let (time, theirs) = (at(day, 9, 30, 45), DateTime::from_timestamp(1_723_714_245, 0).unwrap());
    assert_eq!((DateTime::<Utc>::from(time), Timestamp::try_from(theirs)?), (theirs, time));
    assert_eq!(Timestamp::try_from(theirs.with_timezone(&FixedOffset::east_opt(3600).unwrap()))?, time);
    assert_eq!(kind(Date::try_from(NaiveDate::MAX)), ErrorKind::Overflow);
    assert_eq!(kind(Timestamp::try_from(DateTime::<Utc>::MAX_UTC)), ErrorKind::Overflow);
    Ok(())
}

#[test]
fn jiff_converts() -> Outcome {
    let (day, theirs) = (date!(2024-08-15), jiff::civil::date(2024, 8, 15));
    assert_eq!((jiff::civil::Date::from(day), Date::try_from(theirs)?), (theirs, day));
    let (time, theirs) = (at(day, 9, 30, 45), jiff::Timestamp::from_second(1_723_714_245).unwrap());
    assert_eq!((jiff::Timestamp::try_from(time)?, Timestamp::try_from(theirs)?), (theirs, time));
    assert_eq!(kind(Date::try_from(jiff::civil::Date::MIN)), ErrorKind::Overflow);
    assert_eq!(kind(jiff::Timestamp::try_from(Timestamp::MAX)), ErrorKind::Overflow);
    Ok(())
}

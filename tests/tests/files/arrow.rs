//! Arrow's layouts, and the conversions that lose nothing.

use std::fmt::Debug;
use std::sync::Arc;

use pipewright::arrow_array::types::{Int8Type, Int32Type};
use pipewright::arrow_array::*;
use pipewright::{Date, Decimal, Decimal128, Record, Timestamp, arrow, date, dec, query};
use pipewright_tests::{Runs, runs};

pub fn batch(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([("Value", Arc::new(array) as ArrayRef)]).unwrap()
}

/// The array, less its first row, as this type.
macro_rules! read {
    ($type:ty, $array:expr) => {{
        #[derive(Record)]
        struct One {
            value: $type,
        }
        let whole = batch($array);
        let found: Runs<$type> =
            runs(query! { from row in arrow::<One>([whole.slice(1, whole.num_rows() - 1)]) select row.value });
        found
    }};
}

fn both(first: Runs<impl Debug>, expected: impl Debug) {
    first.are([expected]);
}

#[test]
fn text_has_many_layouts() {
    let (texts, expected) =
        ([Some("x"), Some("longer than twelve bytes"), None], [Some("longer than twelve bytes"), None]);
    read!(Option<String>, StringArray::from_iter(texts)).are(expected);
    read!(Option<String>, LargeStringArray::from_iter(texts)).are(expected);
    read!(Option<String>, StringViewArray::from_iter(texts)).are(expected);
    read!(Option<String>, DictionaryArray::<Int8Type>::from_iter(texts)).are(expected);
    read!(
        Option<String>,
        DictionaryArray::new(UInt16Array::from(vec![0, 1, 2]), Arc::new(StringArray::from_iter(texts)))
    )
    .are(expected);
    read!(Option<String>, BinaryArray::from_iter(texts)).are(expected);
    read!(Option<String>, NullArray::new(2)).are([None::<String>]);
    read!(String, BinaryArray::from_vec(vec![b"\xFF", b"a", b"\xFF"]))
        .fail_with("row 2, column `value`: the value \"ff\" is not UTF-8");
    read!(String, StringArray::from_iter(texts)).fail_with("row 2, column `value`: the value is missing");
}

#[test]
fn numbers_convert_exactly_or_not_at_all() {
    let decimals = |units: i128, scale| {
        Decimal128Array::from(vec![i128::from(u64::MAX), units]).with_precision_and_scale(38, scale).unwrap()
    };
    both(read!(u8, Int64Array::from(vec![-1, 255])), 255);
    both(read!(u64, UInt64Array::from(vec![0, u64::MAX])), u64::MAX);
    both(read!(Option<i16>, Float64Array::from(vec![0.5, -3.0])), Some(-3));
    both(read!(i64, DictionaryArray::new(Int8Array::from(vec![1, 0]), Arc::new(Int16Array::from(vec![7, 8])))), 7);
    both(read!(Decimal<1>, decimals(1500, 3)), dec!(1.5));
    both(read!(Decimal<2>, Float64Array::from(vec![0.0, 19.99])), dec!(19.99));
    both(read!(Decimal128<2>, Int32Array::from(vec![0, 3])), dec!(3.00));
    both(read!(f64, decimals(1999, 2)), 19.99);
    both(read!(f32, Float32Array::from(vec![0.0, 0.1])), 0.1);
    read!(u8, Int64Array::from(vec![0, 256]))
        .fail_with(r#"Arrow batch 1, row 1, column `value`: the value "256" is out of range for u8"#);
    read!(Decimal<1>, decimals(1501, 3)).fail_with("cannot be a Decimal<1> exactly");
    read!(f64, Int64Array::from(vec![0, (1 << 53) + 1])).fail_with("exactly");
    read!(f32, Float64Array::from(vec![0.0, 0.1])).fail_with("exactly");
    read!(i64, StringArray::from(vec!["0", "1"])).fail_with("it holds Utf8, which cannot be read as i64");
}

#[test]
fn times_convert_between_units() {
    let second_day = Timestamp::from(date!(1970 - 01 - 02));
    both(read!(Timestamp, TimestampSecondArray::from(vec![0, 86_400])), second_day);
    both(read!(Timestamp, TimestampNanosecondArray::from(vec![1, 86_400_000_000_000])), second_day);
    both(read!(Timestamp, Date32Array::from(vec![0, 1])), second_day);
    both(read!(Date, Date64Array::from(vec![1, -86_400_000])), date!(1969 - 12 - 31));
    read!(Timestamp, TimestampNanosecondArray::from(vec![0, 1])).fail_with("exactly");
    read!(Date, Date32Array::from(vec![0, i32::MAX])).fail_with("out of range for Date");
}

#[test]
fn lists_become_vecs() {
    let lists = [Some(vec![None]), Some(vec![Some(1), Some(2)]), None, Some(vec![])];
    read!(Option<Vec<u8>>, ListArray::from_iter_primitive::<Int32Type, _, _>(lists)).are([
        Some(vec![1, 2]),
        None,
        Some(vec![]),
    ]);
    let pairs = [Some(vec![Some(0); 2]), None, Some(vec![Some(1), Some(2)])];
    read!(Option<Vec<i64>>, FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(pairs, 2))
        .are([None, Some([1, 2])]);
    both(read!(Vec<u8>, BinaryArray::from_vec(vec![b"a", b"\xFF"])), [255]);
}

#[test]
fn batches_that_are_gathered_are_those_made_from_rows() {
    #[derive(Clone, pipewright::Record)]
    #[record(rename_all = "UPPERCASE")]
    struct Sale {
        r#type: Option<String>,
        id: u64,
        price: pipewright::Decimal<2>,
        rate: Option<f64>,
        day: pipewright::Date,
    }

    let sale = |n: i32| Sale {
        r#type: (n % 3 > 0).then(|| format!("kind {}", n % 5)),
        id: u64::MAX - n as u64,
        price: pipewright::Decimal::from_units((n - 99).into()),
        rate: (n % 4 > 0).then(|| f64::from(n) / -8.0),
        day: pipewright::date!(2024 - 01 - 01).add_days(i64::from(n % 9)),
    };
    for count in [0, 1, 20_000] {
        let rows = Vec::from_iter((0..count).map(sale));
        let table: pipewright::Table<_> = rows.iter().cloned().collect();
        macro_rules! same {
            ($s:ident $($clauses:tt)*) => {
                let strategies = std::sync::Arc::<std::sync::Mutex<_>>::default();
                let gathered = query! { from $s in &table $($clauses)* };
                let gathered = pipewright::__private::tuned(gathered, pipewright_tests::TINY, strategies.clone());
                let from_rows = query! { from $s in &rows $($clauses)* };
                assert_eq!(gathered.to_arrow().unwrap(), from_rows.to_arrow().unwrap());
                assert!(strategies.lock().unwrap().contains(&pipewright_tests::Strategy::GatheredColumns));
            };
        }
        same!(s where s.id % 7 > 0 select Sale { day: s.day, rate: s.rate, price: s.price, id: s.id,
            r#type: s.r#type });
        same!(s select s.r#type, number: s.id, s.rate);
        same!(s group by s.r#type, s.day select r#type, day, n: count(), most: max(s.rate? as f32)
            order by r#type, day);
    }
}

#[test]
fn a_decimal_becomes_the_nearest_float() {
    let cents = (0..2000).map(|n| 59_039 + n * 7919 - 1_000_000);
    for (scale, zeros) in [(2, 0), (18, 16), (30, 28), (38, 0), (-3, 0), (-25, 0)] {
        let units = Decimal128Array::from_iter_values(cents.clone().map(|cents| cents * 10_i128.pow(zeros)));
        let nearest = |cents| format!("{cents}e{}", zeros as i8 - scale).parse::<f64>().unwrap();
        read!(f64, units.with_precision_and_scale(38, scale).unwrap()).are(cents.clone().skip(1).map(nearest));
    }
    read!(f64, Decimal128Array::from(vec![0, 10_i128.pow(18) + 1])).fail_with("cannot be a f64 exactly");
}

#[test]
fn a_float_becomes_its_short_decimal_or_its_exact_value() {
    let floats = |float: f64| Float64Array::from(vec![0.0, float]);
    both(read!(i64, floats(1e15)), 10_i64.pow(15));
    both(read!(i64, floats(i64::MIN as f64)), i64::MIN);
    both(read!(u64, floats(1e19)), 10_u64.pow(19));
    both(read!(Decimal<1>, floats(4_503_599_627_370_495.5)), dec!(4503599627370495.5));
    for (float, text) in
        [(0.5, "0.5"), (-590.39, "-590.39"), (1e-18, "0.000000000000000001"), (1e15, "1000000000000000")]
    {
        both(read!(Decimal128<18>, floats(float)), text.parse::<Decimal128<18>>().unwrap());
    }
    read!(i64, floats(i64::MAX as f64)).fail_with("is out of range for i64");
    for float in [0.1 + 0.2, 1e-19, 1e21, 1e300, f64::INFINITY, f64::NAN] {
        read!(Decimal128<18>, floats(float)).fail_with("cannot be a Decimal128<18> exactly");
    }
}

#[test]
fn an_entry_that_no_row_uses_need_not_be_a_variant() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, pipewright::Field)]
    enum Side {
        Buy,
        Sell,
    }
    #[derive(Record)]
    struct Trade {
        value: Side,
    }
    let trades = |keys: [i8; 2]| {
        let entries = Arc::new(StringArray::from(vec!["Buy", "Retired", "Sell"]));
        arrow::<Trade>([batch(DictionaryArray::new(Int8Array::from(keys.repeat(50)), entries))])
    };
    runs(query! { from t in trades([0, 2]) where t.value == Side::Sell select count() }).are([50]);
    runs(query! { from t in trades([0, 2]) group by t.value select (value, count()) })
        .hold([(Side::Buy, 50), (Side::Sell, 50)]);
    runs(query! { from t in trades([0, 1]) where t.value == Side::Sell select count() })
        .fail_with("the value \"Retired\" is none of Buy, Sell");
}

#[test]
fn binary_is_no_list_of_other_numbers() {
    let blobs = || BinaryArray::from_vec(vec![b"", &1.5_f64.to_le_bytes()]);
    read!(Vec<f64>, blobs()).fail_with("it holds Binary, which cannot be read as Vec<f64>");
    read!(Vec<i32>, blobs()).fail_with("it holds Binary, which cannot be read as Vec<i32>");
    read!(Vec<Decimal<2>>, blobs()).fail_with("it holds Binary");
}

#[test]
fn a_time_that_does_not_fit_is_named() {
    for zone in ["UTC", "Europe/Paris", "+02:00"] {
        read!(Timestamp, TimestampNanosecondArray::from(vec![0, 1]).with_timezone(zone))
            .fail_with(r#"the value "1970-01-01T00:00:00.000000001Z" cannot be a Timestamp exactly"#);
    }
    read!(Timestamp, TimestampSecondArray::from(vec![0, i64::MAX]).with_timezone("UTC"))
        .fail_with(r#"the value "9223372036854775807 as Timestamp(s"#);
    read!(Date, Date32Array::from(vec![0, i32::MAX])).fail_with(r#"the value "2147483647 as Date32" is out of range"#);
    read!(pipewright::SignedDuration, DurationSecondArray::from(vec![0, i64::MAX]))
        .fail_with(r#"the value "9223372036854775807 as Duration(s)" is out of range"#);
}

#[test]
fn a_narrow_float_keeps_its_sign() {
    #[derive(pipewright::Record)]
    struct Reading {
        value: f32,
    }
    let values = [-1.5_f32, -0.0, 2.25];
    let table: pipewright::Table<_> = values.into_iter().map(|value| Reading { value }).collect();
    let batches = query! { from r in &table }.to_arrow().unwrap();
    runs(query! { from r in &table select r.value }).are(values);
    runs(query! { from r in pipewright::arrow::<Reading>(batches) select r.value }).are(values);
}

//! Damages what one process sends another. It must be refused or be read, and never panic.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use super::columns::{Layout, Rows, Shape};
use super::encode::Encode;
use super::segment::{Dealt, decode, validate};
use crate::aggregate::exact::ExactTotal;
use crate::run::claims::Claim;
use crate::run::stop::Failure;
use crate::value::date::Date;
use crate::value::decimal::Decimal;

fn rounds() -> usize {
    std::env::var("FUZZ_BLOCKS").map_or(20_000, |rounds| rounds.parse().unwrap())
}

fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        match (random.u8(..5), bytes.get_mut(at)) {
            (0, _) => bytes.truncate(at),
            (1, Some(byte)) => *byte ^= 1 << random.u8(..8),
            (2, Some(byte)) => *byte = [0, 1, 0x80, 0xFF][random.usize(..4)],
            (3, Some(byte)) => *byte = random.u8(..),
            _ => bytes.insert(at, random.u8(..)),
        }
    }
}

fn random_rows(shapes: &[Shape], random: &mut Rng) -> Rows {
    let mut rows = Rows::new(shapes);
    rows.len = random.usize(1..12);
    for column in &mut rows.columns {
        let shift = random.u32(..64);
        for _ in 0..rows.len {
            let text = ["", "a", "é", "日本", "a𝄞"][random.usize(..5)];
            match column.shape.layout {
                Layout::Words => column.words.push(random.i64(..) >> shift),
                Layout::Bytes => column.push_bytes(|bytes| bytes.extend(text.bytes().rev())),
                Layout::Text => {
                    column.text.push_str(text);
                    column.words.push(column.text.len() as i64);
                }
            }
            column.present.extend(column.shape.is_optional.then(|| random.bool()));
        }
    }
    rows
}

#[test]
fn a_block_that_passes_can_be_read() {
    let (random, mut passed) = (&mut Rng::with_seed(18), 0);
    for _ in 0..rounds() {
        let (layouts, is_hashed) = ([Layout::Words, Layout::Text, Layout::Bytes], random.bool());
        let shape = |_| Shape { layout: layouts[random.usize(..3)], is_optional: random.bool(), hides_heap: false };
        let shapes = Vec::from_iter((0..3).map(shape).chain(is_hashed.then_some(Shape::WORDS)));
        let rows = random_rows(&shapes, random);
        let partitions = Vec::from_iter((0..rows.len).map(|_| random.u8(..3)));
        let mut block = Dealt::new(&rows, &partitions, is_hashed).bytes;
        assert_eq!(validate(&block, &shapes, is_hashed).map(|extent| extent.rows), Some(rows.len));
        damage(&mut block, random);
        let (Some(extent), mut read) = (validate(&block, &shapes, is_hashed), Rows::new(&shapes)) else { continue };
        decode(&block, &mut read);
        assert_eq!(read.len, extent.rows);
        for column in read.columns.iter().filter(|column| column.shape.layout == Layout::Text) {
            assert!((0..read.len as u32).all(|row| column.text.get(column.span(row)).is_some()));
        }
        passed += 1;
    }
    assert!((rounds() / 20..rounds() / 2).contains(&passed), "{passed}");
}

#[test]
fn a_damaged_value_is_an_error_or_another_value() {
    fn refusals<T: Encode>(value: &T) -> usize {
        let (random, mut sound) = (&mut Rng::with_seed(18), Vec::new());
        value.encode(&mut sound);
        let is_refused = |_: &usize| {
            let mut bytes = sound.clone();
            damage(&mut bytes, random);
            let mut decode = || {
                T::decode(&mut &bytes[..]);
                Ok(())
            };
            match Failure::caught(&mut decode) {
                Err(Failure::Panic(_)) => panic!("{bytes:?}"),
                outcome => outcome.is_err(),
            }
        };
        (0..rounds() / 4).filter(is_refused).count()
    }
    let map = BTreeMap::from([("é".to_owned(), vec![Some(1_u32), None]), (String::new(), Vec::new())]);
    assert!(refusals(&(map, 'ß', true, Duration::MAX)) > 0);
    assert!(refusals(&(Date::from_epoch_days(9), Decimal::<2>::from_units(5), [1.5_f64; 2])) > 0);
    assert!(refusals(&ExactTotal::default()) > 0);
    assert!(refusals(&vec![Claim::same("a test", &1, "one".to_owned())]) > 0);
}

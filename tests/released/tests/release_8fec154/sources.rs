//! The sources in memory, streams, and the user's own.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::error::Error as _;
use std::ops::Range;
use std::sync::Arc;

use pipewright::{Context, Error, ErrorKind, Record, Source, Stream, Table, query, stream};

use crate::support::*;

#[test]
fn slices_arrays_and_vectors_are_read_however_they_are_held() -> Outcome {
    let (slice, vector): (&[i32], _) = (&[1], vec![2]);
    let (boxed, shared) = (Box::<[i32]>::from([5]), Arc::<[i32]>::from([7]));
    let row = query! {
        from a in slice
        from b in &vector
        from c in [3]
        from d in vec![4]
        from e in boxed
        from f in Box::new(vec![6])
        from g in &shared
        from h in Arc::new(vec![8])
        select [a, b, c, d, e, f, g, h]
    };
    assert_eq!(row.one()?, [1, 2, 3, 4, 5, 6, 7, 8]);
    Ok(())
}

#[test]
fn collections_ranges_and_results_are_read() -> Outcome {
    let earlier = query! { from n in 1..=3_u8 select n, square: n * n }.run()?;
    let (queue, hashed, ordered) = (VecDeque::from([1]), HashSet::from([2]), BTreeSet::from([3]));
    let (map, tree) = (HashMap::from([(s("k"), 4)]), BTreeMap::from([(5, 'v')]));
    let row = query! {
        from a in &queue
        from b in &hashed
        from c in &ordered
        from (key, value) in &map
        from entry in &tree
        from n in 6..7_u64
        from e in &earlier
        where e.n == 3
        select (a, b, c, key, value, entry, n, e.square)
    };
    assert_eq!(row.one()?, (1, 2, 3, s("k"), 4, (5, 'v'), 6, 9));
    Ok(())
}

#[test]
fn a_table_grows_and_rebuilds_its_rows() -> Outcome {
    impl Order {
        fn doubled(&self) -> i32 {
            self.total * 2
        }
    }
    let mut table: Table<Order> = Table::new();
    assert!(table.is_empty() && Table::<Order>::default().is_empty());
    table.push(orders().remove(0));
    let before = table.clone();
    table.extend(orders().into_iter().skip(1));
    assert_eq!((before.len(), table.len(), table.is_empty()), (1, 4, false));

    let all = |table: &Table<Order>| query! { from o in table }.run();
    assert_eq!(all(&table)?, orders());
    assert_eq!(all(&Table::from_iter(orders()))?, orders());
    let north: Table<Order> = query! { from o in &table where o.region == "north" && o.doubled() > 40 }.to_table()?;
    assert_eq!(all(&north)?, orders()[..1].to_vec());

    let totals = query! { from o in table group by o.region select region, total: sum(o.total) }.to_table()?;
    assert_eq!(
        sorted(query! { from t in &totals select (t.region, t.total) }.run()?),
        [(s("north"), 60), (s("south"), 50)]
    );
    Ok(())
}

#[test]
fn a_record_may_be_generic_or_borrow() -> Outcome {
    #[derive(Record)]
    struct Tagged<'a, T> {
        tag: &'a str,
        value: T,
        r#type: Option<char>,
    }
    let tag = s("x");
    let table: Table<_> = [Tagged { tag: &tag, value: vec![1], r#type: None }].into_iter().collect();
    assert_eq!(query! { from t in &table select (t.tag, t.value, t.r#type) }.one()?, (s("x"), vec![1], None));
    Ok(())
}

#[test]
fn a_stream_may_be_endless_and_is_read_once() -> Outcome {
    let numbers: Stream<std::ops::RangeFrom<u64>> = stream(1..);
    let first = query! { from n in numbers where n % 7 == 0 limit 3 };
    assert_eq!(first.run()?, [7, 14, 21]);
    assert_eq!(kind(first.run()), ErrorKind::SpentSource);
    Ok(())
}

/// Has only the required methods.
struct Squares(u64);

impl Source for Squares {
    type Row = u64;
    type Cursor = u64;
    type Morsel = Range<u64>;

    fn open(&self, _: &Context) -> Result<u64, Error> {
        Ok(0)
    }

    fn claim(&self, next: &mut u64, _: &Context<'_>) -> Result<Option<Range<u64>>, Error> {
        let morsel = *next..self.0.min(*next + 2);
        *next = morsel.end;
        Ok((!morsel.is_empty()).then_some(morsel))
    }

    fn read(&self, morsel: Range<u64>, context: &Context) -> Result<Vec<u64>, Error> {
        if morsel.contains(&10) {
            return Err(Error::custom(std::fmt::Error));
        }
        Ok(morsel.take_while(|_| !context.is_stopped()).map(|n| n * n).collect())
    }
}

struct Once;

impl Source for Once {
    type Row = u64;
    type Cursor = Option<()>;
    type Morsel = ();

    fn open(&self, _: &Context) -> Result<Option<()>, Error> {
        Ok(Some(()))
    }

    fn claim(&self, cursor: &mut Option<()>, _: &Context) -> Result<Option<()>, Error> {
        Ok(cursor.take())
    }

    fn read(&self, (): (), _: &Context) -> Result<Vec<u64>, Error> {
        Ok(vec![1])
    }

    fn max_rows(&self) -> Option<usize> {
        Some(1)
    }

    fn is_repeatable(&self) -> bool {
        true
    }
}

#[test]
fn users_write_sources() -> Outcome {
    let squares = |end| query! { from n in Squares(end) }.run();
    assert_eq!(squares(5)?, [0, 1, 4, 9, 16]);
    let error = squares(20).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Custom);
    assert!(error.source().unwrap().is::<std::fmt::Error>());

    let pointers = query! { from a in &Once from b in Arc::new(Once) select a + b };
    assert_eq!((pointers.one()?, pointers.one()?), (2, 2));

    fn hints(source: impl Source) -> (Option<usize>, bool) {
        (source.max_rows(), source.is_repeatable())
    }
    assert_eq!(
        [hints(Squares(1)), hints(&Once), hints(Arc::new(Once))],
        [(None, false), (Some(1), true), (Some(1), true)]
    );
    assert!(!hints(stream([1])).1);
    Ok(())
}

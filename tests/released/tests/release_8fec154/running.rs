//! The ways to run a query, its settings, its results and its errors.

use std::collections::HashSet;
use std::error::Error as _;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pipewright::{
    Batch, CancelOnDrop, CancelToken, Context, Error, ErrorKind, Explain, Flow, Plan, Profile, Query, Rows, Sink,
    query, stream,
};

use crate::support::*;

fn numbers(end: i64) -> Query<impl Plan<Row = i64> + Send + Sync> {
    query! { from n in 0..end }
}

fn endless() -> Query<impl Plan<Row = i64>> {
    query! { from n in stream(0_u64..) select count() }
}

#[test]
fn rows_are_a_slice() -> Outcome {
    let rows: Rows<i64> = numbers(3).run()?;
    let (slice, same): (&[i64], &[i64]) = (&rows, rows.as_ref());
    assert_eq!((slice, same, rows.len(), rows[1]), (&[0, 1, 2][..], &[0, 1, 2][..], 3, 1));
    assert!(rows == [0, 1, 2] && rows == vec![0, 1, 2] && rows == rows.clone() && rows != numbers(2).run()?);
    assert_eq!(Vec::from_iter(&rows), [&0, &1, &2]);
    assert_eq!(Vec::from(rows.clone()), [0, 1, 2]);
    assert_eq!(rows.clone().into_iter().rev().collect::<Vec<_>>(), [2, 1, 0]);
    assert_eq!(rows.into_vec(), [0, 1, 2]);
    Ok(())
}

#[test]
fn anonymous_rows_are_compared_hashed_and_serialized() -> Outcome {
    let rows = query! { from n in &[3, 12, 3] select n, parity: if n % 2 == 0 { Some("even") } else { None } }.run()?;
    assert_eq!(rows[0].clone(), rows[2]);
    assert_eq!(rows.iter().collect::<HashSet<_>>().len(), 2);
    assert_eq!(serde_json::to_string(&rows[1])?, r#"{"n":12,"parity":"even"}"#);
    assert_eq!(
        serde_json::to_string(&rows)?,
        r#"[{"n":3,"parity":null},{"n":12,"parity":"even"},{"n":3,"parity":null}]"#
    );
    Ok(())
}

#[test]
fn one_wants_one_row_and_for_each_keeps_the_order() -> Outcome {
    assert_eq!(numbers(1).one()?, 0);
    assert_eq!([kind(numbers(0).one()), kind(numbers(2).one())], [ErrorKind::RowCount; 2]);
    let mut seen = Vec::new();
    numbers(100_000).for_each(|n| seen.push(n))?;
    assert!(seen.into_iter().eq(0..100_000));
    Ok(())
}

/// Puts the batches back in order.
struct Gather(Result<Flow, Error>);

impl Sink<i64> for Gather {
    type Local = Vec<(usize, Vec<i64>)>;
    type Global = Vec<(usize, Vec<i64>)>;
    type Output = Vec<i64>;

    fn local(&self) -> Self::Local {
        Vec::new()
    }

    fn global(&self) -> Self::Global {
        Vec::new()
    }

    fn sink(&self, local: &mut Self::Local, rows: Batch<'_, i64>, _: &Context) -> Result<Flow, Error> {
        assert!(rows.len() > 0 && rows.size_hint() == (rows.len(), Some(rows.len())));
        local.push((rows.morsel(), rows.collect()));
        self.0.clone()
    }

    fn combine(&self, global: &mut Self::Global, local: Self::Local, _: &Context) -> Result<(), Error> {
        global.extend(local);
        Ok(())
    }

    fn finalize(self, mut global: Self::Global, context: &Context) -> Result<Vec<i64>, Error> {
        assert!(!context.is_stopped());
        global.sort_by_key(|batch| batch.0);
        Ok(global.into_iter().flat_map(|batch| batch.1).collect())
    }
}

#[test]
fn users_write_sinks() -> Outcome {
    assert!(numbers(200_000).run_into(Gather(Ok(Flow::Continue)))?.into_iter().eq(0..200_000));
    assert_eq!(numbers(i64::MAX).threads(1).run_into(Gather(Ok(Flow::Finished)))?[0], 0);
    let error = numbers(1).run_into(Gather(Err(Error::custom("full")))).unwrap_err();
    assert_eq!((error.kind(), error.source().unwrap().to_string()), (ErrorKind::Custom, s("full")));
    Ok(())
}

#[test]
fn tokens_cancel() -> Outcome {
    let (token, other) = (CancelToken::new(), CancelToken::default());
    let watching = numbers(1).cancel_on(&token).cancel_on(other.clone());
    assert_eq!((watching.one()?, token.is_cancelled()), (0, false));
    token.clone().cancel();
    assert_eq!((kind(watching.one()), token.is_cancelled()), (ErrorKind::Cancelled, true));

    let guard: CancelOnDrop = other.cancel_on_drop();
    assert!(!other.is_cancelled());
    std::thread::spawn(move || drop(guard));
    assert_eq!(kind(endless().cancel_on(&other).one()), ErrorKind::Cancelled);
    Ok(())
}

#[test]
fn limits_stop_a_query() -> Outcome {
    assert_eq!(kind(endless().timeout(Duration::from_millis(1)).one()), ErrorKind::TimedOut);
    assert_eq!(kind(numbers(100_000_000).memory_limit(1 << 20).run()), ErrorKind::MemoryLimit);
    assert_eq!(numbers(2).timeout(Duration::from_secs(86_400)).memory_limit(64 << 20).run()?, [0, 1]);
    Ok(())
}

#[test]
fn a_source_in_memory_has_at_most_about_four_billion_rows() {
    let units = [(); 5_000_000_000];
    assert_eq!(kind(query! { from u in &units[..] select count() }.one()), ErrorKind::TooManyRows);
}

#[test]
fn threads_come_from_the_caller_and_its_pool() -> Outcome {
    let caller = std::thread::current().id();
    let is_ours = |_: i32| std::thread::current().id() == caller || std::thread::current().name() == Some("ours");
    let ours = || query! { from n in 0..300_000 select all(is_ours(n)) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).thread_name(|_| s("ours")).build()?;
    assert!(ours().threads(1).one()? && ours().pool(&pool).one()? && pool.install(|| ours().one())?);

    let query = numbers(1);
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| query.one()).join().unwrap())?, 0);
    assert_eq!(std::thread::spawn(move || query.one()).join().unwrap()?, 0);
    Ok(())
}

#[test]
fn progress_rises_from_zero_to_one() -> Outcome {
    let mut shares: Vec<f64> = Vec::new();
    assert_eq!(numbers(100_000).on_progress(|share| shares.push(share)).run()?.len(), 100_000);
    assert!(shares.is_sorted());
    assert_eq!((shares.first(), shares.last()), (Some(&0.0), Some(&1.0)));
    assert_eq!(numbers(1).progress_bar().one()?, 0);
    Ok(())
}

#[test]
fn plans_and_profiles_are_printed_and_drawn() -> Outcome {
    let (explain, profile): (Explain, Profile) = (endless().explain(), numbers(3).profile()?);
    assert!(
        !explain.to_string().is_empty() && !profile.to_string().is_empty() && !format!("{:?}", numbers(1)).is_empty()
    );
    assert!(explain.to_svg().starts_with("<svg") && profile.to_svg().starts_with("<svg"));
    Ok(())
}

#[test]
fn a_run_is_a_span() -> Outcome {
    use tracing::span::{Attributes, Id, Record};
    use tracing::{Event, Level, Metadata, Subscriber};

    struct Spans(Arc<Mutex<Vec<(&'static str, Level)>>>);

    impl Subscriber for Spans {
        fn enabled(&self, _: &Metadata<'_>) -> bool {
            true
        }

        fn new_span(&self, span: &Attributes<'_>) -> Id {
            let mut spans = self.0.lock().unwrap();
            spans.push((span.metadata().name(), *span.metadata().level()));
            Id::from_u64(spans.len() as u64)
        }

        fn record(&self, _: &Id, _: &Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn event(&self, _: &Event<'_>) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }

    // With a single subscriber, `tracing` lets another test's thread, which has none, turn a span off for all.
    let _second = tracing::Dispatch::new(Spans(Arc::default()));
    let spans = Arc::default();
    tracing::subscriber::with_default(Spans(Arc::clone(&spans)), || numbers(1).one())?;
    let spans = spans.lock().unwrap();
    assert!(spans.contains(&("query", Level::INFO)) && spans.iter().any(|span| span.0 == "pipeline"));
    Ok(())
}

//! Progress, profiles, pictures and spans.

use std::sync::{Arc, Mutex};

use pipewright::{Plan, Query, csv, parquet, query, stream};
use pipewright_tests::shop::{Order, customers, orders};
use pipewright_tests::tiny;

fn shares(query: Query<impl Plan>) -> Vec<f64> {
    let mut shares = Vec::new();
    tiny(query).threads(4).progress_bar().on_progress(|share| shares.push(share)).run().unwrap();
    assert!(shares.is_sorted_by(|a, b| a < b), "{shares:?}");
    assert_eq!((shares[0], shares[shares.len() - 1]), (0.0, 1.0));
    shares
}

fn longest_step(shares: &[f64]) -> f64 {
    shares.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max)
}

#[test]
fn progress_rises_in_small_steps() {
    let (orders, customers, directory) = (orders(2000), customers(), tempfile::tempdir().unwrap());
    let (text, columns) = (directory.path().join("orders.csv"), directory.path().join("orders.parquet"));
    query! { from o in &orders }.write_csv(&text, pipewright::CsvStyle::Exact).unwrap();
    query! { from o in &orders }.write_parquet(&columns).unwrap();
    let joined = query! { from o in &orders join c in &customers on o.customer == c.id select o.id order by id };
    assert!(longest_step(&shares(joined)) < 0.15);
    assert!(longest_step(&shares(query! { from n in stream(0..2000) })) < 0.15);
    assert!(longest_step(&shares(query! { from o in parquet::<Order>(&columns) select o.id })) < 0.15);
    assert!(shares(query! { from o in csv::<Order>([&text, &text, &text]) select o.id }).len() > 4);
    shares(query! { from n in stream(0_u64..) limit 50 });
    shares(query! { from n in 0..0 });
    shares(query! { with recursive up = (from n in &[0] union (from n in up where n < 9 select n + 1)) from n in up });
}

#[test]
fn a_run_that_fails_never_reports_the_end() {
    let mut last = 0.0;
    tiny(query! { from n in 0..100 select 1 / (99 - n) }).on_progress(|share| last = share).run().unwrap_err();
    assert!(last < 1.0);
}

/// Without the times and sizes, which vary.
fn counts(profile: &pipewright::Profile) -> String {
    let line = |line: &str| match line.split_once(": ") {
        Some((title, notes)) if title.starts_with("pipeline") => {
            format!("{title}: {}\n", notes.split_once("; ").map_or("", |(_, rest)| rest))
        }
        _ => format!("{}\n", &line[12..]),
    };
    profile.to_string().lines().skip(1).map(line).collect()
}

#[test]
fn a_profile_counts_the_rows_of_each_operator() {
    let (lines, orders) = (Vec::from_iter((0..30_000).map(|n| (n % 100, n))), Vec::from_iter(0..100));
    let totals = query! {
        from l in &lines join o in &orders on o == l.0 where o < 10 group by odd: o % 2 select odd, total: sum(l.1)
    };
    let profile = totals.profile().unwrap();
    insta::assert_snapshot!(counts(&profile));
    assert!(profile.to_string().lines().next().unwrap().ends_with("KiB"), "{profile}");
}

#[test]
fn a_profile_times_each_operator_and_condition() {
    let slow = |n: u64| (std::thread::sleep(std::time::Duration::from_millis(n)), n > 1).1;
    let profile = query! { from n in 0..5_u64 where n < 4 where slow(n) select n }.profile().unwrap().to_string();
    let millis = |text: &str| {
        let line = profile.lines().rfind(|line| line.contains(text)).unwrap_or_else(|| panic!("{profile}"));
        line.trim().split_once(" ms").unwrap().0.parse::<f64>().unwrap()
    };
    // A sleep never ends early, so this holds on any machine.
    assert!(millis("slow(n)") >= 6.0, "{profile}");
    // Conditions on one column, or plain comparisons of a row's fields, would share one pass and so one time.
    let words: Vec<_> = (0..5000).map(|n| (n.to_string(), (n % 9).to_string())).collect();
    let both = query! { from (a, b) in &words where a.like("1%") && b.like("%7") select a };
    let both = both.profile().unwrap().to_string();
    assert!(both.contains(r#"of which a.like("1%")"#) && both.contains(r#"of which b.like("%7")"#), "{both}");
}

#[test]
fn a_profile_counts_skipped_row_groups() {
    #[derive(pipewright::Record)]
    struct Number {
        n: i64,
    }

    let file = tempfile::NamedTempFile::new().unwrap();
    query! { from n in 0..300_000_i64 select Number { n } }.write_parquet(file.path()).unwrap();
    let profile = query! { from r in parquet::<Number>(file.path()) where r.n < 5 select r.n }.profile().unwrap();
    assert!(profile.to_string().contains("skipped 2 of 3 row groups"), "{profile}");
}

#[test]
fn text_in_a_picture_stays_text() {
    let words = ["a"];
    let query = query! {
        from w in &words
        where w != "</text><script>alert('&')</script>" && w != "a	raw tab"
        order by w
    };
    assert!(query.explain().to_string().contains(r"a\traw tab"));
    for (svg, has_timeline) in [(query.explain().to_svg(), false), (query.profile().unwrap().to_svg(), true)] {
        let document = roxmltree::Document::parse(&svg).unwrap();
        let elements = || document.descendants().filter(|node| node.is_element());
        assert!(elements().all(|node| ["svg", "rect", "path", "text"].contains(&node.tag_name().name())));
        let text: String = elements().filter_map(|node| node.text()).collect();
        assert!(text.contains("</text><script>alert('&')</script>") && text.contains("pipeline 2, after 1"), "{text}");
        assert_eq!(text.contains("thread 1") && text.contains("finalize"), has_timeline);
    }
}

#[test]
fn each_pipeline_has_a_span_inside_that_of_the_caller() {
    struct Log(Arc<Mutex<Vec<u8>>>);

    impl std::io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let log = Arc::new(Mutex::new(Vec::new()));
    let writer = Arc::clone(&log);
    let subscriber =
        tracing_subscriber::fmt().without_time().with_target(false).with_writer(move || Log(writer.clone()));
    // With only one subscriber, `tracing` asks whichever thread first reaches a span whether anyone wants it, and keeps
    // the answer. That may be the thread of another test.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let seen = |n: i32| (tracing::info!("seen"), n).1;
    tracing::subscriber::with_default(subscriber.finish(), || {
        let _request = tracing::info_span!("request").entered();
        tiny(query! { from n in 0..200 select total: sum(seen(n)) }).threads(4).run().unwrap();
    });
    let line = r#" INFO request:query{pipelines=2}:pipeline{number=1 source="scan n in 0..200" sink="aggregate sum(seen(n))"}: seen"#;
    assert_eq!(String::from_utf8(log.lock().unwrap().clone()).unwrap(), format!("{line}\n").repeat(200));
}

//! A real S3 server, which `tests/cloud/with-server` starts. Each test has keys of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pipewright::{CsvStyle, ErrorKind, Remote, csv, describe, parquet, partition_by, query};
use pipewright_cloud_tests::{Action, Proxy, answer, header};
use pipewright_tests::processes::on_processes;

use crate::{Row, rows};

const SECRET: &str = "a-secret-for-the-tests";
const AT_ONCE: Action = Action::Pass(Duration::ZERO);

struct Server {
    port: u16,
    proxy: Arc<Proxy>,
}

impl Server {
    fn new() -> Self {
        let port = std::env::var("S3_TEST_PORT").expect("the server has been started").parse().unwrap();
        Self { port, proxy: Proxy::start(Some(([127, 0, 0, 1], port).into())).unwrap() }
    }

    fn at(&self, key: &str) -> Remote {
        remote(self.proxy.address.port(), key)
    }

    fn requests(&self, start: &str) -> Vec<String> {
        self.proxy.requests.lock().unwrap().iter().filter(|head| head.starts_with(start)).cloned().collect()
    }

    fn is_absent(&self, key: &str) -> bool {
        query! { from r in csv::<Row>(self.at(key)) select count() }
            .one()
            .is_err_and(|it| it.to_string().contains("no such object"))
    }
}

fn remote(port: u16, key: &str) -> Remote {
    let remote = Remote::new(format!("s3://bucket/{key}")).option("endpoint", format!("http://127.0.0.1:{port}"));
    remote
        .option("allow_http", "true")
        .option("region", "us-east-1")
        .option("access_key_id", "tests")
        .option("secret_access_key", SECRET)
}

#[test]
#[ignore = "needs an S3 server"]
fn parquet_fetches_only_what_it_needs_and_a_large_file_goes_up_in_parts() {
    let (server, all) = (Server::new(), rows(700_000));
    query! { from r in &all }.write_parquet(server.at("a b/é.parquet")).unwrap();
    assert!(server.requests("PUT").len() > 1);
    let stored = parquet::<Row>(server.at("a b/é.parquet"));
    assert!(query! { from r in &stored }.run().unwrap().into_vec() == all);
    let length = server.proxy.bytes.load(Relaxed);

    server.proxy.set(|_| AT_ONCE);
    assert_eq!(query! { from r in &stored select sum(r.part) }.one().unwrap(), 699_999);
    assert!(server.proxy.bytes.load(Relaxed) < length / 20 && server.requests("GET").len() <= 8);
    server.proxy.set(|_| AT_ONCE);
    assert_eq!(query! { from r in &stored where r.id == 300_000 }.one().unwrap(), all[300_000]);
    assert!(
        server.proxy.bytes.load(Relaxed) < length / 4 && server.requests("").len() == 2,
        "{:?}",
        server.requests("")
    );
}

#[test]
#[ignore = "needs an S3 server"]
fn folders_and_globs_are_listed_in_pages() {
    let server = Server::new();
    let keys = (0..1100).map(|id| (format!("set/part={}/{id:04}.csv", id / 550), id));
    for (key, id) in keys.chain(["set/_SUCCESS", "set/.hidden", "set2/a.csv"].map(|key| (key.to_owned(), 1009))) {
        query! { from id in [id] select id }.write_csv(remote(server.port, &key), CsvStyle::Exact).unwrap();
    }
    let ids = query! { from r in csv::<Row>(server.at("set")) where r.part == 1 select r.id }.run().unwrap();
    assert!(ids.into_iter().eq(550..1100) && server.requests("GET /bucket?").len() == 2);
    assert!(server.requests("").iter().all(|head| !head.contains("/0000.csv")));
    assert_eq!(query! { from r in csv::<Row>(server.at("set/*/10?9.csv")) select count() }.one().unwrap(), 10);
    assert!(describe(server.at("set/")).unwrap().contains("pub part: i64") && server.is_absent("se"));
}

#[test]
#[ignore = "needs an S3 server"]
fn processes_write_their_parts_and_divide_the_objects() {
    on_processes(3, |cluster| {
        let (port, all) = (Server::new().port, rows(90_000));
        let written = query! { partitioned from r in &all }.on_cluster(cluster);
        written.write_parquet(remote(port, "ranks")).unwrap();
        let (stored, mut own) =
            (query! { partitioned from r in parquet::<Row>(remote(port, "ranks")) }.on_cluster(cluster), 0);
        assert!(*stored.run().unwrap() == all);
        stored.for_each(|_| own += 1).unwrap();
        assert_eq!(own, 30_000);
        assert!(!Server::new().is_absent("ranks/_SUCCESS"));
        let again = written.write_parquet(remote(port, "ranks")).unwrap_err();
        assert!(again.to_string().contains("not an empty folder"), "{again}");

        let failing = query! { partitioned from n in 0..90_i64 select q: 9 / (n - 89) }.on_cluster(cluster);
        assert_eq!(
            failing.write_csv(remote(port, "failed-rank"), CsvStyle::Exact).unwrap_err().kind(),
            ErrorKind::DivisionByZero
        );
        assert!(Server::new().is_absent("failed-rank/_SUCCESS"));
    });
}

#[test]
#[ignore = "needs an S3 server"]
fn faults_are_retried_and_a_replaced_object_is_an_error() {
    let (server, all, mut tries, mut cuts) = (Server::new(), rows(250_000), HashMap::new(), 0..3);
    server.proxy.set(move |head| {
        let request = (head.lines().next().map(str::to_owned), header(head, "range").map(str::to_owned));
        match *tries.entry(request).and_modify(|tries| *tries += 1).or_insert(1) {
            1 => answer("500 Internal Server Error", "", b""),
            2 if head.starts_with("GET") && cuts.next().is_some() => Action::Cut(100_000),
            _ => Action::Pass(Duration::from_millis(10)),
        }
    });
    let written = query! { from r in &all };
    written.write_parquet(server.at("a.parquet")).and(written.write_csv(server.at("a.csv"), CsvStyle::Exact)).unwrap();
    assert!(query! { from r in parquet::<Row>(server.at("a.parquet")) }.run().unwrap().into_vec() == all);
    assert!(query! { from r in csv::<Row>(server.at("a.csv")) }.run().unwrap().into_vec() == all);

    let (port, mut count) = (server.port, 0);
    server.proxy.set(move |_| {
        if (count += 1, count).1 == 2 {
            query! { from r in rows(250_001) }.threads(1).write_parquet(remote(port, "a.parquet")).unwrap();
        }
        AT_ONCE
    });
    let error = query! { from r in parquet::<Row>(server.at("a.parquet")) select max(r.text) }.one().unwrap_err();
    assert!(error.to_string().contains("s3://bucket/a.parquet: the object was replaced"), "{error}");
}

#[test]
#[ignore = "needs an S3 server"]
fn a_failed_write_leaves_no_object() {
    let (server, all) = (Server::new(), rows(600_000));
    let failing = query! { from r in &all select r.text, n: 1 / (599_999 - r.id) };
    assert_eq!(
        failing.write_csv(server.at("failed.csv"), CsvStyle::Exact).unwrap_err().kind(),
        ErrorKind::DivisionByZero
    );
    assert!(server.requests("DELETE").len() == 1 && server.is_absent("failed.csv"), "{:?}", server.requests(""));

    let few = query! { from r in &all limit 30 };
    // Workers send the three files in any order.
    let mut allowed = 0..2;
    server.proxy.set(move |head| {
        if head.starts_with("PUT") && allowed.next().is_none() { answer("403 Forbidden", "", b"") } else { AT_ONCE }
    });
    let error = few.write_parquet(partition_by(server.at("parts"), ["part"])).unwrap_err();
    // A retry, or a late part of the write before, is one more.
    assert!(error.to_string().contains("403 Forbidden") && server.requests("PUT").len() >= 3, "{error}");
    // A slow server is left to finish the removal in the background.
    let is_gone = |_| server.is_absent("parts") || (std::thread::sleep(Duration::from_millis(100)), false).1;
    assert!((0..300).any(is_gone), "{:?}", server.requests(""));

    server.proxy.set(|_| AT_ONCE);
    few.write_parquet(partition_by(server.at("parts"), ["part"])).unwrap();
    assert_eq!(
        query! { from r in parquet::<Row>(server.at("parts")) order by r.id }.run().unwrap().into_vec(),
        all[..30]
    );
    assert!(
        few.write_parquet(partition_by(server.at("parts"), ["part"]))
            .unwrap_err()
            .to_string()
            .contains("not an empty folder")
    );
}

#[test]
#[ignore = "needs an S3 server"]
fn a_wrong_key_is_named_by_its_code_alone() {
    let server = Server::new();
    let wrong = server.at("a.parquet").option("secret_access_key", "hunter2").option("token", "hunter2");
    let error = query! { from r in parquet::<Row>(wrong) }.run().unwrap_err();
    assert_eq!(
        error.to_string(),
        "cannot read s3://bucket/a.parquet: the server answered 403 Forbidden (InvalidAccessKeyId)"
    );
}

#[test]
#[ignore = "needs an S3 server"]
fn an_empty_object_is_no_parquet_file() {
    let server = Server::new();
    query! { from id in 0..0 select id }.write_ndjson(server.at("empty")).unwrap();
    let error = query! { from r in parquet::<Row>(server.at("empty")) }.run().unwrap_err();
    assert!(error.to_string().starts_with("s3://bucket/empty: this is no Parquet file"), "{error}");
}

//! Files on a web server, which the proxy plays itself.

use std::sync::Arc;
use std::time::Duration;

use pipewright::{CancelToken, CsvStyle, ErrorKind, Remote, csv, parquet, query};
use pipewright_cloud_tests::{Action, Proxy, answer, header};

use crate::{Row, rows};

fn serve(bytes: &[u8], tag: &str, head: &str) -> Action {
    let (tag, length) = (format!("ETag: \"{tag}\"\r\n"), bytes.len());
    let range = match header(head, "range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-')) {
        None => return answer("200 OK", &tag, bytes),
        Some(("", last)) => length.saturating_sub(last.parse().unwrap())..length,
        Some((first, last)) => first.parse().unwrap()..last.parse::<usize>().unwrap() + 1,
    };
    answer(
        "206 Partial Content",
        &format!("{tag}Content-Range: bytes {}-{}/{length}\r\n", range.start, range.end - 1),
        &bytes[range],
    )
}

fn parquet_bytes(count: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    query! { from r in rows(count) }.write_parquet_to(&mut bytes).unwrap();
    bytes
}

fn server() -> (Arc<Proxy>, String) {
    let proxy = Proxy::start(None).unwrap();
    let url = format!("http://{}/data", proxy.address);
    (proxy, url)
}

#[test]
fn a_url_is_a_path_inside_and_outside_a_runtime() {
    let ((proxy, url), stored, mut text) = (server(), parquet_bytes(20_000), Vec::new());
    query! { from r in rows(20_000) }.write_csv_to(&mut text, CsvStyle::Exact).unwrap();
    proxy.set(move |head| serve(if head.contains(".csv?sig=1 ") { &text } else { &stored }, "1", head));
    let same = || {
        let (stored, text) = (parquet::<Row>(&url), csv::<Row>(format!("{url}.csv?sig=1")));
        query! { from a in stored join b in text on a.id == b.id && a.text == b.text select count() }.one().unwrap()
    };
    assert_eq!(same(), 20_000);
    assert_eq!(tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async { same() }), 20_000);
}

#[test]
fn a_file_that_changes_is_an_error_though_the_server_ignores_the_condition() {
    let ((proxy, url), stored, mut version) = (server(), parquet_bytes(20_000), 0);
    proxy.set(move |head| serve(&stored, &(version += 1, version).1.to_string(), head));
    let error = query! { from r in parquet::<Row>(&url) select max(r.text) }.one().unwrap_err();
    assert!(error.to_string().ends_with("/data: the object was replaced while it was being read"), "{error}");
}

#[test]
fn a_server_that_never_answers_does_not_hold_up_a_stop() {
    let ((proxy, url), token) = (server(), CancelToken::new());
    let cancel = token.clone();
    proxy.set(move |_| (cancel.cancel(), Action::Answer(Vec::new())).1);
    let joined = query! { from a in parquet::<Row>(&url) join b in csv::<Row>(&url) on a.id == b.id select count() };
    assert_eq!(joined.cancel_on(&token).one().unwrap_err().kind(), ErrorKind::Cancelled);
    let text = query! { from r in csv::<Row>(&url) }.timeout(Duration::from_millis(50));
    assert_eq!(text.run().unwrap_err().kind(), ErrorKind::TimedOut);
}

#[test]
fn retries_end_and_no_secret_is_shown() {
    for url in ["s3://ada:hunter2/hunter2@shop/a.csv", "s3://shop/a.csv?X-Amz-Signature=hunter2"] {
        assert_eq!(format!("{:?}", Remote::new(url)), r#"Remote("s3://shop/a.csv")"#);
    }
    let (proxy, url) = server();
    proxy.set(|head| answer("503 Service Unavailable", "", format!("<Code>SlowDown</Code>{head}").as_bytes()));
    let secret = url.replace("://", "://ada:hunter2@") + "?token=hunter2";
    let error = query! { from r in csv::<Row>(&secret) }.run().unwrap_err();
    let expected =
        format!("cannot read {url}: the server answered 503 Service Unavailable (SlowDown), also after 5 retries");
    assert_eq!((error.to_string(), proxy.requests.lock().unwrap().len()), (expected, 6));
    assert!(std::error::Error::source(&error).is_none() && !format!("{:?}", Remote::new(secret)).contains("hunter2"));

    let written = query! { from r in csv::<Row>(Remote::new("http://ada:hunter2@127.0.0.1:1/a?b=hunter2").option("tokn", "hunter2")) };
    let shown = format!("{} {}", written.explain(), written.run().unwrap_err());
    assert!(
        shown.contains("http://127.0.0.1:1/a") && shown.contains("'tokn' is not valid") && !shown.contains("hunter2"),
        "{shown}"
    );
}

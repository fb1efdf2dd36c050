//! The tests that `build.rs` has copied.
#![allow(unused, reason = "what the other tests need is copied too")]

use pipewright_tests::processes::Processes;

// It has seen them where they are written.
#[cfg(not(clippy))]
include!(concat!(env!("OUT_DIR"), "/modules.rs"));

#[test]
fn the_query_tests_pass_on_three_processes() {
    let processes = Processes { arguments: vec!["--ignored".to_owned()], ..Processes::new(3, &|| ()) };
    let output = processes.succeed((0..3).map(|rank| processes.start(rank, &[("AS_PARTITIONED", "1")])).collect());
    println!("{}", output.lines().rfind(|line| line.starts_with("test result")).unwrap());
    assert!(output.matches("test ").count() > 100, "{output}");
}

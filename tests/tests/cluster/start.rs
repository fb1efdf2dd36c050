//! Who can join a cluster, and what it shows on the network.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use pipewright::{Cluster, ClusterBuilder, ErrorKind, query, shard};
use pipewright_tests::processes::{Processes, rank};

use crate::{fails, still_works};

fn free_hosts(count: usize) -> Vec<SocketAddr> {
    Processes::new(count, &|| ()).hosts
}

fn member(hosts: &[SocketAddr], rank: usize) -> ClusterBuilder {
    Cluster::builder().hosts(hosts).rank(rank).secret("open sesame")
}

fn reach(host: SocketAddr) -> TcpStream {
    std::iter::repeat_with(|| TcpStream::connect(host)).flatten().next().unwrap()
}

#[test]
fn settings_that_make_no_cluster_are_refused() {
    let refused = |builder: ClusterBuilder, words| fails(builder.connect(), ErrorKind::InvalidArgument, &[words]);
    let two = || Cluster::builder().hosts(["127.0.0.1:7000", "127.0.0.1:7001"]);
    refused(two().rank(0), "need a secret");
    refused(two().secret("s"), "need a rank");
    refused(two().secret("s").rank(2), "0 to 1");
    refused(Cluster::builder().rank(0), "no hosts");
    refused(Cluster::builder().hosts(["localhost", "localhost:1"]), "`localhost` is not `name:port`");
    refused(Cluster::builder().hosts(["localhost:1", "localhost:1"]), "listed twice");
    refused(Cluster::builder().hosts((1..=129).map(|port| format!("localhost:{port}"))), "may have 128");
    let everywhere = Cluster::builder().hosts(["0.0.0.0:7000", "127.0.0.1:7001"]).rank(0).secret("s");
    fails(everywhere.connect(), ErrorKind::Cluster, &["cannot listen", "the address by which the others reach it"]);
    assert!(!format!("{:?}", two().secret("open sesame")).contains("sesame"));
}

#[test]
fn a_variable_that_is_no_number_is_named() {
    let body = || fails(Cluster::from_env(), ErrorKind::InvalidArgument, &["PIPEWRIGHT_TIMEOUT is `1m`"]);
    if rank().is_some() {
        return body();
    }
    let processes = Processes::new(2, &body);
    processes.succeed(vec![processes.start(0, &[("PIPEWRIGHT_TIMEOUT", "1m")])]);
}

#[test]
fn a_process_that_never_starts_is_an_error_after_the_timeout() {
    let body =
        || fails(Cluster::from_env(), ErrorKind::Cluster, &["rank 1 (127.", "has not joined the cluster within 10s"]);
    if rank().is_some() {
        return body();
    }
    let processes = Processes::new(3, &body);
    processes.succeed([0, 2].map(|rank| processes.start(rank, &[("PIPEWRIGHT_TIMEOUT", "10")])).into());
}

#[test]
fn another_binary_is_refused() {
    let body = || fails(Cluster::from_env(), ErrorKind::Cluster, &["runs another program"]);
    if rank().is_some() {
        return body();
    }
    let mut processes = Processes::new(3, &body);
    let (mut started, copy) =
        (vec![processes.start(0, &[]), processes.start(2, &[])], processes.folder.path().join("copy"));
    std::fs::copy(std::mem::replace(&mut processes.program, copy.clone()), &copy).unwrap();
    std::fs::File::options().append(true).open(copy).unwrap().write_all(b"another").unwrap();
    started.push(processes.start(1, &[]));
    processes.succeed(started);
}

#[test]
fn another_secret_or_list_of_hosts_is_refused() {
    let (hosts, brief) = (free_hosts(3), Duration::from_secs(10));
    thread::scope(|scope| {
        let first = scope.spawn(|| member(&hosts[..2], 0).timeout(brief).connect());
        fails(
            member(&hosts[..2], 1).secret("guess").timeout(brief).connect(),
            ErrorKind::Cluster,
            &["rank 0 ", "has not joined"],
        );
        fails(first.join().unwrap(), ErrorKind::Cluster, &["rank 1 ", "did not prove the secret"]);
        let first = scope.spawn(|| member(&hosts[..2], 0).connect());
        fails(member(&hosts, 1).connect(), ErrorKind::Cluster, &["rank 0 has another list of hosts"]);
        fails(first.join().unwrap(), ErrorKind::Cluster, &["rank 1 has another list of hosts"]);
    });
}

#[test]
fn strangers_neither_join_nor_block_the_start() {
    let hosts = free_hosts(2);
    thread::scope(|scope| {
        let first = scope.spawn(|| still_works(&member(&hosts, 0).connect().unwrap()));
        drop(reach(hosts[0]));
        if cfg!(target_os = "linux") {
            let beside = Ipv4Addr::new(127, 0, fastrand::u8(1..), fastrand::u8(1..255));
            assert!(TcpStream::connect((beside, hosts[0].port())).is_err(), "it listens only on its own address");
        }
        let mut talkers = [&b"GET / HTTP/1.1\r\n\r\n"[..], &[0; 48], &[0xFF; 5000]].map(|words| {
            let mut stranger = reach(hosts[0]);
            stranger.write_all(words).unwrap();
            stranger
        });
        let silent = Vec::from_iter((0..140).map(|_| reach(hosts[0])));
        still_works(&member(&hosts, 1).connect().unwrap());
        first.join().unwrap();
        assert!(
            talkers.iter_mut().all(|stranger| stranger.read(&mut [0; 9]).unwrap_or(0) == 0),
            "a stranger is told nothing"
        );
        drop(silent);
    });
}

/// Gives the bytes between two members. A relay takes rank 1's call on rank 0's address, before rank 0 starts.
fn relayed(damaged_byte: usize, body: impl Fn(Cluster) + Sync) -> Vec<u8> {
    let (hosts, seen) = (free_hosts(2), Arc::new(Mutex::new(Vec::new())));
    let relay = TcpListener::bind(hosts[0]).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| body(member(&hosts, 1).connect().unwrap()));
        let caller = relay.accept().unwrap().0;
        drop(relay);
        scope.spawn(|| body(member(&hosts, 0).connect().unwrap()));
        let called = reach(hosts[0]);
        for (mut from, mut to) in [(caller.try_clone().unwrap(), called.try_clone().unwrap()), (called, caller)] {
            let seen = Arc::clone(&seen);
            scope.spawn(move || {
                let (mut bytes, mut passed) = ([0; 4096], 0);
                while let Ok(len @ 1..) = from.read(&mut bytes) {
                    damaged_byte
                        .checked_sub(passed)
                        .and_then(|at| bytes[..len].get_mut(at))
                        .into_iter()
                        .for_each(|byte| *byte ^= 1);
                    seen.lock().unwrap().extend(&bytes[..len]);
                    passed += len;
                    let _ = to.write_all(&bytes[..len]);
                }
                let _ = to.shutdown(std::net::Shutdown::Write);
            });
        }
    });
    seen.lock().unwrap().clone()
}

#[test]
fn the_traffic_is_encrypted() {
    let seen = relayed(usize::MAX, |cluster| {
        let own = vec!["a salary of 90000"; 5000];
        let all = query! { partitioned from text in shard(&own) select text.to_string() }.on_cluster(&cluster);
        assert_eq!(all.run().unwrap().len(), 10_000);
    });
    assert!(seen.len() > 170_000 && !seen.windows(6).any(|bytes| bytes == b"salary" || bytes == b"sesame"));
}

#[test]
fn a_changed_byte_is_an_error() {
    relayed(50_000, |cluster| {
        let all = query! { partitioned from n in 0..200_000_u64 select n * 1_000_003 }.on_cluster(&cluster);
        fails(all.run(), ErrorKind::Cluster, &["is lost"]);
    });
}

//! What each process gets of a result, and from which sources.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pipewright::{
    Batch, Cluster, Context, Error, ErrorKind, Flow, KeyedTable, Record, Sink, Table, query, shard, stream,
};
use pipewright_tests::processes::on_processes;
use pipewright_tests::{Batches, runs, tiny};

use crate::fails;

/// The number of each process.
fn gathered(cluster: &Cluster, own: usize) -> Vec<usize> {
    query! { partitioned from n in shard([own]) }.on_cluster(cluster).run().unwrap().into_vec()
}

/// Of some bytes in a line of a profile.
fn bytes(line: &str, word: &str) -> f64 {
    let mut words = line.split_once(word).unwrap().1.split([' ', ',']).filter(|word| !word.is_empty());
    let (number, unit): (f64, _) = (words.next().unwrap().parse().unwrap(), words.next().unwrap());
    number * 1024_f64.powi(["KiB", "MiB", "GiB"].iter().position(|own| *own == unit).map_or(0, |at| at as i32 + 1))
}

fn sent(profile: &pipewright::Profile) -> f64 {
    profile.to_string().lines().filter(|line| line.starts_with("rank ")).map(|line| bytes(line, "sent")).sum()
}

#[test]
fn with_no_variable_set_it_is_a_cluster_of_one() {
    fn is_shared<T: Send + Sync + 'static>(_: &T) {}
    let cluster = Cluster::from_env().unwrap();
    is_shared(&cluster);
    assert_eq!((cluster.rank(), cluster.processes()), (0, 1));
    let own = vec![3, 1, 2];
    assert_eq!(*query! { partitioned from n in shard(&own) order by n }.on_cluster(&cluster).run().unwrap(), [1, 2, 3]);
    // The address is not this machine's, so a socket could not be opened on it.
    assert_eq!(Cluster::builder().hosts(["192.0.2.1:7000"]).connect().unwrap().processes(), 1);
}

#[test]
fn every_way_to_collect_gives_the_whole_result() {
    on_processes(3, |cluster| {
        let squares = query! { partitioned from n in 0..200_000_i64 where n % 7 == 0 select n, square: n * n }
            .on_cluster(cluster);
        let expected = Vec::from_iter((0..200_000).step_by(7));
        assert!(squares.run().unwrap().iter().map(|row| row.n).eq(expected.iter().copied()));
        assert_eq!(squares.first().unwrap().unwrap().n, 0);
        fails(squares.one(), ErrorKind::RowCount, &["more"]);
        let page = squares.page(20_000, 2).unwrap();
        assert_eq!((page.total, page.rows[1].n), (expected.len(), expected[20_001]));
        assert_eq!(squares.to_table().unwrap().len(), expected.len());
        assert_eq!(squares.to_arrow().unwrap().iter().map(|batch| batch.num_rows()).sum::<usize>(), expected.len());
        assert_eq!(query! { partitioned from n in 0..9 where n == 8 }.on_cluster(cluster).one().unwrap(), 8);
        assert_eq!(query! { partitioned from n in 0..9 where n > 8 }.on_cluster(cluster).optional().unwrap(), None);
    });
}

#[test]
fn for_each_and_a_sink_get_a_share_and_the_shares_are_in_order() {
    struct Count;

    impl Sink<u64> for Count {
        type Local = usize;
        type Global = usize;
        type Output = usize;

        fn local(&self) -> usize {
            0
        }

        fn global(&self) -> usize {
            0
        }

        fn sink(&self, local: &mut usize, rows: Batch<'_, u64>, _: &Context) -> Result<Flow, Error> {
            *local += rows.len();
            Ok(Flow::Continue)
        }

        fn combine(&self, global: &mut usize, local: usize, _: &Context) -> Result<(), Error> {
            *global += local;
            Ok(())
        }

        fn finalize(self, global: usize, _: &Context) -> Result<usize, Error> {
            Ok(global)
        }
    }

    on_processes(3, |cluster| {
        // Half of the rows have one key.
        let key = |n: u64| if n.is_multiple_of(2) { 500 } else { n * 7919 % 1009 };
        let sorted = query! { partitioned from n in 0..600_000_u64 order by key(n) select n }.on_cluster(cluster);
        let mut own = Vec::new();
        sorted.for_each(|n| own.push(n)).unwrap();
        assert!((150_000..250_000).contains(&own.len()), "{}", own.len());
        assert_eq!(gathered(cluster, sorted.run_into(Count).unwrap()).iter().sum::<usize>(), 600_000);
        let mut expected = Vec::from_iter(0..600_000);
        expected.sort_by_key(|&n| key(n));
        assert!(*query! { partitioned from n in shard(&own) }.on_cluster(cluster).run().unwrap() == expected);
    });
}

#[test]
fn each_row_of_any_source_counts_once() {
    #[derive(Clone, Record)]
    struct Number {
        #[record(key)]
        n: i64,
    }

    on_processes(3, |cluster| {
        let (list, read) = (Vec::from_iter((0..100).map(|n| Number { n })), AtomicUsize::new(0));
        let (table, map) = (Table::from_iter(list.clone()), HashMap::<i64, i64>::from_iter((0..100).map(|n| (n, n))));
        let (tree, batches) = (BTreeMap::from_iter(map.clone()), query! { from r in &list }.to_arrow().unwrap());
        let batches = [batches[0].slice(0, 0), batches[0].slice(0, 40), batches[0].slice(40, 60)];
        let seen = |n: i64| (read.fetch_add(1, Relaxed), n).1;
        runs(query! { partitioned from r in &list select seen(r.n) }).are(0..100);
        assert!(gathered(cluster, read.load(Relaxed)).iter().all(|rows| (66..=68).contains(rows)));
        runs(query! { partitioned from r in &table select r.n }).are(0..100);
        runs(query! { partitioned from r in pipewright::arrow::<Number>(&batches) select r.n }).are(0..100);
        runs(query! { partitioned from (k, _) in &map select k }).hold(0..100);
        runs(query! { partitioned from (k, _) in &tree select k }).are(0..100);
        runs(query! { partitioned from k in map.keys() select sum(k) }).are([4950]);
        runs(query! { partitioned from r in Batches(&list) select r.n }).are(0..100);
        let groups = query! { from n in 0..200_000_i64 group by k: n * 7919 % 100_003 * 1_000_003 select sum(n) };
        let groups = groups.run().unwrap();
        runs(query! { partitioned from t in &groups select sum(t) }).are([199_999 * 100_000_i64]);
        let keyed = KeyedTable::from_iter(list.clone());
        runs(query! { partitioned from r in &keyed select r.n }).are(0..100);
        runs(query! { partitioned from r in &keyed where [3, 50, 99].contains(&r.n) select r.n }).are([3, 50, 99]);
        runs(query! { partitioned from r in &keyed where r.n == 70 select r.n }).are([70]);
        let once = query! { partitioned from n in stream(0..100_i64) select sum(n) };
        assert_eq!(once.on_cluster(cluster).one().unwrap(), 4950);
    });
}

#[test]
fn shards_follow_each_other_and_may_be_empty() {
    on_processes(3, |cluster| {
        let range = [0..0, 0..90, 90..100_i64][cluster.rank()].clone();
        let (own, map) = (Vec::from_iter(range.clone()), HashMap::<i64, ()>::from_iter(range.clone().map(|n| (n, ()))));
        runs(query! { partitioned from n in shard(&own) }).are(0..100);
        runs(query! { partitioned from n in shard(range.clone()) offset 85 limit 10 }).are(85..95);
        runs(query! { partitioned from (k, _) in shard(&map) order by k select k }).are(0..100);
        runs(query! { partitioned from n in shard(&own) select (first(n), last(n)) }).are([(Some(0), Some(99))]);
        runs(query! { partitioned from n in shard(&own) union all (from n in 100..120_i64) }).are(0..120);
        runs(query! { partitioned from a in shard(&own) join b in shard(&own) on a == b + 1 select count() }).are([99]);
        runs(query! {
            partitioned with recursive reach = (from z in [0_i64] select n: z union (from r in reach join e in shard(&own) on e == r.n + 1 select n: e))
            from r in reach select count()
        })
        .are([100]);
        let each = query! { partitioned from n in shard(stream(range)) select sum(n) };
        assert_eq!(each.on_cluster(cluster).one().unwrap(), 4950);
    });
}

#[test]
fn a_query_is_a_source() {
    on_processes(3, |cluster| {
        let own = [cluster.rank() as i64; 10];
        runs(query! { partitioned from n in query! { from n in 0..100 where n % 2 == 0 } select count() }).are([50]);
        runs(query! { partitioned from n in query! { from n in 0..100 order by n desc limit 3 } }).are([99, 98, 97]);
        let totals = query! { partitioned from r in shard(&own) group by r select total: sum(r) order by total };
        runs(query! { partitioned from t in &totals select t.total }).are([0, 10, 20]);
        runs(query! { partitioned from n in 0..3 where exists(from m in 0..1 select m: 1_i64 union all (from t in &totals select m: t.total)) }).are(0..3);
        let all = query! { from t in &totals select sum(t.total) };
        let alone = query! { partitioned from sum in &all }.on_cluster(cluster);
        fails(alone.one(), ErrorKind::InvalidArgument, &["only its own `shard(..)`"]);
        let outer = query! { from t in totals.on_cluster(cluster) select t.total };
        fails(outer.run(), ErrorKind::InvalidArgument, &["move `on_cluster`"]);
    });
}

#[test]
fn rows_without_an_encoding_are_made_in_every_process() {
    #[derive(Debug, PartialEq)]
    struct Plain {
        n: i64,
    }

    on_processes(3, |cluster| {
        let (all, own) = (Vec::from_iter(0..50_i64), [cluster.rank() as i64]);
        runs(query! { partitioned from n in &all where n > 47 select Plain { n } }).are([48, 49].map(|n| Plain { n }));
        runs(query! { partitioned from n in &all where n > 47 select ref n }).are([48, 49]);
        runs(query! { partitioned from n in shard(&own) order by n desc select Plain { n } })
            .are([2, 1, 0].map(|n| Plain { n }));
        runs(query! { partitioned from n in shard(&own) select Plain { n: sum(n) } }).are([Plain { n: 3 }]);
        let direct = query! { partitioned from n in shard(&own) select Plain { n } }.on_cluster(cluster);
        fails(direct.run(), ErrorKind::InvalidArgument, &["Plain", "derive `Record`"]);
        let drawn = query! { partitioned from n in &all select Plain { n: n + each fastrand::i64(0..9) } };
        fails(drawn.on_cluster(cluster).run(), ErrorKind::InvalidArgument, &["other values of its `each`"]);
        direct.for_each(|row| assert_eq!(row, Plain { n: own[0] })).unwrap();
    });
}

#[test]
fn a_limit_stops_the_later_processes() {
    on_processes(3, |cluster| {
        let small = query! { partitioned from n in 0..u64::MAX where n < 10 limit 3 }.on_cluster(cluster);
        assert_eq!(*small.run().unwrap(), [0, 1, 2]);
        assert_eq!(
            query! { partitioned from n in 0..u64::MAX where n == 5 }.on_cluster(cluster).first().unwrap(),
            Some(5)
        );
    });
}

#[test]
fn little_is_moved() {
    on_processes(3, |cluster| {
        let moved = |profile: Result<_, Error>| sent(&profile.unwrap());
        let mix = |n: u64| n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 1;
        let all = moved(query! { partitioned from n in 0..300_000_u64 order by mix(n) }.on_cluster(cluster).profile());
        assert!(all > 300_000.0, "{all}");
        let few = [
            moved(
                query! { partitioned from n in 0..300_000_u64 group by r: n % 9 select r, a: sum(n), b: max(n.to_string()) }
                    .on_cluster(cluster)
                    .profile(),
            ),
            moved(
                query! { partitioned from n in 0..300_000_u64 order by mix(n) limit 5 }.on_cluster(cluster).profile(),
            ),
            moved(
                query! { partitioned from n in 0..300_000_u64 join r in 0..9_u64 on n % 9 == r select count() }
                    .on_cluster(cluster)
                    .profile(),
            ),
        ];
        assert!(few.iter().all(|&bytes| bytes < 5000.0), "{few:?}");
        let (count, wanted) = (7, Vec::from_iter((0..300_000).map(mix)));
        let top = query! { partitioned from n in &wanted order by n offset 2 limit count }.on_cluster(cluster);
        let profile = top.profile().unwrap();
        assert!(sent(&profile) < 200_000.0, "{profile}");
        assert!(top.run().unwrap().iter().eq(BTreeSet::from_iter(&wanted).into_iter().skip(2).take(count)));
        // Both sides are large, and one row in ten of the second has a match.
        let tenths = Vec::from_iter((0..400_000_u64).step_by(10));
        let filtered = query! { partitioned from a in &tenths join b in 0..400_000_u64 on a == b select max(a + b) };
        let profile = filtered.on_cluster(cluster).profile().unwrap().to_string();
        let of_second = profile.lines().skip_while(|line| !line.ends_with("exchange b by b")).skip(1).take(3);
        assert!((50_000.0..300_000.0).contains(&of_second.map(|line| bytes(line, "sent")).sum::<f64>()), "{profile}");
    });
}

#[test]
fn a_profile_has_each_process_and_exchange() {
    on_processes(3, |cluster| {
        let query = query! { partitioned from n in 0..90_000_i64 group by k: n % 30_000 select k, total: sum(n) }
            .on_cluster(cluster);
        let profile = query.profile().unwrap().to_string();
        for rank in 0..3 {
            let lines = Vec::from_iter(profile.lines().filter(|line| line.contains(&format!("rank {rank}: "))));
            assert!(lines.len() == 3 && lines[1].contains(" ms ") && bytes(lines[1], "sent") > 20_000.0, "{profile}");
        }
        let total =
            |word| profile.lines().filter(|line| line.starts_with("rank")).map(|line| bytes(line, word)).sum::<f64>();
        assert!((total("sent") / total("received") - 1.0).abs() < 0.02, "{profile}");
    });
}

#[test]
fn each_process_spills_under_its_own_limit() {
    on_processes(3, |cluster| {
        let pairs = query! {
            partitioned from a in 0..400_000_i64 join b in 0..400_000_i64 on a * 7919 % 400_000 == b
            let text = format!("{b:030}")
            group by text
            select text, a: min(a)
            order by text
        };
        let pairs = pairs.on_cluster(cluster).memory_limit([2, 4, 400][cluster.rank()] << 20);
        assert_eq!(pairs.profile().unwrap().to_string().contains("spilled"), cluster.rank() < 2);
        let mut rows = 0;
        pairs.for_each(|row| rows += usize::from(row.text.parse() == Ok(row.a * 7919 % 400_000))).unwrap();
        assert_eq!(gathered(cluster, rows).iter().sum::<usize>(), 400_000);
    });
}

#[test]
fn a_row_may_be_larger_than_a_packet() {
    on_processes(2, |cluster| {
        let long = query! { partitioned from n in 0..4_usize select "é".repeat(n * 1_500_000) }.on_cluster(cluster);
        assert!(long.run().unwrap().iter().zip(0..).all(|(text, n)| *text == "é".repeat(n * 1_500_000)));
    });
}

#[test]
fn the_queries_of_several_threads_take_turns() {
    on_processes(2, |cluster| {
        let sums = || {
            for _ in 0..20 {
                assert_eq!(
                    tiny(query! { partitioned from n in 0..50 select sum(n) }).on_cluster(cluster).one().unwrap(),
                    1225
                );
            }
        };
        std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(sums)).map(|thread| thread.join().unwrap()));
        let inner = || query! { partitioned from n in 0..3 }.on_cluster(cluster).run();
        let outer = query! { partitioned from n in 0..2 }.on_cluster(cluster);
        outer.for_each(|_| fails(inner(), ErrorKind::InvalidArgument, &["inside another query"])).unwrap();
    });
}

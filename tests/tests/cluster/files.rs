//! Files are divided among the processes, and written in parts.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pipewright::{Cluster, CsvStyle, ErrorKind, Input, Record, csv, ndjson, parquet, partition_by, query, shard};
use pipewright_tests::processes::{folder, on_processes};
use pipewright_tests::{runs, tiny};

use crate::{fails, still_works};

#[derive(Clone, Debug, PartialEq, Record)]
struct Note {
    id: i64,
    text: String,
}

/// Rank 0 makes the files, and the others wait.
fn prepare(cluster: &Cluster, make: impl FnOnce(&Path)) -> std::path::PathBuf {
    if cluster.rank() == 0 {
        make(&folder());
    }
    still_works(cluster);
    folder()
}

fn names(folder: &Path) -> Vec<String> {
    let mut names =
        Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Its texts have line breaks, so that no block can be found without those before it.
fn notes(ids: std::ops::Range<i64>) -> pipewright::Query<impl pipewright::Plan<Row = Note>> {
    query! { from id in ids select Note { id, text: format!("a\n{id},\"b\"") } }
}

#[test]
fn one_file_is_divided_by_row_groups_or_blocks() {
    on_processes(3, |cluster| {
        let at = prepare(cluster, |at| {
            notes(0..800_000).write_parquet(at.join("notes.parquet")).unwrap();
            notes(0..800_000).write_csv(at.join("notes.csv"), CsvStyle::Exact).unwrap();
            notes(0..800_000).write_ndjson(at.join("notes.ndjson")).unwrap();
        });
        macro_rules! divided {
            ($($source:expr),*) => {$(
                let mut own = Vec::new();
                query! { partitioned from n in $source select n.id }.on_cluster(cluster).for_each(|id| own.push(id)).unwrap();
                assert!((130_000..400_000).contains(&own.len()), "{}", own.len());
                assert!(query! { partitioned from id in shard(&own) }.on_cluster(cluster).run().unwrap().iter().copied().eq(0..800_000));
                let early = query! { partitioned from n in $source where n.id < 700_000 select (count(), sum(n.id)) };
                assert_eq!(early.on_cluster(cluster).one().unwrap(), (700_000, 699_999 * 350_000));
            )*};
        }
        divided!(
            parquet::<Note>(at.join("notes.parquet")),
            csv::<Note>(at.join("notes.csv")),
            ndjson::<Note>(at.join("notes.ndjson"))
        );
    });
}

#[test]
fn files_of_any_size_and_kind_give_their_rows_once_and_in_order() {
    on_processes(3, |cluster| {
        let ends = [0, 1, 1, 30, 31, 33, 60];
        let at = prepare(cluster, |at| {
            for (number, ends) in ends.windows(2).enumerate() {
                notes(ends[0]..ends[1]).write_parquet(at.join(format!("{number}.parquet"))).unwrap();
                notes(ends[0]..ends[1]).write_csv(at.join(format!("{number}.csv")), CsvStyle::Exact).unwrap();
                let mut packed = flate2::write::GzEncoder::new(
                    fs::File::create(at.join(format!("{number}.csv.gz"))).unwrap(),
                    Default::default(),
                );
                packed.write_all(&fs::read(at.join(format!("{number}.csv"))).unwrap()).unwrap();
            }
        });
        runs(query! { partitioned from n in parquet::<Note>(at.join("*.parquet")) select n.id }).are(0..60);
        runs(query! { partitioned from n in parquet::<Note>(at.join("*.parquet")) select sum(n.id) }).are([1770]);
        for pattern in ["*.csv", "*.csv.gz"] {
            runs(query! { partitioned from n in csv::<Note>(at.join(pattern)) select n.id }).are(0..60);
            runs(query! { partitioned from n in csv::<Note>(at.join(pattern)) select sum(n.id) }).are([1770]);
        }
        let own = at.join(["2.csv", "3.csv", "4.csv"][cluster.rank()]);
        runs(query! { partitioned from n in shard(csv::<Note>(&own)) select n.id }).are(1..33);
        let piped = csv::<Note>(Input::reader(fs::File::open(&own).unwrap()));
        assert_eq!(query! { partitioned from n in piped select count() }.on_cluster(cluster).one().unwrap(), 29);
    });
}

#[test]
fn processes_that_see_other_files_are_refused() {
    on_processes(3, |cluster| {
        let at = prepare(cluster, |at| {
            for (rank, text) in ["id,text\n1,a\n", "id,text\n1,a\n", "id,text\n2,a\n"].iter().enumerate() {
                fs::create_dir(at.join(rank.to_string())).unwrap();
                fs::write(at.join(format!("{rank}/notes.csv")), text).unwrap();
                (0..=rank / 2)
                    .for_each(|more| fs::write(at.join(format!("{rank}/more{more}.csv")), "id,text\n").unwrap());
            }
        });
        std::env::set_current_dir(at.join(cluster.rank().to_string())).unwrap();
        let read = |path: &str| {
            query! { partitioned from n in csv::<Note>(path) select n.id }.on_cluster(cluster).for_each(|_| panic!())
        };
        fails(read("notes.csv"), ErrorKind::Cluster, &["source's files", "rank 2 has another than rank 0"]);
        fails(read("more*.csv"), ErrorKind::Cluster, &["rank 2 has more0.csv and 1 more"]);
        fails(read("more1.csv"), ErrorKind::Cluster, &["source's files"]);
        fails(read("none.csv"), ErrorKind::Io, &["none.csv"]);
    });
}

#[test]
fn what_must_hold_of_a_whole_text_holds_across_processes() {
    #[derive(Record)]
    struct Sale {
        amount: f64,
        note: Option<String>,
    }

    on_processes(3, |cluster| {
        let bytes = |head: &str, rows: [&str; 3]| {
            Input::bytes(format!("{head}{}", rows.map(|row| row.repeat(200_000)).concat()))
        };
        let sum = |source: pipewright::External<Sale, pipewright::Csv>| {
            query! { partitioned from s in source select sum(s.amount) }.on_cluster(cluster).one()
        };
        let sales = |rows| csv::<Sale>(bytes("amount;note\n", rows));
        assert_eq!(sum(sales(["100;plain\n", "1,5;comma\n", "2,5;comma\n"])).unwrap(), 20_800_000.0);
        let late =
            format!("amount;note\n{}1.5;a\n{}2,5;a\n", "100;plain\n".repeat(50_000), "100;plain\n".repeat(500_000));
        fails(
            sum(csv::<Sale>(Input::bytes(late))),
            ErrorKind::InvalidInput,
            &["line 50002", "line 550003", "decimal separator"],
        );
        let mixed = format!("amount;note\n$1;a\n{}€2;a\n", "100;plain\n".repeat(500_000));
        fails(sum(csv::<Sale>(Input::bytes(mixed))), ErrorKind::InvalidInput, &["two currencies", "line 500003"]);

        let objects = |last: &str| ndjson::<Sale>(Input::bytes("{\"amount\":1}\n".repeat(30) + last)).check_keys();
        let noted =
            |last| tiny(query! { partitioned from s in objects(last) select count(s.note) }).on_cluster(cluster).one();
        assert_eq!(noted("{\"amount\":1,\"note\":\"a\"}\n").unwrap(), 1);
        fails(noted(""), ErrorKind::InvalidInput, &["no object in any file has a key for `note`"]);

        let bad = AtomicUsize::new(0);
        let tolerant = |most| {
            let rows = Input::bytes(format!("amount,note\n{}", "1,a\nx,a\n".repeat(30)));
            let source = csv::<Sale>(rows).on_bad_row(|_| _ = bad.fetch_add(1, Relaxed)).max_bad_rows(most);
            tiny(query! { partitioned from s in source select count() }).on_cluster(cluster).one()
        };
        assert_eq!(tolerant(30).unwrap(), 30);
        assert_eq!(
            query! { partitioned from n in shard([bad.load(Relaxed)]) select sum(n) }
                .on_cluster(cluster)
                .one()
                .unwrap(),
            30
        );
        fails(tolerant(29), ErrorKind::InvalidInput, &["more bad rows than the 29 allowed"]);
    });
}

#[test]
fn a_write_has_a_part_of_each_process_and_a_mark() {
    on_processes(3, |cluster| {
        let (at, all) = (folder(), notes(0..200_000).run().unwrap().into_vec());
        let sorted = query! { partitioned from n in &all order by n.id desc }.on_cluster(cluster);
        sorted.write_parquet(at.join("sorted")).unwrap();
        assert_eq!(
            names(&at.join("sorted")),
            ["_SUCCESS", "part-00000.parquet", "part-00001.parquet", "part-00002.parquet"]
        );
        assert!(query! { from n in parquet::<Note>(at.join("sorted")) }.run().unwrap().iter().eq(all.iter().rev()));
        fails(sorted.write_parquet(at.join("sorted")), ErrorKind::Io, &["not an empty folder"]);
        fails(
            sorted.write_csv(at.join(cluster.rank().to_string()), CsvStyle::Exact),
            ErrorKind::Cluster,
            &["what they write"],
        );

        query! { partitioned from n in &all where n.id == 0 }
            .on_cluster(cluster)
            .write_csv(at.join("one"), CsvStyle::Exact)
            .unwrap();
        assert_eq!(
            (names(&at.join("one")).len(), query! { from n in csv::<Note>(at.join("one")) }.run().unwrap().len()),
            (4, 1)
        );
        let keyed = query! { partitioned from n in &all select n.id, text: (n.id % 2).to_string() }.on_cluster(cluster);
        keyed.write_ndjson(partition_by(at.join("keyed"), ["text"])).unwrap();
        assert_eq!(
            (names(&at.join("keyed")), names(&at.join("keyed/text=1")).len()),
            (["_SUCCESS", "text=0", "text=1"].map(String::from).into(), 3)
        );
        assert_eq!(
            query! { from n in ndjson::<Note>(at.join("keyed")) where n.text == "1" select count() }.one().unwrap(),
            100_000
        );
    });
}

#[test]
fn a_write_that_fails_in_one_process_leaves_no_part_and_no_mark() {
    on_processes(3, |cluster| {
        let (at, divided) = (
            folder().join("out"),
            |last: i64| query! { move partitioned from n in 0..90_i64 select n, q: 9 / (n - last) },
        );
        fails(
            divided(89).on_cluster(cluster).write_csv(&at, CsvStyle::Exact),
            ErrorKind::DivisionByZero,
            &["rank 2: "],
        );
        still_works(cluster);
        assert_eq!(names(&at), [""; 0]);
        still_works(cluster);
        divided(90).on_cluster(cluster).write_csv(&at, CsvStyle::Exact).unwrap();
        assert_eq!(names(&at).len(), 4);
    });
}

#[test]
fn a_cluster_of_one_writes_a_folder_too() {
    let (at, cluster) = (tempfile::tempdir().unwrap(), Cluster::builder().connect().unwrap());
    query! { partitioned from n in 0..3 select n }.on_cluster(&cluster).write_csv(at.path(), CsvStyle::Exact).unwrap();
    assert_eq!(names(at.path()), ["_SUCCESS", "part-00000.csv"]);
    assert_eq!(fs::read_to_string(at.path().join("part-00000.csv")).unwrap(), "n\n0\n1\n2\n");
}

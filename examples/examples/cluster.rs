//! Runs TPC-H on several processes, which generate their parts of the tables, write them as Parquet and query those.

#[path = "../src/tpch/queries.rs"]
mod queries;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::OnceLock;

use clap::Parser;
use pipewright::{Cluster, shard};
use pipewright_examples::tpch::files::Database;
use pipewright_examples::tpch::{self, Timed};

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Runs TPC-H on several processes of this machine, or as one process of the cluster in PIPEWRIGHT_HOSTS.
#[derive(Parser)]
struct Options {
    /// The number of processes to start
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u8).range(1..=128))]
    processes: u8,
    /// The scale factor; at 1 the results are compared with the official answers
    #[arg(long, default_value = "0.1", value_parser = tpch::scale)]
    scale: f64,
    /// A folder for the tables that all processes see; they are generated if it is empty [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Runs each query once more, and prints what each process did and sent
    #[arg(long)]
    profile: bool,
}

static CLUSTER: OnceLock<Cluster> = OnceLock::new();

fn cluster() -> &'static Cluster {
    CLUSTER.get().expect("it is joined before any query")
}

/// All that the queries need to go from one process to many.
macro_rules! query {
    (move $($query:tt)*) => { pipewright::query! { move partitioned $($query)* }.on_cluster(crate::cluster()) };
    ($($query:tt)*) => { pipewright::query! { partitioned $($query)* }.on_cluster(crate::cluster()) };
}
use query;

fn main() -> ExitCode {
    let options = Options::parse();
    match if std::env::var_os("PIPEWRIGHT_HOSTS").is_some() { take_part(&options) } else { launch(&options) } {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Does what a scheduler would: starts this program once for each rank.
fn launch(options: &Options) -> Outcome {
    let free = (0..options.processes).map(|_| TcpListener::bind("127.0.0.1:0")).collect::<Result<Vec<_>, _>>()?;
    let hosts = free.into_iter().map(|port| Ok(port.local_addr()?.to_string())).collect::<std::io::Result<Vec<_>>>()?;
    let (folder, mut secret, mut children) = (tempfile::tempdir()?, [0; 32], Vec::new());
    getrandom::fill(&mut secret).map_err(|cause| cause.to_string())?;
    for rank in 0..hosts.len() {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1));
        if options.data.is_none() {
            command.arg("--data").arg(folder.path());
        }
        command.env("PIPEWRIGHT_HOSTS", hosts.join(",")).env("PIPEWRIGHT_RANK", rank.to_string());
        children.push(command.env("PIPEWRIGHT_SECRET", format!("{secret:?}")).spawn()?);
    }
    let ends = children.iter_mut().map(|child| child.wait()).collect::<Result<Vec<_>, _>>()?;
    if ends.iter().all(|end| end.success()) { Ok(()) } else { Err("a process has failed".into()) }
}

fn take_part(options: &Options) -> Outcome {
    let folder = options.data.as_deref().ok_or("a process of a cluster needs --data")?;
    // Before it joins, since no process can write until all have.
    let is_empty = folder.read_dir().map_or(true, |mut entries| entries.next().is_none());
    let joined = Cluster::from_env()?;
    let is_first = CLUSTER.get_or_init(|| joined).rank() == 0;
    if is_empty {
        generate(folder, options.scale)?;
    }
    let db = Database::open(folder, options.scale);
    for number in 1..=22 {
        let query = queries::numbered(number, &db, rayon::current_num_threads()).ok_or("there is no such query")?;
        let (time, rows) = query.time()?;
        let (rows, profile) = (rows.to_string(), options.profile.then(|| query.measure()).transpose()?);
        if is_first {
            println!("Q{number}: {} rows in {:.1} ms", rows.lines().count() - 2, time.as_secs_f64() * 1e3);
            profile.into_iter().for_each(|profile| println!("\n{profile}"));
        }
        if options.scale == 1.0 {
            tpch::check(number, &rows)
                .map_err(|found| format!("Q{number} differs from the official answer: {found}"))?;
        }
    }
    if is_first && options.scale == 1.0 {
        println!("All results match the official answers.");
    }
    Ok(())
}

fn generate(folder: &Path, scale: f64) -> Outcome {
    let own = tpch::Database::generate_part(scale, cluster().rank(), cluster().processes());
    std::fs::create_dir_all(folder)?;
    macro_rules! write_all {
        ($($table:ident: $source:expr),*) => {
            $(query! { from row in $source }.write_parquet(folder.join(stringify!($table)))?;)*
        };
    }
    write_all! {
        region: &own.region, nation: &own.nation,
        supplier: shard(&own.supplier), customer: shard(&own.customer), part: shard(&own.part),
        partsupp: shard(&own.partsupp), orders: shard(&own.orders), lineitem: shard(&own.lineitem)
    }
    Ok(())
}

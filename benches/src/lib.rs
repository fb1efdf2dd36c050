//! Pipewright's side of `compare.py`, which asks for one run at a time so that the engines take turns.
//!
//! A runner's arguments are the directory of the tables, the number of threads and the scale. Each line of
//! its input is a verb and the name of a query. Each answer is a number of lines, and then those lines.

mod lap;

use std::error::Error;
use std::ops::Deref;
use std::path::PathBuf;

use pipewright::{Plan, Query, ReadRow, Record, Table, WriteRow, parquet, query};
use pipewright_examples::tpch::{Database, Timed};

pub use self::lap::Lap;

/// The result of a runner or one of its steps.
pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// What a runner was started with.
pub struct Setting {
    /// Of the tables.
    pub directory: PathBuf,
    /// For each query.
    pub threads: usize,
    /// Of TPC-H or TPC-DS.
    pub scale: f64,
}

/// A query, whatever its type of rows.
pub trait Job {
    /// The time until its whole result is there.
    fn time(&self) -> Outcome<Lap>;
    /// Its rows, or the path of a file of them.
    fn answer(&self, setting: &Setting) -> Outcome<String>;
    /// Its pipelines, if it has any.
    fn explain(&self) -> String {
        String::new()
    }
    /// What its pipelines do.
    fn profile(&self) -> Outcome<String> {
        Ok(String::new())
    }
}

impl Setting {
    /// From the arguments of the program.
    pub fn read() -> Outcome<Self> {
        let [_, directory, threads, scale] = &Vec::from_iter(std::env::args())[..] else {
            return Err("usage: DIRECTORY THREADS SCALE".into());
        };
        rayon::ThreadPoolBuilder::new().num_threads(threads.parse()?).build_global()?;
        Ok(Self { directory: directory.into(), threads: threads.parse()?, scale: scale.parse()? })
    }

    /// The Parquet file of a table.
    pub fn path(&self, table: &str) -> PathBuf {
        self.directory.join(table).with_extension("parquet")
    }

    /// A table of the suite, which is empty if the suite lacks it.
    pub fn load<T: ReadRow + Send>(&self, table: &str) -> Outcome<Table<T>> {
        let path = self.path(table);
        Ok(if path.exists() { Table::load(parquet(path))? } else { Table::new() })
    }

    /// A table of the suite as structs.
    pub fn rows<T: ReadRow + Send>(&self, table: &str) -> Outcome<Vec<T>> {
        Ok(query! { from row in parquet::<T>(self.path(table)) }.run()?.into_vec())
    }

    /// Writes a large answer, and gives the line that says where.
    pub fn hand_over<T: Record + WriteRow + Send>(&self, answer: Table<T>) -> Outcome<String> {
        let path = self.path("pipewright-answer");
        query! { from row in answer }.write_parquet(&path)?;
        Ok(format!("{}\n", path.display()))
    }

    /// The tables of TPC-H.
    pub fn tpch(&self) -> Outcome<Database> {
        macro_rules! load {
            ($($table:ident)*) => { Database { $($table: self.load(stringify!($table))?,)* scale: self.scale } };
        }
        Ok(load!(region nation supplier customer part partsupp orders lineitem))
    }

    /// Answers requests until the input ends.
    pub fn serve<'a>(&self, job: impl Fn(&str) -> Option<Box<dyn Job + 'a>>) -> Outcome {
        println!("ready");
        for line in std::io::stdin().lines() {
            let line = line?;
            let (verb, name) = line.split_once(' ').ok_or("expected a verb and a query")?;
            let job = job(name).ok_or("there is no such query")?;
            let answer = match verb {
                "time" => format!("{}\n", job.time()?),
                "answer" => job.answer(self)?,
                "explain" => job.explain(),
                _ => job.profile()?,
            };
            print!("{}\n{answer}", answer.lines().count());
        }
        Ok(())
    }

    /// [`Self::serve`] for the queries of TPC-H.
    pub fn serve_tpch<'a>(&self, numbered: impl Fn(usize) -> Option<Box<dyn Timed + 'a>>) -> Outcome {
        self.serve(|name| Some(Box::new(Printed(numbered(name.parse().ok()?)?))))
    }
}

/// A query whose rows are few enough to print.
pub struct Printed<Q>(pub Q);

impl<Q: Deref<Target: Timed>> Job for Printed<Q> {
    fn time(&self) -> Outcome<Lap> {
        Ok(Lap::of(|| self.0.time())?)
    }

    fn answer(&self, _: &Setting) -> Outcome<String> {
        Ok(self.0.time()?.1.to_string())
    }

    fn explain(&self) -> String {
        self.0.plan()
    }

    fn profile(&self) -> Outcome<String> {
        Ok(self.0.measure()?.to_string())
    }
}

/// A query whose result is a `Table`, as that of the other engines is a table.
pub struct Columnar<P>(pub Query<P>);

impl<P: Plan<Row: Record + WriteRow>> Job for Columnar<P> {
    fn time(&self) -> Outcome<Lap> {
        Ok(Lap::of(|| self.0.to_table())?)
    }

    fn answer(&self, setting: &Setting) -> Outcome<String> {
        setting.hand_over(self.0.to_table()?)
    }

    fn explain(&self) -> String {
        self.0.explain().to_string()
    }

    fn profile(&self) -> Outcome<String> {
        Ok(self.0.profile()?.to_string())
    }
}

/// The [`Columnar`] job with this name, if there is one.
#[macro_export]
macro_rules! columnar {
    ($name:expr, $($known:literal { $($query:tt)* })*) => {
        match $name {
            $($known => Some(Box::new($crate::Columnar(::pipewright::query! { $($query)* }))),)*
            _ => None,
        }
    };
}

/// The bytes that this process has in memory. It needs Linux.
pub fn resident_bytes() -> Outcome<usize> {
    status_bytes("VmRSS:")
}

/// The most that it has had.
pub fn resident_peak() -> Outcome<usize> {
    status_bytes("VmHWM:")
}

fn status_bytes(label: &str) -> Outcome<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
    Ok(kibibytes.ok_or("the resident memory is unknown")?.parse::<usize>()? * 1024)
}

//! Pipewright's side of `compare.py`, which asks for one run at a time so that the engines take turns.
//!
//! A runner's arguments are the directory of the tables, the number of threads and the scale. Each line of
//! its input is a verb and the name of a query. Each answer is a number of lines, and then those lines.

use std::error::Error;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use pipewright::{Plan, Profile, Query, ReadRow, Record, Table, WriteRow, parquet, query};
use pipewright_examples::tpch::{Database, Timed};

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
    fn time(&self) -> Outcome<Duration>;
    /// Its rows, or the path of a file of them.
    fn answer(&self, setting: &Setting) -> Outcome<String>;
    /// Its pipelines.
    fn explain(&self) -> String;
    /// What its pipelines do.
    fn profile(&self) -> Outcome<Profile>;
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

    /// A table of the suite, which is empty if the suite lacks it.
    pub fn load<T: ReadRow + Send>(&self, table: &str) -> Outcome<Table<T>> {
        let path = self.directory.join(table).with_extension("parquet");
        Ok(if path.exists() { Table::load(parquet(path))? } else { Table::new() })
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
                "time" => format!("{}\n", job.time()?.as_secs_f64() * 1e3),
                "answer" => job.answer(self)?,
                "explain" => job.explain(),
                _ => job.profile()?.to_string(),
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
    fn time(&self) -> Outcome<Duration> {
        Ok(self.0.time()?.0)
    }

    fn answer(&self, _: &Setting) -> Outcome<String> {
        Ok(self.0.time()?.1.to_string())
    }

    fn explain(&self) -> String {
        self.0.plan()
    }

    fn profile(&self) -> Outcome<Profile> {
        Ok(self.0.measure()?)
    }
}

/// A query whose result is a `Table`, as that of the other engines is a table.
pub struct Columnar<P>(pub Query<P>);

impl<P: Plan<Row: Record + WriteRow>> Job for Columnar<P> {
    fn time(&self) -> Outcome<Duration> {
        let start = Instant::now();
        let _table = self.0.to_table()?;
        Ok(start.elapsed())
    }

    fn answer(&self, setting: &Setting) -> Outcome<String> {
        let path = setting.directory.join("pipewright-answer.parquet");
        query! { from row in self.0.to_table()? }.write_parquet(&path)?;
        Ok(format!("{}\n", path.display()))
    }

    fn explain(&self) -> String {
        self.0.explain().to_string()
    }

    fn profile(&self) -> Outcome<Profile> {
        Ok(self.0.profile()?)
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

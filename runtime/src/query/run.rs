//! What the emitted code drives its pipelines with.

use std::marker::PhantomData;

use crate::base::error::{ErrorKind, Result};
use crate::base::hash::WordHasher;
use crate::chunk::{Chunk, Kernel, Scratch, Slot};
use crate::driver::schedule;
use crate::exchange::encode::Codec;
use crate::exchange::result::Outlet;
use crate::exchange::staged::Staged;
use crate::exchange::stages;
use crate::exchange::task::Task;
use crate::operator::join::Join;
use crate::pipeline::Pipeline;
use crate::run::context::Context;
use crate::run::link::Link;
use crate::run::outline::Role;
use crate::run::stop::Failure;
use crate::sink::fields::{Exports, Fields};
use crate::sink::output::{Columns, Destination, Exporting, Output};
use crate::table::whole::WholeColumns;

/// One run of a query. The sink's type is erased, so the query is compiled once for all sinks.
pub struct QueryRun<'a, R> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) destination: &'a dyn Destination<R>,
}

impl<'a, R> QueryRun<'a, R> {
    #[inline]
    pub fn output<'k>(&'k self, project: Kernel<'k, Vec<R>>) -> Output<'k, R> {
        Output { project, fields: Fields::Computed, destination: self.destination }
    }

    /// As [`Self::output`], for the whole rows of a source, which may hold them as columns.
    #[inline]
    pub fn output_whole<'k>(
        &'k self,
        project: Kernel<'k, Vec<R>>,
        whole: Option<&'k dyn WholeColumns<R>>,
    ) -> Output<'k, R> {
        Output { fields: whole.map_or(Fields::Computed, Fields::Whole), ..self.output(project) }
    }

    /// As [`Self::output`], for a struct whose fields are plain columns. They are read by these slots.
    #[inline]
    pub fn output_of<'k>(
        &'k self,
        project: Kernel<'k, Vec<R>>,
        exports: Exports<'k>,
        slots: &'k [Slot],
    ) -> Exporting<'k, R> {
        let rows = Output { fields: Fields::Named(exports), ..self.output(project) };
        Exporting { rows, columns: Columns::new(exports, slots, self.destination.columns()) }
    }

    /// Evaluates a setting, such as a limit. An error that is raised inside a closure is caught.
    pub fn evaluate<T>(&self, evaluate: impl Fn() -> Result<T>) -> Result<T> {
        let mut value = None;
        self.context.stop().attempt(&mut || evaluate().map(|evaluated| value = Some(evaluated)));
        self.context.stop().conclude().map(|()| value.expect("an evaluation gives a value or fails"))
    }

    pub fn context(&self) -> &'a Context<'a> {
        self.context
    }

    #[inline]
    pub fn drive(&self, pipelines: &[Pipeline<'_>]) -> Result<()> {
        drive(pipelines, self.context)
    }

    /// Runs the build side of a subquery, whose failure counts only if a row reaches its probe.
    pub fn drive_deferring(&self, pipelines: &[Pipeline<'_>], join: &Join<'_>) -> Result<()> {
        self.context.stop().attempt(&mut || schedule::run(pipelines, self.context));
        match self.context.stop().recover() {
            // It can be helped only before a row has reached the result.
            Some(Failure::Error(error)) if error.kind() == ErrorKind::MemoryLimit && self.is_partitioned() => {
                Err(error)
            }
            failure => {
                join.defer(failure);
                Ok(())
            }
        }
    }

    fn is_partitioned(&self) -> bool {
        self.context.outline(0).role != Role::Ordinary
    }

    pub fn rows(&self) -> PhantomData<R> {
        PhantomData
    }

    /// The same in all processes of a cluster.
    pub fn seed(&self) -> u64 {
        self.context.link().map_or_else(|| WordHasher::default().seed, Link::seed)
    }

    /// Runs a `partitioned` query: by the attempt if that fits in one process's memory, and otherwise by the stages.
    #[inline]
    pub fn partitioned(&self, codec: &Codec<R>, staged: &Staged<'_>) -> Result<()> {
        let (restart, last) = (|| self.destination.restart(), staged.stages.len() - 1);
        let deliver = |task: &Task<'_>| {
            let rows = task.rows(last, 0);
            let project = |chunk: &Chunk, _: &mut Scratch, out: &mut Vec<R>| {
                codec.rebuild(&rows, chunk, out);
                Ok(())
            };
            let (output, number) = (self.output(&project), staged.stages[last].pipelines.end - 1);
            let (source, sink) = (rows.pruned().scan(), &task.output(&output));
            self.drive(&[Pipeline { number, source, joins: None, operators: &[], sink, after: &[], continued: false }])
        };
        let outlet = Outlet {
            restart: self.destination.may_restart().then_some(&restart),
            whole_rows: self.destination.whole_rows(),
            deliver: (cfg!(feature = "cluster") && codec.exists()).then_some(&deliver),
            row_type: std::any::type_name::<R>(),
        };
        stages::run(staged, &outlet, self.context)
    }
}

fn drive(pipelines: &[Pipeline<'_>], context: &Context) -> Result<()> {
    context.stop().attempt(&mut || schedule::run(pipelines, context));
    context.stop().conclude()
}

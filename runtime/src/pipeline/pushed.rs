//! A source that is itself a query: its last pipeline pushes each chunk on through the one that scans it.

use super::Flow;
use crate::base::error::Result;
use crate::run::context::Context;

pub trait Pusher: Sync {
    /// Runs to its end. Each of its last workers takes one from the intake.
    fn push(&self, intake: &dyn Intake, context: &Context) -> Result<()>;
}

/// The pipeline that scans a [`Pusher`].
pub trait Intake: Sync {
    fn worker(&self) -> Box<dyn Inlet + '_>;
}

/// One worker of that pipeline.
pub trait Inlet: Send {
    fn number(&self) -> usize;

    /// Takes the worker's batch, which has this many rows.
    fn push(&mut self, morsel: usize, rows: usize) -> Result<Flow>;

    fn end_morsel(&mut self, morsel: usize) -> Result<Flow>;

    fn combine(self: Box<Self>) -> Result<()>;
}

//! The public end of a query: [`Sink`].

pub(crate) mod fields;
pub(crate) mod gather;
pub(crate) mod in_order;
pub(crate) mod output;
pub(crate) mod paging;
pub(crate) mod relay;
pub(crate) mod result_ids;
pub(crate) mod table;

use std::vec::Drain;

use crate::base::error::Error;
use crate::pipeline::Flow;
use crate::run::context::Context;

/// Takes a query's rows in parallel, through [`Query::run_into`](crate::Query::run_into).
///
/// | step | when | state |
/// | --- | --- | --- |
/// | [`sink`](Self::sink) | per batch, on many threads | one worker's `Local`, without locks |
/// | [`combine`](Self::combine) | once per worker, while others may still sink | consumes the `Local` into the `Global` |
/// | [`finalize`](Self::finalize) | once, after every `combine`, on the calling thread | consumes the `Global` |
///
/// If the query fails, the remaining steps are skipped and the states are dropped.
///
/// ```
/// use pipewright::{Batch, Context, Error, Flow, Sink, query};
///
/// struct Bytes;
///
/// impl Sink<String> for Bytes {
///     type Local = usize;
///     type Global = usize;
///     type Output = usize;
///
///     fn local(&self) -> usize { 0 }
///     fn global(&self) -> usize { 0 }
///
///     fn sink(&self, local: &mut usize, rows: Batch<'_, String>, _: &Context) -> Result<Flow, Error> {
///         *local += rows.map(|text| text.len()).sum::<usize>();
///         Ok(Flow::Continue)
///     }
///
///     fn combine(&self, global: &mut usize, local: usize, _: &Context) -> Result<(), Error> {
///         *global += local;
///         Ok(())
///     }
///
///     fn finalize(self, global: usize, _: &Context) -> Result<usize, Error> {
///         Ok(global)
///     }
/// }
///
/// let words = ["push", "pull", "pipeline"];
/// assert_eq!(query! { from w in &words where w != "pull" }.run_into(Bytes)?, 12);
/// # Ok::<(), Error>(())
/// ```
pub trait Sink<Row>: Sync {
    /// The state of one worker.
    type Local: Send;
    /// The state that the workers' states are combined into.
    type Global: Send;
    /// What `run_into` returns.
    type Output;

    /// Starts a worker's state.
    fn local(&self) -> Self::Local;

    /// Starts the global state.
    fn global(&self) -> Self::Global;

    /// Takes some rows, at least one.
    fn sink(&self, local: &mut Self::Local, rows: Batch<'_, Row>, context: &Context) -> Result<Flow, Error>;

    /// Takes the state of a worker that has run out of morsels. One call runs at a time.
    fn combine(&self, global: &mut Self::Global, local: Self::Local, context: &Context) -> Result<(), Error>;

    /// Makes the output.
    fn finalize(self, global: Self::Global, context: &Context) -> Result<Self::Output, Error>;
}

/// An iterator over some consecutive rows of one morsel.
pub struct Batch<'a, Row> {
    pub(crate) rows: Drain<'a, Row>,
    pub(crate) morsel: usize,
}

impl<Row> Batch<'_, Row> {
    /// The number of the morsel that these rows come from.
    ///
    /// One worker gets all the batches of a morsel, in order. So a stable sort of the batches by
    /// this number gives the order of the query's result.
    pub fn morsel(&self) -> usize {
        self.morsel
    }
}

impl<Row> Iterator for Batch<'_, Row> {
    type Item = Row;

    #[inline]
    fn next(&mut self) -> Option<Row> {
        self.rows.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rows.size_hint()
    }
}

impl<Row> ExactSizeIterator for Batch<'_, Row> {}

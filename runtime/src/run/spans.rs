//! A `tracing` span for the run, and one in it for each pipeline. Without the feature, these do nothing.

use super::outline::Outlines;
#[cfg(feature = "tracing")]
use super::outline::{Outline, Placed};

#[cfg(feature = "tracing")]
pub(crate) struct Spans {
    /// None if nobody listens.
    pipelines: Vec<Placed>,
    query: tracing::Span,
    /// The calling thread's, which a helper would not find by itself.
    dispatch: tracing::Dispatch,
}

#[cfg(feature = "tracing")]
#[derive(Clone, Default)]
pub(crate) struct Span(Option<(tracing::Span, tracing::Dispatch)>);

#[cfg(feature = "tracing")]
impl Spans {
    pub fn new(outlines: &Outlines) -> Self {
        let query = tracing::info_span!(target: "pipewright", "query", pipelines = outlines.len());
        let pipelines = if query.is_disabled() { Vec::new() } else { outlines.placed() };
        Self { pipelines, query, dispatch: tracing::dispatcher::get_default(Clone::clone) }
    }

    pub fn open(&self, pipeline: usize) -> Span {
        let Some(Placed { outline: Outline { source, sink, .. }, label, .. }) = self.pipelines.get(pipeline) else {
            return Span(None);
        };
        let number = label.rsplit('.').next().and_then(|number| number.parse::<usize>().ok());
        let open = || tracing::info_span!(target: "pipewright", parent: &self.query, "pipeline", number, source, sink);
        Span(Some((tracing::dispatcher::with_default(&self.dispatch, open), self.dispatch.clone())))
    }
}

#[cfg(feature = "tracing")]
impl Span {
    pub fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.0 {
            Some((span, dispatch)) => tracing::dispatcher::with_default(dispatch, || span.in_scope(work)),
            None => work(),
        }
    }
}

#[cfg(not(feature = "tracing"))]
pub(crate) struct Spans;

#[cfg(not(feature = "tracing"))]
#[derive(Clone, Default)]
pub(crate) struct Span {}

#[cfg(not(feature = "tracing"))]
impl Spans {
    pub fn new(_: &Outlines) -> Self {
        Self
    }

    pub fn open(&self, _: usize) -> Span {
        Span {}
    }
}

#[cfg(not(feature = "tracing"))]
impl Span {
    pub fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
        work()
    }
}

//! A `tracing` span for the run, and one in it for each pipeline. Without the feature, these do nothing.

use super::outline::Outline;

#[cfg(feature = "tracing")]
pub(crate) struct Spans {
    outlines: &'static [Outline],
    query: tracing::Span,
    /// The calling thread's, which a helper would not find by itself.
    dispatch: tracing::Dispatch,
}

#[cfg(feature = "tracing")]
#[derive(Clone, Default)]
pub(crate) struct Span(Option<(tracing::Span, tracing::Dispatch)>);

#[cfg(feature = "tracing")]
impl Spans {
    pub fn new(outlines: &'static [Outline]) -> Self {
        let query = tracing::info_span!(target: "pipewright", "query", pipelines = outlines.len());
        Self { outlines, query, dispatch: tracing::dispatcher::get_default(Clone::clone) }
    }

    pub fn open(&self, pipeline: usize) -> Span {
        let (Outline { source, sink, .. }, number) = (&self.outlines[pipeline], pipeline + 1);
        let open = || tracing::info_span!(target: "pipewright", parent: &self.query, "pipeline", number, source, sink);
        Span(
            (!self.query.is_disabled())
                .then(|| (tracing::dispatcher::with_default(&self.dispatch, open), self.dispatch.clone())),
        )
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
    pub fn new(_: &[Outline]) -> Self {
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

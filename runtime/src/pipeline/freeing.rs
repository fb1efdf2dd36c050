//! Frees what earlier pipelines hold, once their last reader has finished. The macro knows which that is.

use super::{Breaker, Local, Operator, Scan, Sequence};
use crate::base::error::Result;
use crate::run::context::Context;

pub enum Dead<'a> {
    Sink(&'a dyn Breaker),
    Source(Scan<'a>),
    Operator(&'a dyn Operator),
    /// All that the pipeline with this number has kept.
    Account(usize),
}

/// The sink of that reader.
pub struct Freeing<'a> {
    pub sink: &'a dyn Breaker,
    pub dead: &'a [Dead<'a>],
}

impl Breaker for Freeing<'_> {
    fn wants_nothing(&self) -> bool {
        self.sink.wants_nothing()
    }

    fn stops_early(&self) -> bool {
        self.sink.stops_early()
    }

    fn prepare(&self, context: &Context) -> Result<()> {
        self.sink.prepare(context)
    }

    fn takes_gaps(&self) -> bool {
        self.sink.takes_gaps()
    }

    fn morsel_start(&self, position: usize) -> usize {
        self.sink.morsel_start(position)
    }

    fn sequence(&self) -> Option<&Sequence> {
        self.sink.sequence()
    }

    fn local(&self, context: &Context) -> Box<dyn Local + '_> {
        self.sink.local(context)
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        self.sink.finalize(context)?;
        for dead in self.dead {
            match *dead {
                Dead::Sink(sink) => sink.free(),
                Dead::Source(Scan::Streamed(stream)) => stream.free(),
                Dead::Source(Scan::Resident(_)) => {}
                Dead::Operator(operator) => operator.free(),
                Dead::Account(number) => context.of(number).meter().into_iter().for_each(|it| it.release_kept()),
            }
        }
        Ok(())
    }
}

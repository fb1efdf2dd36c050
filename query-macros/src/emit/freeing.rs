//! Lets a sink free what it was the last to read.

use proc_macro2::{Ident, TokenStream};

use super::{Emitter, Symbol};
use crate::pipelines::{Breaker, Dead, Operator, Source};
use crate::plan::Origin;

impl Emitter<'_> {
    pub(super) fn freeing(&mut self, sink: &Ident, dead: &[Dead]) -> TokenStream {
        let (graph, mut items) = (self.graph, Vec::new());
        for dead in dead {
            let (Dead::Sink(index) | Dead::Rows(index)) = *dead;
            let (pipeline, number) = (&graph.pipelines[index], graph.first + index);
            if let Dead::Sink(_) = dead {
                let sink = self.sink(pipeline.sink, pipeline.branch);
                items.push(code!(Sink(&#sink)));
                continue;
            }
            items.push(code!(Account(#number)));
            // These keep no rows. Another scan may read the same source after a `Collect`.
            if matches!(graph.breakers[pipeline.sink], Breaker::Group(_) | Breaker::Union(_) | Breaker::Collect { .. })
            {
                continue;
            }
            if let Source::Relation { origin: Origin::Source(_), .. } = pipeline.source {
                let rows = &self.declared[&Symbol::Start(index)];
                items.push(code!(Source(#rows.scan())));
            }
            for &operator in &pipeline.operators {
                if matches!(
                    graph.operators[operator],
                    Operator::Unnest { .. } | Operator::Memoize { .. } | Operator::Project { .. }
                ) {
                    let operator = self.operator(operator);
                    items.push(code!(Operator(&#operator)));
                }
            }
        }
        if items.is_empty() {
            code!(#sink)
        } else {
            code!(__pw::Freeing { sink: &#sink, dead: &[#(__pw::Dead::#items),*] })
        }
    }
}

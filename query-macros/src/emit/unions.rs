//! The columns of a union, which is stored or streamed.

use proc_macro2::{Ident, Span, TokenStream};

use super::kernel::Body;
use super::{Emitter, Symbol};
use crate::pipelines::Operator;
use crate::plan::Union;
use crate::tokens::code::local;

impl Emitter<'_> {
    /// `takes` tells rustc the type of the rows.
    pub(super) fn union_kernel(&mut self, union: &Union, branch: usize, takes: &TokenStream) -> Ident {
        let mut codes = Vec::new();
        for (position, column) in union.columns[branch].iter().enumerate() {
            let mut code = column.code();
            if union.columns.len() > 1 {
                let presences = self.once(Symbol::Presences(union.slot, position), |emitter| {
                    let unknown = union.columns.iter().fold(code!(()), |rest, _| code!((__pw::Target::UNKNOWN, #rest)));
                    emitter.declare("presences", &unknown)
                });
                let own = (0..branch).fold(code!(#presences), |rest, _| code!((#rest.1)));
                code = code_at!(column.span=> __pw::united(#presences, __pw::moved(#code).offered(#own.0)));
            }
            codes.push(if union.unread.contains(&position) {
                let checked = self.never_run(column, &code!(__pw::Unread::of(#code)));
                code!(#checked else { __pw::Unread::NONE })
            } else {
                code
            });
        }
        let span = union.columns[branch].first().map_or_else(Span::call_site, |first| first.span);
        let body = Body { before: code!(#takes(__out);), ..Body::per_row(code_at!(span=> __out.push((#(#codes,)*));)) };
        self.kernel(&code!(project_kernel), union.read(branch), body)
    }

    /// All inputs are declared at once, since only together do they settle the types that later kernels read.
    pub(super) fn project(&mut self, union: &Union, branch: usize) -> TokenStream {
        let (graph, slot) = (self.graph, union.slot);
        let rows = self
            .once(Symbol::Relation(slot), |emitter| emitter.declare("rows", &code!(__pw::TransientRows::new(#slot))));
        let heap = self.once(Symbol::Heap(slot), |emitter| {
            for (index, pipeline) in graph.pipelines.iter().enumerate() {
                let own = |(at, &operator): (usize, &usize)| match graph.operators[operator] {
                    Operator::Project { union, branch } if union.slot == slot => Some((at, branch)),
                    _ => None,
                };
                let Some((at, branch)) = pipeline.operators.iter().enumerate().find_map(own) else { continue };
                emitter.start(index);
                pipeline.operators[..at].iter().for_each(|&operator| _ = emitter.operator(operator));
                emitter.once(Symbol::Projection(slot, branch), |emitter| {
                    emitter.union_kernel(union, branch, &code!(#rows.takes_all))
                });
            }
            let cells = Vec::from_iter((0..union.columns[0].len()).map(|position| local("cell", position)));
            emitter.declare("heap", &code!(#rows.measure(|(#(#cells,)*)| 0 #(+ __pw::probe(#cells).heap_bytes())*)))
        });
        let kernel = &self.declared[&Symbol::Projection(slot, branch)];
        code!(#rows.project(&#kernel, #heap))
    }
}

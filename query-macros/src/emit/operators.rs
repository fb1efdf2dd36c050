//! The streaming operators.

use proc_macro2::{Ident, TokenStream};

use super::exchanges::carried_name;
use super::kernel::Body;
use super::{Emitter, Symbol, slot_list};
use crate::pipelines::Operator;
use crate::plan::{Expr, Slot, Slots};
use crate::tokens::code::{local, propagate};

impl Emitter<'_> {
    pub(super) fn operator(&mut self, index: usize) -> Ident {
        self.once(Symbol::Operator(index), |emitter| {
            let operator = match &emitter.graph.operators[index] {
                Operator::Filter(conditions) => {
                    let conditions = emitter.conditions(conditions);
                    code!(__pw::Filter { conditions: &[#(&#conditions),*] })
                }
                Operator::Probe { join, build, carried } => emitter.probe(join, *build, carried),
                Operator::Repeat { slot, count, carried } => {
                    let (code, carried) = (count.code(), slot_list(carried));
                    let kernel =
                        emitter.kernel(&code!(project_kernel), [*count], Body::per_row(code!(__out.push(#code);)));
                    code!(__pw::Repeat { counts: &#kernel, slot: #slot, carried: #carried })
                }
                Operator::Unnest { slot, items, arity, carried } => emitter.unnest(*slot, items, *arity, carried),
                &Operator::Memoize { slot, memo, carried, .. } => {
                    let memoize = emitter.once(Symbol::Field(memo), |emitter| {
                        emitter.declare("operator", &code!(__pw::Memoize::new(#slot)))
                    });
                    let Some((scanned, stage, column)) = carried else { return memoize };
                    let (rows, column) = (&emitter.declared[&Symbol::Relation(scanned)], carried_name(stage, column));
                    code!(#rows.refill(&#memoize, &#column))
                }
                Operator::Project { union, branch } => emitter.project(union, *branch),
                Operator::Gate(breaker) | Operator::Chosen(breaker) => {
                    let breaker = emitter.breaker(*breaker);
                    code!(__pw::Filter { conditions: &[&#breaker] })
                }
            };
            emitter.declare("operator", &operator)
        })
    }

    fn unnest(&mut self, slot: Slot, items: &Expr, arity: Option<usize>, carried: &Slots) -> TokenStream {
        let rows = self
            .once(Symbol::Relation(slot), |emitter| emitter.declare("rows", &code!(__pw::TransientRows::new(#slot))));
        let parts = Vec::from_iter((0..arity.unwrap_or(1)).map(|index| local("item", index)));
        let together = |parts: Vec<TokenStream>| if arity.is_some() { code!((#(#parts,)*)) } else { code!(#(#parts)*) };
        let pattern = together(parts.iter().map(|part| code!(#part)).collect());
        let owned = together(parts.iter().map(|part| code_at!(items.span=> __pw::moved(#part).own())).collect());
        let (code, flatten) = (items.code(), items.label.is_some().then(|| code!(.flatten())));
        let is_wanted = propagate(&code_at!(items.span=> __out.push(__i, #owned)));
        let checked = propagate(&code!(__out.check()));
        // The call keeps rustc from warning of a loop over an `Option`.
        let per_row = code_at!(items.span=> for #pattern in ::core::iter::IntoIterator::into_iter(#code) #flatten {
            if !#is_wanted {
                return __pw::Ok(());
            }
        } #checked;);
        let body = Body { before: code!(#rows.takes(__out);), ..Body::per_row(per_row) };
        let (kernel, carried) = (self.kernel(&code!(unnest_kernel), [items], body), slot_list(carried));
        code!(#rows.unnest(&#kernel, #carried, |#pattern| #(__pw::probe(#parts).heap_bytes())+*))
    }
}

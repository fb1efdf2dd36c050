//! The sink of an exchange, and the pipeline that splits the rows of a sort.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};

use super::breakers::bounds;
use super::kernel::Body;
use super::{Emitter, Symbol};
use crate::pipelines::{BreakerId, Source};
use crate::plan::{Carried, Content, Exchange, Expr, Origin, SortKey};
use crate::tokens::code::local;

/// The variable of an exchange's column, which the stages on both of its sides name.
pub(super) fn carried_name(stage: usize, column: usize) -> Ident {
    local(&format!("carried{stage}_"), column)
}

impl Emitter<'_> {
    pub(super) fn exchange(&mut self, id: BreakerId, stage: usize, exchange: &Exchange) -> TokenStream {
        let (carry, bounds) = (self.carry_kernel(stage, exchange), bounds(&exchange.bounds));
        let mut sink = code!(__task.exchange(&#carry, #bounds));
        if !exchange.keys.is_empty() {
            let parts = exchange.keys.iter().map(|(key, keeps_missing)| {
                // A row whose `None` matches nothing may go anywhere, and many have one.
                let missing = if *keeps_missing { code!(i64::MIN) } else { code!(__place.wrapping_add(__i as i64)) };
                let peeled = key.peeled();
                code_at!(key.span=> #peeled.unboxed().partitioned(&mut __out[__i], #missing);)
            });
            let (parameters, before) = (code!(__place,), code!(let __out = &mut __out[..__len];));
            let body = Body { parameters, before, ..Body::per_row(parts.collect()) };
            let hash = self.kernel(&code!(hash_kernel), exchange.keys.iter().map(|(key, _)| key), body);
            sink.extend(code!(.hashed(&#hash)));
        }
        if let Some(grouping) = &exchange.absorbed {
            let key = self.key_parts(id, grouping.keys.iter().map(|key| (key, None)));
            let update = self.update(&grouping.aggregates, grouping.keys.is_empty());
            let absorber = self
                .declare("absorber", &code!(__pw::probe(__pw::states_of(&#update)).codec().absorber(&#key, &#update)));
            sink.extend(code!(.absorbing(&#absorber)));
        }
        sink
    }

    /// It has a loop for each column.
    fn carry_kernel(&mut self, stage: usize, exchange: &Exchange) -> Ident {
        let mut loops = TokenStream::new();
        for expr in &exchange.evaluated {
            let code = expr.code();
            loops.extend(self.guarded_loop(&[], Some(expr), [code!(), code!(let _ = &#code;), code!()]));
        }
        for (column, Carried { content, guards }) in exchange.columns.iter().enumerate() {
            let put = |value: &Expr| {
                let peeled = value.peeled();
                code_at!(value.span=> __out.put(__i, #peeled.carried());)
            };
            let (named, put) = match content {
                Content::Value(value) => (Some(value.clone()), put(value)),
                Content::Place => (None, put(&Expr::derived(code!(__place + __i as i64), "", &[]))),
                Content::Cells(memo, each) => {
                    // Such a value cannot be made afresh, so its type must be one that can be carried.
                    let checked = each.iter().map(|each| (each.peeled(), each.span));
                    let checked = checked.map(|(peeled, span)| code_at!(span=> let _ = #peeled.carried();));
                    let reader = memo.value().map(|memo| memo.reader());
                    let named = Expr::derived(code!(), "", &Vec::from_iter(each.iter().chain([memo])));
                    (Some(named), code!(#(#checked)* __out.put(__i, #reader.carried(__i));))
                }
            };
            let column = carried_name(stage, column);
            let before = code!(let mut __out = #column.writer(__out, __len););
            loops.extend(self.guarded_loop(guards, named.as_ref(), [before, put, code!(__out.skip(__i);)]));
        }
        let body = self.unmarked(code!(let __len = __chunk.len(); #loops __pw::Ok(())));
        self.declare("kernel", &code!(__pw::carry_kernel(|__chunk, __scratch, __place, __out| { #body })))
    }

    /// The expression's values are not touched for a row for which one of the guards is zero.
    fn guarded_loop(
        &mut self,
        guards: &[Expr],
        expr: Option<&Expr>,
        [before, put, skip]: [TokenStream; 3],
    ) -> TokenStream {
        let [markers, named] = [Vec::from_iter(guards), Vec::from_iter(expr)]
            .map(|exprs| BTreeSet::from_iter(exprs.into_iter().flat_map(|expr| expr.values.iter().copied())));
        let (readers, own, tests) =
            (self.readers(&(&markers | &named)), self.lets(named), guards.iter().map(Expr::code));
        let markers = self.lets(markers);
        let row = if guards.is_empty() {
            code!(#own #put)
        } else {
            code!(#markers if #(#tests != 0)&&* { #own #put } else { #skip })
        };
        code!({ #before #readers let mut __i = 0; while __i < __len { #row __i += 1; } })
    }

    /// The stage and the relation of the exchange that the pipeline into this sink scans.
    fn scanned_exchange(&self, sink: BreakerId) -> Option<(usize, Ident)> {
        let pipeline = self.graph.pipelines.iter().find(|pipeline| pipeline.sink == sink)?;
        let Source::Relation { slot, origin: Origin::Exchange(stage), .. } = pipeline.source else { return None };
        Some((stage, self.declared[&Symbol::Relation(slot)].clone()))
    }

    /// The kernel of a grouping, with the states that its exchange has held back.
    pub(super) fn merging_absorbed(&mut self, grouping: BreakerId, update: Ident) -> Ident {
        let absorbs =
            |stage: usize| self.stages[stage].exchange.as_ref().is_some_and(|exchange| exchange.absorbed.is_some());
        let Some((_, rows)) = self.scanned_exchange(grouping).filter(|&(stage, _)| absorbs(stage)) else {
            return update;
        };
        self.declare("kernel", &code!(__pw::probe(__pw::states_of(&#update)).codec().merging(&#rows, &#update)))
    }

    pub(super) fn route(&mut self, keys: &[SortKey]) -> TokenStream {
        let (view, (stage, rows)) = (SortKey::view(keys), self.scanned_exchange(0).expect("it is the only sink"));
        let body = Body::per_row(code!(__out.offer(#view);));
        let (kernel, splitters) =
            (self.kernel(&code!(route_kernel), keys.iter().map(|key| &key.value), body), local("splitters", stage));
        code!(#splitters.sink(__task, &#rows, &#kernel))
    }
}

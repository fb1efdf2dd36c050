//! The sinks of pipelines.

use proc_macro2::{Ident, TokenStream};

use super::kernel::Body;
use super::{Emitter, Symbol, slot_list};
use crate::pipelines::{Breaker, BreakerId, Role};
use crate::plan::{
    Access, Aggregate, Bound, Expr, Form, Frame, Grouping, Numbering, Output, Risk, Slot, SortKey, Union, Value,
    WindowFunction,
};
use crate::tokens::code::{local, option, propagate};

pub(super) fn bounds(bounds: &[Bound]) -> TokenStream {
    bounds_of(bounds, |rows| {
        let code = rows.code();
        propagate(&code_at!(rows.span=> __run.evaluate::<usize>(|| __pw::Ok(#code))))
    })
}

pub(super) fn bounds_of(bounds: &[Bound], evaluated: impl Fn(&Expr) -> TokenStream) -> TokenStream {
    bounds.iter().fold(code!(__pw::Bounds::ALL), |earlier, bound| {
        let (Bound::Offset(rows) | Bound::Limit(rows)) = bound else { return code!(#earlier.head()) };
        let rows = evaluated(rows);
        if matches!(bound, Bound::Offset(_)) { code!(#earlier.offset(#rows)) } else { code!(#earlier.limit(#rows)) }
    })
}

impl Emitter<'_> {
    pub(super) fn sink(&mut self, id: BreakerId, branch: usize) -> Ident {
        let breaker = self.once(Symbol::Breaker(id), |emitter| {
            let breaker = emitter.new_breaker(id);
            let sink = emitter.declare("sink", &breaker);
            if !emitter.is_in_task || !matches!(emitter.graph.breakers[id], Breaker::Output) {
                return sink;
            }
            let shared =
                (!emitter.stages.is_empty()).then(|| emitter.declare("kernel", &code!(__rows.carrying(&#sink))));
            let shared = shared.iter();
            emitter.declare("sink", &code!(__task.output(&#sink) #(.or_exchange(&#shared))*))
        });
        let Breaker::Union(union) = self.graph.breakers[id] else { return breaker };
        self.once(Symbol::Branch(id, branch), |emitter| {
            let kernel = emitter.union_kernel(union, branch, &code!(#breaker.takes));
            emitter.declare("sink", &code!(#breaker.sink(&#kernel)))
        })
    }

    fn new_breaker(&mut self, id: BreakerId) -> TokenStream {
        match &self.graph.breakers[id] {
            Breaker::Build { join, slots } => self.build(id, join, slots),
            Breaker::Group(Grouping { slot, keys, aggregates, grand_total, .. }) => {
                let key = self.key_parts(id, keys.iter().map(|key| (key, None)));
                let (update, total) = (self.update(aggregates, keys.is_empty()), grand_total.iter());
                let update = self.merging_absorbed(id, update);
                let is_divided = grand_total.is_some() && self.graph.role == Role::Each;
                let divided = is_divided.then(|| code!(.in_partition(__task.is_empty())));
                code!(__pw::Grouping::new(#slot, &#key, &#update) #(.with_grand_total(#total))* #divided)
            }
            Breaker::Sort { window, keys, bounds: limits, slots } => {
                let class = window.map(|window| window.classes.class);
                let (kernel, bounds, slots) = (self.sort_kernel(class, keys), bounds(limits), slot_list(slots));
                let of_window = window.map(|window| {
                    let (rows, has_peers) = (self.breaker(self.graph.owners[&window.classes.class]), window.has_peers);
                    code!(.of_window(&#rows, #has_peers))
                });
                let led_by = if limits.is_empty() { None } else { self.lead(keys) };
                let in_order = self.in_order(id, keys, limits);
                code!(__pw::Sort::new(&#kernel, #slots, #bounds) #of_window #led_by #in_order)
            }
            Breaker::Limit { bounds: limits, slots } => {
                let (bounds, slots) = (limits.map_or(code!(__pw::Bounds::ALL.limit(1)), bounds), slot_list(slots));
                code!(__pw::Limit::new(#slots, #bounds))
            }
            Breaker::Union(Union { slot, .. }) => code!(__pw::Store::new(#slot)),
            Breaker::Collect { keys, is_scalar } => {
                let key = self.key_parts(id, keys.iter().map(|(key, equality)| (key, Some(*equality))));
                code!(__pw::KeyCollector::new(&#key, #is_scalar))
            }
            Breaker::TopPerFilter { classes, order, bounds: limits, slots } => {
                let (key, order, slots, bounds) =
                    (self.class_key(classes), self.class_order(classes, order), slot_list(slots), bounds(limits));
                code!(__pw::TopPerFilter::new(&#key, &#order, #slots, #bounds))
            }
            Breaker::Numbering {
                classes: classes @ Numbering { class, number, is_filter, skips_classes, .. },
                slots,
            } => {
                let (key, slots) = (self.class_key(classes), slot_list(slots));
                let without = skips_classes.then(|| code!(.without_classes()));
                code!(__pw::Numbering::new(&#key, #slots, #class, #number, #is_filter) #without)
            }
            Breaker::TopPer { classes, order, bounds: limits } => {
                let (kernel, rows, bounds) =
                    (self.class_order(classes, order), self.breaker(self.graph.owners[&classes.class]), bounds(limits));
                code!(__pw::TopPer::new(&#kernel, &#rows, #bounds))
            }
            Breaker::Peers { window, sort } => {
                let (kernel, Numbering { class, number, .. }) =
                    (self.sort_kernel(None, &window.order), &window.classes);
                let sorted = option(sort.map(|sort| self.breaker(sort)).map(|sort| code!(#sort.sorted())));
                let has_peers = window.has_peers;
                code!(__pw::Peers::new(&#kernel, (#class, #number), #sorted, #has_peers))
            }
            Breaker::Frames { window, function, peers } => {
                let WindowFunction::Aggregate(aggregate, frame) = &window.functions[*function] else {
                    unreachable!("a ranking has no frame")
                };
                let frame = match frame {
                    Frame::Fixed(frame) => frame.clone(),
                    Frame::Range(reach) => {
                        let code = reach.code();
                        let kernel =
                            self.kernel(&code!(project_kernel), [reach], Body::per_row(code!(__out.push(#code);)));
                        code!(__pw::Frame::Range(&#kernel))
                    }
                };
                let (update, peers, distinct) = (
                    self.update(std::slice::from_ref(&**aggregate), false),
                    self.breaker(*peers),
                    aggregate.distinct.iter(),
                );
                code!(__pw::Frames::new(#peers.partitions(), #frame, &#update) #(.distinct_by(#distinct))*)
            }
            Breaker::JoinInput { .. } => unreachable!("its graph declares it"),
            Breaker::Fixpoint { .. } => unreachable!("no pipeline ends in a fixpoint"),
            &Breaker::Exchange(stage, exchange) => self.exchange(id, stage, exchange),
            Breaker::Route(keys) => self.route(keys),
            Breaker::Output => {
                let row = self.program.output.iter().map(|output| &output.row);
                let code = row.clone().map(Expr::code);
                let kernel = self.kernel(&code!(project_kernel), row, Body::per_row(code!(#(__out.push(#code);)*)));
                if let Some(Output { whole: Some(whole), .. }) = self.program.output {
                    let rows = self.field(whole);
                    return code!(__run.output_whole(&#kernel, __pw::probe(&#rows).whole_columns()));
                }
                let Some(Output { row, exports: Some(exports), .. }) = &self.program.output else {
                    return code!(__run.output(&#kernel));
                };
                let export = |(name, value, marker): &(String, _, Option<Slot>)| {
                    let (field, marker) = (self.field(*value), option(*marker));
                    code!((#name, __pw::probe(&#field).export(#marker)))
                };
                let exports: Vec<_> = exports.iter().map(export).collect();
                let (exports, slots) =
                    (self.declare("exports", &code!([#(#exports),*])), slot_list(&self.program.values.slots([row])));
                code!(__run.output_of(&#kernel, &#exports, #slots))
            }
        }
    }

    /// Lets a top-N skip rows by the bounds of its first key, if no key minds being left out.
    fn lead(&mut self, keys: &[SortKey]) -> Option<TokenStream> {
        let (SortKey { value, descending, .. }, values) = (keys.first()?, &self.program.values);
        let is_column = |key: &SortKey| matches!(key.value.form, Form::Value(id) if matches!(values[id], Value::Column { access: Access::Field(_), .. }));
        let is_harmless = |key: &SortKey| key.value.risk == Risk::None && values.memos(&key.value).next().is_none();
        (is_column(&keys[0]) && keys.iter().all(is_harmless)).then_some(())?;
        let codes = self.codes(value, Risk::None, false);
        Some(code!(.led_by(#codes, #descending)))
    }

    fn class_key(&mut self, classes: &Numbering) -> Ident {
        let breaker = self.graph.owners[&classes.class];
        self.once(Symbol::ClassKey(classes.class), |emitter| {
            emitter.key_parts(breaker, classes.keys.iter().map(|key| (key, None)))
        })
    }

    fn class_order(&mut self, classes: &Numbering, order: &[SortKey]) -> Ident {
        self.once(Symbol::ClassOrder(classes.class), |emitter| emitter.sort_kernel(None, order))
    }

    fn sort_kernel(&mut self, class: Option<Slot>, keys: &[SortKey]) -> Ident {
        let (mut view, class) = (SortKey::view(keys), class.into_iter());
        if class.len() > 0 {
            view = code!(__pw::probe(&__classes[__i]).peel().order().then::<false, false, _>(#view));
        }
        let body = Body {
            before: code!(#(let __classes = __chunk.ids(#class);)*),
            ..Body::per_row(code!(__out.offer(__i, #view);))
        };
        self.kernel(&code!(sort_kernel), keys.iter().map(|key| &key.value), body)
    }

    /// With one group, its states are found once and its rows are counted by the chunk.
    pub(super) fn update(&mut self, aggregates: &[Aggregate], is_one_group: bool) -> Ident {
        let states = Vec::from_iter((0..aggregates.len()).map(|index| local("state", index)));
        let pattern = states.iter().rfold(code!(()), |rest, state| code!((#state, #rest)));
        let types = states.iter().fold(code!(()), |rest, _| code!((_, #rest)));
        let mut body = Body { parameters: code!(__groups, __place,), ..Body::default() };
        if is_one_group {
            body.before.extend(code!(let #pattern = &mut __out[0];));
        } else {
            body.before.extend(code!(let __groups = &__groups[..__len];));
            body.per_row.extend(code!(let #pattern = &mut __out[__groups[__i] as usize];));
        }
        for (aggregate, state) in aggregates.iter().zip(&states) {
            match &aggregate.update {
                Some(unread @ Expr { body: update, .. }) if aggregate.is_unread => {
                    body.per_row.extend(self.never_run(unread, &code!(let __state = &mut *#state; #update)))
                }
                Some(Expr { body: update, .. }) => body.per_row.extend(code!({ let __state = &mut *#state; #update })),
                None if is_one_group => body.before.extend(code!(__pw::Count::add(#state, __len);)),
                None => body.per_row.extend(code!(__pw::Count::add(#state, 1);)),
            }
        }
        let read = aggregates.iter().filter(|aggregate| !aggregate.is_unread);
        self.kernel(&code!(update_kernel::<#types, _>), read.flat_map(|aggregate| &aggregate.update), body)
    }
}

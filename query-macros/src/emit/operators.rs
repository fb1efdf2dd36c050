//! The streaming operators.

use proc_macro2::Ident;

use super::breakers::bounds;
use super::kernel::Body;
use super::{Emitter, Thing, slot_list};
use crate::pipelines::Operator;

impl Emitter<'_> {
    pub(super) fn operator(&mut self, index: usize) -> Ident {
        self.once(Thing::Operator(index), |emitter| {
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
                Operator::Contenders { classes, order, bounds: limits } => {
                    let (key, order, bounds) =
                        (emitter.class_key(classes), emitter.class_order(classes, order), bounds(limits));
                    code!(__pw::Contenders { key: &#key, order: &#order, bounds: #bounds })
                }
                Operator::Gate(breaker) | Operator::Chosen(breaker) => {
                    let breaker = emitter.breaker(*breaker);
                    code!(__pw::Filter { conditions: &[&#breaker] })
                }
            };
            emitter.declare("operator", &operator)
        })
    }
}

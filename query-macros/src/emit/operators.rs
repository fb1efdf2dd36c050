//! The streaming operators.

use proc_macro2::{Ident, TokenStream};

use super::breakers::bounds;
use super::kernel::Body;
use super::{Emitter, Thing, slot_list};
use crate::pipelines::Operator;
use crate::plan::{Condition, Expr, Risk};

impl Emitter<'_> {
    pub(super) fn operator(&mut self, index: usize) -> Ident {
        self.once(Thing::Operator(index), |emitter| {
            let operator = match &emitter.graph.operators[index] {
                Operator::Filter(conditions) => {
                    let conditions: Vec<_> = conditions.iter().map(|condition| emitter.condition(condition)).collect();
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

    pub(super) fn condition(&mut self, condition: &Condition) -> TokenStream {
        match condition {
            Condition::Test(test) => {
                let predicate = self.predicate(test, Risk::None);
                code!(#predicate)
            }
            Condition::Early(number, test) | Condition::Late(number, test) => {
                let predicate = self.once(Thing::Predicate(*number), |emitter| emitter.predicate(test, Risk::Constant));
                if matches!(condition, Condition::Early(..)) {
                    code!(#predicate.early())
                } else {
                    code!(#predicate.late())
                }
            }
            Condition::Member { of, part, value, equality, .. } => {
                let breaker = self.graph.owners[of];
                let (keys, value) = (self.breaker(breaker), self.lookup(breaker, *part, value, *equality));
                code!(#keys.filter(#part, &#value))
            }
        }
    }

    pub(super) fn predicate(&mut self, test: &Expr, tolerated: Risk) -> Ident {
        let holds = test.holds();
        let body =
            Body { before: code!(let __out = &mut __out[..__len];), ..Body::per_row(code!(__out[__i] = #holds;)) };
        let (kernel, codes) = (self.kernel(&code!(predicate_kernel), [test], body), self.codes(test, tolerated, true));
        self.declare("predicate", &code!(__pw::Predicate::new(&#kernel, #codes)))
    }
}

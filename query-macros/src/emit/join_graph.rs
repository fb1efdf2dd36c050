//! The inputs of a join graph, with a kernel for each of their keys.

use proc_macro2::{Ident, TokenStream};

use super::joins::{joined_key, key};
use super::kernel::Body;
use super::{Emitter, slot_list};
use crate::pipelines::{Breaker, BreakerId};
use crate::plan::JoinGraph;
use crate::tokens::code::propagate;

impl Emitter<'_> {
    pub(super) fn join_graph(&mut self, graph: &JoinGraph, sinks: &[BreakerId]) -> Ident {
        let (all, mut inputs, mut input_slots) = (self.graph, Vec::new(), Vec::new());
        for &sink in sinks {
            let number =
                all.pipelines.iter().position(|pipeline| pipeline.sink == sink).expect("an input has a pipeline");
            let Breaker::JoinInput { input, slots, keyed, may_sample, .. } = &all.breakers[sink] else {
                unreachable!("it is an input")
            };
            let (source, (operators, conditions)) =
                (self.scan(&all.pipelines[number]), all.split_last_filter(&all.pipelines[number]));
            let operators: Vec<_> = operators.iter().map(|&operator| self.operator(operator)).collect();
            let conditions = self.conditions(conditions);
            input_slots.push(slots);
            let (name, slots, keyed) = (&graph.names[*input], slot_list(slots), slot_list(keyed));
            inputs.push(code!(
                number: #number, name: #name, source: #source, operators: &[#(&#operators),*],
                conditions: &[#(&#conditions),*], slots: #slots, keyed: #keyed, may_sample: #may_sample,
            ));
        }
        let phase = self.declare("phase", &code!(__pw::BuildPhase::new()));
        let keys = self.variable_keys(graph, &phase);
        let mut conditions = Vec::new();
        for condition in &graph.conditions {
            let (reads, test) = (self.program.values.slots([condition.expr()]), self.condition(condition));
            let named =
                input_slots.iter().rfold(0_u64, |named, slots| named << 1 | u64::from(!slots.is_disjoint(&reads)));
            conditions.push(code!((#named, &#test)));
        }
        let (streams_first, is_connected) = (graph.streams_first, graph.is_connected());
        self.declare(
            "joins",
            &code!(__pw::JoinGraph {
                inputs: &[#(__pw::JoinInput { #inputs keys: &[#keys] }),*],
                conditions: &[#(#conditions),*],
                is_connected: #is_connected,
                streams_first: #streams_first,
                phase: &#phase,
            }),
        )
    }

    /// By input: the variable and the part of each key.
    fn variable_keys(&mut self, graph: &JoinGraph, phase: &Ident) -> Vec<TokenStream> {
        let mut keys = vec![TokenStream::new(); graph.names.len()];
        for (number, variable) in graph.variables.iter().enumerate() {
            let encoder = self.declare("encoder", &code!(__pw::KeyEncoder::new()));
            for (position, (input, value)) in variable.members.iter().enumerate() {
                let published = propagate(&code!(__out.publish()));
                let body = Body {
                    before: code!(let mut __out = #encoder.writer(__out, __len).in_phase(&#phase);),
                    per_row: if position == 0 {
                        let key = key(value, variable.equality);
                        code_at!(value.span=> __out.insert(__i, #key);)
                    } else {
                        let key = joined_key(value, variable.equality, &encoder);
                        code_at!(value.span=> __out.enter(__i, #key);)
                    },
                    after: code!(#published;),
                    ..Body::default()
                };
                let part = self.key_part(value, body, &code!(false));
                let part = self.declare("part", &part);
                keys[*input].extend(code!((#number, &#part),));
            }
        }
        keys
    }
}

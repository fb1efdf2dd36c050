//! The inputs of a join graph, with a kernel for each of their keys.

use proc_macro2::{Ident, TokenStream};

use super::joins::{joined_key, key};
use super::kernel::Body;
use super::{Emitter, Symbol, slot_list};
use crate::pipelines::{Breaker, BreakerId, Source};
use crate::plan::{JoinGraph, Outer};
use crate::tokens::code::{option, propagate};

impl Emitter<'_> {
    pub(super) fn join_graph(&mut self, graph: &JoinGraph, sinks: &[BreakerId]) -> Ident {
        let (all, mut inputs, mut input_slots) = (self.graph, Vec::new(), Vec::new());
        for &sink in sinks {
            let Breaker::JoinInput { input, slots, keyed, may_sample, .. } = &all.breakers[sink] else {
                unreachable!("it is an input")
            };
            let (mut branches, mut last) = (Vec::new(), &[][..]);
            for (number, pipeline) in all.pipelines.iter().enumerate().filter(|(_, pipeline)| pipeline.sink == sink) {
                let ((source, joins), (operators, conditions)) = (self.start(number), all.split_last_filter(pipeline));
                let operators: Vec<_> = operators.iter().map(|&operator| self.operator(operator)).collect();
                let number = all.first + number;
                branches.push(code!(number: #number, source: #source, joins: #joins, operators: &[#(&#operators),*]));
                last = conditions;
            }
            let conditions = self.conditions(last);
            input_slots.push(slots);
            let (name, slots, keyed) = (&graph.names[*input], slot_list(slots), slot_list(keyed));
            inputs.push(code!(
                name: #name, branches: &[#(__pw::Branch { #branches }),*],
                conditions: &[#(&#conditions),*], slots: #slots, keyed: #keyed, may_sample: #may_sample,
            ));
        }
        let phase = self.declare("phase", &code!(__pw::BuildPhase::new()));
        let keys = self.variable_keys(graph, &phase);
        let inputs = code!(&[#(__pw::JoinInput { #inputs keys: &[#keys] }),*]);
        if let Some(Outer { markers, scratch }) = graph.outer {
            let (markers, tests) = (markers.map(option), graph.conditions.iter().map(|test| self.condition(test)));
            let fields = code!(markers: [#(#markers),*], conditions: &[#(&#tests),*], scratch: #scratch);
            return self.declare("joins", &code!(__pw::OuterJoin { inputs: #inputs, phase: &#phase, #fields }));
        }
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
                inputs: #inputs,
                conditions: &[#(#conditions),*],
                is_connected: #is_connected,
                streams_first: #streams_first,
                phase: &#phase,
            }),
        )
    }

    /// The joins of a pipeline that goes straight on into a grouping, if the runtime may group one input first.
    pub(super) fn early_joins(&mut self, pipeline: usize) -> Option<TokenStream> {
        let (all, values) = (self.graph, &self.program.values);
        let (joins, pipeline) = (self.declared[&Symbol::Start(pipeline)].clone(), &all.pipelines[pipeline]);
        let (Source::Joins { graph, inputs }, Breaker::Group(grouping), []) =
            (&pipeline.source, &all.breakers[pipeline.sink], &pipeline.operators[..])
        else {
            return None;
        };
        let input = graph.early?;
        let Breaker::JoinInput { keyed, .. } = &all.breakers[inputs[input]] else { unreachable!("it is an input") };
        let parts = (0..grouping.keys.len()).filter(|&part| !values.slots([&grouping.keys[part]]).is_disjoint(keyed));
        let slots = slot_list(&(keyed | &[values.next_slot()].into()));
        let update = grouping.keys.is_empty().then(|| self.update(&grouping.aggregates, false));
        let (sink, update) = (self.breaker(pipeline.sink), option(update.map(|update| code!(&#update))));
        let states = self.declare("states", &code!(#sink.early(#update)));
        let fields = code!(graph: &#joins, input: #input, slots: #slots, parts: &[#(#parts),*], states: &#states);
        Some(code!(__pw::Some(&__pw::EarlyJoins { #fields })))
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
                let (part, index) = (self.key_part(value, body, &code!(false)), self.key_index(value, &encoder));
                let part = self.declare("part", &code!(#part #index));
                keys[*input].extend(code!((#number, &#part),));
            }
        }
        keys
    }
}

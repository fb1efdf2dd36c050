//! Stage five: writes the graph as calls that compose the runtime's operators with kernels.
//!
//! Variables are declared in the order in which they run. So rustc has inferred the type of each
//! breaker's rows by the time that a later kernel reads them.

mod breakers;
mod conditions;
pub mod editor;
mod exchanges;
mod freeing;
mod join_graph;
mod joins;
mod kernel;
mod leaves;
mod operators;
mod prune;
mod seek;
mod stages;
mod unions;

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

pub use self::stages::emit_partitioned;
use crate::parse::syntax::Invocation;
use crate::pipelines::{self, Breaker, BreakerId, Dead, Graph, Source, Step, StepKind};
use crate::plan::{Access, Identity, Origin, Output, Program, Slots, Stage, Value, ValueId};
use crate::tokens::code::{last_span, local, propagate};
use crate::tokens::structs::{anonymous_declaration, struct_module};

pub fn emit(invocation: &Invocation, program: &Program, graph: &Graph<'_>) -> TokenStream {
    compiled(invocation, program, &[graph], &Emitter::new(program, graph).checked_code())
}

/// The query, whose `body` drives the pipelines of these graphs.
fn compiled(invocation: &Invocation, program: &Program, graphs: &[&Graph<'_>], body: &TokenStream) -> TokenStream {
    let Some(Output { names, column, print, .. }) = &program.output else {
        unreachable!("a resolved query has an output")
    };
    let (runtime, sources) = (&invocation.runtime, &program.sources);
    let warnings = program.warnings.iter().map(|warning| code_at!(warning.span()=> let () = __pw::warnings::#warning;));
    let constants = program.constants.iter().map(|constant| &constant.code);
    let numbered = (0..constants.len()).map(|number| local("constant", number));
    let modules = program.structs.iter().map(|fields| struct_module(fields));
    let structs = program.structs.iter().map(|fields| anonymous_declaration(fields));
    let outlines = graphs.iter().map(|graph| graph.outlines(&code!(#runtime)));
    let nested = nested(program, graphs, &code!(#runtime::__private::probe));
    let moves = invocation.moves.then(|| quote!(move));
    let compiled = if program.is_partitioned { quote!(compiled_partitioned) } else { quote!(compiled) };
    // No block encloses the sources, since it would drop their temporaries.
    code!(#runtime::__private::#compiled((#(#sources,)*), &[#(#outlines)*], #column, #moves |__sources, __run| {
        use #runtime::__private::{self as __pw, Unresolved as _, rules::refusals::methods::*};
        #(#[allow(non_snake_case)] mod #modules { #runtime::__private::anonymous_row!(pub(super) #structs); })*
        #(#warnings)*
        #(let #numbered = __pw::Constant::new(|| __pw::Ok(#constants));)*
        #body
        __pw::Ok(__pw::Layout { names: &[#(#names),*], print: |__row, __grid| { #print } })
    }, |__sources, __outlines| { #(#nested;)* }))
}

/// For each source: the call that adds its pipelines to the plan, if it is a query.
fn nested(program: &Program, graphs: &[&Graph<'_>], probe: &TokenStream) -> Vec<TokenStream> {
    let call = |(source, &slot): (usize, &usize)| {
        let pipeline = graphs.iter().rev().find_map(|graph| Some(graph.first + graph.scan_of(slot)?))?;
        let index = syn::Index::from(source);
        let source = code!(&__sources.#index);
        let source = if program.is_partitioned { code!(#probe(#source).unsharded()) } else { source };
        Some(code!(#probe(#source).nest(__outlines, #pipeline, #slot)))
    };
    program.source_slots.iter().enumerate().filter_map(call).collect()
}

struct Emitter<'a> {
    program: &'a Program,
    graph: &'a Graph<'a>,
    code: TokenStream,
    /// The variables in scope.
    declared: BTreeMap<Symbol, Ident>,
    /// The values that rustc has seen in some kernel.
    checked: BTreeSet<ValueId>,
    names: usize,
    /// Whether the code in hand is only type-checked, and so needs no cells.
    is_never_run: bool,
    /// Those of the query, if the graph is one of them.
    stages: &'a [Stage],
    /// Whether the code is the body of a task.
    is_in_task: bool,
    /// What each pipeline that is not yet emitted frees.
    dead: BTreeMap<usize, Vec<Dead>>,
}

/// What is declared once, and then used by name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Symbol {
    Relation(usize),
    /// Whether the source with this slot holds or borrows its rows.
    Holder(usize),
    Field(ValueId),
    LeafType(ValueId),
    /// The kernel of the condition at this address.
    Test(usize),
    Breaker(BreakerId),
    /// One input of a store.
    Branch(BreakerId, usize),
    /// The source of a pipeline.
    Start(usize),
    /// A relation with what lets it skip rows.
    Scan(usize),
    /// Of the union with this slot: whether each input's column is an `Option`, an input's kernel, and a row's size.
    Presences(usize, usize),
    Projection(usize, usize),
    Heap(usize),
    Operator(usize),
    Predicate(usize),
    /// Of the `Numbering` with this slot, and the order within each.
    ClassKey(usize),
    ClassOrder(usize),
    /// Of one part of a breaker's key.
    KeyEncoder(BreakerId, usize),
    /// Of one dimension of a range join.
    RankEncoder(BreakerId, usize),
    /// An expression's place in such a encoder.
    Lookup(BreakerId, usize, Identity),
}

fn slot_list(slots: &Slots) -> TokenStream {
    code!(&[#(#slots),*])
}

impl<'a> Emitter<'a> {
    fn new(program: &'a Program, graph: &'a Graph<'a>) -> Self {
        let (code, declared, checked, names, is_never_run, stages, is_in_task, dead) = Default::default();
        Self { program, graph, code, declared, checked, names, is_never_run, stages, is_in_task, dead }
    }

    fn checked_code(mut self) -> TokenStream {
        self.dead = pipelines::dead(self.graph, self.program);
        self.graph.steps.iter().for_each(|step| self.step(step));
        self.check_unused();
        self.code
    }

    fn declare(&mut self, kind: &str, value: &TokenStream) -> Ident {
        self.names += 1;
        let name = local(kind, self.names);
        self.code.extend(code!(#[allow(unused_braces)] let #name = #value;));
        name
    }

    fn once(&mut self, symbol: Symbol, declare: impl FnOnce(&mut Self) -> Ident) -> Ident {
        self.declared.get(&symbol).cloned().unwrap_or_else(|| {
            let name = declare(self);
            self.declared.insert(symbol, name.clone());
            name
        })
    }

    fn breaker(&self, breaker: BreakerId) -> Ident {
        self.declared[&Symbol::Breaker(breaker)].clone()
    }

    fn step(&mut self, step: &Step) {
        let StepKind::Repeats(fixpoint) = step.kind else { return self.drive(step) };
        let Breaker::Fixpoint { with, seed, step: added } = self.graph.breakers[fixpoint] else {
            unreachable!("only a fixpoint repeats")
        };
        let with = &self.program.withs[with];
        let identity = with.recursion.as_ref().and_then(|recursion| recursion.distinct_columns).map(|columns| {
            let indexes = (0..columns).map(syn::Index::from);
            let identity =
                indexes.rfold(code!(()), |rest, index| code!((__pw::probe(&__row.#index).peel().identity(), #rest)));
            code!(.distinct(|__row| #identity))
        });
        let (name, seed, label) = (local("fixpoint", fixpoint), self.breaker(seed), &with.name);
        self.code.extend(code!(let mut #name = __pw::Fixpoint::new(#label, #seed.into_round()) #identity;));
        self.declared.insert(Symbol::Breaker(fixpoint), name.clone());

        let (before, declared) = (std::mem::take(&mut self.code), self.declared.clone());
        self.drive(step);
        self.check_unused();
        let last = self.graph.first + step.pipelines.end - 1;
        let (round, added, more) = (
            std::mem::replace(&mut self.code, before),
            self.breaker(added),
            propagate(&code!(#name.advance(__run.context(), #last))),
        );
        self.declared = declared;
        self.code.extend(code!(while #more { let __added = { #round #added.into_round() }; #name.add(__added); }));
    }

    fn drive(&mut self, step: &Step) {
        let graph = self.graph;
        let indexes: Vec<_> =
            step.pipelines.clone().filter(|&index| !graph.is_join_input(&graph.pipelines[index])).collect();
        let mut pipelines = Vec::new();
        for &index in &indexes {
            let pipeline = &graph.pipelines[index];
            let (mut source, mut joins) = self.start(index);
            let operators: Vec<_> = pipeline.operators.iter().map(|&operator| self.operator(operator)).collect();
            let sink = self.sink(pipeline.sink, pipeline.branch);
            if matches!(graph.breakers[pipeline.sink], Breaker::Collect { .. }) {
                let is_filtered = !operators.is_empty();
                source = code!(#sink.scan(#source, #is_filtered));
            }
            joins = self.early_joins(index).unwrap_or(joins);
            let dead = self.dead.remove(&index).unwrap_or_default();
            let sink = self.freeing(&sink, &dead);
            let after = graph.after(index).into_iter().filter_map(|other| indexes.binary_search(&other).ok());
            let continued = graph.pipelines.get(index + 1).is_some_and(|next| next.sink == pipeline.sink);
            let number = graph.first + index;
            pipelines.push(code!(__pw::Pipeline {
                number: #number, source: #source, joins: #joins, operators: &[#(&#operators),*], sink: &#sink,
                after: &[#(#after),*], continued: #continued,
            }));
        }
        let driven = propagate(&match step.kind {
            StepKind::Defers(build) => {
                let build = self.breaker(build);
                code!(__run.drive_deferring(&[#(#pipelines),*], &#build))
            }
            StepKind::Once | StepKind::Repeats(_) => code!(__run.drive(&[#(#pipelines),*])),
        });
        self.code.extend(code!(#driven;));
    }

    /// The code of a pipeline's source, and of its joins.
    fn start(&mut self, index: usize) -> (TokenStream, TokenStream) {
        let pipeline = &self.graph.pipelines[index];
        let rows = self.once(Symbol::Start(index), |emitter| {
            let rows = emitter.source(&pipeline.source);
            let Source::Relation { slot, .. } = pipeline.source else { return rows };
            emitter.once(Symbol::Scan(slot), |emitter| emitter.pruned(&rows, pipeline))
        });
        match pipeline.source {
            Source::Joins { .. } => (code!(#rows.inputs[0].branches[0].source), code!(__pw::Some(&#rows))),
            _ => (code!(#rows.scan()), code!(__pw::None)),
        }
    }

    fn source(&mut self, source: &Source<'_>) -> Ident {
        match *source {
            Source::Joins { graph, ref inputs } => self.join_graph(graph, inputs),
            Source::Unit => self.declare("rows", &code!(__pw::one_row())),
            Source::Relation { slot, origin, .. } => self.relation(slot, origin),
            Source::Breaker(breaker) => self.breaker(breaker),
            Source::Rescan { class, firsts } => {
                let rows = self.breaker(self.graph.owners[&class]);
                if firsts { self.declare("rows", &code!(#rows.firsts())) } else { rows }
            }
            Source::Unmatched { build, ref missing } => {
                let Breaker::Build { join, .. } = &self.graph.breakers[build] else {
                    unreachable!("only a join has unmatched rows")
                };
                let (build, missing, probed, marker) =
                    (self.breaker(build), slot_list(missing), join.unmatched, join.kind.marker().into_iter());
                self.declare("unmatched", &code!(#build.unmatched(#missing, #probed, &[#(#marker),*])))
            }
        }
    }

    /// A reference to the source, with the span that its errors point at.
    fn user_source(&self, source: usize) -> (TokenStream, Span) {
        let span = last_span(&self.program.sources[source]);
        let index = syn::Index { index: source as u32, span: crate::tokens::code::at(span) };
        let source = code_at!(span=> &__sources.#index);
        (if self.program.is_partitioned { code_at!(span=> __pw::probe(#source).unsharded()) } else { source }, span)
    }

    fn source_relation(&mut self, source: usize, slot: usize) -> Ident {
        let ((source, span), values) = (self.user_source(source), &self.program.values);
        let relation = self.declare("relation", &code_at!(span=> __pw::probe(#source).relation(#slot)));
        let is_named = |id| match &values[id] {
            Value::Column { slot: own, access: Access::Field(syn::Member::Named(_)) | Access::Leaf(_) } => *own == slot,
            _ => false,
        };
        let mut rows = code_at!(span=> __pw::probe(&#relation).rows());
        if values.ids().any(is_named) {
            rows = code_at!(span=> __pw::probe(#rows).with_names());
        }
        let (rows, unknown) = (self.declare("rows", &rows), code!(__pw::Target::UNKNOWN.witness()));
        for (_, pattern) in self.program.shapes.iter().filter(|shape| shape.0 == slot) {
            self.code.extend(code!(if false { let #pattern = &*#rows.whole().read(#unknown, #unknown).get(0); }));
        }
        rows
    }

    fn relation(&mut self, slot: usize, origin: Origin) -> Ident {
        self.once(Symbol::Relation(slot), |emitter| {
            let relation = match origin {
                Origin::Source(source) => return emitter.source_relation(source, slot),
                Origin::Exchange(stage) => code!(__task.rows(#stage, #slot)),
                Origin::With(with) | Origin::Frontier(with) => {
                    let rows = emitter.breaker(emitter.graph.withs[&with]);
                    if matches!(origin, Origin::With(_)) {
                        code!(#rows.relation(#slot))
                    } else {
                        code!(#rows.frontier(#slot))
                    }
                }
            };
            emitter.declare("rows", &relation)
        })
    }
}

//! The graph in the user's words, for `.explain()` and `.profile()`.

use std::fmt;

use proc_macro2::TokenStream;
use quote::format_ident;

use super::{Breaker, BreakerId, Graph, Operator, Pipeline, Source, StepKind};
use crate::plan::{Condition, Content, Expr, Origin, WindowFunction, bounds_text, conditions_text, order_text};
use crate::tokens::text::list;

impl fmt::Display for Graph<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pipelines.iter().enumerate().try_for_each(|(index, pipeline)| {
            let (source, operators, sink) = (self.source(pipeline), self.operators(pipeline), self.sink(pipeline));
            let operators: String = operators.iter().map(|operator| format!("{operator} -> ")).collect();
            writeln!(f, "{index} after {:?}: {source} -> {operators}{sink}", self.after(index))
        })
    }
}

/// `head`, and then the list if there is one.
fn with<'a>(head: String, word: &str, exprs: impl IntoIterator<Item = &'a Expr>) -> String {
    let texts = list(exprs, |expr| expr.text.clone());
    if texts.is_empty() { head } else { format!("{head}{word}{texts}") }
}

impl Graph<'_> {
    /// The code of the runtime's `Outline` of each pipeline.
    pub fn outlines(&self, runtime: &TokenStream) -> TokenStream {
        let outline = |(index, kind): (usize, StepKind)| {
            let pipeline = &self.pipelines[index];
            let (source, operators, sink) = (self.source(pipeline), self.operators(pipeline), self.sink(pipeline));
            let reads_source = matches!(pipeline.source, Source::Relation { origin: Origin::Source(_), .. });
            let exchange =
                if let Some(Origin::Exchange(stage)) = pipeline.origin() { Some(self.exchanges[stage]) } else { None };
            let after = exchange.into_iter().chain(self.after(index).into_iter().map(|other| self.first + other));
            let (is_recursive, role) =
                (matches!(kind, StepKind::Repeats(_)), format_ident!("{}", format!("{:?}", self.role)));
            code!(#runtime::__private::Outline {
                source: #source, operators: &[#(#operators),*], sink: #sink, after: &[#(#after),*],
                reads_source: #reads_source, is_recursive: #is_recursive, role: #runtime::__private::Role::#role,
            })
        };
        let outlines =
            self.steps.iter().flat_map(|step| step.pipelines.clone().map(|index| (index, step.kind))).map(outline);
        code!(#(#outlines,)*)
    }

    fn source(&self, pipeline: &Pipeline<'_>) -> String {
        match &pipeline.source {
            Source::Unit => "one row".to_owned(),
            Source::Relation { origin: Origin::Exchange(stage), .. } => {
                format!("scan the exchange of {}", self.exchanges[*stage] + 1)
            }
            Source::Relation { text, .. } => format!("scan {text}"),
            Source::Breaker(breaker) => format!("scan {}", self.result(*breaker)),
            Source::Joins { graph, .. } => graph.to_string(),
            Source::Rescan { class, firsts: false } => format!("scan {}", self.result(self.owners[class])),
            Source::Rescan { class, firsts: true } => {
                format!("scan one per key of {}", self.result(self.owners[class]))
            }
            Source::Unmatched { build, .. } => format!("scan the unmatched rows of {}", self.result(*build)),
        }
    }

    fn operators(&self, pipeline: &Pipeline<'_>) -> Vec<String> {
        let text = |&operator: &usize| self.operator(&self.operators[operator]);
        if !self.is_join_input(pipeline) {
            return pipeline.operators.iter().map(text).collect();
        }
        let (operators, conditions) = self.split_last_filter(pipeline);
        let conditions = match conditions {
            [] | [Condition::Late(..)] => String::new(),
            _ => conditions_text(conditions) + ", ",
        };
        operators.iter().map(text).chain([format!("filter {conditions}keys of smaller inputs")]).collect()
    }

    fn result(&self, breaker: BreakerId) -> String {
        let last = self.pipelines.iter().rposition(|pipeline| pipeline.sink == breaker);
        format!("the result of {}", last.map_or(0, |last| self.first + last + 1))
    }

    fn operator(&self, operator: &Operator<'_>) -> String {
        match operator {
            // It does nothing unless a constant has failed.
            Operator::Filter([Condition::Late(..)]) => String::new(),
            Operator::Filter(conditions) => format!("filter {}", conditions_text(conditions)),
            Operator::Probe { join, .. } => {
                let keys = join.keys.iter().map(|key| &key.probe).chain(join.searches().map(|[probe, _]| probe));
                let is_looped = join.keys.is_empty() && !join.has_search() && !join.conditions.is_empty();
                let head =
                    format!("{} {}{}", join.kind_text(), join.name, if is_looped { " as a nested loop" } else { "" });
                with(with(head, " by ", keys), " where ", &join.conditions)
            }
            Operator::Repeat { count, .. } => format!("repeat for {}", count.text),
            Operator::Unnest { items, .. } => format!("unnest {}", items.text),
            Operator::Memoize { text, .. } => format!("memoize {text}"),
            Operator::Gate(gate) => format!("skip if {} is empty", self.result(*gate)),
            Operator::Project { union, branch } => with("pass on".to_owned(), " ", union.read(*branch)),
            Operator::Chosen(top) => format!("keep {}", self.result(*top)),
        }
    }

    fn sink(&self, pipeline: &Pipeline<'_>) -> String {
        let by = |keys: &[_]| if keys.is_empty() { String::new() } else { format!(" by {}", order_text(keys)) };
        match &self.breakers[pipeline.sink] {
            Breaker::Build { join, .. } => {
                let keys = with(
                    format!("build {}", join.name),
                    " by ",
                    join.keys.iter().chain(&join.hints).map(|key| &key.build),
                );
                with(keys, ", sorted by ", join.ranges.first().map(|range| &range.build))
            }
            Breaker::JoinInput { graph, input, .. } => {
                let keys = graph.keys().filter(|key| key.1 == *input).map(|key| key.2);
                with(format!("build or stream {}", graph.names[*input]), " by ", keys)
            }
            Breaker::Group(grouping) => grouping.to_string(),
            Breaker::Sort { window: Some(_), keys, .. } => format!("sort each partition{}", by(keys)),
            Breaker::Sort { keys, bounds: [], .. } => format!("sort{}", by(keys)),
            Breaker::Sort { keys, bounds, .. } => format!("top{}, {}", by(keys), bounds_text(bounds)),
            Breaker::Limit { bounds, .. } => bounds.map_or("limit 1".to_owned(), bounds_text),
            Breaker::Union(union) => with("store".to_owned(), " ", union.read(pipeline.branch)),
            Breaker::Collect { keys, .. } => with("collect the keys".to_owned(), " ", keys.iter().map(|(key, _)| key)),
            Breaker::TopPerFilter { .. } => "keep the rows that are not yet beaten".to_owned(),
            Breaker::Numbering { classes, .. } => with("number the rows".to_owned(), " by ", &classes.keys),
            Breaker::TopPer { order, bounds, .. } => format!("top of each key{}, {}", by(order), bounds_text(bounds)),
            Breaker::Peers { window, .. } => {
                let rankings =
                    window.functions.iter().filter(|function| matches!(function, WindowFunction::Ranking(..)));
                rankings.fold("find partitions and peers".to_owned(), |line, ranking| format!("{line}, {ranking}"))
            }
            Breaker::Frames { window, function, .. } => format!("window {}", window.functions[*function]),
            Breaker::Fixpoint { .. } => unreachable!("no pipeline ends in a fixpoint"),
            Breaker::Exchange(_, exchange) => {
                let head = if exchange.absorbed.is_some() { "aggregate, and exchange" } else { "exchange" };
                let values = exchange.columns.iter().filter_map(|column| match &column.content {
                    Content::Value(value) => Some(value),
                    Content::Cells(..) | Content::Place => None,
                });
                let line = with(with(head.to_owned(), " ", values), " by ", exchange.keys.iter().map(|(key, _)| key));
                if exchange.bounds.is_empty() { line } else { format!("{line}, {}", bounds_text(&exchange.bounds)) }
            }
            Breaker::Route(keys) => format!("split into ranges{}", by(keys)),
            Breaker::Output => "output".to_owned(),
        }
    }
}

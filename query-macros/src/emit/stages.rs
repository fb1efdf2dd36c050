//! A `partitioned` query: a closure for its ordinary plan, one for each stage, and the table by which they are run.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::format_ident;

use super::breakers::bounds_of;
use super::exchanges::carried_name;
use super::{Emitter, compiled};
use crate::parse::syntax::Invocation;
use crate::pipelines::{self, Breaker, Graph, Role, StageGraph};
use crate::plan::{
    Condition, Content, Division, Expr, First, Op, Origin, Plan, Program, Sides, Stage, Value, Values, Written,
};
use crate::tokens::code::{local, option, propagate};

/// `staged` is the program that the stages were cut from.
pub fn emit_partitioned(
    invocation: &Invocation,
    ordinary: Option<&Program>,
    staged: &Program,
    stages: &[Stage],
) -> TokenStream {
    let (mut code, attempt) =
        ordinary.map(|ordinary| attempt(ordinary, Stage::are_for_cluster(stages))).unwrap_or_default();
    let ((attempt, attempted), ordinary) = (attempt.unzip(), ordinary.unwrap_or(staged));
    let graphs = pipelines::build_stages(staged, stages, attempt.as_ref().map_or(0, |graph| graph.pipelines.len()));

    let (declarations, deferrals) = shared(staged, stages);
    code.extend(code!(let __rows = __pw::probe(__run.rows()).codec(); #declarations));
    let mut table = Vec::new();
    for (number, StageGraph { route, graph }) in graphs.iter().enumerate() {
        let bodies = route.iter().map(|route| (local("route", number), route)).chain([(local("stage", number), graph)]);
        for (name, graph) in bodies {
            let body = Emitter { stages, is_in_task: true, ..Emitter::new(staged, graph) }.checked_code();
            code.extend(code!(let #name = __pw::stage_body(|__task| { let __first_row = __task.first_row(); #body __pw::Ok(()) });));
        }
        table.push(describe(number, &stages[number], &graphs[number], staged));
    }

    let mut surveyor = Emitter::new(ordinary, &graphs[0].graph);
    let scans =
        Vec::from_iter(ordinary.source_slots.iter().enumerate().map(|(source, &slot)| surveyor.survey(source, slot)));
    let (surveys, attempted) = (surveyor.code, option(attempted));
    let shards = (0..scans.len()).map(syn::Index::from).map(|index| code!(__pw::probe(&__sources.#index).is_shard()));
    let constants = ordinary.constants.iter().enumerate().filter(|(_, constant)| !constant.text.is_empty());
    let constants = constants.map(|(number, Written { text, .. })| {
        let constant = local("constant", number);
        code!((#text, &|| __pw::probe(&#constant).digest()))
    });
    let parameters = ordinary.parameters.iter().map(|Written { code, text }| code!((#text, &|| __pw::Ok(#code))));
    let (last, is_pinned) = (&stages[stages.len() - 1].plan, |expr: &Expr| is_pinned(expr, &staged.values));
    let is_repeatable = !last.contains(&|op| op.exprs().into_iter().any(is_pinned))
        && !staged.output.iter().any(|output| is_pinned(&output.row));
    let run = propagate(&code!(__run.partitioned(&__rows, &__pw::Staged {
        attempt: #attempted, stages: &[#(#table),*], sources: &[#((#scans.scan(), #shards)),*],
        parameters: &[#(#parameters),*], constants: &[#(#constants),*], deferrals: &[#(&#deferrals),*],
        is_repeatable: #is_repeatable,
    })));
    let staged = graphs.iter().flat_map(|stage| stage.route.iter().chain([&stage.graph]));
    let all = Vec::from_iter(attempt.iter().chain(staged));
    compiled(invocation, ordinary, &all, &code!(#code #surveys #run;))
}

/// Declares the closure of the ordinary plan. If that may be run, it also gives its graph and the runtime's `Attempt`.
fn attempt(ordinary: &Program, is_only: bool) -> (TokenStream, Option<(Graph<'_>, TokenStream)>) {
    let (graph, values) =
        (pipelines::build(ordinary, if is_only { Role::Whole } else { Role::Attempt }), &ordinary.values);
    // Where it is never run, it still has the checks of what the stages leave out.
    let body = Emitter { is_in_task: true, ..Emitter::new(ordinary, &graph) }.checked_code();
    let code = code!(let __attempt = __pw::stage_body(|__task| { #body __pw::Ok(()) }););
    if !is_only && plans(ordinary).chain([&ordinary.root]).any(|plan| plan.has_once(values)) {
        return (code, None);
    }
    let outputs = graph.pipelines.iter().filter(|pipeline| matches!(graph.breakers[pipeline.sink], Breaker::Output));
    let (pipelines, has_one_output) = (graph.pipelines.len(), outputs.count() == 1);
    let may_restart = !ordinary.output.iter().any(|output| values.is_once(&output.row));
    let attempt = code!(__pw::Attempt {
        body: &__attempt, pipelines: #pipelines, is_only: #is_only, has_one_output: #has_one_output, may_restart: #may_restart,
    });
    (code, Some((graph, attempt)))
}

/// Those of its `with`s.
fn plans(program: &Program) -> impl Iterator<Item = &Plan> {
    program.withs.iter().flat_map(|with| [&with.plan].into_iter().chain(with.recursion.iter().map(|own| &own.step)))
}

/// Declares what several stages name, and gives the deferrals among that. rustc infers its types from the first of them.
fn shared(program: &Program, stages: &[Stage]) -> (TokenStream, Vec<Ident>) {
    let (mut code, mut deferrals) = (TokenStream::new(), BTreeSet::new());
    for (number, Stage { exchange, division, divided, .. }) in stages.iter().enumerate() {
        for (column, carried) in exchange.iter().flat_map(|exchange| exchange.columns.iter().enumerate()) {
            let (name, new) = (
                carried_name(number, column),
                if matches!(carried.content, Content::Cells(..)) { code!(of_cells) } else { code!(new) },
            );
            code.extend(code!(let #name = __pw::Carried::#new(#column);));
        }
        let splitters = matches!(division, Division::Ranges(..)).then(|| local("splitters", divided[0])).into_iter();
        code.extend(code!(#(let #splitters = __pw::Splitters::new();)*));
    }
    let mut named = BTreeSet::new();
    for plan in stages.iter().map(|stage| &stage.plan).chain(plans(program)) {
        plan.visit(&mut |plan| match &plan.op {
            Op::Filter(conditions) => deferrals.extend(conditions.iter().filter_map(|condition| match condition {
                Condition::Early(number, _) | Condition::Late(number, _) => Some(local("deferral", *number)),
                _ => None,
            })),
            Op::Join(join) => named.extend(join.keys.iter().chain(&join.hints).flat_map(|key| &key.probe.values)),
            Op::JoinGraph(graph) => named.extend(graph.keys().flat_map(|key| &key.2.values)),
            _ => {}
        });
    }
    let hints =
        named.into_iter().filter(|&&id| matches!(program.values[id], Value::Hint)).map(|id| local("hint", id.0));
    let deferrals = Vec::from_iter(deferrals);
    (
        code!(#code #(let #deferrals = __pw::Deferral::new();)* #(let #hints = __pw::Hint::seeded(__run.seed());)*),
        deferrals,
    )
}

/// The runtime's `Stage`.
fn describe(
    number: usize,
    stage: &Stage,
    StageGraph { route, graph }: &StageGraph<'_>,
    program: &Program,
) -> TokenStream {
    let (Stage { divided, gates, is_single, passes_filter, .. }, mut sources, mut wholes) =
        (stage, Vec::new(), BTreeSet::new());
    for (pipeline, number) in graph.pipelines.iter().zip(graph.first..) {
        match pipeline.origin() {
            Some(Origin::Source(source)) => sources.push(code!((#source, #number))),
            Some(Origin::Exchange(input)) if !divided.contains(&input) => _ = wholes.insert(input),
            _ => {}
        }
    }
    let division = match stage.division {
        Division::Whole => code!(Whole),
        Division::Groups => code!(Groups),
        Division::Keys => code!(Keys),
        Division::Slices => code!(Slices),
        Division::Ranges(..) => {
            let route = local("route", number);
            code!(Ranges(&#route))
        }
        Division::Join(Sides { first, defers_failure, are_dropped, is_symmetric, may_slice }) => {
            let first = match first {
                First::Probe => code!(Probe),
                First::Build => code!(Build),
                First::Smaller => code!(Smaller),
            };
            code!(Join(__pw::Sides {
                first: __pw::First::#first, defers_failure: #defers_failure,
                are_dropped: [#(#are_dropped),*], is_symmetric: #is_symmetric, may_slice: #may_slice,
            }))
        }
    };
    let schema = option(stage.exchange.as_ref().map(|exchange| {
        let columns = (0..exchange.columns.len()).map(|column| carried_name(number, column));
        let (has_states, is_hashed, is_ordered) =
            (exchange.absorbed.is_some(), !exchange.keys.is_empty(), exchange.is_ordered);
        let is_placed = exchange.columns.iter().any(|column| matches!(column.content, Content::Place));
        let route = format_ident!("{}", format!("{:?}", exchange.route));
        code!(__pw::Schema {
            columns: &[#(#columns.shape()),*], route: __pw::Route::#route,
            has_states: #has_states, is_hashed: #is_hashed, is_ordered: #is_ordered, is_placed: #is_placed,
        })
    }));
    let (start, end) =
        (route.as_ref().map_or(graph.first, |route: &Graph<'_>| route.first), graph.first + graph.pipelines.len());
    let (body, values) = (local("stage", number), &program.values);
    let is_pinned = |expr: &Expr| is_pinned(expr, values);
    let retry = match [&is_pinned as &dyn Fn(&Expr) -> bool, &|expr| values.is_once(expr)]
        .map(|minds| may_retry(&stage.plan, false, minds))
    {
        [true, true] => code!(Freely),
        [true, false] => code!(Reluctantly),
        _ => code!(Never),
    };
    let head = option(match (&stage.division, &stage.plan.op) {
        (Division::Ranges(..), Op::Sort { bounds, .. }) if !bounds.is_empty() => {
            let bounds = bounds_of(bounds, Expr::code);
            Some(code!(&|| __pw::Ok(#bounds)))
        }
        _ => None,
    });
    let (wholes, has_condition) = (wholes.iter(), stage.plan.has_condition());
    code!(__pw::Stage {
        body: &#body, pipelines: #start..#end, sources: &[#(#sources),*],
        divided: &[#(#divided),*], wholes: &[#(#wholes),*], gates: &[#(#gates),*],
        division: __pw::Division::#division, retry: __pw::Retry::#retry, is_single: #is_single,
        passes_filter: #passes_filter, has_condition: #has_condition, head: #head, schema: #schema,
    })
}

fn is_pinned(expr: &Expr, values: &Values) -> bool {
    expr.is_pinned() || values.memos(expr).any(|(memo, _)| values.is_pinned_memo(memo))
}

/// Whether all that runs before the last pipeline may be evaluated again. The memos of keys were filled at the exchange.
fn may_retry(plan: &Plan, is_early: bool, minds: &dyn Fn(&Expr) -> bool) -> bool {
    let (mut exprs, keys) = (plan.op.exprs(), plan.op.partition_keys());
    let is_breaker = matches!(
        plan.op,
        Op::Group(_) | Op::Sort { .. } | Op::Limit(_) | Op::LimitPer { .. } | Op::Window(_) | Op::Number(_)
    );
    match &plan.op {
        Op::Join(join) if !is_early => exprs = join.searches().map(|[_, build]| build).collect(),
        Op::Join(join) => exprs.extend(join.searches().flatten()),
        _ if !is_early && !is_breaker => exprs.clear(),
        _ => {}
    }
    let is_filled = |expr| plan.inputs[0].is_scan() && keys.iter().any(|&key| std::ptr::eq(key, expr));
    let is_built = |input: usize| input > 0 && matches!(plan.op, Op::Join(_));
    exprs.into_iter().all(|expr| !minds(expr) || is_filled(expr))
        && plan
            .inputs
            .iter()
            .enumerate()
            .all(|(input, own)| may_retry(own, is_early || is_breaker || is_built(input), minds))
}

impl Plan {
    fn is_scan(&self) -> bool {
        matches!(self.op, Op::Scan { .. }) || matches!(self.op, Op::Memoize { .. }) && self.inputs[0].is_scan()
    }
}

impl Emitter<'_> {
    /// A scan of a source that is only asked for its size, and whether it can be read twice.
    fn survey(&mut self, source: usize, slot: usize) -> Ident {
        let (source, span) = self.user_source(source);
        let relation = self.declare("relation", &code_at!(span=> __pw::probe(#source).relation(#slot)));
        let rows = self.declare("rows", &code_at!(span=> __pw::probe(&#relation).rows()));
        self.declare("scan", &code!(#rows.pruned()))
    }
}

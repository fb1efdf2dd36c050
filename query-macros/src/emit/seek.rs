//! Offers a source what its index could use: the keys of a join, and the order of a top-N. Other sources ignore it.

use proc_macro2::{Ident, TokenStream};

use super::Emitter;
use super::kernel::Body;
use crate::pipelines::{Breaker, BreakerId, Operator, Pipeline, Source};
use crate::plan::{Bound, Equality, Expr, JoinKey, Origin, Risk, Slot, SortKey, ValueId};

impl Emitter<'_> {
    /// The column of one of the user's sources that an expression is, unless skipping rows could be noticed.
    fn sought_column(&self, expr: &Expr) -> Option<(Slot, ValueId)> {
        let (program, column) = (self.program, self.plain_column(expr)?);
        let slot = program.values[column].slot().filter(|slot| program.source_slots.contains(slot))?;
        let mut plans = program.withs.iter().map(|with| &with.plan).chain([&program.root]);
        (!plans.any(|plan| plan.has_pinned(&program.values))).then_some((slot, column))
    }

    /// For the part of a key that a filter of another side's keys may test.
    pub(super) fn key_index(&mut self, value: &Expr, encoder: &Ident) -> Option<TokenStream> {
        let field = self.sought_column(value).map(|(_, column)| self.field(column))?;
        Some(code!(.indexed(__pw::probe((&#field, &#encoder)).key_index())))
    }

    /// A join that must build this scan first cannot filter it by its keys. So those are read ahead from their source.
    pub(super) fn by_probe_keys(&mut self, pipeline: &Pipeline<'_>) -> TokenStream {
        let (&Source::Relation { slot, .. }, Breaker::Build { join, .. }) =
            (&pipeline.source, &self.graph.breakers[pipeline.sink])
        else {
            return TokenStream::new();
        };
        // A scan in a recursion is declared in each round.
        let may_seek = join.unmatched.is_none() && self.program.withs.iter().all(|with| with.recursion.is_none());
        join.keys.iter().filter(|_| may_seek).filter_map(|key| self.by_probe_key(slot, key)).collect()
    }

    fn by_probe_key(&mut self, slot: Slot, JoinKey { probe, build, equality }: &JoinKey) -> Option<TokenStream> {
        let (graph, values) = (self.graph, &self.program.values);
        let (_, column) =
            self.sought_column(build).filter(|column| column.0 == slot && *equality != Equality::SameAs)?;
        let is_harmless = |expr: &&Expr| expr.risk <= Risk::Constant && values.memos(expr).next().is_none();
        let [probed] = Vec::from_iter(values.slots(Some(probe).filter(is_harmless)))[..] else { return None };
        let other = graph.scan_of(probed).filter(|_| probed < slot)?;
        let (rows, _) = self.start(other);
        let tests = Vec::from_iter(graph.first_tests(&graph.pipelines[other]).filter(is_harmless));
        let (field, holds, key) = (self.field(column), tests.iter().map(|test| test.holds()), probe.peeled());
        let body = Body::per_row(code!(if true #(&& #holds)* { #key.in_index(&#field).seek_key(__out); }));
        let kernel = self.kernel(&code!(seek_kernel), tests.into_iter().chain([probe]), body);
        Some(code!(.by_keys(&#field, #rows, &#kernel)))
    }

    /// For a top-N straight from a scan, whose first key may be that of a sorted map or set.
    pub(super) fn in_order(&mut self, sort: BreakerId, keys: &[SortKey], bounds: &[Bound]) -> Option<TokenStream> {
        let graph = self.graph;
        let [pipeline] = Vec::from_iter(graph.pipelines.iter().filter(|pipeline| pipeline.sink == sort))[..] else {
            return None;
        };
        let (SortKey { value, descending, .. }, is_limited) =
            (keys.first()?, bounds.iter().any(|bound| matches!(bound, Bound::Limit(_))));
        let (slot, column) = self.sought_column(value).filter(|_| is_limited)?;
        let is_scan =
            matches!(pipeline.source, Source::Relation { slot: own, origin: Origin::Source(_), .. } if own == slot);
        let keeps_rows = |&at: &usize| matches!(graph.operators[at], Operator::Filter(_) | Operator::Memoize { .. });
        let field = (is_scan && pipeline.operators.iter().all(keeps_rows)).then(|| self.field(column))?;
        Some(code!(.in_order(__pw::probe(&#field).scan_in_order(#descending))))
    }
}
